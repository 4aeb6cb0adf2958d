"""Read the names of Codex's threads, which it keeps apart from them: each renaming adds a line to one file."""

import os
from functools import lru_cache
from pathlib import Path

from memd.ingest.source import Transcript, signature_of

INDEX = "session_index.jsonl"


def name_of(thread_id: str, codex_home: Path) -> str | None:
    """Return the name that a thread was given last, if any."""
    path = codex_home / INDEX
    try:
        signature = signature_of(str(path), os.stat(path))
    except OSError:
        return None
    return _names(path, signature).get(thread_id)


def read_index(file: Transcript) -> None:
    """Have the rollout of each thread that has a new name looked at again, which then takes that name."""
    file.expect_nothing()
    file.each(file.lines(), lambda entry: file.revisit(str(entry["id"])))


@lru_cache(1)
def _names(path: Path, _signature: object) -> dict[str, str]:
    """Return the names by thread. The file is read once for each of its signatures."""
    names = {}
    for entry in Transcript.side_lines(path):
        match entry:
            case {"id": str(thread_id), "thread_name": str(name)}:
                names[thread_id] = name
    return names
