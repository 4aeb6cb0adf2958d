"""Present JSON objects that are in no file to a source plugin, as if they were a transcript."""

import io
from collections.abc import Iterator, Sequence
from pathlib import Path

from memd.ingest import jsonl
from memd.ingest.attribution import Attribution
from memd.ingest.jsonl import BadRecord, Record
from memd.ingest.transcript import Transcript
from memd.model.cursor import Cursor

ROOT = "/dev/null"  # Nothing can lie under it, so a plugin that looks for side files finds none.


class Entries(Transcript):
    """Some JSON objects that stand for a file at *path*, under `ROOT`. The cursor must have a time."""

    def __init__(self, path: str, entries: Sequence[bytes], cursor: Cursor, whose: Attribution) -> None:
        super().__init__(Path(path), io.BufferedReader(io.BytesIO()), cursor, whose, None)
        self._entries = entries

    def lines(self) -> Iterator[Record]:
        for entry in self._entries:
            try:
                yield from filter(None, [jsonl.document(io.BytesIO(entry))])
            except BadRecord as error:
                self.skip(str(error))

    def document(self) -> Record | None:
        return next(self.lines(), None)
