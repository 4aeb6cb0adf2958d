"""Carry out a caller's request to write or change a memory, each in a transaction of its own.

An *actor* is the person whom a session or memory concerns, and the *owner* is the actor who uses this machine. The
*intake* decides what may be stored, given pauses and `[exclude]`.
"""

import os
from collections.abc import Callable, Sequence
from contextlib import suppress
from functools import partial
from typing import Any, cast

from memd import protocol
from memd.errors import QUOTED_CHARS, Conflict, Denied, Invalid, NotFound
from memd.ingest.intake import Intake, confinement
from memd.memories import editing
from memd.memories.memory import Memory
from memd.memories.project_names import ProjectNames
from memd.memories.repository import MemoryRepository
from memd.memories.transaction import MemoryTransaction
from memd.model.ids import show_id
from memd.model.memories import Citation
from memd.protocol import MAX_EVIDENCE, MAX_MEMORY_CHARS, MAX_RESULTS, OWNER
from memd.store import message_reads, session_reads
from memd.store.database import Database
from memd.store.excluded import Hidden
from memd.text.clean import sanitize

_LONGEST_ID = 80
"""A message id from a caller is cut to this many characters before it is looked up."""
_Edit = Callable[[MemoryTransaction], Memory]


class MemoryEditor:
    """Resolves a request's projects and evidence, and applies it with `editing`. *hidden* returns what is excluded."""

    def __init__(
        self,
        db: Database,
        repository: MemoryRepository,
        *,
        intake: Intake,
        projects: ProjectNames,
        hidden: Callable[[], Hidden],
    ) -> None:
        self._db = db
        self._repository = repository
        self._intake = intake
        self._projects = projects
        self._hidden = hidden

    def add(self, params: protocol.AddMemoryParams) -> protocol.Added:
        """Write a memory, or a new value for the memory that `replaces` names or that the text turns out to revise."""
        text = editing.sanitize_memory_text(params["text"])
        by_agent = params.get("origin") == "agent"
        project, written_in = self._admitted_projects(params)
        hidden = self._hidden().memories
        with self._repository.transaction() as transaction:
            replaces = params.get("replaces")
            old = transaction.find(replaces, params.get("actor")) if replaces else None
            actor = old.current.actor if old else params.get("actor") or OWNER
            cited = self._citations(params.get("evidence", []), actor, text)
            if old:
                previous: str | None = old.current.text
                project = project or old.current.project
                fields = {
                    "text": text,
                    "kind": params.get("kind", old.current.kind),
                    "project": project,
                    "written_in": _if_elsewhere(written_in, project),
                }
                memory = editing.supersede(transaction, old, fields, cited, by_agent=by_agent)
            else:
                memory, previous = editing.write(
                    transaction,
                    text,
                    kind=params.get("kind"),
                    actor=actor,
                    project=project,
                    cited=cited,
                    by_agent=by_agent,
                    distinct=params.get("distinct", False),
                    written_in=_if_elsewhere(written_in, project),
                    hidden=hidden,
                )
            added = cast(protocol.Added, memory.describe())
        if previous:
            added["previous"] = previous
        return added

    def update(self, params: protocol.UpdateMemoryParams) -> protocol.Memory:
        """Change a memory's fields. If they have changed since `revision`, keep both versions and raise Conflict."""
        fields: dict[str, Any] = {
            name: value for name, value in params.items() if name in protocol.MemoryFields.__annotations__
        }
        if "text" in params:
            fields["text"] = editing.sanitize_memory_text(params["text"])
        if "project" in params:
            fields["project"] = self._project(params["project"])
        by_agent = params.get("origin") == "agent"
        with self._repository.transaction() as transaction:
            memory = transaction.find(params["id"])
            if by_agent and "project" in fields:
                # An agent must not free a text from the exclusions and sync limits of the project that it came from.
                origin = memory.current.written_in or memory.current.project
                fields["written_in"] = _if_elsewhere(origin, fields["project"])
            if editing.update(transaction, params["id"], params["revision"], fields, by_agent=by_agent):
                return memory.describe()
        raise Conflict(
            f"Memory {memory.short_id} was changed while you were editing it. Your version is saved beside that one. "
            f"Compare them with: memd memory history {memory.short_id}"
        )

    def apply_batches(self, calls: Sequence[protocol.MemoryBatchParams]) -> list[list[protocol.BatchResult]]:
        """Make agents' changes in one transaction. A change that is refused does not stop the others."""
        batches = [self._prepare_batch(params) for params in calls]  # Redacting is slow, so it is done before locking.
        with self._repository.transaction() as transaction:
            return [[_result_of(edit, transaction) for edit in batch] for batch in batches]

    def keep(self, name: str, revision: str) -> protocol.Memory:
        """Show one of a memory's revisions as the person's choice."""
        with self._repository.transaction() as transaction:
            return editing.keep(transaction, name, revision).describe()

    def undo(self, name: str, revision: str, to: str) -> protocol.Memory:
        """Replace a memory's shown *revision* with a copy of the earlier revision *to*."""
        with self._repository.transaction() as transaction:
            return editing.undo(transaction, name, revision, to).describe()

    def _prepare_batch(self, params: protocol.MemoryBatchParams) -> list[_Edit]:
        changes = params["changes"]
        if len(changes) > MAX_RESULTS:
            raise Invalid(f"changes holds at most {MAX_RESULTS:,} changes.")
        actor = params.get("actor") or OWNER
        confined_to = confinement(params)
        only_project = self._projects.find_exactly(confined_to) if confined_to else None
        project = written_in = None
        if any("id" not in change for change in changes):
            project, written_in = self._admitted_projects(
                {"project": params["project"], "confined": bool(confined_to), "origin": "agent"}
            )
        edits: list[_Edit] = []
        for change in changes:
            fields = _fields_to_change(change)
            if "id" in change:
                edits.append(
                    partial(_edit_within, memory_id=change["id"], fields=fields, actor=actor, project=only_project)
                )
            else:
                edits.append(partial(_write_new, fields=fields, actor=actor, project=project, written_in=written_in))
        return edits

    def _admitted_projects(self, params: protocol.MemoryOptions) -> tuple[str | None, str | None]:
        """Return where a new memory applies, and where it was written. Raise Denied if the intake refuses it."""
        confined_to = confinement(params)
        project = self._projects.find_exactly(confined_to) if confined_to else self._project(params.get("project"))
        # An exclusion may cover a folder, and not the project that holds it.
        folder = _as_folder(params.get("project"))
        given_origin = params.get("written_in")
        written_in = _as_folder(given_origin) or self._project(given_origin) or folder
        by_agent = params.get("origin") == "agent"
        folders = [project, folder, written_in, given_origin] if by_agent else [project, folder]
        self._intake.require_memory(folders, by_agent=by_agent)
        return project, written_in

    def _project(self, name: str | None) -> str | None:
        return self._projects.find(name) if name else None

    def _citations(self, message_ids: list[str], actor: str, text: str) -> list[Citation]:
        """Return a citation of each message. Raise unless all of them are the actor's."""
        if len(message_ids) > MAX_EVIDENCE:
            raise Invalid(f"evidence holds at most {MAX_EVIDENCE} messages.")
        keys = [message_reads.find_message(self._db, id[:_LONGEST_ID]) for id in message_ids]
        citations = []
        for message in message_reads.messages(self._db, keys):
            session = session_reads.first_session_of(self._db, message.key)
            if not session or session.actor != actor:
                raise Invalid(f"Message {show_id(message.id)} is another actor's, so this memory cannot cite it.")
            # Forgetting cuts a quote out of its message, so only the memory's exact text is quoted.
            quote = text if text in message.text else ""
            citations.append(  # `editing` fills in the basis, which ties a citation to its revision.
                Citation(basis=0, message=message.id, time=message.time, quote=quote, scripted=message.scripted)
            )
        return citations


def _result_of(edit: _Edit, transaction: MemoryTransaction) -> protocol.BatchResult:
    try:
        return protocol.BatchResult(id=show_id(edit(transaction).id))
    except (Denied, Invalid, NotFound) as error:
        return protocol.BatchResult(code=error.code, message=str(error))


def _fields_to_change(change: protocol.MemoryChange) -> editing.Fields:
    """Return what one change of a batch sets, with its text cleaned and redacted."""
    fields: editing.Fields = {name: value for name, value in change.items() if name != "id"}
    if "text" in change:
        if len(change["text"]) > MAX_MEMORY_CHARS:
            raise Invalid(f"A text is longer than {MAX_MEMORY_CHARS:,} characters.")
        fields["text"] = sanitize(change["text"])
    return fields


def _write_new(
    transaction: MemoryTransaction, fields: editing.Fields, *, actor: str, project: str | None, written_in: str | None
) -> Memory:
    if not fields.get("text") or "state" in fields:
        raise Invalid("A new memory needs a text, and takes no state.")
    origin = _if_elsewhere(written_in, project)
    memory, _ = editing.write(
        transaction, fields["text"], None, actor, project, by_agent=True, distinct=True, written_in=origin
    )
    return memory


def _edit_within(
    transaction: MemoryTransaction, memory_id: str, fields: editing.Fields, *, actor: str, project: str | None
) -> Memory:
    """Edit the memory with this whole id. It is not found unless it is *actor*'s, and *project*'s if one is given."""
    memory = None
    with suppress(NotFound, Invalid):
        memory = transaction.find(memory_id[:_LONGEST_ID], actor)
    if not memory or show_id(memory.id) != memory_id or project not in (None, memory.current.project):
        raise NotFound(f"There is no memory {memory_id[:QUOTED_CHARS]!r}.")
    if fields.get("text") == "":
        raise Invalid("A memory needs a text.")
    editing.update(transaction, memory_id, show_id(memory.current.id), fields, by_agent=True)
    return memory


def _as_folder(name: str | None) -> str | None:
    """Return a name that is an absolute path in its normal form, and None for any other."""
    return os.path.normpath(name) if name and os.path.isabs(name) else None


def _if_elsewhere(written_in: str | None, project: str | None) -> str | None:
    """Return where a text was written, unless that is the project in which it applies."""
    return None if written_in == project else written_in
