"""What the daemon's parts run on: settings, logs, worker threads, child processes and plugins."""
