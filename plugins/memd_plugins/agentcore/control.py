"""The control plane: create, describe, change and delete AgentCore memories, the containers of events and records.

A *grant* is what the request's token may do. A token *reaches* a memory if it may access the project of that name or
id, and an actor (a person) if it may access their data. A *client token* is AWS's idempotency key, not a credential.
"""

import re
import threading
import time

from memd.errors import Conflict, Denied, Invalid, NotFound
from memd.web.service import Request
from memd_plugins.agentcore import shapes, strategies
from memd_plugins.agentcore.bookkeeping import Bookkeeping
from memd_plugins.agentcore.paging import page_of
from memd_plugins.agentcore.storage import Json

_ID_TAG = "memd:id"
"""The tag with which a caller chooses a new memory's id."""
_OWN_ARN_PREFIX = "arn:aws:bedrock-agentcore:us-east-1:000000000000:memory/"
_ANY_ARN_PREFIX = r"arn:[\w-]+:bedrock-agentcore:[\w-]+:\d{12}:memory/"  # As above, with any region and account.
_ID_OR_ARN = re.compile(rf"(?:{_ANY_ARN_PREFIX})?({shapes.MEMORY_ID})")
_ECHOED_FIELDS = ("description", "encryptionKeyArn", "memoryExecutionRoleArn", "indexedKeys", "namespaceKeys")
"""memd does not act on these, and returns them as they were given."""
_LISTED_FIELDS = ("arn", "id", "status", "createdAt", "updatedAt")
_REPLACED_FIELDS = ("description", "eventExpiryDuration", "memoryExecutionRoleArn", "namespaceKeys")
"""UpdateMemory stores these as they are given."""
_UPDATE_TOKENS = "updateTokens"
"""The field of a stored memory that holds the client tokens of its latest updates."""
_KEPT_UPDATE_TOKENS = 20
_changing = threading.Lock()
"""Held from reading a memory's description to storing or deleting it, so that no request undoes another's change."""


class ControlPlane:
    """Answers one request. `Bookkeeping` has full access, so the token's limits are checked here."""

    def __init__(self, request: Request) -> None:
        self._grant = request.grant
        self._bookkeeping = Bookkeeping(request)

    def find(self, id_or_arn: str) -> Json:
        """Return a memory's stored description. One that the token does not reach is NotFound, like a missing one."""
        match = _ID_OR_ARN.fullmatch(id_or_arn)
        if not match:
            raise Invalid("memoryId is a name, a hyphen and ten letters or digits, or the ARN of one.")
        memory_id = match[1]
        for memory in self._reachable_memories():
            if memory["id"] == memory_id:
                return memory
        raise NotFound(f"Memory {memory_id} was not found. To use an id from AWS, create it with the tag {_ID_TAG}.")

    def create_memory(self, body: Json) -> Json:
        """Answer CreateMemory. A repeat with the same name and client token returns the memory that it made before."""
        asked = shapes.parse(body, shapes.CreateMemory)
        memory_id = self._choose_id(asked)
        name_is_taken = f"Memory with name {asked.name} already exists."  # The SDK looks for these words.
        for existing in self._bookkeeping.memories():
            has_same_name = existing["name"] == asked.name
            if has_same_name and asked.client_token and existing["clientToken"] == asked.client_token:
                return {"memory": _view(existing)}
            if has_same_name or existing["id"] == memory_id:
                raise Invalid(name_is_taken)
        memory = _new_memory(memory_id, asked, body)
        if not self._bookkeeping.add_memory(memory):
            raise Conflict(name_is_taken)
        return {"memory": _view(memory)}

    def get_memory(self, id_or_arn: str) -> Json:
        """Answer GetMemory."""
        return {"memory": _view(self.find(id_or_arn))}

    def list_memories(self, body: Json) -> Json:
        """Answer ListMemories, with those that the token reaches."""
        return page_of(
            self._reachable_memories(),
            shapes.parse(body, shapes.ListMemories),
            field="memories",
            sort_key=lambda memory: [memory["id"]],
            view=lambda memory: {name: memory[name] for name in _LISTED_FIELDS},
        )

    def update_memory(self, id_or_arn: str, body: Json) -> Json:
        """Answer UpdateMemory, wholly or not at all. The token must reach every actor in the memory."""
        asked = shapes.parse(body, shapes.UpdateMemory)
        with _changing:
            memory = self._find_whole(id_or_arn)
            if asked.client_token not in memory.get(_UPDATE_TOKENS, ()):
                memory = _updated_memory(memory, asked, body)
                self._bookkeeping.replace_memory(memory)
        return {"memory": _view(memory)}

    def delete_memory(self, id_or_arn: str) -> Json:
        """Answer DeleteMemory, which forgets all that was said in it. The token must reach every actor in it."""
        with _changing:
            memory = self._find_whole(id_or_arn)
            self._bookkeeping.erase_memory(memory)
        return {"memoryId": memory["id"], "status": "DELETING"}

    def _find_whole(self, id_or_arn: str) -> Json:
        """Return a memory as `find` does. Raise Denied unless the token reaches every actor who has data in it."""
        memory = self.find(id_or_arn)
        if not all(self._grant.has_actor(actor) for actor in self._bookkeeping.actors_with_data(memory["id"])):
            raise Denied("This memory holds data of actors whom this token does not reach.")
        return memory

    def _reachable_memories(self) -> list[Json]:
        memories = self._bookkeeping.memories()
        return [memory for memory in memories if self._grant.has_project(memory["name"], memory["id"])]

    def _choose_id(self, asked: shapes.CreateMemory) -> str:
        """Return the id that the request's tag asks for, or else a new one."""
        chosen = asked.tags.get(_ID_TAG)
        memory_id = chosen or strategies.new_id(asked.name)
        if not re.fullmatch(shapes.MEMORY_ID, memory_id):
            raise Invalid(f"The tag {_ID_TAG} must be a memory id: a name, a hyphen, and ten letters or digits.")
        # The id is a project's name, so choosing one takes a token that reaches that project.
        project = chosen or asked.name
        if not self._grant.has_project(project):
            raise Denied(f"This token does not reach a project named {project!r}.")
        if self._bookkeeping.names_a_folder(memory_id):
            raise Invalid(f"The tag {_ID_TAG} names a project's folder. Choose another id.")
        return memory_id


def _new_memory(memory_id: str, asked: shapes.CreateMemory, body: Json) -> Json:
    """Return the description that is stored for a new memory."""
    now = time.time()
    echoed = {name: body[name] for name in _ECHOED_FIELDS if name in body}
    return echoed | {
        "arn": _OWN_ARN_PREFIX + memory_id,
        "id": memory_id,
        "name": asked.name,
        "eventExpiryDuration": asked.event_expiry_duration,
        "status": "ACTIVE",
        "createdAt": now,
        "updatedAt": now,
        "strategies": strategies.describe_all(asked.memory_strategies, now),
        "clientToken": asked.client_token,
    }


def _updated_memory(memory: Json, asked: shapes.UpdateMemory, body: Json) -> Json:
    """Return the description that is stored for a memory after an UpdateMemory."""
    now = time.time()
    replaced = {name: body[name] for name in _REPLACED_FIELDS if body.get(name) is not None}
    updated = memory | replaced | {"updatedAt": now}
    if asked.memory_strategies:
        updated["strategies"] = strategies.changed(memory["strategies"], asked.memory_strategies, now)
    if asked.add_indexed_keys:
        by_key = {indexed["key"]: indexed for indexed in [*(memory.get("indexedKeys") or ()), *body["addIndexedKeys"]]}
        updated["indexedKeys"] = list(by_key.values())
    if asked.client_token:
        updated[_UPDATE_TOKENS] = [*memory.get(_UPDATE_TOKENS, ()), asked.client_token][-_KEPT_UPDATE_TOKENS:]
    return updated


def _view(memory: Json) -> Json:
    """Return a stored memory without the fields that are memd's own."""
    view = _without(memory, "clientToken", _UPDATE_TOKENS)
    view["strategies"] = [_without(strategy, strategies.SERVED_AS) for strategy in memory["strategies"]]
    return view


def _without(fields: Json, *unwanted: str) -> Json:
    return {name: value for name, value in fields.items() if name not in unwanted}
