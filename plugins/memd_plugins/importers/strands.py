"""Import the files of Strands' memory stores: Markdown with one fact a line, or a JSON list."""

import json
import re
from pathlib import Path

from memd.errors import Invalid
from memd.notes import Note, Value, kind_under
from memd.system.saved_text import decode_saved

_PLACE = re.compile(r"(.*)/\.(?:agent|strands)/memory/.+")


def read(path: Path) -> list[Note] | None:
    """The notes of a store inside a project belong to that project."""
    place = _PLACE.fullmatch(str(path.resolve()))
    if path.suffix == ".json":
        notes = _listed(path, certain=bool(place))
    else:
        notes = _lines(path) if place and path.suffix == ".md" else None
    if notes and place and Path(place[1]) != Path.home().resolve():
        for note in notes:
            note["project"] = place[1]
    return notes


def _listed(path: Path, *, certain: bool) -> list[Note] | None:
    try:
        entries = json.loads(decode_saved(path.read_bytes()))
        if isinstance(entries, list):
            return [
                Note(values=[Value(text=each["content"], time=each.get("createdAt"))], origin="agent")
                for each in entries
            ]
    except (Invalid, ValueError, KeyError, TypeError, RecursionError):
        pass
    if certain:
        raise Invalid(f"{path} is not a JSON list of entries that each have a `content`.")
    return None


def _lines(path: Path) -> list[Note]:
    notes, heading = [], ""
    for line in filter(None, map(str.strip, decode_saved(path.read_bytes()).split("\n"))):
        if re.match("#+ ", line):
            heading = line
        else:
            value = Value(text=re.sub(r"^[-*] ", "", line), time=path.stat().st_mtime)
            notes.append(Note(values=[value], origin="agent", kind=kind_under(heading)))
    return notes
