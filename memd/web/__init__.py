"""The HTTP server. It needs a token, and is not even imported until it is enabled."""
