"""Promote a suggestion to an active memory once its point has been made in two sessions.

A suggestion is a memory of something that is only plausible. Its evidence is its citations: the messages that said it.

A suggestion lapses if nobody reviews it in time. A message's digest is the checksum of its text, and an inherited
message is one that a forked session copied.
"""

from collections.abc import Collection, Iterable, Mapping
from itertools import combinations

from msgspec.structs import replace

from memd.memories import consolidate
from memd.memories.memory import Memory
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation
from memd.store import prompt_reads
from memd.store.database import Database
from memd.store.prompt_reads import Occurrence
from memd.system import times

_RESENT_WITHIN = times.HOUR
"""The same prompt within this many microseconds is a second try, as after a crash or with another agent."""
_LONGEST_RETYPED = 200
"""Nobody types more characters than this twice, letter for letter. Such a prompt is pasted, or a template."""
_LATEST_COMPARED = 20
"""Every pair of citations is compared, so only so many of the latest are."""


def promote_repeated(db: Database, transaction: MemoryTransaction, candidates: Iterable[Memory]) -> None:
    """Make active those of the *candidates* that are suggested and have been said again."""
    suggested = [memory for memory in dict.fromkeys(candidates) if _is_suggested(memory)]
    cited = {citation.message for memory in suggested for citation in _compared_evidence(memory)}
    sayings = prompt_reads.occurrences_by_id(db, cited) if cited else {}
    for memory in suggested:
        if _is_suggested(memory) and _has_independent_sayings(memory, sayings):  # A promotion may have merged it.
            promoted = consolidate.revision_in_state(memory, "active")
            evidence = [replace(citation, basis=promoted.basis) for citation in _evidence_of_heads(memory)]
            transaction.add(promoted, evidence)
            consolidate.consolidate_memory(transaction, memory)


def promote_arrived(db: Database, transaction: MemoryTransaction, memory_ids: Collection[int]) -> None:
    """Promote those of these memories that are suggestions, and that a peer or an import has given enough evidence."""
    arrived = [transaction.by_id[memory_id] for memory_id in memory_ids if memory_id in transaction.by_id]
    promote_repeated(db, transaction, arrived)


def was_said_again(db: Database, memory: Memory) -> bool:
    """Whether a memory's point has been made in two sessions."""
    cited = [citation.message for citation in _compared_evidence(memory)]
    return bool(cited) and _has_independent_sayings(memory, prompt_reads.occurrences_by_id(db, cited))


def _is_suggested(memory: Memory) -> bool:
    return bool(memory.revisions) and memory.current.state == "suggested"


def _compared_evidence(memory: Memory) -> list[Citation]:
    """Return the citations that may show a repeat, or none if there cannot be one."""
    evidence = sorted(_countable_evidence(memory), key=lambda citation: citation.time)[-_LATEST_COMPARED:]
    return evidence if len(evidence) > 1 and _is_new_enough(memory, evidence[-1]) else []


def _has_independent_sayings(memory: Memory, sayings: Mapping[int, Occurrence]) -> bool:
    """Whether two of a memory's messages are independent, of those that *sayings* has by id."""
    cited = {citation.message for citation in _compared_evidence(memory)}
    own = [sayings[message] for message in cited if message in sayings]
    return any(_are_independent(one, other) for one, other in combinations(own, 2))


def _evidence_of_heads(memory: Memory) -> list[Citation]:
    """Return the evidence of every revision that no other replaces. A suggestion that two machines made has two."""
    evidence = []
    for head in memory.heads():
        evidence += memory.evidence(head)
    return evidence


def _countable_evidence(memory: Memory) -> list[Citation]:
    """Return the evidence that can count as a repeat.

    A program with no named speaker repeats its own template. What a language model cites for a suggestion may be an
    agent's words, or may not bear the suggestion out.
    """
    cited_by_models = {revision.time for revision in memory.revisions.values() if revision.model}
    evidence = [citation for citation in _evidence_of_heads(memory) if citation.time not in cited_by_models]
    return [citation for citation in evidence if not (citation.scripted and memory.current.confined)]


def _is_new_enough(memory: Memory, latest: Citation) -> bool:
    """Whether the evidence can promote. For a suggestion that had lapsed or was active once, it must be said anew."""
    was_put_back = bool(memory.current.parents)
    return not was_put_back or latest.time > memory.current.written


def _are_independent(one: Occurrence, other: Occurrence) -> bool:
    """Whether two messages are of different sessions, and neither is a copy of the other."""
    if one.sessions & other.sessions:
        return False
    if one.digest != other.digest:
        return True
    is_resent = abs(one.time - other.time) < _RESENT_WITHIN or one.length > _LONGEST_RETYPED
    return not (is_resent or one.is_inherited or other.is_inherited)
