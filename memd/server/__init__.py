"""The Unix socket, on which the owner's programs call the daemon with JSON-RPC."""
