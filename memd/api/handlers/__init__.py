"""A handler for each method of the protocol, in a module named for the method's subject. See `memd.api.registry`."""
