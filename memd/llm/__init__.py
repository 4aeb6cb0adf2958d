"""Let the person's own language model write memories. Nothing here sends anything until `[llm]` is set."""
