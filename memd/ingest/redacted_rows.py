"""Apply today's redaction rules to rows that were redacted earlier: by an older release, here or in another store."""

from msgspec.structs import replace

from memd.model.memories import Citation, Revision
from memd.model.messages import MessageRow, SessionRow
from memd.store import redaction
from memd.store.rows import digest_of
from memd.text.redact import redact


def redacted_revision(revision: Revision) -> Revision:
    return replace(revision, text=redact(revision.text), instead_of=redact(revision.instead_of))


def redacted_citation(citation: Citation) -> Citation:
    return replace(citation, quote=redact(citation.quote))


def redacted_session(row: SessionRow) -> SessionRow:
    """Return rows from another store under today's rules. That store may be an older backup, or not yet clean."""
    return replace(row, title=row.title and redact(row.title), messages=list(map(_redacted_message, row.messages)))


def _redacted_message(message: MessageRow) -> MessageRow:
    text = redact(message.text)
    if text == message.text:
        return message
    return replace(
        message,
        text=text,
        detail=redaction.redacted_detail(message.detail, message.text, text),
        earlier_digests=(digest_of(message.role, message.text.encode()),),
    )
