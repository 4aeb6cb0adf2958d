"""Put memd's hook and MCP server into an agent's own settings, and take them out again."""
