"""The limits of a request. What is past one is refused with the code `invalid`."""

MAX_REQUEST_BYTES = 16 * 2**20
MAX_NESTING = 100
"""How deeply a request's JSON may be nested."""
MAX_VALUES = 500_000
"""How many JSON values a request may hold."""
MAX_CONNECTIONS = 128
MAX_QUERY_CHARS = 10_000
MAX_COMMAND_CHARS = 100_000
"""How long a command or an error may be when advice is asked for."""
MAX_NAME_CHARS = 4096
MAX_MEMORY_CHARS = 16_000
MAX_RESULTS = 1000
MAX_TURNS = 10_000
"""How many messages or raw entries one call may store."""
MAX_EVIDENCE = 20
"""How many messages a call can cite for a memory, or is shown for one."""
MAX_BUDGET = 100_000
"""How many characters of context a call may ask for."""
