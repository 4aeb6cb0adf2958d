"""The environment variables that a daemon needs from whoever starts it.

A login service, or an MCP server that an agent runs, does not inherit the user's shell. These variables are written
into its settings, so that the daemon it starts behaves as one started from the shell would.
"""

FOLDER_VARIABLES = ("MEMD_HOME", "XDG_DATA_HOME", "XDG_CONFIG_HOME", "XDG_CACHE_HOME")
"""These choose memd's folders, and so which daemon a process talks to."""

DAEMON_VARIABLES = (*FOLDER_VARIABLES, "MEMD_EMBEDDINGS", "MEMD_NETWORK", "FASTEMBED_CACHE_PATH", "HF_ENDPOINT")
"""Every variable that must be passed on to a daemon, if it is set."""
