"""How Codex runs hooks and MCP servers: often from one background server, which all its terminals share.

That server keeps the environment of the terminal that started it. Taken as it is, a customer's terminal would be served
the owner's memories, or the owner's the customer's. So the variables are read from the terminal's own process.
"""

from __future__ import annotations

import os

import psutil

from memd.errors import Denied
from memd.sdk.hook_events import SESSION_VARIABLES, Dialect

TYPE_CHECKING = False  # In place of importing `typing`, which would slow every hook.
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any

_SHARED_SERVER_FLAG = "--managed-daemon"
_OWN_SERVER_COMMANDS = ("app-server", "exec", "e", "mcp-server")
"""A process that begins with one of these is no terminal of the shared server."""
_MOVING_WORDS = ("-C", "--cd", "resume", "fork")
"""With one of these, the session's folder may not be the terminal's."""


class Terminal:
    """A running `codex` that the shared server may be working for."""

    def __init__(self, process: psutil.Process) -> None:
        self.arguments: list[str] = process.cmdline()[1:]
        self.env: dict[str, str] = process.environ()
        self.folder: str = process.cwd()

    def uses(self, server_env: Mapping[str, str]) -> bool:
        """Return whether it is a client of the shared server that has this environment."""
        if _SHARED_SERVER_FLAG in self.arguments or "--no-daemon" in self.arguments:
            return False
        if self.arguments and self.arguments[0] in _OWN_SERVER_COMMANDS:
            return False
        return _codex_home(self.env) == _codex_home(server_env)

    def may_work_in(self, folder: str) -> bool:
        """Return whether a session in a folder may be this terminal's."""
        return self.folder == os.path.realpath(folder) or any(word.startswith(_MOVING_WORDS) for word in self.arguments)


class Codex(Dialect):
    """Codex's dialect. Its events are the shared ones."""

    def session_variables(self, env: Mapping[str, str], folder: str | None) -> dict[str, str]:
        """Return the variables of the session's terminal, unless the hook's or the server's entry sets its own.

        Raises:
            Denied: The terminals that the session may belong to are for different actors.
        """
        variables = super().session_variables(env, folder)
        server = _shared_server()
        if not server:
            return variables
        server_env = server.environ()
        own = {name: value for name, value in variables.items() if value != server_env.get(name)}
        terminals = _terminals(server_env)
        # A session with no terminal is an editor's, or one that was moved. It could then be anyone's.
        candidates = [terminal.env for terminal in terminals if folder and terminal.may_work_in(folder)]
        candidates = candidates or [{}, server_env, *(terminal.env for terminal in terminals)]
        actors = {candidate.get("MEMD_ACTOR", "") for candidate in candidates}
        if len(actors) > 1 and "MEMD_ACTOR" not in own:
            raise Denied("memd cannot tell whose session this is. With MEMD_ACTOR, start Codex with --no-daemon.")
        found = {name: values[name] for values in candidates for name in SESSION_VARIABLES if values.get(name)}
        return found | own

    def session_of_request(self, meta: Mapping[str, Any]) -> str | None:
        """Return the session of a tool call. The shared server keeps one MCP server for all sessions in a folder."""
        return meta.get("sessionId") or meta.get("threadId")


def _shared_server() -> psutil.Process | None:
    """Return Codex's shared server, if the nearest Codex above this process is that."""
    process = psutil.Process().parent()
    while process and not _is_codex(process):
        process = process.parent()
    return process if process and _SHARED_SERVER_FLAG in process.cmdline() else None


def _terminals(server_env: Mapping[str, str]) -> list[Terminal]:
    terminals = []
    for process in psutil.process_iter():
        try:
            if _is_codex(process) and process.uids().real == os.getuid():
                terminals.append(Terminal(process))
        except psutil.NoSuchProcess:
            continue
    return [terminal for terminal in terminals if terminal.uses(server_env)]


def _is_codex(process: psutil.Process) -> bool:
    """Return whether a process is Codex. A release's own file has a longer name, as in codex-aarch64-apple-darwin."""
    try:
        return bool(process.name().startswith(("codex-aarch64", "codex-x86_64")) or process.name() == "codex")
    except psutil.Error:
        return False


def _codex_home(env: Mapping[str, str]) -> str:
    return os.path.realpath(env.get("CODEX_HOME") or os.path.join(env.get("HOME", ""), ".codex"))


DIALECT = Codex()
