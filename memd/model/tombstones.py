"""Tombstones: the records of what was forgotten, which keep it from coming back from a transcript, backup or peer.

An *actor* is the person whom a session or memory concerns. A *fork* is a session that began as a copy of another. A
*raw entry* is data that a framework keeps in memd. Times are microseconds since the epoch.
"""

from typing import Literal

from msgspec import Struct

TombstoneKind = Literal[
    "message", "excerpt", "copy", "session", "ending", "title", "project", "actor", "claim", "text", "phrase",
    "memory", "revision", "statement", "rule", "citation", "echo",
]  # fmt: skip
"""What a tombstone forgets, which decides what its fields mean. The names are stored, so they never change.

A dash is 0. "made" means that `until` only records when the tombstone was made. A digest is a text's checksum.

kind       what is forgotten              target               until                 digest
---------  -----------------------------  -------------------  --------------------  ----------------------------
message    a message                      the message's id     said up to then       the message's digest
excerpt    a statement cut out of a       the message's id     the message's time    its digest before the cut
           message, whose rest stays
copy       a fork's copy of a message,    the copy's id        said up to then       the message's digest
           whose original is not meant
session    a session's messages           the session's id     said up to then       -
ending     a session as a whole, with     the session's id     begun up to then      -
           subagents not yet known here
title      a session's title              the session's id     -                     -
project    all of a project               hash of its name     said up to then       -
actor      all of an actor                hash of the name     said up to then       -
claim      the actor's name in the file   the claim's id       made                  -
           that claims a session
text       a string, letter for letter    its rolling hash     said up to then       its length in bytes
phrase     a string in any spelling       rolling hash of its  said up to then       that form's length in bytes
                                          normal form
memory     a memory, with all revisions   the memory's id      stated up to then     -
revision   one revision of a memory       the revision's id    made                  -
statement  a statement for all projects,  the statement's id   said up to then       -
           in any wording
rule       a statement for one project,   hash of the          said up to then       hash of actor and statement
           in any wording                 project's name
citation   one citation of a message      the citation's id    made                  -
echo       a string that was cut out of   hash of the entry's  made                  the string's hash, or one value
           a framework's raw entry        session or key                             for all forgotten texts
"""


class Tombstone(Struct, frozen=True):
    """The record of something forgotten. It holds ids and hashes, never text. `TombstoneKind` explains each kind."""

    kind: TombstoneKind
    target: int
    """The id or hash of what is forgotten."""
    until: int
    """For most kinds, the time up to which the target is forgotten. What is said later is not covered."""
    digest: int = 0
    """A second number that narrows down the target, for the kinds that need one."""
    proof: str = ""
    """For a text or phrase, the salt and slow hash that confirm a match of the rolling hash."""
    made: int = 0
    """`until` as it was first written, if it has since been put in terms of this machine's clock. Otherwise 0."""
