"""Turn what people say into memories. A distiller finds the statements in a message, and `worker.py` runs them all."""


def needs_phrasing(prompt: str) -> bool:
    """Whether a prompt sets a lasting rule in words that mean nothing without the conversation.

    The distiller cannot make a memory of such a rule, so an agent has to phrase one.
    """
    from memd.distill import rules  # It is slow to load, and the daemon's start need not wait.

    return rules.needs_phrasing(prompt)
