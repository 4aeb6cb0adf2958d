"""The built-in agents, registered through the same entry points as anyone else's."""
