"""Apply this release's redaction rules, which replace secrets, to rows that were redacted under older rules.

The rows may be this store's own, or come from a backup or a peer that has not been cleaned yet.
"""

from msgspec.structs import replace

from memd.model.memories import Citation, Revision
from memd.model.messages import MessageRow, SessionRow
from memd.store import redaction
from memd.store.rows import digest_of
from memd.text.redact import redact


def redacted_revision(revision: Revision) -> Revision:
    """Return a version of a memory with the secrets in its texts replaced."""
    return replace(revision, text=redact(revision.text), instead_of=redact(revision.instead_of))


def redacted_citation(citation: Citation) -> Citation:
    """Return a citation (a memory's reference to a message) with the secrets in its quote replaced."""
    return replace(citation, quote=redact(citation.quote))


def redacted_session(row: SessionRow) -> SessionRow:
    """Return a session with the secrets in its title and its messages replaced."""
    messages = [_redacted_message(message) for message in row.messages]
    return replace(row, title=row.title and redact(row.title), messages=messages)


def _redacted_message(message: MessageRow) -> MessageRow:
    text = redact(message.text)
    if message.branch:
        message = replace(message, branch=redact(message.branch))
    if text == message.text:
        return message
    return replace(
        message,
        text=text,
        detail=redaction.redacted_detail(message.detail, message.text, text),
        # A tombstone (the record of a forget) may identify the message by the checksum of its old text.
        earlier_digests=(digest_of(message.role, message.text.encode()),),
    )
