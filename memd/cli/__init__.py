"""The `memd` command, a client of the socket."""
