"""List sessions, and read one: its messages, its handoff, or the command that resumes it.

A *scope* is what one call may see. A *handoff* is a summary with which another session can carry on. A *key* is the
number of a message or session in this store.
"""

import os
import re
from collections import defaultdict
from typing import cast

from memd import protocol
from memd.errors import Invalid, NotFound
from memd.ingest.registry import SourceRegistry
from memd.memories.repository import MemoryRepository
from memd.protocol.paging import format_cursor, parse_cursor
from memd.recall.handoff import make_handoff
from memd.recall.scope import Scope
from memd.recall.scope_resolver import ScopeResolver
from memd.recall.views import describe_message, describe_session
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter

_PAGE_SESSIONS = 50
_PAGE_MESSAGES = 200
_PAGE_CHARS = 8_000_000
"""A page of messages ends early once their texts exceed this, unless it is centred on a message."""
_SAFE_ARGUMENT = re.compile(r"\w[\w.:-]*")
"""What a session's native id must look like. It comes from a file, and the agent must not take it for an option."""


class SessionReader:
    """Reads sessions within the scope that a call's parameters ask for."""

    def __init__(
        self, db: Database, repository: MemoryRepository, scopes: ScopeResolver, registry: SourceRegistry
    ) -> None:
        self._db = db
        self._repository = repository
        self._scopes = scopes
        self._registry = registry

    def page(self, params: protocol.ListSessionsParams) -> protocol.SessionPage:
        """Return a page of sessions, newest first. With `tree`, each is followed by its subagents' sessions."""
        scope = self._scopes.resolve(cast(protocol.Filters, params))
        limit = params.get("limit", _PAGE_SESSIONS)
        cursor = parse_cursor(params.get("cursor"), 2)
        parent_id = None
        if name := params.get("parent"):
            parent_id = session_reads.find_session(self._db, name, SessionFilter(actor=params.get("actor"))).id
        found = session_reads.list_sessions(
            self._db,
            scope.sessions,
            limit=limit + 1,  # One more tells whether there is another page.
            after=(cursor[0], cursor[1]) if cursor else None,
            since=scope.since,
            until=scope.until,
            subagents=params.get("subagents", True),
            roots=params.get("tree", False),
            title=params.get("title"),
            parent=parent_id,
        )
        listed = found[:limit]
        following = format_cursor(listed[-1].updated, listed[-1].key) if len(found) > limit else None
        if params.get("tree"):
            listed = self._with_subagents(listed, scope)
        described = [describe_session(scope.without_hidden_title(session)) for session in listed]
        return protocol.SessionPage(sessions=described, next=following)

    def messages(self, params: protocol.GetSessionParams) -> protocol.MessagePage:
        """Return a page of a session's messages, in order."""
        scope = self._scopes.for_one_session(params.get("actor"), params.get("project"))
        session = scope.find_session(self._db, params["id"])
        keys = scope.message_keys(self._db, session)
        limit = params.get("limit", _PAGE_MESSAGES)
        start = self._start_of_page(params, session, keys, limit)
        messages = []
        chars = 0
        for message in message_reads.messages(self._db, keys[start : start + limit]):
            messages.append(describe_message(message, session))
            chars += message.length
            if chars > _PAGE_CHARS and not params.get("around"):
                break
        end = start + len(messages)
        following = format_cursor(keys[end]) if end < len(keys) else None
        return protocol.MessagePage(session=describe_session(session), messages=messages, start=start, next=following)

    def handoff(self, params: protocol.HandoffParams) -> protocol.Handoff:
        """Return what a fresh session needs in order to carry on this one."""
        scope = self._scopes.for_one_session(params.get("actor"), params.get("project"))
        session = scope.find_session(self._db, params["session"])
        messages = message_reads.messages(self._db, scope.message_keys(self._db, session))
        return make_handoff(session, messages, repository=self._repository, scope=scope)

    def resumption(self, name: str) -> protocol.Resumption:
        """Return the command that resumes a session in its own agent, and the folder to run it in."""
        session = self._top_ancestor(session_reads.find_session(self._db, name))
        if not _SAFE_ARGUMENT.fullmatch(session.native_id):
            raise Invalid(f"{session.native_id!r} is not an id that can be passed to {session.agent}.")
        if session.machine:
            advice = "Resume it there, or carry it on here: memd handoff"
            raise Invalid(f"This session ran on {session.machine_name}. {advice}")
        source = self._registry.sources.get(session.agent)
        command = source.resume(session.native_id) if source and session.path else None
        if not command:
            raise Invalid(f"No command resumes this {session.agent} session. Its id there is {session.native_id!r}.")
        existing = [folder for folder in (session.cwd, session.project) if folder and os.path.isdir(folder)]
        cwd = existing[0] if existing else session.cwd
        return protocol.Resumption(command=command, cwd=cwd, session=describe_session(session))

    def _top_ancestor(self, session: StoredSession) -> StoredSession:
        """Return the session itself, or for a subagent the session that it was started from. Only that can resume."""
        seen = set()
        while session.parent and session.id not in seen:
            seen.add(session.id)
            parent = session_reads.session_by_id(self._db, session.parent)
            if not parent:
                raise NotFound("This is a subagent's session, and memd has not seen its parent.")
            session = parent
        return session

    def _with_subagents(self, roots: list[StoredSession], scope: Scope) -> list[StoredSession]:
        """Return each root followed by its subagents' sessions, depth first and oldest first."""
        descendants = session_reads.descendants(self._db, {root.id for root in roots})
        children = defaultdict(list)
        for session in sorted(descendants, key=lambda session: (session.started, session.key)):
            if session.messages and session.key not in scope.hidden.sessions:
                children[session.parent].append(session)
        listed = []
        stack = list(reversed(roots))
        while stack:
            session = stack.pop()
            listed.append(session)
            stack += reversed(children[session.id])
        return listed

    def _start_of_page(
        self, params: protocol.GetSessionParams, session: StoredSession, keys: list[int], limit: int
    ) -> int:
        """Return the position among *keys* that `cursor`, `around` or `start` asks for."""
        if cursor := parse_cursor(params.get("cursor"), 1):
            if cursor[0] not in keys:
                raise Invalid("This cursor is not one of this session's.")
            return keys.index(cursor[0])
        if around := params.get("around"):
            key = message_reads.find_message(self._db, around, session.key)
            if key not in keys:
                raise NotFound("That message is gone.")
            return max(0, min(keys.index(key) - limit // 2, len(keys) - limit))
        start = params.get("start") or 0
        if start < 0:  # It counts from the end.
            return max(0, len(keys) + start)
        return min(start, len(keys))
