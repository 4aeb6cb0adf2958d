"""What is derived from the work itself: episodes, commands that work, and lessons. It can be rebuilt at any time."""
