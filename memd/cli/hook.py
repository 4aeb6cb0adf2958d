"""`memd hook AGENT`. An agent waits for it before each prompt, so whatever goes wrong it exits 0, silently and soon.

Imports are most of its run time, so it talks to the daemon without the client.
"""

from __future__ import annotations

import json
import os
import signal
import sys
import time

from memd.sdk import hook_events
from memd.system import launch
from memd.system.paths import Paths

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

DEFAULT_MS = 500
_EXIT_SECONDS = 0.04
_INPUT_BYTES = 16 * 2**20


def run(arguments: list[str]) -> int:
    try:
        allowed = float(os.environ.get("MEMD_HOOK_MS") or DEFAULT_MS) / 1000
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.setitimer(signal.ITIMER_REAL, max(0.001, allowed - time.process_time() - _EXIT_SECONDS))
        (agent,) = arguments
        if agent.isidentifier():
            _answer(agent.lower())
    finally:
        os._exit(0)  # Also past any exception, and without the interpreter's slow shutdown.


def _answer(agent: str) -> None:
    event = _loads(sys.stdin.buffer.read(_INPUT_BYTES))
    paths = Paths()
    params = hook_events.offer_params(agent, event, os.environ.get("MEMD_ACTOR"))
    if not hook_events.claim(paths, params) or os.environ.get("MEMD_HOOK") == "off":
        return
    link = launch.connect(paths)
    if link is None or launch.is_outdated(paths):
        launch.start_in_background(paths)
        return
    link.sendall(_line({"jsonrpc": "2.0", "id": "1", "method": "recall.offer", "params": params}))
    offer = _loads(link.makefile("rb").readline())["result"]
    if offer["text"] and hook_events.can_deliver(event):
        os.write(
            1, _line(hook_events.output(event, offer["text"]))
        )  # In one write, so that the alarm cannot leave half.
        link.sendall(_line({"jsonrpc": "2.0", "method": "recall.confirm", "params": {"offer": offer["offer"]}}))


def _loads(raw: bytes) -> Any:
    """Return the first JSON value. A byte order mark, bad UTF-8 or a raw control character does not cost the recall."""
    text = raw.decode(errors="replace").lstrip("\ufeff \t\r\n")
    value, _ = json.JSONDecoder(strict=False).raw_decode(text)
    return value


def _line(message: dict[str, Any]) -> bytes:
    return json.dumps(message).encode() + b"\n"
