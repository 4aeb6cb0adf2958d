"""Work out which messages, revisions and raw entries some tombstones erase. Nothing is changed here.

A *tombstone* is the record that something was forgotten. A *revision* is one state of a memory. A *citation* links a
revision to a message that made its statement. *Raw entries* are the data that frameworks keep in memd. A *retraction*
is a forgotten statement, and a *cut* is a message that stays with such a statement taken out. An *actor* is the person
whom a session or memory concerns. Times are microseconds since the epoch.
"""

from collections.abc import Callable

from msgspec.structs import replace

from memd import claims
from memd.forget import entry_plan, repeats, widening
from memd.forget.plan import Plan
from memd.forget.repeats import Cut, Retraction
from memd.memories.forgotten_statements import covers_revision, statement_until
from memd.memories.memory import Memory, parents_of
from memd.memories.memory_set import MemorySet
from memd.memories.retraction import revisions_without_evidence
from memd.model.ids import make_id
from memd.model.memories import Citation, Revision
from memd.model.tombstones import Tombstone
from memd.store import erase, message_reads, restatement_reads, session_reads
from memd.store import tombstones as stored_tombstones
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.rows import digest_of
from memd.store.tombstones import NOT_FORGOTTEN, OF_TEXTS, TombstoneSet
from memd.system import times
from memd.text.phrases import Phrase

TextTest = Callable[[str, int], bool]
"""Tells whether a text that was said at some time holds a forgotten string."""


def plan_erasure(
    db: Database, memories: MemorySet, given: list[Tombstone], text: str | None = None, *, from_other_store: bool
) -> Plan:
    """Return all that the *given* tombstones cover.

    Args:
        text: The forgotten string, if known. Matching it is faster than matching its fingerprint.
        from_other_store: True if the tombstones came from a peer, a backup or an export.
    """
    widened = widening.widened(db, memories, given, from_other_store=from_other_store)
    phrase = None if text is None else Phrase(text)
    tombstones = TombstoneSet(tombstone for tombstone in widened if not (phrase and tombstone.kind in OF_TEXTS))
    covers_text = _text_test(tombstones, phrase)

    erasure = erase.find(db, widened, covers_text, from_other_store=from_other_store)
    citations = _lost_citations(db, memories, erasure, covers_text)
    revisions = {}
    for memory in memories.by_id.values():
        if lost := _lost_revisions(memory, citations.get(memory, []), tombstones, phrase):
            revisions[memory] = lost

    retractions = _forgotten_statements(revisions, tombstones) + _forgotten_prompts(db, memories, erasure)
    cuts = _add_cuts(db, erasure, retractions)
    all_revisions = [revision for lost in revisions.values() for revision in lost]
    entry_plan.add_entry_changes(db, erasure, entry_plan.Losses(retractions, cuts, all_revisions, phrase))
    # An earlier version of a message or raw entry may have held the text, and is in the files until their purge.
    erasure.needs_purge = bool(tombstones.texts or text)
    _add_claims(db, erasure, tombstones)
    return Plan(
        erasure=erasure,
        revisions=revisions,
        citations=citations,
        shortened=repeats.shortened_rows(db, cuts, erasure.kept_elsewhere),
        pieces=[piece for cut in cuts for piece in cut.pieces],
        from_other_store=from_other_store,
    )


def plan_late_cuts(db: Database, citations: list[Citation]) -> Plan:
    """Plan to cut statements that were forgotten earlier out of the messages that have turned up with them since.

    Each citation names a message, and quotes the statement in it. Replies that repeat the statement lose it too.
    """
    with db.read() as sql:
        of_statements = stored_tombstones.load(sql, ("statement", "rule"), confirmed_only=True)
    keys = message_reads.keys_of(db, {citation.message for citation in citations})
    retractions: dict[tuple[str, str | None, str], Retraction] = {}
    for citation in citations:
        session = session_reads.first_session_of(db, keys[citation.message]) if citation.message in keys else None
        if not session:
            continue
        # It is not known here which tombstone covers the statement, so the earliest that can is taken.
        until = min(
            (tombstone.until for tombstone in of_statements if tombstone.until >= citation.time), default=NOT_FORGOTTEN
        )
        statement = (session.actor, session.project, citation.quote)
        if statement not in retractions:
            retractions[statement] = Retraction(session.actor, session.project, {citation.quote}, {}, until=until)
        retractions[statement].quotes[citation.message] = {citation.quote}
    erasure = Erasure([])
    cuts = _add_cuts(db, erasure, list(retractions.values()))
    entry_plan.add_entry_changes(db, erasure, entry_plan.Losses(list(retractions.values()), cuts))
    return Plan(erasure=erasure, shortened=repeats.shortened_rows(db, cuts, erasure.kept_elsewhere))


def _text_test(tombstones: TombstoneSet, phrase: Phrase | None) -> TextTest | None:
    """Return the test for the forgotten strings, or None if no string is forgotten."""
    if phrase:
        return lambda text, _time: phrase.is_in(text)
    return tombstones.covers_text if tombstones.texts else None


def _lost_citations(
    db: Database, memories: MemorySet, erasure: Erasure, covers_text: TextTest | None
) -> dict[Memory, list[Citation]]:
    """Return the citations whose message is erased, or whose quote holds a forgotten string."""
    # A machine that is sent only memories has citations without their messages.
    of_cited = [
        tombstone
        for tombstone in erasure.tombstones
        if tombstone.kind in ("message", "copy") and memories.citing(tombstone.target)
    ]
    stored = message_reads.keys_of(db, {tombstone.target for tombstone in of_cited})
    of_absent = [tombstone for tombstone in of_cited if tombstone.target not in stored]
    erasure.copies |= {tombstone.target for tombstone in of_absent if tombstone.kind == "copy"}

    # An outdated message goes only to make way for its shortened form, so what the rest of it says stands.
    gone = {message.id for message in erasure.messages} - erasure.outdated
    gone |= {tombstone.target for tombstone in of_absent}
    lost: dict[Memory, list[Citation]] = {}
    for message_id in sorted(gone):
        for memory, citation in memories.citing(message_id):
            lost.setdefault(memory, []).append(citation)
    if covers_text:
        for memory in memories.by_id.values():
            for citation in memory.all_citations():
                if citation.message not in gone and covers_text(citation.quote, citation.time):
                    lost.setdefault(memory, []).append(citation)
    return lost


def _lost_revisions(
    memory: Memory, lost_citations: list[Citation], tombstones: TombstoneSet, phrase: Phrase | None
) -> list[Revision]:
    """Return the revisions of a memory that lose all their evidence, or that a tombstone covers."""

    def is_covered(revision: Revision, time: int) -> bool:
        # A memory is in the project that it is in now, wherever it began.
        if covers_revision(tombstones, replace(revision, project=memory.current.project), time):
            return True
        return phrase is not None and phrase.is_in(f"{revision.text}\n{revision.instead_of}")

    found = revisions_without_evidence(memory, lost_citations) if lost_citations else []
    for revision in memory.revisions.values():
        if revision not in found and is_covered(revision, memory.last_stated_at(revision)):
            found.append(revision)

    # An edit that was made before a peer's forget arrived counts as no newer than the revision that it started from.
    lost: list[Revision] = []
    while found:
        lost += found
        ids = {revision.id for revision in found}
        edits = [edit for edit in memory.revisions.values() if edit.origin != "distilled" and edit not in lost]
        found = [edit for edit in edits if ids.intersection(parents_of(edit)) and is_covered(edit, time=0)]
    return lost


def _forgotten_statements(revisions: dict[Memory, list[Revision]], tombstones: TombstoneSet) -> list[Retraction]:
    """Return the statements that are forgotten as such, and not only with a session or for a word in them."""
    retractions = []
    for memory, lost in revisions.items():
        until = max(statement_until(tombstones, revision) for revision in lost)
        if until <= NOT_FORGOTTEN:
            until = tombstones.until("memory", memory.id)
        if until <= NOT_FORGOTTEN:
            continue
        quotes: dict[int, set[str]] = {}
        for revision in lost:
            for citation in memory.evidence(revision):
                quotes.setdefault(citation.message, set()).add(citation.quote)
        texts = {revision.text for revision in lost}
        retractions.append(Retraction(memory.current.actor, memory.current.project, texts, quotes, until=until))
    return retractions


def _forgotten_prompts(db: Database, memories: MemorySet, erasure: Erasure) -> list[Retraction]:
    """Return what the prompts that are forgotten by themselves said, since their answers may repeat it."""
    keys = [message.key for message in erasure.messages if message.id in erasure.singled_out]
    retractions = []
    for message in message_reads.messages(db, keys):
        session = session_reads.first_session_of(db, message.key) if message.role == "user" else None
        if session:
            stated = {citation.quote for _, citation in memories.citing(message.id) if citation.quote}
            quotes = {message.id: {message.text}}
            retractions.append(Retraction(session.actor, session.project, stated, quotes, until=NOT_FORGOTTEN))
    return retractions


def _add_cuts(db: Database, erasure: Erasure, retractions: list[Retraction]) -> list[Cut]:
    """Return what the retractions cut out of messages. *erasure* gets the titles and tombstones that go with that."""
    tombstones = TombstoneSet(erasure.tombstones)

    def is_enough(cut: Cut) -> bool:
        # Another store may have cut more out of the message, for a memory that this store does not have.
        digest = digest_of(cut.message.role, cut.text.encode())
        return not tombstones.covers_message(cut.message.id, digest, cut.message.time, settled=True)

    erased = {message.key for message in erasure.messages if message.id not in erasure.outdated}
    cuts = [cut for cut in repeats.find_cuts(db, retractions, erased) if is_enough(cut)]
    shortened = {cut.message.key for cut in cuts}
    erasure.messages = [message for message in erasure.messages if message.key not in shortened]
    for cut in cuts:
        erasure.tombstones.append(Tombstone("excerpt", cut.message.id, cut.message.time, digest=cut.message.digest))
    erasure.sessions_losing_title = sorted(
        {*erasure.sessions_losing_title, *repeats.sessions_losing_title(db, retractions)}
    )
    return cuts


def _add_claims(db: Database, erasure: Erasure, tombstones: TombstoneSet) -> None:
    """Name the sessions that go with a forgotten actor, so that their claim files lose the actor's name."""
    if not any(tombstone.kind == "actor" for tombstone in erasure.tombstones):
        return
    erasure.needs_purge = True
    for session in restatement_reads.all_sessions(db).values():
        if session.updated <= tombstones.until("actor", make_id(session.actor)):
            erasure.tombstones.append(Tombstone("claim", claims.id_of(session.agent, session.native_id), times.now()))
