"""Put memd's hook and MCP server into an agent's own settings, and take them out again.

An agent is an AI tool, such as Claude Code. The hook is the command `memd hook`, which the agent runs at events such as
a new prompt, and which prints what memd recalls.
"""
