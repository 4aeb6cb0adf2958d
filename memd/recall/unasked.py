"""Make the text that goes into an agent's prompt: the brief for a new session, and what is relevant to a prompt.

A *budget* is a number of characters. A *scope* is what one call may see. An *actor* is the person whom a session or
memory concerns, and the *owner* is the actor who uses this machine.
"""

import os
import threading
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from memd import protocol
from memd.errors import Invalid
from memd.ingest.instructions import loaded_wordings
from memd.ingest.registry import SourceRegistry
from memd.protocol import MAX_BUDGET, OWNER
from memd.recall import query
from memd.recall.context import BRIEF_BUDGET, QUERY_BUDGET, SHARED_BUDGET, SUBAGENT_BRIEF_BUDGET, ContextBuilder
from memd.recall.injections import InjectionLog, SessionKey
from memd.recall.save_requests import SaveRequests, with_request
from memd.recall.scope import Scope
from memd.recall.scope_resolver import ScopeResolver
from memd.store.database import Database

_MOST_SHARED = 8
_CONTEXTS_AT_ONCE = 2
"""More only take the GIL from each other and from the writer. An overloaded daemon served a fifth fewer turns so."""
_SLOT_WAIT_SECONDS = 2
"""After this long a call goes ahead without a slot, since those who hold one may be waiting for the model."""
_Params = protocol.ContextParams | protocol.OfferParams


class _Budgets(NamedTuple):
    brief: int
    prompt: int
    shared: int


class UnaskedRecall:
    """Chooses the scope and the budgets, and has the `ContextBuilder` fill them."""

    def __init__(
        self,
        db: Database,
        builder: ContextBuilder,
        scopes: ScopeResolver,
        injections: InjectionLog,
        *,
        registry: SourceRegistry,
        home: str,
    ) -> None:
        self._registry = registry
        self._home = home
        self._db = db
        self._builder = builder
        self._scopes = scopes
        self._injections = injections
        self._save_requests = SaveRequests(db)
        self._context_slots = threading.Semaphore(_CONTEXTS_AT_ONCE)

    def context(self, params: protocol.ContextParams) -> protocol.Context:
        """Return the brief, or what is relevant to a query, or both, with any shared knowledge."""
        has_slot = self._context_slots.acquire(timeout=_SLOT_WAIT_SECONDS)
        try:
            return self._context(params)
        finally:
            if has_slot:
                self._context_slots.release()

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
        if actor in params.get("shared", []):
            raise Invalid("A session's actor cannot also be shared.")
        trigger = params["occasion"]
        prompt = (params.get("query") or "").strip()
        scope = self._scope(actor, params)
        own_sessions = scope.lookup.named_keys(self._db, native_id)
        if subagent := params.get("subagent"):
            session = (agent, actor, subagent)
            own_sessions += scope.lookup.named_keys(self._db, subagent)
        state = self._injections.begin(session, trigger)
        if trigger == "resume" and not state.given.has_brief:
            trigger = "start"  # It is one, as far as the log knows.
        needs_brief = trigger != "prompt" or not state.given.has_brief
        brief_budget = SUBAGENT_BRIEF_BUDGET if subagent else BRIEF_BUDGET
        if not needs_brief or trigger == "fork":  # A fork has the brief in the context that it copied.
            brief_budget = 0
        context = self._builder.compose(
            query.parse(prompt) if prompt else None,
            replace(scope, is_conversation=params.get("conversation", actor != OWNER)),
            own_sessions=own_sessions,
            brief_budget=brief_budget,
            prompt_budget=QUERY_BUDGET,
            already_injected=state.given,
            is_compacted=state.is_compacted,
            is_subagent=bool(subagent),
            shared=self._shared_scopes(params),
            wants_standing=bool(brief_budget),
        )
        is_persons_prompt = trigger == "prompt" and not subagent
        if is_persons_prompt and self._save_requests.is_due(actor, prompt, can_save=can_save):
            self._injections.note_request(session)
            context = with_request(context)
        offer_id = self._injections.offer(session, trigger, context, has_brief=needs_brief)
        return protocol.Offer(**context, offer=offer_id)

    def _context(self, params: protocol.ContextParams) -> protocol.Context:
        prompt = (params.get("query") or "").strip()
        wants_brief = not prompt or params.get("brief", False)
        actor = params.get("actor") or OWNER
        is_conversation = params.get("conversation", wants_brief and actor != OWNER)
        scope = self._scope(actor, params)
        shared = self._shared_scopes(params)
        budgets = _budgets(params, has_prompt=bool(prompt), wants_brief=wants_brief)
        native_id = params.get("session")
        return self._builder.compose(
            query.parse(prompt) if prompt else None,
            replace(scope, is_conversation=is_conversation),
            own_sessions=scope.lookup.named_keys(self._db, native_id) if native_id else [],
            brief_budget=budgets.brief,
            prompt_budget=budgets.prompt,
            shared=shared,
            shared_budget=budgets.shared,
            wants_standing=wants_brief,
        )

    def _scope(self, actor: str, params: _Params) -> Scope:
        confined = params.get("confined", False)
        project = params.get("project")
        scope = self._scopes.for_unasked_recall(actor, project, confined=confined, agent=params.get("agent"))
        return replace(scope, loaded=self._loaded_by_agent(params)) if actor == OWNER else scope

    def _loaded_by_agent(self, params: _Params) -> frozenset[str]:
        """Return the list items that the asking agent loads from the project's files, such as AGENTS.md.

        A subagent, or a program that is built on an agent's SDK, may have been started without those files.
        """
        source = self._registry.sources.get((params.get("agent") or "").lower())
        folder = params.get("project") or ""
        is_in_doubt = params.get("elsewhere") or params.get("subagent") or params.get("conversation")
        if not source or not source.instructions or is_in_doubt or not os.path.isabs(folder):
            return frozenset()
        return loaded_wordings(source.instructions, Path(folder), self._home)

    def _shared_scopes(self, params: _Params) -> list[Scope]:
        actors = dict.fromkeys(params.get("shared", []))
        if len(actors) > _MOST_SHARED or not all(actor.strip() and actor.isprintable() for actor in actors):
            raise Invalid(f"shared holds up to {_MOST_SHARED} actors, none of them empty or with a control character.")
        return [replace(self._scope(actor, params), is_shared=True) for actor in actors]


def _budgets(params: protocol.ContextParams, *, has_prompt: bool, wants_brief: bool) -> _Budgets:
    """Share out a call's budget. Without one, a conversation and shared knowledge each get their usual room."""
    budget = params.get("budget")
    if budget is not None and not 0 <= budget <= MAX_BUDGET:
        raise Invalid(f"budget must be from 0 to {MAX_BUDGET:,} characters.")
    shared = params.get("shared", [])
    if (params.get("actor") or OWNER) in shared:  # Nobody's own recall is asked for.
        return _Budgets(0, 0, SHARED_BUDGET if budget is None else budget)
    shared_budget = SHARED_BUDGET
    if budget is None and params.get("conversation"):
        return _Budgets(BRIEF_BUDGET if wants_brief else 0, QUERY_BUDGET, shared_budget)
    if budget is None:
        budget = BRIEF_BUDGET if wants_brief else QUERY_BUDGET
    elif shared:
        shared_budget = budget // 3
        budget -= shared_budget
    brief_budget = 0
    if wants_brief:
        brief_budget = budget // 2 if has_prompt else budget
    return _Budgets(brief_budget, budget - brief_budget, shared_budget)
