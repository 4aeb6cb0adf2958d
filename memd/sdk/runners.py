"""What a hook does besides when its memd is on another machine, which cannot read the agent's transcripts.

A *runner* is the machine that the agent is on. A *claim* is a file that says whose a session is: see `memd.claims`.
"""

import os
from collections.abc import Mapping
from typing import Any

from memd.system.paths import Paths
from memd.text.wrapping import typed_text


def paths_for_claims(url: str | None) -> Paths:
    """Return the paths of the folder that holds this machine's claims, given the URL of the memd in use, if any.

    A claim belongs with its transcript, so it stays on the runner. A runner with a memd of its own must tell that one,
    or it would read a customer's session as its owner's. Any other gets no data folder, and uses a temporary one.
    """
    paths = Paths()
    if not url or os.path.isdir(paths.data):
        return paths
    folder = os.path.join(paths.env.get("TMPDIR") or "/tmp", f"memd-claims-{os.getuid()}")
    return Paths(paths.env | {"MEMD_HOME": folder})


def turn_params(agent: str, event: Mapping[str, Any], actor: str | None) -> dict[str, Any] | None:
    """Return the parameters of `turns.save` for the prompt or the final reply in a hook's event, if it has one."""
    if event.get("agent_id") or not event.get("session_id"):
        return None
    reply = event.get("last_assistant_message") or event.get("prompt_response")
    role, text = ("assistant", reply) if reply else ("user", typed_text(event.get("prompt") or ""))
    if not text.strip():
        return None
    return {
        "agent": agent,
        "actor": actor,
        "session": event["session_id"],
        "project": event.get("cwd") or None,
        "messages": [{"role": role, "text": text}],
    }
