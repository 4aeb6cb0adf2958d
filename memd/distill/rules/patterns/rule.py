"""The type of a rule: a group of patterns for one kind of lasting statement."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from memd.protocol import Kind


class Rule(NamedTuple):
    """Patterns that mark a clause as a statement of one kind, when they match at its start."""

    kind: Kind
    pattern: re.Pattern[str]
    """All the patterns as one. A match ends where the statement's object begins."""
    by_sample: Mapping[str, str]
    """Each pattern, keyed by a sample clause that it must match."""
    personal: bool
    """The statement is about the person, and so holds in every project."""
    weak: bool
    """A bug report can have the same form, so the classifier must agree."""
    named: bool
    """The rule counts only if the clause names something."""


def make_rule(
    kind: Kind, by_sample: Mapping[str, str], *, personal: bool = False, weak: bool = False, named: bool = False
) -> Rule:
    """Return a rule that matches wherever one of the patterns does, up to the end of a word."""
    alternatives = "|".join(by_sample.values())
    pattern = re.compile(rf"(?:{alternatives})(?![\w'])")
    return Rule(kind, pattern, by_sample, personal=personal, weak=weak, named=named)
