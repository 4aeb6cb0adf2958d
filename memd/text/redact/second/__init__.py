"""The second generation of redaction rules. They see what the first left, so a text can already hold markers.

Each module below has the rules for one kind of place. A rule is a `Finder`: a pattern that finds a cue, such as
`password=`, and a function that reads the text around the cue. `values`, `labels` and `shapes` are their helpers.
"""

from memd.text.redact.second import (
    assignments,
    commands,
    connections,
    headers,
    pairs,
    personal,
    pipes,
    sentences,
    tables,
    vendors,
)

RULES = (
    *assignments.RULES,
    *commands.RULES,
    *connections.RULES,
    *headers.RULES,
    *pairs.RULES,
    *personal.RULES,
    *pipes.RULES,
    *sentences.RULES,
    *tables.RULES,
    *vendors.RULES,
)
