"""The handlers that report on the daemon, wait for it, and pause it."""

from pathlib import Path

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.api.status_report import StatusReport
from memd.backup.keeper import Backups
from memd.doctor.connections import Shell
from memd.doctor.service import Doctor
from memd.ingest.pauses import Pauses
from memd.memories.project_names import ProjectNames
from memd.recall.overview import Overview


@handles("status")
def status(params: protocol.StatusParams, report: StatusReport) -> protocol.Status:
    """Return the counts, the pending work and the problems."""
    folder = params.get("folder")
    return report.current(Shell(Path(folder) if folder else None, params.get("search_path")))


@handles("settle")
def settle(params: protocol.SettleParams, pipeline: Pipeline, report: StatusReport) -> protocol.Status:
    """Return the status once all that is in the sources now is indexed, and memories have been made from it."""
    pipeline.settle(embeddings=params.get("embeddings", True))
    return report.current()


@handles("reindex")
def reindex(params: protocol.ReindexParams, pipeline: Pipeline, report: StatusReport) -> protocol.Status:
    """Read every file again, rebuild the indexes, and return the status."""
    pipeline.rebuild(embeddings=params.get("embeddings", False))
    return report.current()


@handles("pause")
def pause(
    _: protocol.NoParams, pauses: Pauses, pipeline: Pipeline, backups: Backups, report: StatusReport
) -> protocol.Status:
    """Record nothing that is said from now on. What was said before is read first."""
    if pauses.since is None:
        with pauses.beginning():
            pipeline.catch_up()
        backups.copy_now()  # A recovery must not lose the pause.
    return report.current()


@handles("unpause")
def unpause(
    _: protocol.NoParams, pauses: Pauses, pipeline: Pipeline, backups: Backups, report: StatusReport
) -> protocol.Status:
    """Record again. What was said during the pause stays out."""
    if pauses.since is not None:
        pipeline.ingester.settle()  # A message without a time is known to be of the pause only if it is read now.
        pipeline.notes.settle()
        pauses.end()
        backups.copy_now()
    return report.current()


@handles("doctor")
def check_up(_: protocol.NoParams, doctor: Doctor, report: StatusReport) -> protocol.Checkup:
    """Return the result of every check."""
    doctor.repair()
    return doctor.examine(report.current())


@handles("subscribe")
def subscribe(_: protocol.NoParams) -> protocol.Done:
    """Acknowledge a subscription. The socket's listener sends the notifications that follow."""
    return {}


@handles("usage")
def usage(_: protocol.NoParams, overview: Overview) -> protocol.Usage:
    """Return the disk use, and the number of messages of each day and agent."""
    return protocol.Usage(disk=overview.disk_use(), activity=overview.activity())


@handles("names")
def names(_: protocol.NoParams, overview: Overview) -> protocol.Names:
    """Return the agents, projects and actors that can be filtered by."""
    return overview.names()


@handles("projects.find")
def find_project(params: protocol.Project, projects: ProjectNames) -> protocol.Project:
    """Return the project that a folder or a short name stands for."""
    return protocol.Project(project=projects.find(params["project"]))
