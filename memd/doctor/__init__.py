"""The checks of `memd doctor`. They only read, and work with or without the daemon."""
