"""The source plugins: one module for each agent's session files."""
