"""The limits of a request. What is past one is refused with the code `invalid`."""

MAX_REQUEST_BYTES = 16 * 2**20
MAX_NESTING = 100
MAX_VALUES = 500_000
MAX_CONNECTIONS = 128
MAX_QUERY_CHARS = 10_000
MAX_NAME_CHARS = 4096
MAX_MEMORY_CHARS = 16_000
MAX_RESULTS = 1000
MAX_TURNS = 10_000
"""Of messages or raw entries in one call."""
MAX_EVIDENCE = 20
"""Of the messages that a call can cite for a memory, or is shown for one."""
MAX_BUDGET = 100_000
