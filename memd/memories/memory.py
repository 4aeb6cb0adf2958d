"""One memory: its revisions, their evidence, and which revision is shown.

A revision is one state of a memory, and names as its parents the revisions that it replaces. A head is a revision that
no other replaces. There are several heads after edits that were made apart, or when an older value was read late.

A citation is a message in which a statement was made. Citations belong to a basis: the revision that first had the
text. Edits of that revision keep its basis, and so its evidence. The distiller is what makes memories of messages.

A revision's standing is the rank of its author. A suggestion is a memory that waits for a person's review. Times are
microseconds since the epoch.
"""

from memd import protocol
from memd.model.ids import show_id
from memd.model.memories import BY_AGENT, BY_DISTILLER, Citation, Revision
from memd.system import times

_SUGGESTION_LIFETIME = 60 * times.DAY
"""How long a suggestion waits for review."""


class Memory:
    """A memory as it is held in RAM. Only a `MemoryTransaction` changes it."""

    __slots__ = ("citations", "current", "id", "last_cited_at", "revisions", "slot", "time")

    def __init__(self, first: Revision, slot: int) -> None:
        self.id = first.memory
        self.slot = slot
        """Its place in the arrays of the `MemoryIndex`."""
        self.revisions: dict[int, Revision] = {}
        self.citations: dict[int, dict[int, Citation]] = {}
        """By basis, then by message id."""
        self.last_cited_at: dict[int, int] = {}
        """By basis, the time of its last citation."""
        self.current = first
        """The revision that is shown."""
        self.time = first.time
        """When the shown text was last said, or written."""

    @property
    def short_id(self) -> str:
        """The start of its id, by which a message to the user names it."""
        return show_id(self.id)[:8]

    def heads(self) -> list[Revision]:
        """Return the revisions that no other replaces, or all of them if their parents form a circle."""
        if len(self.revisions) == 1:
            return list(self.revisions.values())
        replaced_ids: set[int] = set()
        for revision in self.revisions.values():
            replaced_ids.update(parents_of(revision))
        heads = [revision for revision in self.revisions.values() if revision.id not in replaced_ids]
        return heads or list(self.revisions.values())

    def refresh(self) -> None:
        """Choose the head that is shown: a person's over an agent's over the distiller's, then the latest said."""
        self.current = max(self.heads(), key=self._precedence)
        self.time = self.last_stated_at(self.current)

    @property
    def is_suggestion(self) -> bool:
        """Whether the memory is only suggested, or was rejected as a suggestion. It then affects no other memory."""
        if self.current.state != "archived":
            return self.current.state == "suggested"
        earlier_states = [revision.state for revision in self.history() if revision.state != "archived"]
        return bool(earlier_states) and earlier_states[-1] == "suggested"

    @property
    def lapses_at(self) -> int:
        """The time from which a suggestion is not listed any more, or 0 for any other memory.

        Lapsing writes nothing, so paired machines and restored copies agree on it.
        """
        return self.current.written + _SUGGESTION_LIFETIME if self.current.state == "suggested" else 0

    def has_outdated(self, citation: Citation) -> bool:
        """Whether what a cited message said has since been replaced, corrected, archived or marked done."""
        if self.is_suggestion:
            return False
        of_current = self.citations.get(self.current.basis, {}).get(citation.message)
        supports_current = of_current is not None and of_current.quote == citation.quote
        return not (self.current.state == "active" and supports_current and self._shows_cited_text)

    def last_stated_at(self, revision: Revision) -> int:
        """Return when a revision's text was last said, or written."""
        if revision.origin != "distilled":
            return revision.time
        return self.last_cited_at.get(revision.basis, revision.time)

    def evidence(self, revision: Revision | None = None) -> list[Citation]:
        """Return the citations of a revision, by default of the shown one."""
        return list(self.citations.get((revision or self.current).basis, {}).values())

    def all_citations(self) -> list[Citation]:
        """Return the evidence of every revision."""
        citations: list[Citation] = []
        for by_message in self.citations.values():
            citations += by_message.values()
        return citations

    def is_from_person(self, revision: Revision) -> bool:
        """Whether a revision rests on more than prompts that a program may have written.

        It does if a person typed one of its messages, or if a person or an agent wrote it as a memory.
        """
        if revision.origin != "distilled":
            return True
        return any(not citation.scripted for citation in self.citations.get(revision.basis, {}).values())

    @property
    def _shows_cited_text(self) -> bool:
        """Whether the shown text is still the one that its evidence gave, and no correction of it."""
        basis = self.revisions.get(self.current.basis)
        return basis is not None and basis.text == self.current.text

    def conflicting_heads(self) -> list[Revision]:
        """Return the edits that were made beside the shown one, and differ from it.

        A head that the distiller made is an older value, and no conflict.
        """
        edits = (head for head in self.heads() if head.standing != BY_DISTILLER)
        return [head for head in edits if not _show_the_same(head, self.current)]

    def history(self) -> list[Revision]:
        """Return the revisions, oldest first and the shown one last. Each follows its parents, whatever its date."""
        order: dict[int, int] = {}
        for revision in sorted(self.revisions.values(), key=lambda revision: revision.written):
            own_time = revision.time if revision.standing == BY_DISTILLER else revision.written
            after_parents = [order.get(parent, 0) + 1 for parent in parents_of(revision)]
            order[revision.id] = max([own_time, *after_parents])
        return sorted(
            self.revisions.values(), key=lambda revision: (revision is self.current, order[revision.id], revision.id)
        )

    def describe(self, revision: Revision | None = None) -> protocol.Memory:
        """Return the memory as the API gives it: at a revision, by default the shown one."""
        shown = revision or self.current
        conflicting = self.conflicting_heads() if len(self.revisions) > 1 else []
        evidence = sorted(self.evidence(shown), key=lambda citation: citation.time)
        return protocol.Memory(
            id=show_id(self.id),
            revision=show_id(shown.id),
            text=shown.text,
            kind=shown.kind,
            state=shown.state,
            pinned=shown.pinned,
            actor=shown.actor,
            project=shown.project,
            origin=shown.origin,
            evidence=[show_id(citation.message) for citation in evidence],
            time=times.iso(self.last_stated_at(shown)),
            written=times.iso(shown.written),
            conflict=bool(conflicting) and (shown is self.current or shown in conflicting),
            reviewed=is_reviewed(shown),
            confined=shown.confined,
            model=shown.model,
        )

    def _precedence(self, head: Revision) -> tuple[int, ...]:
        """Return the sort key by which the greatest head is shown."""
        is_past_suggestion = head.state != "suggested"
        return head.standing, is_past_suggestion, self.last_stated_at(head), head.written, head.id


def is_reviewed(revision: Revision) -> bool:
    """Whether a person wrote, changed or kept a revision."""
    return revision.standing not in (BY_DISTILLER, BY_AGENT)


def is_untouched(memory: Memory) -> bool:
    """Whether the distiller made every revision of a memory, and no person or agent made any."""
    return all(revision.standing == BY_DISTILLER for revision in memory.revisions.values())


def parents_of(revision: Revision) -> list[int]:
    """Return the ids of the revisions that a revision replaces."""
    return [int(parent, 16) for parent in revision.parents.split()]


def as_parents(ids: list[int]) -> str:
    """Return revisions' ids as `Revision.parents` holds them: in hex, sorted, with spaces between."""
    return " ".join(sorted(map(show_id, set(ids))))


def _show_the_same(one: Revision, other: Revision) -> bool:
    return (
        one.text == other.text
        and one.kind == other.kind
        and one.state == other.state
        and one.pinned == other.pinned
        and one.project == other.project
    )
