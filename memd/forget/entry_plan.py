"""Work out what forgetting does to the raw records that frameworks keep in memd."""

from collections.abc import Iterable, Sequence
from functools import partial

from msgspec import Struct
from msgspec.structs import replace

from memd.forget.repeats import Cut, Retraction, without_restatements
from memd.forget.restatements import Wording
from memd.forget.scrub import Scrubber, untitled
from memd.model.ids import make_id
from memd.model.memories import Revision
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone
from memd.store import admission, message_reads, raw_entries, session_reads, tombstone_clock, tombstones
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.raw_entries import Entry, EntryChange, EntryKey
from memd.store.rows import StoredSession
from memd.store.tombstones import OF_TEXTS, TombstoneSet
from memd.system import times
from memd.text.clean import clean
from memd.text.phrases import Phrase

_Name = tuple[str, str, str | None]
"""An agent, an actor, and the agent's id of a session."""
_Said = tuple[StoredSession, list[str]]
"""A session, and the texts that it loses."""
_SHORTEST_STATEMENT = 8
_ANY_TEXT = 0
"""The digest of an echo that stands for the forgotten texts, whose fingerprints are slower to guess than a hash."""


class Losses(Struct):
    """What a forget takes besides whole messages."""

    retractions: Sequence[Retraction]
    cuts: Sequence[Cut]
    revisions: Sequence[Revision] = ()
    phrase: Phrase | None = None


def add_to(db: Database, erasure: Erasure, losses: Losses) -> None:
    """Add to *erasure* what becomes of the raw records, and the tombstones that `admitted` needs.

    A forgotten session, project or actor loses its records. In the others, the forgotten words are replaced.
    """
    if not (holdings := raw_entries.all_keys(db)):
        return
    forgotten = TombstoneSet(erasure.tombstones)
    whole = session_reads.sessions_by_id(db, {stone.target for stone in erasure.tombstones if stone.kind == "session"})
    gone = _by_name((each, []) for each in whole if each.updated <= forgotten.until("session", each.id))
    scrubbing = _Scrubbing(db, erasure, losses, forgotten)
    for holding in holdings:
        if _own(db, holding, gone) or holding.updated <= forgotten.scope_until(holding.actor, holding.project):
            erasure.entry_changes.append(EntryChange(holding, clear=True))
            erasure.entry_count += len(raw_entries.names(db, holding.id))
            continue
        changed, digests = scrubbing.of(holding)
        if changed:
            erasure.entry_changes.append(EntryChange(holding, changed))
            erasure.entry_count += len(changed)
            erasure.tombstones += [Tombstone("echo", _target(holding), times.now(), each) for each in sorted(digests)]


class _Scrubbing:
    """The forgotten words, arranged by the holdings that may have them."""

    def __init__(self, db: Database, erasure: Erasure, losses: Losses, forgotten: TombstoneSet) -> None:
        self._db, self._losses = db, losses
        messages = list(message_reads.messages(db, [each.key for each in erasure.messages]))
        self._erased = _by_name(_texts_by_session(db, {each.key: [each.text] for each in messages}))
        self._cut = _by_name(_texts_by_session(db, {cut.message.key: cut.pieces for cut in losses.cuts}))
        self._untitled = _by_name(
            (session, []) for session in session_reads.sessions(db, erasure.sessions_losing_title).values()
        )
        # A fork's copy is no reason to take a text from anywhere else.
        originals = {each.key: [each.text] for each in messages if each.id not in erasure.copies}
        self._spoken = _texts_by_session(db, originals)
        self._covers = (
            (lambda found: forgotten.covers_text(found, 0)) if forgotten.texts and not losses.phrase else None
        )

    def of(self, holding: EntryKey) -> tuple[list[Entry], set[int]]:
        """Return a holding's entries that change, and the digests by which their strings are known if sent again."""
        erased = [text for texts in _own(self._db, holding, self._erased) for text in texts]
        pieces = [text for texts in _own(self._db, holding, self._cut) for text in texts]
        of_messages = [Scrubber((), erased, nearby=True)] if erased else []
        of_statements = [Scrubber(pieces, pieces, nearby=True)] if pieces else []
        of_statements += self._for_statements(holding)
        of_text = [Scrubber(phrase=self._losses.phrase)] if self._losses.phrase else []
        scrubbers = [*of_messages, *of_statements, *of_text]
        loses_title = bool(_own(self._db, holding, self._untitled))
        if not scrubbers and not loses_title:
            return [], set()
        changed = []
        for old in raw_entries.entries(self._db, holding.id):
            new = _scrubbed(_untitled(old) if loses_title else old, scrubbers)
            if new != old:
                changed.append(new)
        if of_text:
            return changed, {_ANY_TEXT}
        return changed, {_digest(clean(text)) for scrubber in of_statements for text in scrubber.cut_from}

    def _for_statements(self, holding: EntryKey) -> list[Scrubber]:
        retractions = [each for each in self._losses.retractions if each.reaches(holding.actor, holding.project)]
        retractions = [each for each in retractions if each.until >= 0]
        stated = {quote for each in retractions for quotes in each.quotes.values() for quote in quotes}
        for revision in self._losses.revisions:
            is_elsewhere = revision.project and holding.project and revision.project != holding.project
            if revision.actor == holding.actor and not is_elsewhere:
                stated.add(revision.text)
        stated = {text for text in stated if len(text) >= _SHORTEST_STATEMENT}
        loose = []
        if not holding.session:  # A key that belongs to no session may hold a message of any.
            loose = [text for session, texts in self._spoken if session.actor == holding.actor for text in texts]
        wordings = [Wording(text) for each in retractions for text in each.texts]
        if not (stated or loose or wordings or self._covers):
            return []
        return [Scrubber(stated, loose, self._covers, rewrite=partial(without_restatements, wordings))]


def admitted(
    db: Database, holding: EntryKey, entries: Sequence[Entry], rows: Sequence[SessionRow], *, anew: bool = False
) -> Sequence[Entry]:
    """Return arriving entries without what was forgotten, since an agent that is still running sends it again.

    *rows* are what the entries say. With *anew*, they take the place of the stored ones.
    """
    tombstone_clock.clamp_future_tombstones(db)
    with db.read() as sql:
        surviving = admission.drop_forgotten(sql, rows)
        forgotten = TombstoneSet(tombstones.load(sql, ("actor", "project", *OF_TEXTS)))
        echoes = {stone.digest for stone in tombstones.with_targets(sql, [_target(holding)])}
    if holding.updated <= forgotten.scope_until(holding.actor, holding.project):
        return []
    if any(before.title and not after.title for before, after in zip(rows, surviving, strict=True)):
        entries = [_untitled(entry) for entry in entries]
    kept = {message.id for row in surviving for message in row.messages}
    dropped = [message.text for row in rows for message in row.messages if message.id not in kept]
    repeats = (
        bool(dropped) or (anew and _ANY_TEXT in echoes) or any(holding.updated <= t.until for t in forgotten.texts)
    )
    if not repeats and not echoes - {_ANY_TEXT}:
        return entries

    def covers(found: str) -> bool:
        return _digest(found) in echoes or (repeats and forgotten.covers_text(found, 0))

    return [_scrubbed(entry, [Scrubber((), dropped, covers, nearby=True)]) for entry in entries]


def _scrubbed(entry: Entry, scrubbers: list[Scrubber]) -> Entry:
    for scrubber in scrubbers:
        entry = replace(entry, data=scrubber.scrubbed(entry.data))
    return entry


def _untitled(entry: Entry) -> Entry:
    return replace(entry, data=untitled(entry.data))


def _target(holding: EntryKey) -> int:
    """A session's next snapshot can have a new key."""
    return make_id("echo", holding.agent, holding.actor, holding.space, holding.session or holding.key)


def _digest(text: str) -> int:
    return make_id(text) >> 1


def _by_name(found: Iterable[_Said]) -> dict[_Name, list[_Said]]:
    named: dict[_Name, list[_Said]] = {}
    for session, texts in found:
        named.setdefault((session.agent, session.actor, session.native_id), []).append((session, texts))
    return named


def _own(db: Database, holding: EntryKey, named: dict[_Name, list[_Said]]) -> list[list[str]]:
    """Return the texts of those sessions that a holding is of. A namesake in its own project goes before any other."""
    found = named.get((holding.agent, holding.actor, holding.session), [])
    if any(session.project != holding.project for session, _ in found):
        home = holding.agent, holding.actor, holding.session, holding.project
        namesakes = session_reads.sessions(db, session_reads.named_sessions(db, holding.session or "")).values()
        if any((each.agent, each.actor, each.native_id, each.project) == home for each in namesakes):
            return [texts for session, texts in found if session.project == holding.project]
    return [texts for _, texts in found]


def _texts_by_session(db: Database, texts: dict[int, list[str]]) -> list[_Said]:
    """Sort *texts*, given by their message's key. A subagent's are also its parent's, under whose id they are held."""
    places = message_reads.places_of(db, texts)
    sessions = session_reads.sessions(db, {session for session, _ in places})
    parents = {each.id: each for each in session_reads.sessions_by_id(db, {each.parent for each in sessions.values()})}
    found: dict[int, _Said] = {}
    for key, message in places:
        for session in filter(None, (sessions[key], parents.get(sessions[key].parent))):
            found.setdefault(session.id, (session, []))[1].extend(texts[message])
    return list(found.values())
