"""The handlers with which the person's language model writes memories."""

from memd import protocol
from memd.api.registry import handles
from memd.llm.reader import ModelReader
from memd.memories.project_names import ProjectNames


@handles("distill.plan")
def plan(params: protocol.DistillPlanParams, reader: ModelReader, projects: ProjectNames) -> protocol.DistillPlan:
    """Return what would be sent, and where."""
    project = projects.find(params["project"]) if "project" in params else None
    return reader.plan(project, with_texts=params.get("texts", False))


@handles("distill.next")
def read_next(params: protocol.DistillParams, reader: ModelReader) -> protocol.Distilled:
    """Send one request for a session, and file the answer."""
    return reader.read_next(params["session"], params["destination"])


@handles("distill.withdraw")
def withdraw(params: protocol.WithdrawParams, reader: ModelReader) -> protocol.Count:
    """Take back what a model has written."""
    return protocol.Count(count=reader.withdraw(params.get("model")))
