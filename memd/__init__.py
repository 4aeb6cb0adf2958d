"""One local memory for every AI agent. Programs talk to it through `memd.client`."""

__version__ = "0.2.0"
