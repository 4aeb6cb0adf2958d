"""The records of raw entries. They are kept in order under a key, which lies in a space.

A space is a namespace of one actor (the person concerned) and one agent (the AI tool).
"""

from typing import NotRequired, TypedDict


class Entry(TypedDict):
    """A raw entry: data that a framework keeps in memd, and gets back as it was."""

    data: str
    id: NotRequired[str | None]
    """The caller's name for it, by which a repeat is known."""
    base64: NotRequired[bool]
    """Whether `data` is bytes in base64, and not text."""


class EntryPage(TypedDict):
    """A page of a key's entries, in order."""

    entries: list[Entry]
    next: str | None


class Key(TypedDict):
    """A name under which entries are kept."""

    key: str
    updated: str


class KeyPage(TypedDict):
    """A page of a space's keys, in order."""

    keys: list[Key]
    next: str | None


class Actors(TypedDict):
    """The actors who have keys in a space."""

    actors: list[str]


class Count(TypedDict):
    """How many entries or keys were stored or deleted."""

    count: int
