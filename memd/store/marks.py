"""The table `marks`: single numbers that record how far the background jobs have got.

Most marks are seqs: a row gets a new seq, from one rising counter, whenever it changes. The column that holds a mark's
value is named `seq`, also for the marks that are times or counts. A purge rewrites the files to remove deleted text.
"""

from collections.abc import Iterable, Mapping
from enum import StrEnum

from memd.store.database import Database
from memd.store.sql import Sql

_ALL_MARKS = "SELECT name, seq FROM marks"


class Mark(StrEnum):
    """The rows of the table. The values are stored, so they never change."""

    # The last seq that each job has dealt with. In order, the jobs are: making memories of prompts, comparing memories
    # by meaning, checking which projects memories apply in, purging, and rewriting the backups after a forget.
    DISTILLED_SEQ = "distilled"
    REVIEWED_SEQ = "reviewed"
    SCOPED_SEQ = "scoped"
    PURGED_SEQ = "purged"
    COPIED_SEQ = "copied"
    REMOTES_SEQ = "remotes"  # Reading the git remotes that tool calls show.

    # The last seq at which text was erased, or a prompt was replaced in place. Either calls for a purge.
    ERASED_SEQ = "erased"
    REPLACED_SEQ = "replaced"

    # Times, in microseconds since the epoch: what the age limit takes for today, and the times before which it deletes
    # tool messages and other messages.
    RETENTION_TODAY = "aged"
    TOOL_CUTOFF = "tool"
    CONVERSATION_CUTOFF = "conversation"

    # The version of the rules that all stored texts were redacted by, and that all stored memories were judged by.
    REDACTION_GENERATION = "redacted"
    DISTILLER_GENERATION = "distiller"
    # The version of the rules by which all stored sessions got their stand-in titles.
    TITLE_GENERATION = "titled"

    # How often sessions that sync withheld from other machines have been released for sending.
    RELEASE_COUNT = "released"

    # The language model's background work: a hash of whose words go where (0 while it is off), the time since which
    # that has held, the last local day on which anything was sent, as its ordinal, and the tokens of that day.
    LLM_SETTINGS = "llm"
    LLM_SINCE = "llm_since"
    LLM_DAY = "llm_day"
    LLM_TOKENS = "llm_tokens"


def load(db: Database) -> dict[Mark, int]:
    """Return every mark's value."""
    return _by_mark(db.cached_rows("marks", _ALL_MARKS))


def read(sql: Sql) -> dict[Mark, int]:
    """Return every mark's value, using a cursor that the caller holds."""
    return _by_mark(sql.cached_rows("marks", _ALL_MARKS))


def update(sql: Sql, values: Mapping[Mark, int]) -> None:
    """Set marks as part of a transaction."""
    for mark, value in values.items():
        sql.execute("UPDATE marks SET seq = ? WHERE name = ?", [value, mark.value])


def save(db: Database, mark: Mark, value: int) -> None:
    """Set one mark in a transaction of its own."""
    with db.write() as (sql, _):
        update(sql, {mark: value})


def _by_mark(rows: Iterable[tuple[str, int]]) -> dict[Mark, int]:
    return {Mark(name): value for name, value in rows}
