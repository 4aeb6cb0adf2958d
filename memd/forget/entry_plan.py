"""Work out what a forget does to raw entries: the data that frameworks keep in memd, in order under a key.

Here a *key* is the name that entries are kept under, but a message's or session's key is its number in this store. An
*erasure* lists what one forget deletes, and a *tombstone* is the record of something forgotten. An *actor* is the
person whom a session or memory concerns.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from msgspec import Struct
from msgspec.structs import replace

from memd.forget.arriving_entries import ANY_TEXT, echo_tombstones, string_digest
from memd.forget.entry_scrub import scrub_entry, without_title
from memd.forget.layouts import installed_layout
from memd.forget.repeats import Cut, Retraction, without_restatements
from memd.forget.restatements import Wording
from memd.forget.scrub import Scrubber
from memd.forget.widening import whole_sessions
from memd.model.memories import Revision
from memd.store import message_reads, raw_entries, session_reads
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.raw_entries import Entry, EntryChange, EntryKey
from memd.store.rows import StoredSession
from memd.store.tombstones import TombstoneSet
from memd.text.clean import clean
from memd.text.phrases import Phrase

_SHORTEST_STATEMENT = 8
"""In characters. A shorter statement would also be found in strings that have nothing to do with it."""


class Losses(Struct):
    """What a forget takes besides whole messages."""

    retractions: Sequence[Retraction]
    """The forgotten statements."""
    cuts: Sequence[Cut]
    """The messages that lose some of their text."""
    revisions: Sequence[Revision] = ()
    """The erased revisions of memories."""
    phrase: Phrase | None = None
    """The forgotten string, if one is known."""


def add_entry_changes(db: Database, erasure: Erasure, losses: Losses) -> None:
    """Add to *erasure* the changes to raw entries, and the tombstones that keep the words from being sent again.

    A forgotten session, project or actor loses its entries. In the other entries, the forgotten words are replaced.
    """
    keys = raw_entries.all_keys(db)
    if not keys:
        return
    forgotten = TombstoneSet(erasure.tombstones)
    whole = whole_sessions(db, erasure.tombstones)
    erased_sessions = _SessionIndex(db, (_SessionLoss(session, []) for session in whole))
    words = _ForgottenWords(db, erasure, losses=losses, forgotten=forgotten)
    for key in keys:
        if erased_sessions.losses_of(key) or key.updated <= forgotten.scope_until(key.actor, key.project):
            erasure.entry_changes.append(EntryChange(key, clear=True))
            erasure.entry_count += len(raw_entries.names(db, key.id))
            continue
        changed, digests = words.scrub_entries(key)
        if changed:
            erasure.entry_changes.append(EntryChange(key, changed))
            erasure.entry_count += len(changed)
            erasure.tombstones += echo_tombstones(key, digests)


class _SessionLoss(NamedTuple):
    """A session, and the texts that it loses."""

    session: StoredSession
    texts: list[str]


class _SessionName(NamedTuple):
    """All that a key says of its session. Sessions of two projects can have the same name."""

    agent: str
    actor: str
    native_id: str | None


class _SessionIndex:
    """Finds, among some sessions that lose something, those that a key's entries belong to."""

    def __init__(self, db: Database, losses: Iterable[_SessionLoss]) -> None:
        self._db = db
        self._by_name: dict[_SessionName, list[_SessionLoss]] = {}
        for loss in losses:
            self._by_name.setdefault(_name_of(loss.session), []).append(loss)

    def losses_of(self, key: EntryKey) -> list[_SessionLoss]:
        """Return the losses of the key's sessions. If its own project has a session of that name, no other counts."""
        name = _SessionName(key.agent, key.actor, key.session)
        losses = self._by_name.get(name, [])
        in_own_project = [loss for loss in losses if loss.session.project == key.project]
        if len(in_own_project) < len(losses) and self._is_stored(name, key.project):
            return in_own_project
        return losses

    def texts_of(self, key: EntryKey) -> list[str]:
        """Return the texts that the key's sessions lose."""
        texts = []
        for loss in self.losses_of(key):
            texts += loss.texts
        return texts

    def _is_stored(self, name: _SessionName, project: str | None) -> bool:
        namesakes = session_reads.sessions(self._db, session_reads.named_sessions(self._db, name.native_id or ""))
        return any(_name_of(session) == name and session.project == project for session in namesakes.values())


class _ForgottenWords:
    """The words that one forget takes, arranged by the keys whose entries may hold them."""

    def __init__(self, db: Database, erasure: Erasure, *, losses: Losses, forgotten: TombstoneSet) -> None:
        self._db = db
        self._losses = losses
        messages = list(message_reads.messages(db, [message.key for message in erasure.messages]))
        erased_texts = {message.key: [message.text] for message in messages}
        self._erased = _SessionIndex(db, _losses_by_session(db, erased_texts))
        cut_pieces = {cut.message.key: cut.pieces for cut in losses.cuts}
        self._cut = _SessionIndex(db, _losses_by_session(db, cut_pieces))
        untitled = session_reads.sessions(db, erasure.sessions_losing_title).values()
        self._untitled = _SessionIndex(db, (_SessionLoss(session, []) for session in untitled))
        # A fork's copy is no reason to take a text from anywhere else.
        originals = {message.key: [message.text] for message in messages if message.id not in erasure.copies}
        self._erased_originals = _losses_by_session(db, originals)
        only_fingerprints = forgotten.texts and not losses.phrase
        self._matches_fingerprint = (lambda text: forgotten.covers_text(text, 0)) if only_fingerprints else None

    def scrub_entries(self, key: EntryKey) -> tuple[list[Entry], set[int]]:
        """Return a key's entries that change, and the digests by which their strings are known if sent again."""
        scrubbers = []
        if erased := self._erased.texts_of(key):
            scrubbers.append(Scrubber(messages=erased, same_session=True))
        statement_scrubbers = self._statement_scrubbers(key)
        scrubbers += statement_scrubbers
        if self._losses.phrase:
            scrubbers.append(Scrubber(phrase=self._losses.phrase))
        changed = self._changed_entries(key, scrubbers)

        if self._losses.phrase:
            return changed, {ANY_TEXT}
        digests: set[int] = set()
        for scrubber in statement_scrubbers:
            digests.update(string_digest(clean(text)) for text in scrubber.cut_from)
        return changed, digests

    def _changed_entries(self, key: EntryKey, scrubbers: list[Scrubber]) -> list[Entry]:
        loses_title = bool(self._untitled.losses_of(key))
        if not scrubbers and not loses_title:
            return []
        layout = installed_layout()
        changed = []
        for entry in raw_entries.entries(self._db, key.id):
            data = without_title(entry.data, layout) if loses_title else entry.data
            for scrubber in scrubbers:
                data = scrub_entry(data, scrubber, layout)
            if data != entry.data:
                changed.append(replace(entry, data=data))
        return changed

    def _statement_scrubbers(self, key: EntryKey) -> list[Scrubber]:
        """Return the scrubbers for what is cut from the key's own session, and for what goes in its whole scope."""
        scrubbers = []
        if pieces := self._cut.texts_of(key):
            scrubbers.append(Scrubber(texts=pieces, messages=pieces, same_session=True))

        retractions = [
            retraction
            for retraction in self._losses.retractions
            if retraction.covers_restatements and retraction.reaches(key.actor, key.project)
        ]
        wordings: list[Wording] = []
        for retraction in retractions:
            wordings += map(Wording, retraction.texts)
        statements = self._statements(key, retractions)
        # A key that belongs to no session may hold a message of any.
        messages = [] if key.session else self._erased_messages_of(key.actor)
        if statements or messages or wordings or self._matches_fingerprint:
            rewrite = partial(without_restatements, wordings)
            scrubbers.append(
                Scrubber(texts=statements, messages=messages, is_forgotten=self._matches_fingerprint, rewrite=rewrite)
            )
        return scrubbers

    def _statements(self, key: EntryKey, retractions: list[Retraction]) -> set[str]:
        """Return the words in which the statements were made, and the texts of the erased revisions in scope."""
        texts: set[str] = set()
        for retraction in retractions:
            texts |= retraction.all_quotes()
        for revision in self._losses.revisions:
            is_elsewhere = revision.project and key.project and revision.project != key.project
            if revision.actor == key.actor and not is_elsewhere:
                texts.add(revision.text)
        return {text for text in texts if len(text) >= _SHORTEST_STATEMENT}

    def _erased_messages_of(self, actor: str) -> list[str]:
        texts = []
        for loss in self._erased_originals:
            if loss.session.actor == actor:
                texts += loss.texts
        return texts


def _name_of(session: StoredSession) -> _SessionName:
    return _SessionName(session.agent, session.actor, session.native_id)


def _losses_by_session(db: Database, texts: dict[int, list[str]]) -> list[_SessionLoss]:
    """Group *texts*, which are given by their message's key, by session.

    A subagent's texts are also its parent's, since its entries are kept under the parent's id.
    """
    places = message_reads.places_of(db, texts)
    sessions = session_reads.sessions(db, {session_key for session_key, _ in places})
    parent_ids = {session.parent for session in sessions.values()}
    parents = {parent.id: parent for parent in session_reads.sessions_by_id(db, parent_ids)}
    losses: dict[int, _SessionLoss] = {}
    for session_key, message_key in places:
        own = sessions[session_key]
        for session in filter(None, (own, parents.get(own.parent))):
            loss = losses.setdefault(session.id, _SessionLoss(session, []))
            loss.texts.extend(texts[message_key])
    return list(losses.values())
