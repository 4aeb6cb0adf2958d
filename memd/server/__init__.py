"""The Unix socket, on which the user's own programs call the daemon with JSON-RPC."""
