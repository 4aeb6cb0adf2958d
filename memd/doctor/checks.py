"""Run all checks of `memd doctor`, in the order in which it shows them. Nothing is changed.

The *store* is memd's DuckDB database, and its *second copy* is the set of files from which the daemon repairs it.
*Sources* are the folders that transcripts are read from.
"""

import os
import shlex
from collections.abc import Iterator
from contextlib import closing, nullcontext
from pathlib import Path

from memd.doctor import agent_checks, machine_checks, source_checks, store_checks
from memd.doctor.findings import fault, note, ok
from memd.errors import MemdError
from memd.protocol import Finding, Status
from memd.runtime import config
from memd.store.database import Damaged, Database
from memd.system.paths import Paths


def examine(paths: Paths, db: Database | None = None, status: Status | None = None) -> list[Finding]:
    """Run every check, and return the results.

    A running daemon passes its open store and its status. Without them, the store's file is opened for reading.
    """
    findings = [_check_daemon(status)]
    try:
        settings = config.load(paths)
    except MemdError as error:
        settings = config.Config()
        findings.append(fault("settings", str(error), f"$EDITOR {shlex.quote(paths.config)}"))
    findings += _check_store_and_sources(paths, db, status)
    findings.append(_check_model(settings, paths, status))
    findings += agent_checks.check_agents(paths)
    findings += machine_checks.check_login_service(paths)
    findings.append(machine_checks.check_disk(paths))
    findings += machine_checks.check_permissions(paths)
    return findings


def _check_daemon(status: Status | None) -> Finding:
    if status:
        return ok("daemon", f"Running, as process {status['pid']}")
    return note("daemon", "Not running.", "memd start")


def _check_store_and_sources(paths: Paths, db: Database | None, status: Status | None) -> Iterator[Finding]:
    """Run the checks that need the store. A store that cannot be read is itself a finding."""
    path = Path(paths.database)
    if not db and not path.exists():
        yield note("store", "There is none yet.", "memd start")
        return
    try:
        with nullcontext(db) if db else closing(Database(path, read_only=True)) as store:
            yield from store_checks.check_store(store, paths)
            yield from source_checks.check_sources(store, status)
    except Damaged as error:
        detail = f"It is damaged: {error.cause}. A running daemon repairs it from the second copy."
        yield fault("store", detail, "memd start && memd doctor")
    except MemdError as error:
        yield fault("store", str(error), "memd start")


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
