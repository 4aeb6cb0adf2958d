"""The daemon: its socket, its handlers and its wiring."""
