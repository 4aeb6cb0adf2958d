"""Read the text that an agent is given."""

import re


def items(text):
    """Return the text of each recalled line, without its label."""
    return re.findall(r"^- \[.*?\] (.*)", text, re.MULTILINE)
