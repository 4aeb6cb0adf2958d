"""The types of a distiller: a plugin that finds what is worth remembering in a person's messages.

docs/plugins.md shows how to write one.
"""

from collections.abc import Callable, Iterable
from dataclasses import dataclass

from memd.protocol import Kind

# How clearly a statement announces a change, from the least to the most.
NO_CHANGE = 0
FROM_NOW_ON = 1
REPLACES = 2


@dataclass(frozen=True, slots=True)
class Statement:
    """Something that a person said and that lasts beyond the conversation. It becomes a memory, or updates one."""

    text: str
    """One statement that reads on its own."""
    kind: Kind
    quote: str
    """The part of the message that says it, letter for letter. Forgetting the memory cuts this out."""
    everywhere: bool = False
    """Whether it holds in every project, and not only where it was said."""
    change: int = NO_CHANGE
    """FROM_NOW_ON if it starts now, or REPLACES if it is announced as a change."""
    instead_of: str = ""
    """What it was said to end, if that is not in the text."""
    sure: bool = True
    """False if it is only plausible. It is then suggested to the person, and given to no agent."""


@dataclass(frozen=True, slots=True)
class Amendment(Statement):
    """A change that is kept only if it updates an existing memory, or gives a detail such as a phone number."""


Distiller = Callable[[str], Iterable[Statement]]
"""Takes the text of one of a person's messages, and returns the statements in it."""
