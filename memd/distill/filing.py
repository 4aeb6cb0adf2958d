"""File the statements of one prompt as memories, and take back those that the prompt no longer makes.

A revision is one state of a memory, and a citation links it to the prompt and the words quoted from it. *voice* says
whose the prompt is, in which project, and how sure memd is of that. A prompt's `version` is above 1 if it has changed
since it was first stored.
"""

from memd.distill import upgrade
from memd.memories import consolidate, retraction, scoping
from memd.memories.memory import is_reviewed
from memd.memories.statement import Amendment, Statement
from memd.memories.transaction import MemoryTransaction
from memd.model.memories import Citation, Revision
from memd.store.prompt_reads import Authorship, Prompt
from memd.store.rows import unpack
from memd.text.redact import redact


def file_statements(
    transaction: MemoryTransaction, prompt: Prompt, statements: list[Statement], voice: Authorship
) -> list[Citation]:
    """Make or revise a memory for each statement. Return the citations of those that were forgotten earlier."""
    forgotten = []
    for statement in upgrade.drop_already_filed(transaction, prompt, statements):
        citation = Citation(  # The basis, the id of the revision that it supports, is not known yet.
            basis=0, message=prompt.id, time=prompt.time, quote=statement.quote, scripted=prompt.scripted
        )
        revision = _draft(transaction, statement, citation, voice)
        if not revision:
            continue
        if transaction.is_forgotten(revision, prompt.time):
            forgotten.append(citation)
        else:
            consolidate.consolidate(transaction, revision, citation)
    return forgotten


def retract_removed(transaction: MemoryTransaction, prompt: Prompt) -> None:
    """Take back the statements that a prompt no longer makes: it was redacted in place, undone, or not the person's.

    Those of a prompt that turns out to be older go too, so that they can be filed again in their right order.
    """
    cited = transaction.citing(prompt.id) if prompt.version > 1 else []
    if not cited:
        return
    text = unpack(prompt.body) if prompt.role == "user" else ""
    removed = []
    for memory, citation in cited:
        is_still_said = citation.quote in text or redact(citation.quote) in text
        if is_still_said and citation.time <= prompt.time:
            continue
        resting_on_it = retraction.revisions_without_evidence(memory, [citation])
        was_redacted = prompt.role == "user" and not is_still_said
        # What a person has since kept or edited is their own, whatever has become of the prompt.
        if was_redacted or not any(map(is_reviewed, resting_on_it)):
            removed.append((memory, citation, is_still_said))
    for memory, citation, is_still_said in removed:
        if memory.revisions:
            tombstone = retraction.retract(transaction, memory, citation)
            if not is_still_said:
                transaction.changes.tombstones.append(tombstone)


def _draft(
    transaction: MemoryTransaction, statement: Statement, citation: Citation, voice: Authorship
) -> Revision | None:
    """Return the revision that a statement makes, or None if its speaker may make none, or it amends nothing."""
    draft = consolidate.draft_revision(statement, citation, voice.actor, voice.project)
    limited = scoping.limit_to_speaker(transaction, draft, voice)
    if limited and isinstance(statement, Amendment):
        return consolidate.scope_amendment(transaction, limited, citation)
    return limited
