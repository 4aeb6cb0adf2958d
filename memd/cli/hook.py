"""`memd hook AGENT`: read a coding agent's hook event on stdin, and print what memd recalls for it on stdout.

The agent waits for the hook before each prompt, so whatever goes wrong the hook exits 0, silently and soon. Imports are
most of its run time, so it talks to the daemon without `memd.client`.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from memd.sdk import hook_calls, hook_events
from memd.system import launch
from memd.system.paths import Paths

TYPE_CHECKING = False  # Stands in for typing.TYPE_CHECKING, since importing typing would slow every hook.
if TYPE_CHECKING:
    from socket import socket
    from typing import Any

DEFAULT_MS = 500
"""The milliseconds that the hook may take, unless `MEMD_HOOK_MS` gives another."""
_EXIT_SECONDS = 0.04  # Kept back from that time for the process to end in.
_SHORTEST_ALARM_SECONDS = 0.001  # An alarm of 0 would never ring.
_MODEL_WAKE_SECONDS = 1.5  # How long the daemon waits for its model.
_DAEMON_WAKE_SECONDS = 3.5  # For opening a large store, while the model loads. Agents end a hook after 5 s.
_RECALL_SECONDS = 0.3
_MAX_INPUT_BYTES = 16 * 2**20
_WRITE_SECONDS = 1  # For the agent to read a reply that is larger than a pipe holds.


def run(arguments: list[str]) -> int:
    """Answer the event for the agent that *arguments* names, then end the process with code 0. It never returns."""
    try:
        _exit_when_time_is_up()
        (agent,) = arguments
        if agent.isidentifier():  # Anything else cannot be an agent's name.
            _answer_event(agent.lower())
    finally:
        os._exit(0)  # This also hides any exception, and skips the interpreter's slow shutdown.


def _exit_when_time_is_up() -> None:
    allowed_seconds = float(os.environ.get("MEMD_HOOK_MS") or DEFAULT_MS) / 1000
    # The CPU time used so far stands in for the time that starting Python took.
    remaining_seconds = allowed_seconds - time.process_time() - _EXIT_SECONDS
    signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
    signal.setitimer(signal.ITIMER_REAL, max(_SHORTEST_ALARM_SECONDS, remaining_seconds))


def _answer_event(agent: str) -> None:
    """Ask the daemon for recalled text, print it, and confirm that it was printed, so that it is not offered again."""
    event = _parse_json(sys.stdin.buffer.read(_MAX_INPUT_BYTES))
    if os.environ.get("MEMD_URL"):
        _answer_from_elsewhere(agent, event)
        return
    paths = Paths()
    params = hook_events.offer_params(agent, event, None)
    dialect = hook_events.dialect_of(agent)
    if params["session"] == hook_events.TRIAL_SESSION:
        _write(dialect.reply(event, _trial_text(paths)))
        return
    hook_calls.record(paths, params["agent"])
    variables = dialect.session_variables(os.environ, params.get("project"))
    params["actor"] = variables.get("MEMD_ACTOR")
    # Record which person (MEMD_ACTOR) the session belongs to. Even with recall off, its transcript is read.
    # `claim_session` returns False if it is already someone else's.
    if not hook_events.claim_session(paths, params) or variables.get("MEMD_HOOK") == "off":
        return
    connection = launch.connect(paths)
    if connection is None or launch.is_outdated(paths):
        launch.start_in_background(paths)
        return
    is_asleep = os.path.exists(paths.asleep)
    if is_asleep:
        _allow_longer(_DAEMON_WAKE_SECONDS)
    if params.get("query"):
        _wake_model(connection, is_allowed_for=is_asleep)
    offer = _call(connection, "recall.offer", params)
    reply = dialect.reply(event, offer["text"]) if offer["text"] else None
    if reply is None:
        return
    seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
    _write(reply)
    if offer["offer"]:
        _confirm(connection, offer["offer"], seconds_left)


def _confirm(connection: socket, offer_id: str, seconds: float) -> None:
    """Confirm an offer, and wait up to *seconds* for the answer. A next hook or a stop could otherwise come first."""
    _send(connection, "recall.confirm", {"offer": offer_id})
    signal.setitimer(signal.ITIMER_REAL, max(_SHORTEST_ALARM_SECONDS, seconds))
    connection.recv(1)


def _allow_longer(seconds: float) -> None:
    """Add to the default time limit. A limit that the person has set stays."""
    if not os.environ.get("MEMD_HOOK_MS"):
        seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
        signal.setitimer(signal.ITIMER_REAL, seconds_left + seconds)


def _wake_model(connection: socket, *, is_allowed_for: bool) -> None:
    """Wait for a resting model, so that the first prompt after a break is matched by meaning.

    The wait is added to the default time limit, unless it *is_allowed_for* already. Under a limit that the person has
    set, it must leave time to recall.
    """
    seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
    if os.environ.get("MEMD_HOOK_MS") and seconds_left < _MODEL_WAKE_SECONDS + _RECALL_SECONDS:
        return
    if _call(connection, "model.wake", {})["loading"]:
        if not is_allowed_for:
            _allow_longer(_MODEL_WAKE_SECONDS)
        _call(connection, "model.wake", {"wait": True})


def _call(connection: socket, method: str, params: object) -> Any:
    _send(connection, method, params)
    return _parse_json(connection.makefile("rb").readline())["result"]


def _send(connection: socket, method: str, params: object) -> None:
    connection.sendall(_json_line({"jsonrpc": "2.0", "id": "1", "method": method, "params": params}))


def _answer_from_elsewhere(agent: str, event: Any) -> None:
    """Ask the memd at `MEMD_URL`. No log on this machine would tell of a failure, so one line goes to stderr."""

    def warn_and_exit(cause: object) -> None:
        print(f"memd: The agent carries on without recall, and its turn may not be saved. {cause}", file=sys.stderr)
        sys.stderr.flush()
        os._exit(0)

    late = "The memd at MEMD_URL did not answer in time. To allow longer, set MEMD_HOOK_MS."
    signal.signal(signal.SIGALRM, lambda *_: warn_and_exit(late))
    from memd.cli import remote_hook
    from memd.errors import MemdError

    try:
        remote_hook.answer_event(agent, event, _write)
    except MemdError as error:
        warn_and_exit(error)


def _trial_text(paths: Paths) -> str:
    """Return the answer to the sample of `memd doctor`: the data folder, as its daemon names it if one is running."""
    folder = paths.data
    if connection := launch.connect(paths):
        folder = _call(connection, "status", {})["home"]
    return f"<memd-recall>\n{json.dumps(folder)}\n</memd-recall>"


def _write(reply: object) -> None:
    seconds_left, _ = signal.getitimer(signal.ITIMER_REAL)
    # Half a reply would be shown to the person as an error.
    signal.setitimer(signal.ITIMER_REAL, max(seconds_left, _WRITE_SECONDS))
    if reply is not None:
        sys.stdout.buffer.write(_json_line(reply))
    sys.stdout.buffer.flush()


def _parse_json(raw: bytes) -> Any:
    """Return the first JSON value, tolerating a byte order mark, bad UTF-8 and raw control characters."""
    text = raw.decode(errors="replace").lstrip("\ufeff \t\r\n")
    value, _ = json.JSONDecoder(strict=False).raw_decode(text)
    return value


def _json_line(message: object) -> bytes:
    return json.dumps(message).encode() + b"\n"
