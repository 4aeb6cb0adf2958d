"""`memd hook AGENT`. An agent waits for it before each prompt, so whatever goes wrong it exits 0, silently and soon."""

import os
import sys
import time

DEFAULT_MS = 500
_EXIT_SECONDS = 0.04
_INPUT_BYTES = 16 * 2**20


def run(arguments: list[str]) -> int:
    try:
        import _signal as signal  # type: ignore[import-not-found]  # `signal` would load `enum` before the clock runs.

        allowed = float(os.environ.get("MEMD_HOOK_MS") or DEFAULT_MS) / 1000
        signal.signal(signal.SIGALRM, lambda *_: os._exit(0))
        signal.setitimer(signal.ITIMER_REAL, max(0.001, allowed - time.process_time() - _EXIT_SECONDS))
        (agent,) = arguments
        if agent.isidentifier():
            _answer(agent.lower())
    finally:
        os._exit(0)  # Also past any exception, and without the interpreter's slow shutdown.


def _answer(agent: str) -> None:
    import json

    from memd import hooks, launch
    from memd.client import decode, encode
    from memd.paths import Paths

    event, paths = json.loads(sys.stdin.buffer.read(_INPUT_BYTES).decode("utf-8-sig", "replace")), Paths()
    params = hooks.offer_params(agent, event, os.environ.get("MEMD_ACTOR"))
    hooks.claim(paths, params)
    if os.environ.get("MEMD_HOOK") == "off":
        return
    link = launch.connect(paths)
    if not link or launch.is_outdated(paths):
        launch.start_in_background(paths)
        return
    link.sendall(encode("recall.offer", params))
    offer = decode(link.makefile("rb").readline())
    if offer["text"] and hooks.can_deliver(event):
        output = json.dumps(hooks.output(event, offer["text"])).encode() + b"\n"
        os.write(1, output)  # In one write, so that the alarm cannot leave half of it.
        link.sendall(encode("recall.confirm", {"offer": offer["offer"]}))
