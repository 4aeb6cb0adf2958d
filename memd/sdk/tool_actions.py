"""What the model's tools do: each calls memd, and returns a text for the model. tools.py declares them."""

import json
import uuid
from collections.abc import Sequence
from typing import Any

from memd.errors import Invalid, NotFound
from memd.protocol import MAX_COMMAND_CHARS, Added, Memory, MessagePage
from memd.sdk import tool_output, work_output
from memd.sdk.hook_events import truncate_middle
from memd.sdk.remote import Remote
from memd.text import envelope

_HOSTED_BRIEF_CHARS = 2000
_AGENT_NAME_CHARS = 40
_LISTED_SESSIONS = 10
_PAGE_HITS = 10
_MOST_HITS = 40
_PAGE_EPISODES = 20
_MOST_EPISODES = 100
_CLOSEST_EPISODES = 3
_PAGE_MESSAGES = 60
_MESSAGES_AROUND = 11
"""The message that is asked for, and five on each side."""
_CURSOR_DIGITS = 9


class ToolActions:
    """Has a method for each tool, which takes that tool's arguments once they have been checked.

    Args:
        remote: The connection to memd, with the actor (the person) and the project that the tools are for.
        confined: Whether a session or memory of another project counts as missing.
        may_read: Whether `remember` may quote the memory that it replaced or found.
        shared: The actors, such as a handbook, whose knowledge `search` adds.
        written_in: The agent's folder, if that is not its project.
    """

    def __init__(
        self, remote: Remote, *, confined: bool, may_read: bool, shared: Sequence[str], written_in: str | None
    ) -> None:
        self._shared = list(shared)
        self._written_in = written_in or remote.project
        self._remote = remote
        self._confined = confined
        self._may_read = may_read

    def get_context(self, user_prompt: str) -> str:
        """Return what is relevant to a prompt, or for an empty prompt the brief that starts a session."""
        context = self._call("context", query=truncate_middle(user_prompt), project=self._remote.project)
        return context["text"] or "Nothing bears on that."

    def hosted_context(self, user_prompt: str) -> dict[str, Any]:
        """Return the brief and what is relevant to a prompt, in the JSON fields that hosted memory services have."""
        project = self._remote.project
        brief = self._call("context", project=project, budget=_HOSTED_BRIEF_CHARS)
        relevant = None
        if user_prompt.strip():
            relevant = self._call("context", query=truncate_middle(user_prompt), project=project)
        return tool_output.hosted_fields(brief, relevant)

    def save_turn(self, user_message: str, assistant_message: str, source: str, chat_id: str | None = None) -> str:
        """Save one exchange of the client named *source*, and return JSON with the id of its conversation."""
        turns = [{"role": "user", "text": user_message}, {"role": "assistant", "text": assistant_message}]
        chat_id = chat_id or str(uuid.uuid4())
        agent = " ".join(source.split())[:_AGENT_NAME_CHARS] or "mcp"
        self._call("turns.save", session=chat_id, messages=turns, agent=agent, project=self._remote.project)
        return json.dumps({"chat_id": chat_id})

    def search(self, query: str, *, all_projects: bool = False, limit: int = _PAGE_HITS, **filters: str) -> str:
        """Return the memories, and then the messages by episode, that fit a query."""
        project = None if all_projects else self._remote.project
        limit = min(limit, _MOST_HITS)
        while True:
            found = self._call(
                "search", query=truncate_middle(query), project=project, grouped=True, limit=limit, **filters
            )
            lines = tool_output.search_lines(found)
            kept = tool_output.lines_that_fit(lines)
            if len(kept) == len(lines) or limit == 1:
                break
            limit = max(1, limit * len(kept) // len(lines))  # Then the cursor skips nothing.
        own = envelope.wrap(kept) + tool_output.more_note(found["next"])
        return "\n".join(filter(None, [own, self._shared_knowledge(query)])) or self._nothing_found(project)

    def past_work(self, *, all_projects: bool = False, limit: int = _PAGE_EPISODES, **filters: Any) -> str:
        """Return the episodes behind a file, a commit or a question, or those of some days."""
        scope = self._work_scope(all_projects)
        memories = []
        if filters.get("unfinished") and len(filters) == 1:
            memories = self._call("memories.list", kind="open_item", **scope)["memories"]
        is_brief = not filters.keys() & {"file", "commit", "query"}
        text = self._episode_page({**scope, **filters}, limit, is_brief=is_brief, memories=memories)
        return text or self._nothing_found(scope["project"])

    def project_commands(self, query: str | None = None) -> str:
        """Return the commands that have worked in the project, or those that fit a query, or else the closest work."""
        if not self._remote.project:
            raise Invalid("These tools are for no one project, and commands are known by project.")
        found = self._call("commands", query=query, **self._work_scope(all_projects=False))
        if not found["commands"] and query:
            scope = self._work_scope(all_projects=False)
            closest = self._call("episodes", query=query, limit=_CLOSEST_EPISODES, **scope)["episodes"]
            if lines := work_output.episode_lines(closest, is_brief=False):
                return f"No usual command fits. This work comes closest.\n{envelope.wrap(lines)}"
        return work_output.command_list(found) or "No such command is known to have worked here."

    def past_fixes(self, error: str, *, all_projects: bool = False, **filters: Any) -> str:
        """Return how often an error was seen, and what ended it."""
        scope = self._work_scope(all_projects)
        fix = self._call("fix", error=error[-MAX_COMMAND_CHARS:], **scope, **filters)
        return work_output.fix_report(fix) or self._nothing_found(scope["project"])

    def read_session(
        self,
        *,
        session: str | None = None,
        around: str | None = None,
        cursor: str | None = None,
        handoff: bool = False,
        outline: bool = False,
    ) -> str:
        """Return a page of a session, its outline, or its handoff: a summary from which another agent can carry on.

        With no *session*, list the latest sessions, or read the only one.
        """
        if not session:
            listing = self._call("sessions.list", project=self._remote.project, subagents=False, limit=_LISTED_SESSIONS)
            latest = listing["sessions"]
            if not latest:
                raise NotFound("This project has no session yet.")
            if len(latest) > 1:  # The asking session is usually the latest, and the model cannot know its own id.
                return tool_output.session_choices(latest)
            session = latest[0]["id"]
        if outline:
            found = self._message_page(session, None, None)["session"]  # It checks that the tools may use it.
            scope = self._work_scope(all_projects=not (self._confined and found["project"]))
            params = {**scope, "session": found["id"], "cursor": cursor}
            return self._episode_page(params, _PAGE_EPISODES, is_brief=False, memories=[]) or "It has no requests."
        page = self._message_page(session, around, cursor)  # It also checks that the tools may use the session.
        if handoff:
            return str(self._call("handoff", session=session)["text"])
        return tool_output.message_page(page, around)

    def remember(
        self, text: str, *, kind: str | None = None, replaces: str | None = None, all_projects: bool = False
    ) -> str:
        """Save a memory, and say whether it was new, replaced another value, or was known."""
        replaced_id = self._find_memory(replaces)["id"] if replaces else None
        saved: Added = self._call(
            "memories.add",
            text=text,
            kind=kind,
            project=None if all_projects or replaced_id else self._remote.project,
            replaces=replaced_id,
            origin="agent",
            written_in=self._written_in,
        )
        if all_projects and saved["project"]:  # It revised one of a project's memories, which kept its project.
            self._update(saved, project=None)

        name = f"memory {tool_output.short_id(saved['id'])}"
        if "previous" not in saved:
            return f"Saved as {name}."
        previous = tool_output.memory_text(saved["previous"]) if self._may_read else "(not shown)"
        if saved["previous"] != saved["text"]:
            return f"Replaced: {previous}\nSaved as {name}."
        if replaced_id:
            return f"Saved as {name}."
        return f"Already known: {previous}\nIf yours differs, pass as replaces {name}."

    def list_memories(self, query: str | None = None, kind: str | None = None) -> str:
        """Return the active memories, or those that fit a query, with their ids."""
        return tool_output.memory_page(
            self._call("memories.list", query=query, kind=kind, project=self._remote.project)
        )

    def archive_memory(self, id: str, done: bool = False) -> str:
        """Archive a memory, or with *done* mark it as finished."""
        memory = self._find_memory(id)
        state = "done" if done else "archived"
        self._update(memory, state=state)
        return f"Memory {tool_output.short_id(memory['id'])} is {state}."

    def _call(self, method: str, **params: Any) -> Any:
        return self._remote.call(method, actor=self._remote.actor, **params)

    def _shared_knowledge(self, query: str) -> str:
        if not self._shared:
            return ""
        params = {"query": truncate_middle(query), "project": self._remote.project, "shared": self._shared}
        return str(self._remote.call("context", actor=self._shared[0], **params)["text"])

    def _work_scope(self, all_projects: bool) -> dict[str, Any]:
        """Return the parameters that say which project's work is meant."""
        project = None if all_projects else self._remote.project
        return {"project": project, "confined": self._confined and bool(project)}

    def _episode_page(self, params: dict[str, Any], limit: int, *, is_brief: bool, memories: list[Memory]) -> str:
        page = self._call("episodes", limit=min(limit, _MOST_EPISODES), **params)
        lines = work_output.episode_lines(page["episodes"], is_brief=is_brief)
        if len(lines) < len(page["episodes"]):  # The cursor must go on from the last that fits.
            page = self._call("episodes", limit=len(lines), **params)
        return work_output.episode_page(page, lines, memories)

    def _nothing_found(self, project: str | None) -> str:
        return "Nothing was found. Try all_projects." if project and not self._confined else "Nothing was found."

    def _update(self, memory: Memory, **fields: object) -> None:
        self._remote.call("memories.update", id=memory["id"], revision=memory["revision"], origin="agent", **fields)

    def _message_page(self, session: str, around: str | None, cursor: str | None) -> MessagePage:
        if cursor and not (cursor.isdecimal() and len(cursor) <= _CURSOR_DIGITS):
            raise Invalid("cursor must be one that read_session gave.")
        limit = _MESSAGES_AROUND if around else _PAGE_MESSAGES
        page: MessagePage = self._call("sessions.get", id=session, around=around, start=int(cursor or 0), limit=limit)
        if not self._reaches(page["session"]["project"]):
            raise NotFound(f"There is no session {session!r}.")
        return page

    def _find_memory(self, id: str) -> Memory:
        memory: Memory = self._call("memories.get", id=id)["memory"]
        if not self._reaches(memory["project"]):
            raise NotFound(f"There is no memory {id!r}.")
        return memory

    def _reaches(self, project: str | None) -> bool:
        """Whether the tools may use a session or memory of *project*. What has no project is always allowed."""
        if not self._confined or not self._remote.project or not project:
            return True
        return bool(project == self._remote.call("projects.find", project=self._remote.project)["project"])
