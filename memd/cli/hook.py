"""`memd hook AGENT`. An agent waits for it before each prompt, so whatever goes wrong it exits 0, silently and soon.

It uses the C modules under `json`, `socket` and `signal`, since importing those takes as long as starting Python.
"""

from __future__ import annotations

import _json
import _signal  # type: ignore[import-not-found]
import _socket
import os
import sys
import time

from memd import hooks, launch
from memd.paths import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_MS = 500
_EXIT_SECONDS = 0.04
_INPUT_BYTES = 16 * 2**20


def run(arguments: list[str]) -> int:
    try:
        allowed = float(os.environ.get("MEMD_HOOK_MS") or DEFAULT_MS) / 1000
        _signal.signal(_signal.SIGALRM, lambda *_: os._exit(0))
        _signal.setitimer(_signal.ITIMER_REAL, max(0.001, allowed - time.process_time() - _EXIT_SECONDS))
        (agent,) = arguments
        if agent.isidentifier():
            _answer(agent.lower())
    finally:
        os._exit(0)  # Also past any exception, and without the interpreter's slow shutdown.


def _answer(agent: str) -> None:
    event, paths = _loads(sys.stdin.buffer.read(_INPUT_BYTES)), Paths()
    params = hooks.offer_params(agent, event, os.environ.get("MEMD_ACTOR"))
    if not hooks.claim(paths, params) or os.environ.get("MEMD_HOOK") == "off":
        return
    link = _socket.socket(_socket.AF_UNIX)
    if not launch.attach(link, paths) or launch.is_outdated(paths):
        launch.start_in_background(paths)
        return
    link.sendall(_line({"jsonrpc": "2.0", "id": "1", "method": "recall.offer", "params": params}))
    offer = _loads(open(link.fileno(), "rb", closefd=False).readline())["result"]  # noqa: SIM115
    if offer["text"] and hooks.can_deliver(event):
        os.write(1, _line(hooks.output(event, offer["text"])))  # In one write, so that the alarm cannot leave half.
        link.sendall(_line({"jsonrpc": "2.0", "method": "recall.confirm", "params": {"offer": offer["offer"]}}))


class _Decoding:
    """The settings that `json.JSONDecoder` gives its scanner."""

    strict = False
    object_hook = object_pairs_hook = None
    parse_float = parse_constant = float
    parse_int = int


def _loads(raw: bytes) -> Any:
    scan: Any = _json.make_scanner
    return scan(_Decoding)(raw.decode(errors="replace").lstrip("\ufeff \t\r\n"), 0)[0]


def _line(message: dict[str, Any]) -> bytes:
    def dumps(value: Any) -> str:
        if isinstance(value, dict):
            return "{" + ", ".join(f"{dumps(key)}: {dumps(item)}" for key, item in value.items()) + "}"
        return "null" if value is None else _json.encode_basestring_ascii(value)

    return dumps(message).encode() + b"\n"
