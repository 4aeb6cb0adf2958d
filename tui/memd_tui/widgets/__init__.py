"""The widgets. They post messages upward, and never call the daemon."""
