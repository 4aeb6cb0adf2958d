"""The check-up. It only reads, and works with or without the daemon."""
