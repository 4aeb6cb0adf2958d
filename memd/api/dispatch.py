"""Answer one call of the protocol. The socket, HTTP and MCP all come through here.

A *grant* is what the caller may do, and which people's and projects' data it may access.
"""

from collections.abc import Iterable, Sequence
from functools import partial
from typing import Any

from memd.api.access import AccessControl
from memd.api.handlers import (  # noqa: F401  Importing a module registers its handlers.
    backup,
    curation,
    distill,
    experience,
    forget,
    memories,
    peers,
    projects,
    recall,
    records,
    search,
    sessions,
    sources,
    status,
    tokens,
    transfer,
)
from memd.api.registry import TAKING_SEVERAL, bind_handlers
from memd.api.validation import validate
from memd.backup.repairer import Repairer
from memd.errors import Denied, Invalid, MemdError, NotFound
from memd.index import keywords
from memd.index.indexer import Indexer
from memd.memories.project_names import AmbiguousProject
from memd.projects.joiner import ProjectJoiner
from memd.protocol import OPERATIONS
from memd.protocol.grants import Grant
from memd.runtime.signal import Signal
from memd.sync.peers import Peers


class Dispatcher:
    """*services* are the objects that handlers can ask for, one of each type. The database is not among them."""

    def __init__(
        self,
        services: Iterable[object],
        *,
        access: AccessControl,
        repairer: Repairer,
        indexer: Indexer,
        sync: Peers,
        joiner: ProjectJoiner,
    ) -> None:
        self.called = Signal()
        """Emitted at the start of each call."""
        self._handlers = bind_handlers(OPERATIONS, services)
        self._access = access
        self._repairer = repairer
        self._indexer = indexer
        self._sync = sync
        self._joiner = joiner

    def dispatch(self, grant: Grant, method: str, params: dict[str, Any]) -> object:
        """Check a call's parameters, keep it within *grant*, and return its handler's result.

        If the store turns out to be damaged, it is repaired and the call is made again.
        """
        (result,) = self._dispatch_together(grant, method, [params])
        return result

    def dispatch_each(self, grant: Grant, method: str, calls: Sequence[dict[str, Any]]) -> list[object]:
        """Make several calls of one method, together if its handler can. Return each one's result or MemdError."""
        if method in TAKING_SEVERAL and len(calls) > 1:
            try:
                return self._dispatch_together(grant, method, calls)
            except (Denied, Invalid, NotFound):
                pass  # Only some may be at fault.
            except MemdError as error:
                return [error] * len(calls)
        results = []
        for params in calls:
            try:
                results.append(self.dispatch(grant, method, params))
            except MemdError as error:
                results.append(error)
        return results

    def _dispatch_together(self, grant: Grant, method: str, calls: Sequence[dict[str, Any]]) -> list[object]:
        self.called.emit()
        valid = [validate(method, params) for params in calls]
        try:
            return self._repairer.call_with_repair(partial(self._call, grant, method, valid))
        except AmbiguousProject:
            if grant.reaches_everything:
                raise
            # The projects that the error lists may be those of other actors.
            raise Invalid("That name fits several projects. Give the project's whole path.") from None
        except BaseException as error:  # A panic in tantivy is not an Exception.
            if keywords.came_from_index(error):
                self._indexer.check()  # If the index is damaged, the next call finds it being rebuilt.
            raise

    def _call(self, grant: Grant, method: str, calls: list[dict[str, Any]]) -> list[object]:
        self._joiner.follow_settings()
        narrowed = [self._access.narrow(grant, method, params) for params in calls]
        for folder in filter(None, {params.get("project") for params in narrowed}):
            self._sync.check_for_clone(folder)  # A paired machine may have memories of the same repository.
        handler = self._handlers[method]
        results = handler(narrowed) if method in TAKING_SEVERAL else map(handler, narrowed)
        answered = zip(narrowed, results, strict=True)
        return [self._access.trim(grant, method, params, result) for params, result in answered]
