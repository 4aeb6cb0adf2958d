"""Turn a language model's checked answer into revisions of memories, and withdraw them again.

A revision is one state of a memory, and names the model that wrote it. A memory is untouched if no person or agent has
had a hand in it, and a model changes no other.
"""

from collections import Counter
from typing import Literal

from msgspec.structs import replace

from memd.llm import evidence as checks
from memd.llm.evidence import Evidence
from memd.llm.request import MAX_STATEMENTS, Answer, Claim, Finished, Request
from memd.memories import consolidate, related
from memd.memories.joining import add_value
from memd.memories.memory import Memory, as_parents, is_untouched
from memd.memories.repository import MemoryRepository
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import make_id
from memd.model.memories import Citation, Revision
from memd.model.tombstones import Tombstone
from memd.store.erase import Erasure
from memd.system import times

Result = Literal["active", "suggested", "closed", "dropped"]


def file_answer(transaction: MemoryTransaction, request: Request, answer: Answer, model: str) -> Counter[Result]:
    """File what holds of an answer, and return how many of its items came to each result."""
    filer = _Filer(transaction, request, model)
    results = Counter(map(filer.file_claim, answer.memories[:MAX_STATEMENTS]))
    results.update(map(filer.close_item, answer.done[:MAX_STATEMENTS]))
    return results


def withdraw(repository: MemoryRepository, model: str | None) -> int:
    """Delete one model's revisions, or any model's, from the untouched memories. Return how many those were.

    What such a revision replaced is shown again.
    """
    erasure = Erasure([])
    changed = 0
    with repository.transaction(erasure=erasure) as transaction:
        for memory in filter(is_untouched, list(transaction.by_id.values())):
            written = [each for each in memory.revisions.values() if each.model and model in (None, each.model)]
            if written:
                erasure.tombstones += [Tombstone("revision", revision.id, times.now()) for revision in written]
                transaction.delete(memory, written)
                changed += 1
    return changed


class _Filer:
    def __init__(self, transaction: MemoryTransaction, request: Request, model: str) -> None:
        self._transaction = transaction
        self._request = request
        self._model = model

    def file_claim(self, claim: Claim) -> Result:
        evidence = checks.find_evidence(self._request, claim.message, claim.quote)
        statement = evidence and checks.statement_of(claim, evidence, self._request)
        if not evidence or not statement:
            return "dropped"
        citation = _citation(evidence)
        session = self._request.session
        draft = self._signed(consolidate.draft_revision(statement, citation, session.actor, session.project))
        same_words = self._citing_same_words(citation)
        is_settled = any(not is_untouched(memory) or memory.current.model for memory in same_words)
        if is_settled or self._transaction.is_forgotten(draft, citation.time):
            return "dropped"
        if not statement.sure:
            return self._suggest(draft, citation)
        replaced = self._known(claim.replaces) or next(iter(same_words), None)
        if replaced and not replaced.is_suggestion and related.is_repeat(draft.text, replaced.current.text):
            return "dropped"
        if replaced and checks.shares_subject(replaced.current.text, draft.text):
            self._revise(replaced, draft, citation)
        else:
            consolidate.consolidate(self._transaction, draft, citation)
        return "active"

    def close_item(self, finished: Finished) -> Result:
        evidence = checks.find_evidence(self._request, finished.message, finished.quote)
        item = self._known(finished.item)
        if not evidence or not item or item.current.kind != "open_item" or evidence.message.time <= item.time:
            return "dropped"
        if not evidence.is_persons or not checks.shares_subject(item.current.text, evidence.message.text):
            return "dropped"
        done = consolidate.revision_in_state(item, "done")
        self._transaction.add(replace(done, id=self._new_id(done), model=self._model))
        return "closed"

    def _suggest(self, draft: Revision, citation: Citation) -> Result:
        """Add a suggestion. Its words are no evidence for a memory that makes the same point already."""
        for project in {draft.project, None}:
            if related.find_same_point(self._transaction, replace(draft, project=project)):
                return "dropped"
        self._transaction.add(draft, [replace(citation, basis=draft.id)])
        return "suggested"

    def _revise(self, memory: Memory, draft: Revision, citation: Citation) -> None:
        """Show the draft in a memory, with its scope and kind. One that was said earlier only becomes its history."""
        current = memory.current
        draft = replace(draft, project=current.project, written_in=None if current.project else current.written_in)
        draft = draft if memory.is_suggestion else replace(draft, kind=current.kind)
        if citation.time < memory.time:
            add_value(self._transaction, memory, draft, [citation])
            return
        revision = replace(draft, memory=memory.id, parents=as_parents([head.id for head in memory.heads()]))
        self._transaction.add(revision, [replace(citation, basis=revision.basis)])

    def _known(self, number: int | None) -> Memory | None:
        """Return a memory that the model was shown, unless it has changed since."""
        if not number or not 0 < number <= len(self._request.known):
            return None
        shown = self._request.known[number - 1]
        memory = self._transaction.by_id.get(shown.id)
        return memory if memory and memory.current.id == shown.revision else None

    def _citing_same_words(self, citation: Citation) -> list[Memory]:
        return [
            memory
            for memory, known in self._transaction.citing(citation.message)
            if known.quote in citation.quote or citation.quote in known.quote
        ]

    def _signed(self, draft: Revision) -> Revision:
        id = self._new_id(draft)
        return replace(draft, id=id, basis=id, memory=make_id("memory", str(id)), model=self._model)

    def _new_id(self, revision: Revision) -> int:
        """Return an id that no withdrawn revision had, since its tombstone would cover this one."""
        return make_id("model", str(revision.id), str(revision.written))


def _citation(evidence: Evidence) -> Citation:
    message = evidence.message
    return Citation(basis=0, message=message.id, time=message.time, quote=evidence.quote, scripted=message.scripted)
