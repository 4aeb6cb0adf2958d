"""The HTTP server. It listens on loopback, needs a token, and is not even imported until it is enabled."""
