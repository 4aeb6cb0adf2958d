"""The handlers of the texts that agents are given."""

from itertools import groupby

from msgspec.structs import replace

from memd import claims
from memd import protocol as p
from memd.api import claimed_sessions
from memd.api.sessions import session_view
from memd.daemon.wiring import Core
from memd.errors import Invalid, NotFound, suggest
from memd.model.ids import session_id, show_id
from memd.protocol import OWNER
from memd.recall import handoff as handoffs
from memd.recall import phrasing, query
from memd.recall.context import BRIEF_BUDGET, QUERY_BUDGET
from memd.recall.scope import Scope
from memd.store import injections, message_reads, session_reads
from memd.store.injections import Row
from memd.system import times


def context(core: Core, params: p.ContextParams) -> p.Context:
    core.await_saved()
    asked = (params.get("query") or "").strip()
    both = bool(asked and params.get("brief"))
    if (budget := params.get("budget")) is None:
        budget = QUERY_BUDGET if asked and not both else BRIEF_BUDGET
    if not 0 <= budget <= p.MAX_BUDGET:
        raise Invalid(f"budget must be from 0 to {p.MAX_BUDGET:,} characters.")
    within = _scope(core, params.get("project"), params.get("actor") or OWNER, confined=params.get("confined", False))
    own = session_reads.named_sessions(core.db, name) if (name := params.get("session")) else []
    for_brief = budget // 2 if both else 0 if asked else budget
    return core.contexts.compose(query.parse(asked) if asked else None, within, own, for_brief, budget - for_brief)


def offer(core: Core, params: p.OfferParams) -> p.Offer:
    """A session that has had no brief, as when the daemon was down at its start, gets it with its next prompt."""
    agent, name, occasion = params["agent"].lower(), params["session"], params["occasion"]
    if agent not in core.registry.sources:
        raise Invalid(f"There is no agent {agent!r}. {suggest(agent, list(core.registry.sources))}")
    actor = params.get("actor") or claims.claimant(claims.folder(core.paths.data), agent, name) or OWNER
    claimed_sessions.take_from_owner(core, agent, name, actor)
    core.await_saved(short_wait=True)
    if not (asked := (params.get("query") or "").strip()):
        core.semantic.wake()  # The first prompt is about to come.
    state = core.given.state((agent, actor, name), occasion)
    brief = occasion != "prompt" or not state.briefed
    found = core.contexts.compose(
        query.parse(asked) if asked else None,
        _scope(core, params.get("project"), actor),
        session_reads.named_sessions(core.db, name),
        BRIEF_BUDGET * brief,
        QUERY_BUDGET,
        state.known,
    )
    if occasion == "prompt" and core.phrasing.is_due(actor, asked, can_save=_can_save(core, agent, params)):
        core.given.note_request((agent, actor, name))
        found = phrasing.with_request(found)
    return p.Offer(**found, offer=core.given.offer((agent, actor, name), occasion, found, briefed=brief))


def _can_save(core: Core, agent: str, params: p.OfferParams) -> bool:
    """Whether the agent has the `remember` tool, and memd would accept what it saves."""
    folder = params.get("project")
    if core.pauses.since is not None:
        return False
    if core.settings.current().exclude.covers(agent, folder, core.scope(p.Filters(project=folder)).sessions.project):
        return False
    return any(each["agent"] == agent and each["mcp"] for each in core.connections.current())


def confirm(core: Core, params: p.ConfirmParams) -> p.Done:
    if not core.given.confirm(params["offer"]):
        raise NotFound("That offer has been confirmed already, or is too old.")
    return {}


def list_injections(core: Core, params: p.ListInjectionsParams) -> p.Injections:
    agent, actor, native_id = params.get("agent"), params.get("actor"), None
    if name := params.get("session"):
        session = session_reads.find_session(core.db, name, session_reads.SessionFilter(actor=actor))
        agent, actor, native_id = agent or session.agent, session.actor, session.native_id
    rows = injections.latest(core.db, params.get("limit", 20), agent, actor, native_id)
    hits, found = _hits(core, rows), []
    askers = {(row.agent, row.actor, row.session) for row in rows}
    sessions = {
        each.id: each for each in session_reads.sessions_by_id(core.db, [session_id(*asker) for asker in askers])
    }
    for _, group in groupby(rows, key=lambda row: (row.time, row.session)):
        items = list(group)
        first, memories = items[0], _memories(core, items)
        stored = sessions.get(session_id(first.agent, first.actor, first.session))
        injection = p.Injection(
            time=times.iso(first.time),
            agent=first.agent,
            actor=first.actor,
            native_id=first.session,
            session=session_view(stored) if stored else None,
            occasion=first.occasion,
            memories=memories,
            hits=[hits[row] for row in items if row in hits],
        )
        found.append(injection)
    return p.Injections(injections=found)


def handoff(core: Core, params: p.HandoffParams) -> p.Handoff:
    core.await_saved()
    project = params.get("project")
    within = core.scope(p.Filters(actor=params.get("actor"), project=project, confined=bool(project)))
    session = within.find_session(core.db, params["session"])
    messages = message_reads.messages(core.db, within.message_keys(core.db, session))
    return handoffs.handoff(session, messages, core.repository, within)


def _scope(core: Core, project: str | None, actor: str, *, confined: bool = False) -> Scope:
    """Unasked recall also draws on sessions with no project, but on no words that count only somewhere else."""
    within = core.scope(p.Filters(project=project, actor=actor, confined=confined))
    return replace(within, sessions=replace(within.sessions, include_no_project=not confined, with_confined=False))


def _memories(core: Core, rows: list[Row]) -> list[p.Memory]:
    """Return each as it was then, unless that has been forgotten."""
    with core.repository.lock:
        given = ((core.repository.by_id.get(row.memory), row.revision) for row in rows)
        return [memory.view(memory.revisions[id]) for memory, id in given if memory and id in memory.revisions]


def _hits(core: Core, rows: list[Row]) -> dict[Row, p.Hit]:
    keys = message_reads.keys_of(core.db, {row.message for row in rows if row.message})
    messages = {message.id: message for message in message_reads.messages(core.db, list(keys.values()))}
    homes, hits = core.searcher.homes(list(keys.values()), core.indexer.view, Scope()), {}
    for row in rows:
        if (message := messages.get(row.message)) and (home := homes.get(message.key)):
            text, end = " ".join(message.text.split()), row.start + row.length
            hits[row] = p.Hit(
                id=show_id(message.id),
                native_id=message.native_id,
                session=show_id(home.id),
                role=message.role,
                time=times.iso(message.time),
                snippet="…" * bool(row.start) + text[row.start : end] + "…" * (end < len(text)),
                highlights=[],
                agent=home.agent,
                actor=home.actor,
                project=home.project,
                title=home.name,
                machine=home.machine_name,
                score=1,
            )
    return hits
