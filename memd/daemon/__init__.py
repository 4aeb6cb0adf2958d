"""The daemon's process, and the one place that builds and connects its parts."""
