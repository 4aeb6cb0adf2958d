"""Present JSON objects that are in no file to a source plugin, as if they were a transcript."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from memd.ingest import jsonl
from memd.ingest.attribution import Attribution
from memd.ingest.jsonl import BadRecord, Record
from memd.ingest.transcript import Transcript
from memd.model.cursor import Cursor

ROOT = "/dev/null"
"""What the made-up paths start with. Nothing can lie under it, so a plugin that looks for side files finds none."""


class InMemoryTranscript(Transcript):
    """Some JSON objects that stand for a file at *path*, under `ROOT`. *cursor* must have its `time` set."""

    def __init__(self, path: str, entries: Sequence[bytes], *, cursor: Cursor, whose: Attribution) -> None:
        super().__init__(Path(path), file=io.BufferedReader(io.BytesIO()), cursor=cursor, whose=whose, added=None)
        self._entries = entries

    def lines(self) -> Iterator[Record]:
        """Yield each object as a record. A broken object is skipped and reported, and an empty one passed over."""
        for entry in self._entries:
            try:
                record = jsonl.document(io.BytesIO(entry))
            except BadRecord as error:
                self.skip(str(error))
                continue
            if record:
                yield record

    def document(self) -> Record | None:
        """Return the first record, or None if there is none."""
        return next(self.lines(), None)
