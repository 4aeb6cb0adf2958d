"""Make the text that goes into an agent's prompt: the brief for a new session, and what is relevant to a prompt.

A *budget* is a number of characters. A *scope* is what one call may see. An *actor* is the person whom a session or
memory concerns, and the *owner* is the actor who uses this machine.
"""

from memd import protocol
from memd.errors import Invalid
from memd.protocol import MAX_BUDGET, OWNER
from memd.recall import query
from memd.recall.context import BRIEF_BUDGET, QUERY_BUDGET, SUBAGENT_BRIEF_BUDGET, ContextBuilder
from memd.recall.injections import InjectionLog, SessionKey
from memd.recall.save_requests import SaveRequests, with_request
from memd.recall.scope_resolver import ScopeResolver
from memd.store import session_reads
from memd.store.database import Database


class UnaskedRecall:
    """Chooses the scope and the budgets, and has the `ContextBuilder` fill them."""

    def __init__(self, db: Database, builder: ContextBuilder, scopes: ScopeResolver, injections: InjectionLog) -> None:
        self._db = db
        self._builder = builder
        self._scopes = scopes
        self._injections = injections
        self._save_requests = SaveRequests(db)

    def context(self, params: protocol.ContextParams) -> protocol.Context:
        """Return the brief, or what is relevant to a query. With both asked for, each gets half the budget."""
        prompt = (params.get("query") or "").strip()
        wants_brief = not prompt or params.get("brief", False)
        budget = params.get("budget")
        if budget is None:
            budget = BRIEF_BUDGET if wants_brief else QUERY_BUDGET
        if not 0 <= budget <= MAX_BUDGET:
            raise Invalid(f"budget must be from 0 to {MAX_BUDGET:,} characters.")
        brief_budget = 0
        if wants_brief:
            brief_budget = budget // 2 if prompt else budget
        scope = self._scopes.for_unasked_recall(
            params.get("actor") or OWNER,
            params.get("project"),
            confined=params.get("confined", False),
            agent=params.get("agent"),
        )
        native_id = params.get("session")
        return self._builder.compose(
            query.parse(prompt) if prompt else None,
            scope,
            own_sessions=session_reads.named_sessions(self._db, native_id) if native_id else [],
            brief_budget=brief_budget,
            prompt_budget=budget - brief_budget,
        )

    def owes_brief(self, session: SessionKey) -> bool:
        """Return whether a session has been compacted, and has had no brief since."""
        return self._injections.is_compacted(session)

    def offer(self, session: SessionKey, params: protocol.OfferParams, *, can_save: bool) -> protocol.Offer:
        """Return the context for a running session, without what it has been given already.

        A session that has had no brief, as when the daemon was down at its start, gets it with its next prompt.
        A subagent is a session of its own here, so what it is given is still new to its parent.

        Args:
            can_save: Whether the agent could save a memory, and so may be asked to.
        """
        agent, actor, native_id = session
        trigger = params["occasion"]
        prompt = (params.get("query") or "").strip()
        own_sessions = session_reads.named_sessions(self._db, native_id)
        if subagent := params.get("subagent"):
            session = (agent, actor, subagent)
            own_sessions += session_reads.named_sessions(self._db, subagent)
        state = self._injections.begin(session, trigger)
        if trigger == "resume" and not state.given.has_brief:
            trigger = "start"  # It is one, as far as the log knows.
        needs_brief = trigger != "prompt" or not state.given.has_brief
        brief_budget = SUBAGENT_BRIEF_BUDGET if subagent else BRIEF_BUDGET
        if not needs_brief or trigger == "fork":  # A fork has the brief in the context that it copied.
            brief_budget = 0
        context = self._builder.compose(
            query.parse(prompt) if prompt else None,
            self._scopes.for_unasked_recall(
                actor, params.get("project"), confined=params.get("confined", False), agent=agent
            ),
            own_sessions=own_sessions,
            brief_budget=brief_budget,
            prompt_budget=QUERY_BUDGET,
            already_injected=state.given,
            is_compacted=state.is_compacted,
            is_subagent=bool(subagent),
        )
        is_persons_prompt = trigger == "prompt" and not subagent
        if is_persons_prompt and self._save_requests.is_due(actor, prompt, can_save=can_save):
            self._injections.note_request(session)
            context = with_request(context)
        offer_id = self._injections.offer(session, trigger, context, has_brief=needs_brief)
        return protocol.Offer(**context, offer=offer_id)
