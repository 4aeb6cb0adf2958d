"""Read what is stored: search, the context that goes into an agent's prompt, handoffs, and listings."""
