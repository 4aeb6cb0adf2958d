"""Check a call against the operation table, and hand it to its handler. Every surface goes through here."""

from collections.abc import Callable
from functools import partial
from typing import Any

import msgspec

from memd.api import memories, overview, recall, records, sessions, status, tokens, transfer, upkeep
from memd.daemon.wiring import Core
from memd.errors import Invalid, MemdError, suggest
from memd.protocol import MAX_MEMORY_CHARS, MAX_NAME_CHARS, MAX_QUERY_CHARS, MAX_RESULTS, OPERATIONS
from memd.text.clean import clean

HANDLERS: dict[str, Callable[[Core, Any], object]] = {
    "status": status.status,
    "settle": status.settle,
    "reindex": status.reindex,
    "pause": upkeep.pause,
    "unpause": upkeep.unpause,
    "backup": upkeep.backup,
    "restore": upkeep.restore,
    "doctor": upkeep.doctor,
    "subscribe": lambda *_: {},  # The listener sends what follows.
    "usage": overview.usage,
    "names": overview.names,
    "projects.find": overview.find_project,
    "sources.list": status.list_sources,
    "sources.add": status.add_source,
    "sources.remove": status.remove_source,
    "search": sessions.search,
    "recent": sessions.recent,
    "sessions.list": sessions.list_sessions,
    "sessions.get": sessions.get_session,
    "sessions.resume": sessions.resume_session,
    "turns.save": sessions.save_turns,
    "memories.add": memories.add,
    "memories.list": memories.list_memories,
    "memories.get": memories.get,
    "memories.update": memories.update,
    "memories.keep": memories.keep,
    "memories.undo": memories.undo,
    "memories.learned": memories.learned,
    "memories.history": memories.history,
    "context": recall.context,
    "recall.offer": recall.offer,
    "recall.confirm": recall.confirm,
    "recall.list": recall.list_injections,
    "records.put": records.put,
    "records.get": records.get,
    "records.list": records.list_keys,
    "records.actors": records.list_actors,
    "records.delete": records.delete,
    "handoff": recall.handoff,
    "forget": upkeep.forget,
    "tokens.create": tokens.create,
    "tokens.list": tokens.list_tokens,
    "tokens.revoke": tokens.revoke,
    "peers.invite": lambda core, params: core.peers.invite(params),
    "peers.join": lambda core, params: core.peers.join(params),
    "peers.list": lambda core, _: core.peers.listing(),
    "peers.update": lambda core, params: core.peers.update(params),
    "peers.remove": lambda core, params: core.peers.remove(params),
    "export": transfer.export,
    "import": transfer.import_rows,
}


_NULL_MEANS_SOMETHING = {("memories.update", "project")}
_PROSE_CHARS = {"query": MAX_QUERY_CHARS, "text": MAX_MEMORY_CHARS, "invite": MAX_NAME_CHARS}


class UnknownMethod(Invalid):
    pass


def dispatch(core: Core, method: str, params: dict[str, Any]) -> object:
    if method not in OPERATIONS:
        raise UnknownMethod(f"There is no method {method[:80]!r}. {suggest(method[:80], list(OPERATIONS))}")
    shape = OPERATIONS[method].params
    given = {}
    for name, value in params.items():
        if name not in shape.__annotations__:
            raise Invalid(f"{method} has no parameter {name[:80]!r}. {suggest(name[:80], list(shape.__annotations__))}")
        if (
            value is not None
            or name in getattr(shape, "__required_keys__", ())
            or (method, name) in _NULL_MEANS_SOMETHING
        ):
            given[name] = _checked(name, value)
    try:
        checked: Any = msgspec.convert(given, shape)
    except msgspec.ValidationError as error:
        raise Invalid(f"{method}: {str(error).replace('`$.', '`')[:300]}") from None
    if folder := checked.get("project"):
        core.repairer.retrying(partial(core.peers.notice, folder))
    try:
        return core.repairer.retrying(partial(HANDLERS[method], core, checked))
    except MemdError:
        raise
    except BaseException:  # tantivy meets a damaged index with any kind of error, or a panic.
        if "query" in checked:
            core.indexer.check()
        raise


def _checked(name: str, value: object) -> object:
    if name == "limit" and isinstance(value, int) and not 1 <= value <= MAX_RESULTS:
        raise Invalid(f"limit must be from 1 to {MAX_RESULTS:,}.")
    if not isinstance(value, str):
        return value
    if len(value) > (most := _PROSE_CHARS.get(name, MAX_NAME_CHARS)):
        raise Invalid(f"{name} is longer than {most:,} characters.")
    if name in _PROSE_CHARS:
        return clean(value)
    if not value.strip():
        raise Invalid(f"{name} is empty.")
    if any(ord(sign) < 32 or 0xD800 <= ord(sign) <= 0xDFFF for sign in value):
        raise Invalid(f"{name} holds a control character, or is not valid Unicode.")
    return value
