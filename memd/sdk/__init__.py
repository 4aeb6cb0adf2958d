"""Code that runs inside an agent's process: the daemon's client there, hook events, and the model's tools."""
