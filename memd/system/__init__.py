"""The operating system: paths, files, time, projects, and starting the daemon."""
