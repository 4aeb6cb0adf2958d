"""Run every check, and those of what surrounds the store: settings, sources, the model, agents, the disk."""

import os
import shlex
import shutil
import stat
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path

from memd.backup import recovery
from memd.connect import plan
from memd.connect.settings import SettingsFile
from memd.connect.state import Connections, wirings
from memd.doctor import stored
from memd.doctor.findings import fault, note, ok
from memd.errors import MemdError
from memd.ingest import report
from memd.ingest.registry import SourceRegistry
from memd.protocol import Finding, Status
from memd.runtime import config
from memd.store import file_cursors, pause_times, watched_folders
from memd.store.database import Damaged, Database
from memd.system import login_service, times
from memd.system.paths import Paths

_SPARE_BYTES = 200 * 2**20
_PROBLEMS_SHOWN = 5


def examine(paths: Paths, db: Database | None = None, status: Status | None = None) -> list[Finding]:
    """The daemon passes its store and status."""
    registry, path = SourceRegistry(), Path(paths.data, "memd.duckdb")
    found = [
        ok("daemon", f"Running, as process {status['pid']}") if status else note("daemon", "Not running.", "memd start")
    ]
    try:
        settings = config.load(paths)
    except MemdError as error:
        settings = config.Config()
        found.append(fault("settings", str(error), f"$EDITOR {shlex.quote(paths.config)}"))
    try:
        if db:
            found += _with_store(db, status)
        elif path.exists():
            with closing(Database(path, read_only=True)) as db:
                found += _with_store(db, None)
        else:
            found.append(note("store", "There is none yet.", "memd start"))
    except Damaged as error:
        found.append(stored.damaged(error))
    except MemdError as error:
        found.append(fault("store", str(error), "memd start"))
    found += [_model(settings, paths, status), *_agents(registry, paths), *_service(paths)]
    return [*found, _disk(path), *_permissions(paths)]


def _with_store(db: Database, status: Status | None) -> Iterator[Finding]:
    yield from stored.examine(db)
    if since := next((began for began, ended in pause_times.pauses(db)[0] if ended is None), None):
        yield note("sources", f"Nothing has been recorded since {times.day(since)}.", "memd unpause")
    cursors = file_cursors.cursors(db)
    gone = [folder for folder in watched_folders.added_sources(db) if not os.path.isdir(folder)]
    for folder in gone:
        yield fault("sources", f"{folder} is gone.", f"memd unwatch {shlex.quote(folder)}")
    problems = status["problems"] if status else report.of_files(cursors)
    said = {*gone, *(path for path, _ in recovery.reports(db))}
    problems = [each for each in problems if each["path"] not in said]
    for each in problems[:_PROBLEMS_SHOWN]:
        if os.path.exists(each["path"]) and not os.access(each["path"], os.R_OK):
            yield fault("sources", f"{each['path']}: {each['reason']}", f"chmod u+rX {shlex.quote(each['path'])}")
        else:
            yield note("sources", f"{each['path']}: {each['reason']}")
    if len(problems) > _PROBLEMS_SHOWN:
        yield note("sources", f"There are {len(problems) - _PROBLEMS_SHOWN:,} more problems.", "memd status --json")
    read = sum(bool(each.messages) for each in cursors.values())
    yield (
        ok("sources", f"Files that are followed: {read:,}")
        if read
        else note("sources", "No transcript is followed.", "memd sources")
    )


def _model(settings: config.Config, paths: Paths, status: Status | None) -> Finding:
    name = settings.embeddings.model
    if status and status["model"]["state"] == "unavailable":
        return fault("model", f"{status['model']['detail']}. Search is by keyword only.", "memd stop && memd start")
    if status and status["model"]["state"] == "off" and status["model"]["detail"]:
        return note("model", f"Search is by keyword only: {status['model']['detail']}.", None)
    if status["model"]["state"] == "off" if status else not settings.embeddings.enabled:
        return ok("model", "Off, so search is by keyword only")
    if (status and status["semantic"]) or any(Path(name if os.path.isabs(name) else paths.models).rglob("*.onnx")):
        return ok("model", name)
    return note("model", f"{name} has not been downloaded yet.", None if status else "memd start")


def _agents(registry: SourceRegistry, paths: Paths) -> Iterator[Finding]:
    wired = wirings(registry, paths)
    for each in Connections(registry, paths).current():
        agent, connect = each["agent"], f"memd connect {each['agent']}"
        if not each["found"]:
            continue
        try:
            entry = plan.own_server(wired[agent], SettingsFile(wired[agent].servers)) or {}
            keeps = registry.sources[agent].deletes_after(
                SettingsFile(hooks).data if (hooks := wired[agent].hooks) else {}
            )
        except MemdError as error:
            yield fault(agent, str(error), f"$EDITOR {shlex.quote(str(wired[agent].folder))}")
            continue
        program = command[0] if isinstance(command := entry.get("command"), list) and command else command
        if entry and not shutil.which(str(program), path=paths.env.get("PATH")):
            yield fault(agent, f"It is set to run {program}, which is gone.", connect)
        elif each["mcp"] and each["hook"] is not False:
            yield ok(agent, "Connected")
        elif each["mcp"] or each["hook"]:
            yield fault(agent, f"Its {'hook' if each['mcp'] else 'MCP server'} is missing or switched off.", connect)
        else:
            yield note(agent, "Not connected.", connect)
        if keeps:
            yield note(
                agent, f"It deletes transcripts after {keeps}, and memd then has the only copy.", "memd backup FILE"
            )


def _service(paths: Paths) -> Iterator[Finding]:
    if not (found := login_service.installed(paths)):
        return
    if not found.command_exists:
        cause = f"It is set to run {found.command[0]}, which is gone." if found.command else f"{found.file} is damaged."
        yield fault("service", cause, "memd service install")
    elif login_service.serves(found, paths):
        yield ok("service", "It starts memd at login")


def _disk(store: Path) -> Finding:
    """A forget writes the store anew, and so needs room for a second one."""
    folder = next(each for each in store.parents if each.exists())
    free, needed = shutil.disk_usage(folder).free, _SPARE_BYTES + (store.stat().st_size if store.exists() else 0)
    if free < needed:
        detail = f"{free / 1e6:,.0f} MB are free, and memd needs {needed / 1e6:,.0f} MB. Make room, or set [retention]."
        return fault("disk", detail, f"df -h {shlex.quote(str(folder))}")
    return ok("disk", f"{free / 1e9:,.1f} GB are free")


def _permissions(paths: Paths) -> Iterator[Finding]:
    found = []
    for folder in filter(os.path.isdir, dict.fromkeys([paths.data, os.path.dirname(paths.socket)])):
        name, info = shlex.quote(folder), os.stat(folder)
        files = [each for each in Path(folder).rglob("*") if each.is_file()]
        if info.st_uid != os.getuid() or any(each.stat().st_uid != os.getuid() for each in files if each.exists()):
            found.append(fault("permissions", f"Files in {folder} are another user's.", f"sudo chown -R $USER {name}"))
        elif stat.S_IMODE(info.st_mode) & 0o077:
            found.append(fault("permissions", f"Other users can enter {folder}.", f"chmod 700 {name}"))
        elif not all(os.access(each, os.R_OK | os.W_OK) or not each.exists() for each in files):
            found.append(fault("permissions", f"memd cannot write all of {folder}.", f"chmod -R u+rwX {name}"))
    yield from found or [ok("permissions", "Only you can enter memd's folder")]
