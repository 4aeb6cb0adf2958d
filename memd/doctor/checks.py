"""Run all checks of `memd doctor`, in the order in which it shows them. Nothing is changed.

The *store* is memd's DuckDB database, and its *second copy* is the set of files from which the daemon repairs it.
*Sources* are the folders that transcripts are read from.
"""

import os
import shlex
from contextlib import closing, nullcontext
from pathlib import Path

from memd.doctor import agent_checks, machine_checks, source_checks, store_checks
from memd.doctor.findings import fault, note, ok
from memd.errors import MemdError
from memd.protocol import Checkup, Finding, Status
from memd.runtime import config
from memd.store.database import Damaged, Database
from memd.system.paths import Paths


def examine(
    paths: Paths, db: Database | None = None, status: Status | None = None, project: Path | None = None
) -> Checkup:
    """Run every check, and return the results.

    A running daemon passes its open store and its status. Without them, the store's file is opened for reading.
    A command passes the user's folder as *project*, and the agents' hooks are then run too.
    """
    findings = [_check_daemon(status)]
    try:
        settings = config.load(paths)
    except MemdError as error:
        settings = config.Config()
        findings.append(fault("settings", str(error), f"$EDITOR {shlex.quote(paths.config)}"))
    store_findings, sessions = _check_store_and_sources(paths, db, status)
    findings += store_findings
    findings.append(_check_model(settings, paths, status))
    findings += machine_checks.check_login_service(paths)
    findings.append(machine_checks.check_disk(paths))
    findings += machine_checks.check_permissions(paths)
    findings += agent_checks.AgentChecks(paths, sessions, project).run()
    return Checkup(findings=findings, last_sessions=sessions)


def _check_daemon(status: Status | None) -> Finding:
    if status:
        return ok("daemon", f"Running, as process {status['pid']}")
    return note("daemon", "Not running.", "memd start")


def _check_store_and_sources(
    paths: Paths, db: Database | None, status: Status | None
) -> tuple[list[Finding], dict[str, str]]:
    """Return the findings that need the store, and each agent's last session. An unreadable store is a finding."""
    path = Path(paths.database)
    if not db and not path.exists():
        return [note("store", "There is none yet.", "memd start")], {}
    findings: list[Finding] = []
    try:
        with nullcontext(db) if db else closing(Database(path, read_only=True)) as store:
            findings += store_checks.check_store(store, paths)
            findings += source_checks.check_sources(store, status)
            return findings, agent_checks.last_sessions(store, paths)
    except Damaged as error:
        detail = f"It is damaged: {error.cause}. A running daemon repairs it from the second copy."
        findings.append(fault("store", detail, "memd start && memd doctor"))
    except MemdError as error:
        findings.append(fault("store", str(error), "memd start"))
    return findings, {}


def _check_model(settings: config.Config, paths: Paths, status: Status | None) -> Finding:
    """Check the embedding model, which search by meaning needs."""
    is_off = not settings.embeddings.enabled
    if status:
        model = status["model"]
        if model["state"] == "unavailable":
            return fault("model", f"{model['detail']}. Search is by keyword only.", "memd stop && memd start")
        is_off = model["state"] == "off"
        if is_off and model["detail"]:
            return note("model", f"Search is by keyword only: {model['detail']}.")
    if is_off:
        return ok("model", "Off, so search is by keyword only")
    name = settings.embeddings.model
    folder = Path(name if os.path.isabs(name) else paths.models)
    is_loaded = status and status["semantic"]
    if is_loaded or any(folder.rglob("*.onnx")):
        return ok("model", name)
    return note("model", f"{name} has not been downloaded yet.", None if status else "memd start")
