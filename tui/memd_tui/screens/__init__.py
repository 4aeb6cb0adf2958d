"""The tabs, the reader and the dialogs."""
