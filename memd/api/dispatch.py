"""Answer one call of the protocol. The socket, HTTP and MCP all come through here.

A *grant* is what the caller may do, and which people's and projects' data it may access.
"""

from collections.abc import Iterable
from functools import partial
from typing import Any

from memd.api.access import AccessControl
from memd.api.handlers import (  # noqa: F401  Importing a module registers its handlers.
    backup,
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
from memd.api.registry import bind_handlers
from memd.api.validation import validate
from memd.backup.repairer import Repairer
from memd.errors import Invalid
from memd.index import keywords
from memd.index.indexer import Indexer
from memd.memories.project_names import AmbiguousProject
from memd.projects.joiner import ProjectJoiner
from memd.protocol import OPERATIONS
from memd.protocol.grants import Grant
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
        valid = validate(method, params)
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

    def _call(self, grant: Grant, method: str, params: dict[str, Any]) -> object:
        self._joiner.follow_settings()
        narrowed = self._access.narrow(grant, method, params)
        if folder := narrowed.get("project"):
            self._sync.check_for_clone(folder)  # A paired machine may have memories of the same repository.
        result = self._handlers[method](narrowed)
        return self._access.trim(grant, method, narrowed, result)
