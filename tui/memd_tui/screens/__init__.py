"""The tabs, the reader and the dialogs. They fetch from the daemon, and carry out the keys that `keys` declares.

Textual calls a screen's `action_<name>` for a key, and its `on_<event>` for an event. It calls the `on_` method of
every class that the screen inherits from, the subclass's first, so none of them calls `super()`.

A `Page` fills the terminal. `MemoryActions` and `SessionActions` are pages with keys for what is selected, `Browser`
adds to those a list with a preview, and `FilteredBrowser` adds filters. A `Dialog` opens over a page.
"""
