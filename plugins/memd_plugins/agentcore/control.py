"""The control plane: memories, in AgentCore's sense, and their strategies."""

import re
import secrets
import time

from memd.errors import Conflict, Denied, Invalid, NotFound
from memd.protocol import OWNER
from memd.web.service import Call, Grant
from memd_plugins.agentcore import shapes
from memd_plugins.agentcore.common import Json, Space, checked, listed, paged
from memd_plugins.agentcore.longterm import SELF_MANAGED

ID_TAG = "memd:id"
_ARN = "arn:aws:bedrock-agentcore:us-east-1:000000000000:memory/"
_KEY = "memories"
_TYPES = {
    "semanticMemoryStrategy": "SEMANTIC",
    "summaryMemoryStrategy": "SUMMARIZATION",
    "userPreferenceMemoryStrategy": "USER_PREFERENCE",
    "episodicMemoryStrategy": "EPISODIC",
    "customMemoryStrategy": "CUSTOM",
}
_OVERRIDES = {
    "summaryOverride": "SUMMARIZATION",
    "episodicOverride": "EPISODIC",
    "userPreferenceOverride": "USER_PREFERENCE",
    "selfManagedConfiguration": SELF_MANAGED,
}
_PER_ACTOR = "/strategies/{memoryStrategyId}/actors/{actorId}/"
_PRIVATE = ("clientToken", "acts")


class Control:
    def __init__(self, call: Call, grant: Grant) -> None:
        self._call, self._grant = call, grant

    def space(self, name: str) -> Space:
        memory = self._find(name)
        return Space(self._call, self._grant, memory["id"], memory["strategies"])

    def create(self, body: Json) -> Json:
        self._grant.require("admin")
        asked: shapes.CreateMemory = checked(body, shapes.CreateMemory)
        id = asked.tags.get(ID_TAG) or _new_id(asked.name)
        if not re.fullmatch(shapes.MEMORY_ID, id):
            raise Invalid(f"The tag {ID_TAG} must be a memory id: a name, a hyphen, and ten letters or digits.")
        # The id is a project's name, so choosing one takes a token that reaches that project.
        if not self._grant.has_project(needed := asked.tags.get(ID_TAG) or asked.name):
            raise Denied(f"This token does not reach a project named {needed!r}.")
        if self._call("projects.find", project=id)["project"] != id:
            raise Invalid(f"The tag {ID_TAG} names a project's folder. Choose another id.")
        for each in self._all():
            if asked.client_token and each["clientToken"] == asked.client_token and each["name"] == asked.name:
                return {"memory": _shown(each)}
            if each["name"] == asked.name or each["id"] == id:  # The SDK's create_or_get_memory looks for these words.
                raise Invalid(f"Memory with name {asked.name} already exists.")
        now = time.time()
        strategies = [_strategy(kind, given, now) for each in asked.memory_strategies for kind, given in each.items()]
        memory: Json = {
            name: body[name]
            for name in ("description", "encryptionKeyArn", "memoryExecutionRoleArn", "indexedKeys", "namespaceKeys")
            if name in body
        }
        memory |= {"arn": _ARN + id, "id": id, "name": asked.name, "eventExpiryDuration": asked.event_expiry_duration}
        memory |= {"status": "ACTIVE", "createdAt": now, "updatedAt": now, "strategies": strategies}
        if not self._shelf.put(OWNER, _KEY, asked.name, memory | {"clientToken": asked.client_token}):
            raise Conflict(f"Memory with name {asked.name} already exists.")
        return {"memory": _shown(memory)}

    def get(self, name: str) -> Json:
        self._grant.require("read")
        return {"memory": _shown(self._find(name))}

    def list_memories(self, body: Json) -> Json:
        self._grant.require("read")
        reached = [each for each in self._all() if self._grant.has_project(each["name"], each["id"])]
        fields = ("arn", "id", "status", "createdAt", "updatedAt")
        return paged(
            "memories",
            reached,
            lambda each: [each["id"]],
            checked(body, shapes.ListMemories),
            lambda each: {name: each[name] for name in fields},
        )

    def delete(self, name: str) -> Json:
        """All that was said in it is forgotten."""
        self._grant.require("forget")
        memory, space = self._find(name), self.space(name)
        # MCP can have saved into the project too.
        sessions = listed(self._call, "sessions", project=space.id)
        memories = (each for each in listed(self._call, "memories", project=space.id, state="all") if each["project"])
        if not all(map(self._grant.has_actor, {*space.actors(), *(each["actor"] for each in (*sessions, *memories))})):
            raise Denied("This memory holds data of actors whom this token does not reach.")
        self._call("forget", project=memory["id"])
        self._shelf.drop(OWNER, _KEY, memory["name"])
        return {"memoryId": memory["id"], "status": "DELETING"}

    @property
    def _shelf(self) -> Space:
        return Space(self._call, self._grant, "agentcore-control")

    def _all(self) -> list[Json]:
        return list(self._shelf.get(OWNER, _KEY).values())

    def _find(self, name: str) -> Json:
        if not (
            found := re.fullmatch(
                rf"(?:arn:[\w-]+:bedrock-agentcore:[\w-]+:\d{{12}}:memory/)?({shapes.MEMORY_ID})", name
            )
        ):
            raise Invalid("memoryId is a name, a hyphen and ten letters or digits, or the ARN of one.")
        for each in self._all():
            if each["id"] == found[1] and self._grant.has_project(each["name"], each["id"]):
                return each
        raise NotFound(f"Memory {found[1]} was not found. To use an id from AWS, create it with the tag {ID_TAG}.")


def _new_id(name: str) -> str:
    return f"{name}-{secrets.token_hex(5)}"


def _strategy(kind: str, given: shapes.Strategy, now: float) -> Json:
    """`acts` is the built-in type that it is served as."""
    acts = (
        next((_OVERRIDES[each] for each in given.configuration if each in _OVERRIDES), "SEMANTIC")
        if kind.startswith("custom")
        else _TYPES[kind]
    )
    default = _PER_ACTOR + ("sessions/{sessionId}/" if acts in ("SUMMARIZATION", "EPISODIC") else "")
    templates = given.namespace_templates or given.namespaces or [default]
    strategy: Json = {"strategyId": _new_id(given.name), "name": given.name, "type": _TYPES[kind], "acts": acts}
    strategy |= {
        "namespaces": templates,
        "namespaceTemplates": templates,
        "status": "ACTIVE",
        "createdAt": now,
        "updatedAt": now,
    }
    return strategy | ({"description": given.description} if given.description else {})


def _shown(value: Json) -> Json:
    shown = {name: each for name, each in value.items() if name not in _PRIVATE}
    return shown | ({"strategies": [_shown(each) for each in value["strategies"]]} if "strategies" in value else {})
