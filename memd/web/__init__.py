"""HTTP: off until it is enabled, on loopback, and only with a token. Until then only `switch` is loaded."""
