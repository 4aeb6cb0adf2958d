"""Answer a caller on another machine: keep it off this machine's files, and run a write once however often it is sent.

`dispatch` then keeps the call within its token's *grant*: the permissions, actors and projects that it was given.
"""

import os
import threading
from concurrent.futures import Future
from typing import Any

from cachetools import TTLCache

from memd.api.remote_projects import RemoteProjects
from memd.api.validation import parameters_of, validate
from memd.errors import Conflict, Denied, Invalid
from memd.ingest.intake import Intake, Route
from memd.protocol import OPERATIONS
from memd.protocol.dispatching import Dispatch, RemoteCall
from memd.protocol.grants import Grant
from memd.protocol.operations import Reach
from memd.runtime.signal import Signal

NEED_NO_ADMIN = ("status", "settle", "usage", "names", "export")
"""Of the methods that are about the whole daemon, those that tell only of its store. All others need `admin`."""
_REMEMBERED_WRITES = 10_000
_REMEMBERED_SECONDS = 300


class RemoteCalls:
    """Stands in front of *dispatch* for the route `/rpc`."""

    def __init__(self, dispatch: Dispatch, projects: RemoteProjects, intake: Intake) -> None:
        self.writing = Signal()
        """Emitted before each write."""
        self._dispatch = dispatch
        self._projects = projects
        self._intake = intake
        self._lock = threading.Lock()
        self._writes: TTLCache[object, Future[object]] = TTLCache(_REMEMBERED_WRITES, _REMEMBERED_SECONDS)

    def dispatch(self, call: RemoteCall) -> object:
        """Return a call's result. The same write, sent again with the same key, gets the result of its first run."""
        params = validate(call.method, call.params)
        _require_access(call.grant, call.method)
        if not call.key or OPERATIONS[call.method].access.permission in (None, "read"):
            return self._run(call, params)
        key = (call.grant, call.method, call.key, hash(repr(params)))  # Two callers may choose the same key.
        own: Future[object] = Future()
        with self._lock:
            first = self._writes.setdefault(key, own)
        if first is own:
            try:
                own.set_result(self._run(call, params))
            except BaseException as error:
                own.set_exception(error)
                with self._lock:
                    self._writes.pop(key, None)  # It may be tried again.
        return first.result()

    def drop_results(self) -> None:
        """Drop the writes' results, which may hold forgotten text. Their keys stay, so that none is made again."""
        with self._lock:
            self._writes.expire()
            for key, result in list(self._writes.items()):
                if result.done() and not result.exception():
                    dropped: Future[object] = Future()
                    dropped.set_exception(Conflict("This write was made already. A forget has dropped its result."))
                    self._writes[key] = dropped

    def _run(self, call: RemoteCall, params: dict[str, Any]) -> object:
        if OPERATIONS[call.method].access.permission == "write":
            self.writing.emit()
        return self._dispatch(call.grant, call.method, self._without_folders(call, params))

    def _without_folders(self, call: RemoteCall, params: dict[str, Any]) -> dict[str, Any]:
        """Return the parameters with the caller's folders replaced by names that are safe to look up here."""
        access = OPERATIONS[call.method].access
        if access.permission == "admin":  # Its paths are this machine's.
            return params
        if call.method == "status":  # Its parameters say where to look for agents' settings and programs.
            return {}
        params = dict(params)
        folder = params.get("project")
        if access.permission == "write":
            self._require_not_excluded(call, params)
        for name in ("project", "written_in"):
            if given := params.get(name):
                repository = call.repository if given == (folder or given) else None
                params[name] = self._projects.find(call.grant, params.get("actor"), given, repository)
        if file := params.get("file"):
            params["file"] = _within(folder, file)
        if params.get("space") == "default" and len(call.grant.projects) == 1:
            params["space"] = call.grant.projects[0]  # Such a token reaches only the space of its project's name.
        if "elsewhere" in parameters_of(call.method):
            params["elsewhere"] = True
        return params

    def _require_not_excluded(self, call: RemoteCall, params: dict[str, Any]) -> None:
        """Raise Denied if `[exclude]` covers a write's folders, which the names that replace them would not show."""
        project = params.get("project")
        folders = [project, call.folder] if project else []
        is_by_person = call.method == "memories.add" and params.get("origin") != "agent"
        if not is_by_person:  # A person may save a memory from any folder.
            folders += [params.get("written_in"), call.folder]
        if folders and call.repository:
            folders += self._projects.excluded_clones(call.repository)
        self._intake.require(Route.TURNS, "", *folders)


def _require_access(grant: Grant, method: str) -> None:
    if method == "subscribe":
        raise Invalid("subscribe needs the daemon's own socket, and does not work with MEMD_URL.")
    is_about_daemon = OPERATIONS[method].access.reach in (Reach.OWNER, Reach.EVERYTHING)
    if is_about_daemon and method not in NEED_NO_ADMIN and "admin" not in grant.permissions:
        raise Denied(f"From another machine, {method} needs a token with the permission 'admin'.")


def _within(folder: str | None, file: str) -> str:
    """Return a file of the caller's as a path within its project, or else as the end of a path."""
    if folder and os.path.isabs(file) and os.path.isabs(folder):
        file = os.path.relpath(file, folder)
    steps = [step for step in os.path.normpath(file).split("/") if step not in ("", "..")]
    return "/".join(steps) or "."
