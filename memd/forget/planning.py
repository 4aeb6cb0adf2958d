"""Work out what forgetting something takes with it, and take it out of the store."""

from collections.abc import Callable, Collection, Sequence

from msgspec import Struct
from msgspec.structs import replace

from memd import claims
from memd.forget import entry_plan, repeats
from memd.forget.repeats import Cut, Retraction
from memd.memories.editing import revised
from memd.memories.memory import Memory, parents_of
from memd.memories.repository import MemoryRepository, statement_stone, statement_until
from memd.model.ids import make_id, show_id
from memd.model.memories import BY_DISTILLER, Citation, Revision
from memd.model.messages import SessionRow
from memd.model.tombstones import Tombstone, TombstoneKind
from memd.protocol import Forgotten, Shared
from memd.store import erase, message_reads, raw_entries, replies, session_reads, tombstones
from memd.store.database import Database
from memd.store.erase import Erasure
from memd.store.rows import digest_of
from memd.store.tombstones import OF_TEXTS, TombstoneSet
from memd.system import times
from memd.text.clean import one_line
from memd.text.phrases import Phrase

_EXAMPLES = 5


class Plan(Struct):
    erasure: Erasure
    revisions: dict[Memory, list[Revision]]
    citations: dict[Memory, list[Citation]]
    shortened: list[SessionRow]
    """The messages that stay, less a forgotten statement or its echo."""
    told: bool = False
    pieces: list[str] = []
    """What the shortened messages lose."""

    @property
    def messages(self) -> int:
        return len(self.erasure.messages) + len(self.shortened)

    @property
    def is_empty(self) -> bool:
        """Whether it takes nothing that is stored."""
        erasure = self.erasure
        return not (
            self.messages or self.revisions or self.citations or erasure.unplaced or erasure.untitled or erasure.held
        )


def unsupported(memory: Memory, lost: Sequence[Citation]) -> list[Revision]:
    """Return the revisions that go with these citations: what was distilled from them alone, and any edits of that."""
    written = {each.id for each in memory.revisions.values() if each.standing != BY_DISTILLER}
    bases = {each.basis for each in lost if each.basis not in written}
    gone = set(lost)
    empty = {basis for basis in bases if gone.issuperset(memory.citations[basis].values())}
    return [revision for revision in memory.revisions.values() if revision.basis in empty]


def plan(
    db: Database, repository: MemoryRepository, stones: list[Tombstone], text: str | None = None, *, told: bool = False
) -> Plan:
    """Return all that *stones* cover. Give the forgotten *text* if it is known, which is faster than its fingerprint.

    They are *told* if they come from another store. Be the sole writer, which holds the library still for recall.
    """
    stones = [*_widened(repository, stones), *(_ended(db, stones) if told else _endings(db, stones))]
    forgotten = TombstoneSet(stones)
    covers_text: Callable[[str, int], bool] | None = forgotten.cover_text if forgotten.texts else None
    phrase = None if text is None else Phrase(text)
    if phrase:
        covers_text = lambda found, _: phrase.is_in(found)  # noqa: E731
        forgotten = TombstoneSet(each for each in stones if each.kind not in OF_TEXTS)
    erasure = erase.find(db, list(stones), covers_text, told=told)
    citations = _lost_citations(db, repository, erasure, covers_text)
    revisions = {}
    for memory in repository.by_id.values():
        if doomed := _doomed(repository, memory, citations.get(memory, []), forgotten, phrase):
            revisions[memory] = doomed

    retractions = [*_of_memories(revisions, forgotten), *_of_messages(db, repository, erasure)]
    cuts = _shorten(db, erasure, retractions)
    said = [revision for doomed in revisions.values() for revision in doomed]
    entry_plan.add_to(db, erasure, entry_plan.Losses(retractions, cuts, said, phrase))
    # An earlier version of a record may have held the text, and is in the file until that is rewritten.
    erasure.lingers = bool(forgotten.texts or text) and raw_entries.any_held(db)
    _unname_actors(db, erasure, forgotten)
    pieces = [piece for cut in cuts for piece in cut.pieces]
    return Plan(erasure, revisions, citations, repeats.as_rows(db, cuts, erasure.unplaced), told, pieces)


def _lost_citations(
    db: Database, repository: MemoryRepository, erasure: Erasure, covers_text: Callable[[str, int], bool] | None
) -> dict[Memory, list[Citation]]:
    # A machine that is sent only memories has citations without their messages.
    named = [each for each in erasure.tombstones if each.kind in ("message", "copy") and repository.citing(each.target)]
    stored = message_reads.keys_of(db, {each.target for each in named})
    absent = [each for each in named if each.target not in stored]
    erasure.copies |= {each.target for each in absent if each.kind == "copy"}
    # What the rest of an outdated message says has not been forgotten.
    gone = {each.id for each in erasure.messages} - erasure.outdated | {each.target for each in absent}
    citations: dict[Memory, list[Citation]] = {}
    for message in sorted(gone):
        for memory, citation in repository.citing(message):
            citations.setdefault(memory, []).append(citation)
    if covers_text:
        for memory in repository.by_id.values():
            for citation in _citations(memory):
                if citation.message not in gone and covers_text(citation.quote, citation.time):
                    citations.setdefault(memory, []).append(citation)
    return citations


def _citations(memory: Memory) -> list[Citation]:
    return [citation for by_message in memory.citations.values() for citation in by_message.values()]


def _of_memories(revisions: dict[Memory, list[Revision]], forgotten: TombstoneSet) -> list[Retraction]:
    """Return the statements that are forgotten as such, and not only with a session or for a word in them."""
    found = []
    for memory, doomed in revisions.items():
        until = max(statement_until(forgotten, revision) for revision in doomed)
        if until < 0 and (until := forgotten.until("memory", memory.id)) < 0:
            continue
        quotes: dict[int, set[str]] = {}
        for revision in doomed:
            for citation in memory.evidence(revision):
                quotes.setdefault(citation.message, set()).add(citation.quote)
        texts = {revision.text for revision in doomed}
        found.append(Retraction(memory.current.actor, memory.current.project, texts, quotes, until))
    return found


def _of_messages(db: Database, repository: MemoryRepository, erasure: Erasure) -> list[Retraction]:
    """Return what the prompts that are forgotten by themselves said, since their answers may repeat it."""
    found = []
    for message in message_reads.messages(
        db, [each.key for each in erasure.messages if each.id in erasure.singled_out]
    ):
        if message.role == "user" and (session := session_reads.home_of(db, message.key)):
            stated = {citation.quote for _, citation in repository.citing(message.id) if citation.quote}
            found.append(Retraction(session.actor, session.project, stated, {message.id: {message.text}}, until=-1))
    return found


def _shorten(db: Database, erasure: Erasure, retractions: list[Retraction]) -> list[Cut]:
    """Return what the messages lose, and add to *erasure* the titles, and the tombstones of the whole messages."""
    forgotten = TombstoneSet(erasure.tombstones)

    def is_enough(cut: Cut) -> bool:
        """Another store may have cut more out of the message, for a memory that this one does not have."""
        digest = digest_of(cut.message.role, cut.text.encode())
        return not forgotten.cover_message(cut.message.id, digest, cut.message.time, settled=True)

    erased = {each.key for each in erasure.messages if each.id not in erasure.outdated}
    cuts = [cut for cut in repeats.cuts(db, retractions, erased) if is_enough(cut)]
    kept = {cut.message.key for cut in cuts}
    erasure.messages = [each for each in erasure.messages if each.key not in kept]
    erasure.tombstones += [Tombstone("excerpt", cut.message.id, cut.message.time, cut.message.digest) for cut in cuts]
    erasure.untitled = sorted({*erasure.untitled, *repeats.titles(db, retractions)})
    return cuts


def _unname_actors(db: Database, erasure: Erasure, forgotten: TombstoneSet) -> None:
    """Ask for a purge, which takes a forgotten actor's name out of their claims, and tell it whose sessions went."""
    if not any(stone.kind == "actor" for stone in erasure.tombstones):
        return
    erasure.lingers = True
    for session in replies.sessions(db).values():
        if session.updated <= forgotten.until("actor", make_id(session.actor)):
            erasure.tombstones.append(Tombstone("claim", claims.id_of(session.agent, session.native_id), times.now()))


def _doomed(
    repository: MemoryRepository, memory: Memory, lost: list[Citation], forgotten: TombstoneSet, phrase: Phrase | None
) -> list[Revision]:
    def is_covered(revision: Revision, time: int) -> bool:
        """A memory is in the project that it is in now, wherever it began."""
        return repository.is_forgotten(replace(revision, project=memory.current.project), time, forgotten) or (
            phrase is not None and phrase.is_in(f"{revision.text}\n{revision.instead_of}")
        )

    doomed = unsupported(memory, lost) if lost else []
    found = doomed + [r for r in memory.revisions.values() if r not in doomed and is_covered(r, memory.said(r))]
    doomed = []
    while found:  # An edit that was made before a peer's forget arrived is no newer than what it started from.
        doomed += found
        ids = {each.id for each in found}
        edits = (each for each in memory.revisions.values() if each.origin != "distilled" and each not in doomed)
        found = [each for each in edits if ids.intersection(parents_of(each)) and is_covered(each, 0)]
    return doomed


def stones_for(memory: Memory, now: int) -> list[Tombstone]:
    """The statements' fingerprints keep an old transcript that is read later from bringing the memory back.

    A peer may have the memory under another id, and finds it by the bases of its revisions.
    """
    until = max(now, *map(memory.said, memory.revisions.values()))
    statements = {statement_stone(revision, until) for revision in memory.revisions.values()}
    return [
        *(Tombstone("memory", id, until) for id in [memory.id, *{each.basis for each in memory.revisions.values()}]),
        *sorted(statements, key=lambda stone: (stone.target, stone.digest)),
    ]


def retract(repository: MemoryRepository, memory: Memory, citation: Citation) -> Tombstone:
    """Inside `library.changing`, take back a statement that its message no longer holds. The result tells the peers."""
    doomed = unsupported(memory, [citation])
    repository.uncite(memory, [citation])
    repository.delete(memory, doomed)
    return Tombstone("citation", _citation_id(citation), times.now())


def retract_as_told(repository: MemoryRepository, targets: Collection[int]) -> None:
    cited = ((m, c) for m in repository.by_id.values() for by in m.citations.values() for c in by.values())
    if found := [(memory, each) for memory, each in cited if _citation_id(each) in targets] if targets else []:
        with repository.changing(erasure=Erasure([], lingers=True)):
            for memory, citation in found:
                if memory.revisions:
                    retract(repository, memory, citation)


def _citation_id(citation: Citation) -> int:
    return make_id("citation", str(citation.basis), str(citation.message))


def _widened(repository: MemoryRepository, stones: list[Tombstone]) -> list[Tombstone]:
    """A peer's forget of a memory also takes what this machine has added to it."""
    named = {each.target for each in stones if each.kind == "memory"}
    hit = [m for m in repository.by_id.values() if named & {m.id, *m.revisions, *m.citations}] if named else []
    more = [each for memory in hit for each in stones_for(memory, times.now())]
    known = {(each.kind, each.target, each.digest) for each in stones}
    return [*stones, *(each for each in more if (each.kind, each.target, each.digest) not in known)]


def _endings(db: Database, stones: list[Tombstone]) -> list[Tombstone]:
    """Mark the moment at which whole sessions are forgotten, since a peer may have more of them."""
    if any(each.kind != "session" for each in stones):
        return []
    forgotten, sessions = TombstoneSet(stones), session_reads.sessions_by_id(db, {each.target for each in stones})
    return [Tombstone("ending", s.id, times.now()) for s in sessions if s.updated <= forgotten.until("session", s.id)]


def _ended(db: Database, stones: list[Tombstone]) -> list[Tombstone]:
    """Return the tombstones for what this machine has of the sessions that a peer has ended, and of their subagents."""
    more = []
    for ending in (each for each in stones if each.kind == "ending"):
        family, ids = {each.id: each for each in session_reads.sessions_by_id(db, [ending.target])}, [ending.target]
        while found := {each.id: each for each in session_reads.children(db, ids) if each.id not in family}:
            family, ids = family | found, list(found)
        # Another machine's clock dates its sessions. This one's may still have lines that have not been read.
        more += [
            Tombstone("session", each.id, min(each.updated, ending.until) if each.machine else ending.until)
            for each in family.values()
            if each.started <= ending.until
        ]
    return more


def execute(repository: MemoryRepository, plan: Plan) -> None:
    erasure, now = plan.erasure, times.now()
    buried = {stone.target for stone in erasure.tombstones if stone.kind in ("message", "excerpt")}
    for message in erasure.messages:
        if message.id not in buried:
            kind: TombstoneKind = "copy" if message.id in erasure.copies else "message"
            erasure.tombstones.append(Tombstone(kind, message.id, max(now, message.time), message.digest))
    for memory, doomed in plan.revisions.items():
        for revision in doomed:
            if not _was_only_copied(plan, memory, revision):
                erasure.tombstones.append(Tombstone("revision", revision.id, now))
    erasure.lingers |= bool(plan.revisions or plan.citations or plan.shortened)
    with repository.changing(plan.shortened, erasure):
        for memory, citations in plan.citations.items():
            repository.uncite(memory, citations)
        for memory, doomed in plan.revisions.items():
            shown = memory.current
            repository.delete(memory, doomed)
            if memory.revisions and shown in doomed and memory.current.state == "active":
                # What the forgotten value had replaced is no truer for that. A peer's later value still wins.
                archived = revised(memory.current, memory.heads(), {"state": "archived"})
                # The machine that forgot may have gone on from it, and this is no rival to that.
                repository.add(replace(archived, standing=BY_DISTILLER if plan.told else memory.current.standing))


def _was_only_copied(plan: Plan, memory: Memory, revision: Revision) -> bool:
    """Whether a revision goes for nothing but a fork's copies. Wherever the original is, it may still make it."""
    evidence = memory.evidence(revision)
    return bool(evidence) and all(citation.message in plan.erasure.copies for citation in evidence)


def examples(db: Database, plan: Plan) -> list[str]:
    """Return the starts of a few things that would go, for a preview."""
    found = [f"memory: {one_line(doomed[-1].text, 100)}" for doomed in list(plan.revisions.values())[:_EXAMPLES]]
    messages = message_reads.messages(db, [each.key for each in plan.erasure.messages[:_EXAMPLES]])
    found += [f"{message.role}: {one_line(message.text, 100)}" for message in messages]
    return found + [f"cut out: {one_line(piece, 100)}" for piece in list(dict.fromkeys(plan.pieces))[:_EXAMPLES]]


def summary(db: Database, plan: Plan, *, preview: bool) -> Forgotten:
    """Return what a plan takes. Only a *preview* quotes any of it."""
    shared = [
        Shared(
            session=show_id(each.session.id),
            native_id=each.session.native_id,
            agent=each.session.agent,
            kept=each.kept,
            lost=each.lost,
        )
        for each in plan.erasure.shared
    ]
    return Forgotten(
        memories=len(plan.revisions),
        messages=plan.messages,
        titles=len(plan.erasure.untitled),
        entries=plan.erasure.entries,
        shared=shared,
        examples=examples(db, plan) if preview else [],
    )


def shortened(db: Database, erasure: Erasure, citations: list[Citation]) -> list[SessionRow]:
    """Cut statements that were forgotten earlier out of the messages that have turned up with them, echoes too.

    *erasure* gets the titles, the raw entries and the tombstones that go with that.
    """
    with db.read() as sql:
        forgets = [stone.until for stone in tombstones.load(sql, ("statement", "rule"), confirmed_only=True)]
    keys = message_reads.keys_of(db, {citation.message for citation in citations})
    retractions: dict[tuple[str, str | None, str], Retraction] = {}
    for citation in citations:
        if citation.message in keys and (session := session_reads.home_of(db, keys[citation.message])):
            # It is not known here which of them covers the statement, so the earliest that can is taken.
            until = min((time for time in forgets if time >= citation.time), default=-1)
            new = Retraction(session.actor, session.project, {citation.quote}, {}, until)
            retraction = retractions.setdefault((session.actor, session.project, citation.quote), new)
            retraction.quotes[citation.message] = {citation.quote}
    cuts = _shorten(db, erasure, list(retractions.values()))
    entry_plan.add_to(db, erasure, entry_plan.Losses(list(retractions.values()), cuts))
    return repeats.as_rows(db, cuts, erasure.unplaced)
