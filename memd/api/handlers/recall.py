"""The handlers of the text that goes into agents' prompts.

The *brief* is what a new session is told unasked. An *offer* is text for a running session that its hook has yet to
confirm. The *actor* is the person whose session it is: by default the *owner*, who uses this machine, unless a *claim*
file names another.
"""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.doctor.connections import Connections
from memd.entries.claims import ClaimedSessions
from memd.errors import Invalid, NotFound, suggest
from memd.ingest.registry import SourceRegistry
from memd.memories.project_names import ProjectNames
from memd.recall.advice import Advisor
from memd.recall.injection_history import InjectionHistory
from memd.recall.injections import InjectionLog
from memd.recall.unasked import UnaskedRecall

_WAKE_SECONDS = 1.5


@handles("context")
def context(params: protocol.ContextParams, pipeline: Pipeline, recall: UnaskedRecall) -> protocol.Context:
    """Return the brief for a new session, or what is relevant to a prompt."""
    pipeline.await_saved(params.get("actor"))
    return recall.context(params)


@handles("model.wake")
def wake_model(params: protocol.WakeParams, pipeline: Pipeline) -> protocol.Waking:
    """Have a resting model loaded, since `recall.offer` does not wait for it."""
    is_loading = pipeline.embedding.wake_model(_WAKE_SECONDS if params.get("wait") else 0)
    return protocol.Waking(loading=is_loading)


@handles("recall.offer")
def offer(
    params: protocol.OfferParams,
    *,
    pipeline: Pipeline,
    recall: UnaskedRecall,
    advisor: Advisor,
    claims: ClaimedSessions,
    registry: SourceRegistry,
    connections: Connections,
    projects: ProjectNames,
) -> protocol.Offer:
    """Return the context for a running session, without what it has been given. It counts once it is confirmed."""
    agent = params["agent"].lower()
    if agent not in registry.sources:
        raise Invalid(f"There is no agent {agent!r}. {suggest(agent, list(registry.sources))}")
    native_id = params["session"]
    actor = params.get("actor") or claims.claimant(agent, native_id) or protocol.OWNER
    claims.take_from_owner(agent, native_id, actor)
    if params["occasion"] == "failure":
        remedy = advisor.offer(actor, params)
        if remedy["text"] or not recall.owes_brief((agent, actor, params.get("subagent") or native_id)):
            return remedy
        params = {**params, "occasion": "prompt"}  # The work goes on without a prompt, so the brief comes now.
    pipeline.await_saved(actor, short_wait=True)
    if not (params.get("query") or "").strip():
        pipeline.embedding.wake_model()  # The first prompt is about to come.

    folder = params.get("project")
    has_tools = connections.has_tools(agent)
    can_save = has_tools and pipeline.intake.accepts_from(agent, folder, projects.find(folder) if folder else None)
    return recall.offer((agent, actor, native_id), params, can_save=can_save)


@handles("recall.confirm")
def confirm(params: protocol.ConfirmParams, injections: InjectionLog) -> protocol.Done:
    """Note that an offer has reached its session, which is then not given the same again."""
    if not injections.confirm(params["offer"]):
        raise NotFound("That offer has been confirmed already, or is too old.")
    return {}


@handles("recall.list")
def list_injections(params: protocol.ListInjectionsParams, history: InjectionHistory) -> protocol.Injections:
    """Return what sessions have been given, the latest first."""
    return protocol.Injections(injections=history.latest(params))
