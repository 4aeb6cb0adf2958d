"""Check the rows of an import, and put them in the store's own terms. Nothing is stored here.

The rows may come from anywhere, so every name is cleaned of control characters, and every text is redacted as well.
Raw entries, which frameworks keep in memd, stay as they are. A row that is wrong is refused, and the others go on.

A tombstone is the record of something forgotten. A revision is one state of a memory, and a citation links it to a
message. A session's `speaker` says how sure memd is that its actor (the person it belongs to) typed the prompts. Times
become microseconds since the epoch.
"""

import unicodedata
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import msgspec

from memd.errors import Invalid
from memd.ingest.attribution import Attribution
from memd.ingest.session import Session
from memd.memories.editing import sanitize_memory_text
from memd.memories.memory import as_parents
from memd.model.ids import make_id
from memd.model.memories import BY_AGENT, BY_PERSON, Citation, Revision
from memd.model.messages import MessageRow, SessionRow, Speaker
from memd.model.tombstones import Tombstone
from memd.protocol import OWNER, Refusal
from memd.store.fingerprint import MAX_BYTES
from memd.store.redaction import redacted_detail
from memd.store.rows import earlier_digests
from memd.store.tombstones import OF_TEXTS
from memd.system import times
from memd.text.clean import MESSAGE_CHARS, clean, sanitize
from memd.transfer import rows

_MAX_MESSAGE_CHARS = MESSAGE_CHARS + 100  # A message that was cut to the limit has a marker as well.
_MAX_REASON_CHARS = 200

_MESSAGE_NAMES = ("native_id", "tool", "call", "folders")
"""The fields of a message that identify something. They are cleaned, and would no longer match if redacted."""
_CONVERTED_MESSAGE_FIELDS = ("id", "session", "role", "time", "text", "detail")
_COPIED_MESSAGE_FIELDS = [
    name for name in rows.ExportedMessage.__struct_fields__ if name not in _CONVERTED_MESSAGE_FIELDS
]


class ParsedMemory(NamedTuple):
    """A memory of an export. The last revision is the one that was shown."""

    revisions: list[Revision]
    citations: list[Citation]


class ParsedNote(NamedTuple):
    """A memory from another program or a list, with a revision for each value that it has had, oldest first."""

    revisions: list[Revision]
    time: int
    """When its last value was written, or 0 if the note does not say. Tombstones judge the note by this."""


@dataclass
class ParsedImport:
    """The rows of one call of `import`, checked and ready to be stored."""

    tombstones: list[Tombstone] = field(default_factory=list)
    sessions: dict[int, SessionRow] = field(default_factory=dict)
    memories: list[ParsedMemory] = field(default_factory=list)
    notes: list[ParsedNote] = field(default_factory=list)
    entries: list[rows.ExportedEntry] = field(default_factory=list)
    absent_message_ids: set[int] = field(default_factory=set)
    """The cited messages that the exporting store did not have, though it had not forgotten them."""
    refused: list[Refusal] = field(default_factory=list)


def parse_rows(given: list[dict[str, Any]], project_of: Callable[[str], str]) -> ParsedImport:
    """Parse rows that are given as decoded JSON. *project_of* returns the project of a folder that a note names."""
    parsed = ParsedImport()
    for number, fields in enumerate(given):
        try:
            _add_row(parsed, msgspec.convert(fields, rows.AnyRow), project_of)
        except (ValueError, Invalid, msgspec.ValidationError, RecursionError) as error:
            reason = str(error).replace("`$.", "`")  # msgspec calls a field `$.role`.
            parsed.refused.append(Refusal(row=number, reason=reason[:_MAX_REASON_CHARS]))
    return parsed


def _add_row(parsed: ParsedImport, row: rows.AnyRow, project_of: Callable[[str], str]) -> None:
    match row:
        case rows.ExportedMessage():
            _add_message(parsed, row)
        case rows.ExportedSession():
            session = _parse_session(row)
            parsed.sessions.setdefault(session.id, session)
        case rows.ExportedTombstone():
            parsed.tombstones.append(_parse_tombstone(row))
        case rows.ExportedMemory():
            citations = [_parse_citation(citation) for citation in row.citations]
            parsed.absent_message_ids.update(int(citation.message, 16) for citation in row.citations if citation.absent)
            revisions = [_parse_revision(revision, row) for revision in row.revisions]
            parsed.memories.append(ParsedMemory(revisions, citations))
        case rows.ExportedEntry():
            _check_entry(row)
            parsed.entries.append(row)
        case rows.ImportedNote():
            parsed.notes.append(_parse_note(row, project_of))
        case rows.ImportedChatMessage():
            _add_chat_message(parsed, row)


def _add_chat_message(parsed: ParsedImport, row: rows.ImportedChatMessage) -> None:
    """Add a message from another program to its session, with the ids that a transcript's would get."""
    time = times.parse_timestamp(row.time)
    if time is None:
        raise Invalid("This message has no valid time.")
    whose = Attribution.named_for(clean(row.actor)) if row.actor else Attribution()
    session = Session(clean(row.agent), whose, row.chat, time=time)
    session.title = row.title
    session.add(row.role, row.text, native_id=row.native_id, part=row.position, copy=True)
    session_row = session.row()
    for message in session_row.messages:
        message.settled = True  # It is not distilled: with no project, a rule for one chat would hold everywhere.
    if session_row.id in parsed.sessions:
        parsed.sessions[session_row.id].messages += session_row.messages
    elif session_row.messages:
        parsed.sessions[session_row.id] = session_row


def _parse_tombstone(row: rows.ExportedTombstone) -> Tombstone:
    digest = int(row.digest, 16)
    # The tombstone of a text has the text's length as its digest, and is useless without its proof.
    is_bad_text = row.kind in OF_TEXTS and not (0 < digest <= MAX_BYTES and row.proof)
    if digest > rows.MAX_NUMBER or is_bad_text:
        raise Invalid("This tombstone is damaged.")
    return Tombstone(
        kind=row.kind, target=int(row.target, 16), until=_parse_time(row.until), digest=digest, proof=row.proof
    )


def _parse_session(row: rows.ExportedSession) -> SessionRow:
    return SessionRow(
        id=int(row.id, 16),
        native_id=clean(row.native_id),
        agent=clean(row.agent),
        actor=clean(row.actor),
        messages=[],
        project=_clean_name(row.project),
        cwd=_clean_name(row.cwd),
        title=row.title and sanitize(row.title),
        parent=int(row.parent, 16) if row.parent else 0,
        path=_clean_name(row.path),
        speaker=row.speaker or _guess_speaker(row),
        folder_hint=_clean_name(row.folder_hint),
    )


def _guess_speaker(row: rows.ExportedSession) -> Speaker:
    """Tell who spoke in a session whose row does not say. One with no file was saved by a caller, for its actor."""
    return "assumed" if row.actor == OWNER and row.path else "named"


def _add_message(parsed: ParsedImport, row: rows.ExportedMessage) -> None:
    session = parsed.sessions.get(int(row.session, 16))
    if session is None:
        raise Invalid("The row of this message's session must come before it.")
    session.messages.append(_parse_message(row))
    if row.scripted and session.speaker == "assumed":
        session.speaker = "unknown"


def _parse_message(row: rows.ExportedMessage) -> MessageRow:
    text = sanitize(row.text, _MAX_MESSAGE_CHARS)
    if not text:
        raise Invalid("A message needs a text.")
    return MessageRow(
        id=int(row.id, 16),
        role=row.role,
        time=_parse_time(row.time),
        text=text,
        detail=redacted_detail(row.detail, row.text, text),
        copy=True,  # It never replaces a stored message.
        settled=True,  # It is not to be distilled, as its memories are in the export.
        earlier_digests=earlier_digests(row.role, row.text, text, _MAX_MESSAGE_CHARS),
        **_copied_message_fields(row),
    )


def _copied_message_fields(row: rows.ExportedMessage) -> dict[str, Any]:
    """Return the fields that need no code of their own. A string is redacted, unless it is listed as a name."""
    fields = {}
    for name in _COPIED_MESSAGE_FIELDS:
        value = getattr(row, name)
        if value and isinstance(value, str):
            value = clean(value) if name in _MESSAGE_NAMES else sanitize(value)
        fields[name] = value
    return fields


def _parse_revision(row: rows.ExportedRevision, memory: rows.ExportedMemory) -> Revision:
    return Revision(
        id=int(row.id, 16),
        memory=int(memory.id, 16),
        basis=int(row.basis, 16),
        parents=" ".join(row.parents),
        actor=clean(memory.actor),
        project=_clean_name(row.project),
        kind=row.kind,
        text=sanitize_memory_text(row.text),
        state=row.state,
        pinned=row.pinned,
        origin=row.origin,
        standing=row.standing,
        time=_parse_time(row.time),
        written=_parse_time(row.written),
        change=row.change,
        instead_of=sanitize(row.instead_of),
        written_in=_clean_name(row.written_in),
        confined=row.confined,
        noted_by=_clean_name(row.noted_by),
        model=_clean_name(row.model),
    )


def _parse_citation(row: rows.ExportedCitation) -> Citation:
    return Citation(
        basis=int(row.basis, 16),
        message=int(row.message, 16),
        time=_parse_time(row.time),
        quote=sanitize(row.quote),
        scripted=row.scripted,
    )


def _check_entry(row: rows.ExportedEntry) -> None:
    """Raise Invalid if a raw entry's time or one of its names is wrong. A cleaned name would be another key."""
    _parse_time(row.updated)
    for name in (row.actor, row.agent, row.space, row.key, row.name, row.session, row.project):
        if name and clean(name) != unicodedata.normalize("NFC", name):
            raise Invalid("A name in this record holds a control character.")


def _parse_note(row: rows.ImportedNote, project_of: Callable[[str], str]) -> ParsedNote:
    """Parse a note. Its ids come from its key or its first text, so the same file gives the same memory again."""
    actor = clean(row.actor or OWNER)
    project = project_of(clean(row.project)) if row.project else None
    memory_id = make_id("note", actor, project or "", row.key or sanitize_memory_text(row.values[0].text))
    now = times.now()
    revisions = []
    parents = ""
    for value in row.values:
        text = sanitize_memory_text(value.text)
        revision_id = make_id(str(memory_id), parents, text)
        time = times.parse_timestamp(value.time) or now
        revision = Revision(
            id=revision_id,
            memory=memory_id,
            basis=revision_id,
            parents=parents,
            actor=actor,
            project=project,
            kind=row.kind,
            text=text,
            state=row.state,
            pinned=row.pinned,
            origin=row.origin,
            standing=BY_PERSON if row.origin == "person" else BY_AGENT,
            time=time,
            written=time,
        )
        revisions.append(revision)
        parents = as_parents([revision_id])
    return ParsedNote(revisions, time=times.parse_timestamp(row.values[-1].time) or 0)


def _clean_name(name: str | None) -> str | None:
    return name and clean(name)


def _parse_time(text: str) -> int:
    time = times.parse_timestamp(text)
    if time is None:
        raise Invalid(f"{text[:40]!r} is not an ISO 8601 time.")
    return time
