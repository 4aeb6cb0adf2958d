"""What the frameworks' adapters have in common: whose memory an agent has, in which project, and how it saves.

An *actor* is the person whom the agent talks to, and the *owner* is the machine's user. A *shared* actor, such as a
handbook, is only read. A *turn* is one message, as `turns.save` takes it.
"""

import json
import os
from collections.abc import Sequence
from datetime import UTC, datetime
from hashlib import sha256
from types import EllipsisType
from typing import Any

from memd.errors import Invalid
from memd.protocol import OUTCOME_ID, OWNER
from memd.sdk.remote import Remote
from memd.sdk.tools import Toolbox

Project = str | os.PathLike[str] | EllipsisType | None
"""A folder, a label, None for all of the actor's, or `...` for the default: see `AgentMemory`."""
Turn = dict[str, Any]

# These keep a request within the size that the socket accepts.
_TOOL_CHARS = 100_000
_TURNS_A_CALL = 20


class AgentMemory:
    """One actor's memory, as an agent uses it.

    By default the owner's project is *folder*, in which the agent runs. Any other actor has none, since a customer is
    the same person whichever folder a program is deployed to. `[exclude]` applies to the folder all the same.
    """

    def __init__(
        self, actor: str, project: Project, *, shared: str | Sequence[str] = (), folder: str = ".", **connection: Any
    ) -> None:
        self.folder = os.path.abspath(folder)
        self._written_in = self.folder if project is ... and actor != OWNER else None
        if project is ...:
            project = self.folder if actor == OWNER else None
        self.remote = Remote(actor, project, **connection)
        self.shared = _shared_actors(shared)
        if self.remote.actor in self.shared:
            raise Invalid(f"{actor!r} is shared, and so cannot be the actor whom the agent talks to.")

    @property
    def scope(self) -> dict[str, Any]:
        """The parameters that say whose a message is, and where it was said."""
        folder = {"written_in": self._written_in} if self._written_in else {}
        return {"actor": self.remote.actor, "project": self.remote.project, **folder}

    @property
    def recall_params(self) -> dict[str, Any]:
        """The parameters that `context` and `recall.offer` have in common."""
        return {"actor": self.remote.actor, "project": self.remote.project, "conversation": True, "shared": self.shared}

    def toolbox(self) -> Toolbox:
        """Return the model's tools, which cannot leave the actor or the project."""
        return Toolbox(self.remote, confined=True, shared=self.shared, written_in=self._written_in)

    def save(self, agent: str, session: str, turns: Sequence[Turn], **options: object) -> None:
        """Save turns with these *options* of `turns.save`, after any that could not be saved earlier. Never raise."""
        if not turns:
            self.remote.save_turns(None)
        for start in range(0, len(turns), _TURNS_A_CALL):
            params = {"agent": agent, "session": session, "messages": turns[start : start + _TURNS_A_CALL]}
            self.remote.save_turns(params | self.scope | {"scripted": True} | options)


def outcome_turn(text: str) -> Turn:
    """Return the turn that states how a run ended. Saving it again in one session adds no copy."""
    if not isinstance(text, str) or not text.strip():
        raise Invalid("Nothing was saved: an outcome is a text that says what the agent decided or did.")
    native_id = OUTCOME_ID + sha256(text.encode(errors="replace")).hexdigest()[:16]
    return {"role": "assistant", "text": text, "native_id": native_id, "time": datetime.now(UTC).isoformat()}


def call_turn(tool: str, arguments: object, call: str | None) -> Turn:
    """Return the turn for a tool call. *call* is the id that its result repeats."""
    return {"role": "tool", "tool": tool, "text": as_text(arguments), "call": call}


def result_turn(output: object, call: str | None, *, failed: bool) -> Turn:
    """Return the turn for a tool's result."""
    return {"role": "tool", "text": as_text(output), "call": call, "failed": failed}


def as_text(value: object) -> str:
    """Return a tool's input or output as text or JSON, without binary data. A huge one loses its middle."""
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False, default=_as_json, skipkeys=True)
    if len(text) <= _TOOL_CHARS:
        return text
    return f"{text[: _TOOL_CHARS // 2]}\n{text[-_TOOL_CHARS // 2 :]}"


def _as_json(value: object) -> str:
    return "" if isinstance(value, bytes | bytearray) else str(value)


def _shared_actors(shared: object) -> list[str]:
    actors = [shared] if isinstance(shared, str) else shared
    if not isinstance(actors, list | tuple) or not all(isinstance(actor, str) and actor.strip() for actor in actors):
        raise Invalid(f"shared must name actors, as ['handbook'] does, and {shared!r} does not.")
    return list(actors)
