"""Import the files of Strands' memory stores: Markdown with one fact a line, or a JSON list.

A `Note` is a memory from another program, in the form that `memd import` takes.
"""

import json
import re
from contextlib import suppress
from pathlib import Path

from memd.errors import Invalid
from memd.notes import Note, Value, kind_under
from memd.system.saved_text import decode_saved

_PLACE = re.compile(r"(?P<project>.*)/\.(?:agent|strands)/memory/.+")  # The path of a file in a store's folder.


def read(path: Path) -> list[Note] | None:
    """Return the notes in a store's file, or None if it is no such file. They get the project that the store is in.

    Markdown counts only inside a store's folder. A JSON file there that has another shape raises Invalid.
    """
    place = _PLACE.fullmatch(str(path.resolve()))
    if path.suffix == ".json":
        notes = _read_json(path)
        if notes is None and place:
            raise Invalid(f"{path} is not a JSON list of entries that each have a `content`.")
    elif path.suffix == ".md" and place:
        notes = _read_markdown(path)
    else:
        return None
    if notes and place and Path(place["project"]) != Path.home().resolve():
        for note in notes:
            note["project"] = place["project"]
    return notes


def _read_json(path: Path) -> list[Note] | None:
    with suppress(Invalid, ValueError, KeyError, TypeError, RecursionError):
        entries = json.loads(decode_saved(path.read_bytes()))
        if isinstance(entries, list):
            values = [Value(text=entry["content"], time=entry.get("createdAt")) for entry in entries]
            return [Note(values=[value], origin="agent") for value in values]
    return None


def _read_markdown(path: Path) -> list[Note]:
    try:
        text = decode_saved(path.read_bytes())
    except Invalid as error:
        raise Invalid(f"{path}: {error}") from None
    modified = path.stat().st_mtime
    notes = []
    heading = ""
    for line in map(str.strip, text.split("\n")):
        if re.match("#+ ", line):
            heading = line
        elif line:
            value = Value(text=re.sub(r"^[-*] ", "", line), time=modified)
            notes.append(Note(values=[value], origin="agent", kind=kind_under(heading)))
    return notes
