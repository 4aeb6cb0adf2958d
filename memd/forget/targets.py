"""The handler of `forget`."""

from memd import protocol as p
from memd.daemon.wiring import Core
from memd.errors import Invalid
from memd.forget import planning as forgetting
from memd.model.ids import make_id
from memd.model.tombstones import Tombstone
from memd.recall import scope
from memd.store import feed, forks, memories, message_reads, session_reads, tombstones
from memd.store.rows import StoredSession
from memd.system import times
from memd.text.clean import clean
from memd.text.phrases import Phrase

MIN_TEXT_CHARS = 3
_TARGETS = ("memory", "message", "session", "project", "actor", "text", "excluded")


def forget(core: Core, params: p.ForgetParams) -> p.Forgotten:
    if sum(params.get(name, False) is not False for name in _TARGETS) != 1:
        raise Invalid(f"forget takes exactly one of {', '.join(_TARGETS)}.")
    text = clean(params["text"]) if "text" in params else None
    if text is not None and len(text.strip()) < (MIN_TEXT_CHARS if text.isascii() else 2):
        raise Invalid(f"text must have at least {MIN_TEXT_CHARS} characters.")
    core.catch_up()
    _notice_projects(core, params)
    if preview := bool(params.get("preview")):
        with core.db.write_lock():
            plan = forgetting.plan(core.db, core.repository, _tombstones(core, params, text), text)
    else:
        plan = core.erase(lambda: _tombstones(core, params, text), text)
    return forgetting.summary(core.db, plan, preview=preview)


def _notice_projects(core: Core, params: p.ForgetParams) -> None:
    """Keep what tells a project on other machines. By the time of a pairing, no row may name the project any more."""
    names: set[str | None] = set()
    if "project" in params:
        names = {_project(core, params["project"])}
    elif "memory" in params:
        with core.repository.lock:
            names = {revision.project for revision in core.repository.find(params["memory"]).revisions.values()}
    core.peers.replica.projects.notice(filter(None, names))


def _project(core: Core, name: str) -> str:
    return scope.known_project(core.db, core.paths.home, name, core.repository.projects(), above=False)


def _tombstones(core: Core, params: p.ForgetParams, text: str | None) -> list[Tombstone]:
    now = times.now()
    if text is not None:
        return tombstones.for_phrase(Phrase(text), now)
    if params.get("excluded"):
        return _for_excluded(core, now)
    if "memory" in params:
        return forgetting.stones_for(core.repository.find(params["memory"]), now)
    if "message" in params:
        (message,) = message_reads.messages(core.db, [message_reads.find_message(core.db, params["message"])])
        until = max(now, message.time)
        ids = [message.id, *(original.id for original in forks.originals_of(core.db, message.id))]
        return [Tombstone("message", id, until, message.digest) for id in ids]
    if "session" in params:
        sessions, found = dict[int, StoredSession](), [session_reads.find_session(core.db, params["session"])]
        while found := [each for each in found if each.id not in sessions]:  # Its subagents were told what it was.
            sessions |= {each.id: each for each in found}
            found = session_reads.children(core.db, [each.id for each in found])
        stones = []
    else:
        project = _project(core, params["project"]) if "project" in params else None
        keys = session_reads.session_keys(
            core.db, session_reads.SessionFilter(actor=params.get("actor"), project=project)
        )
        sessions = session_reads.sessions(core.db, keys.tolist())
        stones = [
            Tombstone("project", make_id(project), now)
            if project
            else Tombstone("actor", make_id(params["actor"]), now)
        ]
        for memory in core.repository.by_id.values():  # One that is dated later than this clock goes too.
            within = memory.current.project == project if project else memory.current.actor == params["actor"]
            if within and max(map(memory.said, memory.revisions.values())) > now:
                stones += forgetting.stones_for(memory, now)
    return stones + [Tombstone("session", each.id, each.updated) for each in sessions.values()]


def _for_excluded(core: Core, now: int) -> list[Tombstone]:
    """Return the tombstones for all that was stored before `[exclude]` covered it."""
    exclude, hidden = core.settings.current().exclude, core.exclusions.hidden()
    stones = [Tombstone("project", make_id(name), now) for name in feed.projects(core.db) if exclude.covers("", name)]
    stones += [
        Tombstone("session", each.id, each.updated)
        for each in session_reads.sessions(core.db, hidden.sessions).values()
    ]
    for message in message_reads.messages(core.db, sorted(hidden.messages)):
        stones.append(Tombstone("message", message.id, max(now, message.time), message.digest))
    visitors, absent = session_reads.sessions(core.db, hidden.titles), memories.missing_evidence(core.db)
    stones += [Tombstone("title", each.id, 0) for each in visitors.values() if each.title]
    for memory in (core.repository.by_id[id] for id in hidden.memories):
        # What was distilled goes with its project or its messages, if those are still there.
        if memory.current.origin != "distilled" or any(each.message in absent for each in memory.evidence()):
            stones += forgetting.stones_for(memory, now)
    return stones
