"""One memory: its revisions, their evidence, and which of them is shown."""

from memd import protocol
from memd.model.ids import show_id
from memd.model.memories import BY_AGENT, BY_DISTILLER, Citation, Revision
from memd.system import times

SUGGESTED_DAYS = 60
"""How long a suggestion waits for review."""
_DAY = 86_400_000_000


class Memory:
    """Changed only by the library, under its lock."""

    __slots__ = ("citations", "current", "id", "latest", "revisions", "slot", "time")

    def __init__(self, first: Revision, slot: int) -> None:
        self.id = first.memory
        self.slot = slot
        """Its row in the library's arrays."""
        self.revisions: dict[int, Revision] = {}
        self.citations: dict[int, dict[int, Citation]] = {}
        """By basis, then by message."""
        self.latest: dict[int, int] = {}
        """By basis, the time of its last citation."""
        self.current, self.time = first, first.time

    def heads(self) -> list[Revision]:
        """Return the revisions that no other replaces."""
        replaced = {parent for revision in self.revisions.values() for parent in parents_of(revision)}
        return [revision for revision in self.revisions.values() if revision.id not in replaced] or [
            *self.revisions.values()
        ]

    def refresh(self) -> None:
        """Choose what is shown: a person's revision over an agent's over the distiller's, then the latest said."""
        self.current = max(self.heads(), key=self._precedence)
        self.time = self.said(self.current)

    def _precedence(self, head: Revision) -> tuple[int, ...]:
        return head.standing, head.state != "suggested", self.said(head), head.written, head.id

    @property
    def is_suggestion(self) -> bool:
        """Whether it is only suggested, or was rejected as a suggestion. It then has no bearing on anything else."""
        if self.current.state != "archived":
            return self.current.state == "suggested"
        earlier = [revision.state for revision in self.history() if revision.state != "archived"]
        return earlier[-1:] == ["suggested"]

    @property
    def lapses(self) -> int:
        """Return when a suggestion is no longer listed, or 0 for any other memory.

        Lapsing writes nothing, so paired machines and restored copies agree on it.
        """
        return self.current.written + SUGGESTED_DAYS * _DAY if self.current.state == "suggested" else 0

    def outdates(self, citation: Citation) -> bool:
        """Whether what a cited message said has since been replaced, corrected or put away."""
        if self.is_suggestion:
            return False
        standing = self.citations.get(self.current.basis, {}).get(citation.message)
        is_evidence = standing is not None and standing.quote == citation.quote
        return not (self.current.state == "active" and is_evidence and self.stands_as_said)

    def said(self, revision: Revision) -> int:
        """Return when a revision's text was last said, or written."""
        if revision.origin != "distilled":
            return revision.time
        return self.latest.get(revision.basis, revision.time)

    def evidence(self, revision: Revision | None = None) -> list[Citation]:
        return list(self.citations.get((revision or self.current).basis, {}).values())

    def all_citations(self) -> list[Citation]:
        """Return the evidence of every revision."""
        return [citation for by_message in self.citations.values() for citation in by_message.values()]

    def is_typed(self, revision: Revision) -> bool:
        """Whether more than a script's prompts stands behind it."""
        return revision.origin != "distilled" or not all(
            c.scripted for c in self.citations.get(revision.basis, {}).values()
        )

    @property
    def stands_as_said(self) -> bool:
        """Whether the shown text is still the one that its evidence gave, and no correction of it."""
        basis = self.revisions.get(self.current.basis)
        return basis is not None and basis.text == self.current.text

    def rivals(self) -> list[Revision]:
        """Return the edits that were made beside the shown one, and differ. An older value is history, and no rival."""
        edits = (head for head in self.heads() if head.standing != BY_DISTILLER)
        return [head for head in edits if _content(head) != _content(self.current)]

    def history(self) -> list[Revision]:
        """Return the revisions, oldest first and the shown one last."""
        order: dict[int, int] = {}
        for revision in sorted(self.revisions.values(), key=lambda each: each.written):
            own = revision.time if revision.standing == BY_DISTILLER else revision.written
            order[revision.id] = max([own, *(order.get(parent, 0) + 1 for parent in parents_of(revision))])
        return sorted(self.revisions.values(), key=lambda each: (each is self.current, order[each.id], each.id))

    def view(self, revision: Revision | None = None) -> protocol.Memory:
        shown, rivals = revision or self.current, self.rivals() if len(self.revisions) > 1 else []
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
            evidence=[show_id(each.message) for each in sorted(self.evidence(shown), key=lambda each: each.time)],
            time=times.iso(self.said(shown)),
            written=times.iso(shown.written),
            conflict=bool(rivals) and (shown is self.current or shown in rivals),
            reviewed=is_reviewed(shown),
            confined=shown.confined,
        )


def is_reviewed(revision: Revision) -> bool:
    """Whether a person wrote, changed or kept it."""
    return revision.standing not in (BY_DISTILLER, BY_AGENT)


def _content(revision: Revision) -> tuple[object, ...]:
    return revision.text, revision.kind, revision.state, revision.pinned, revision.project


def parents_of(revision: Revision) -> list[int]:
    return [int(parent, 16) for parent in revision.parents.split()]


def as_parents(ids: list[int]) -> str:
    return " ".join(sorted(map(show_id, set(ids))))
