"""Read the notes in `memories/MEMORY.md`, which Codex puts together from its sessions in all projects.

The file is a series of task groups. Each names its folder, lists its tasks, and then says what was learned from them.
"""

import os
import re
from dataclasses import replace

from memd.ingest.source import AgentNote, list_notes

_GROUP = re.compile(r"^# Task Group:", re.MULTILINE)
_SECTION = re.compile(r"^(?=## )", re.MULTILINE)
_LEARNED = ("## user preferences", "## reusable knowledge", "## failures")
_FOLDER = re.compile(r"^applies_to: *+cwd=([^;\n]*+)", re.MULTILINE)  # applies_to: cwd=/home/dev/api; reuse_rule=...
_NOT_ONE_FOLDER = re.compile(r"[,*`(<]| (?:and|or|plus) | [/~]")  # /home/dev/api and its worktrees
_TASK_REFERENCE = re.compile(r" ?\[Task \d++\]")  # [Task 2]


def read_notes(name: str, text: str) -> list[AgentNote]:
    """Return what was learned in each group that names exactly one folder, under the group's title."""
    notes = []
    for group in _GROUP.split(text)[1:]:
        header, *sections = _SECTION.split(group)
        title = header.partition("\n")[0].strip()
        folder = _folder_in(header)
        if not folder:
            continue
        for section in sections:
            if section.lower().startswith(_LEARNED):
                found = list_notes(_TASK_REFERENCE.sub("", section))
                notes += [replace(note, heading=title, folder=folder) for note in found]
    return notes


def _folder_in(header: str) -> str | None:
    match = _FOLDER.search(header)
    folder = match[1].strip().strip("`") if match else ""
    return os.path.normpath(folder) if os.path.isabs(folder) and not _NOT_ONE_FOLDER.search(folder) else None
