"""The agents' programs that `llm.agent` can name."""
