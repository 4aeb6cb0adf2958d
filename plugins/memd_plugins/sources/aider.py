"""Aider: one appended Markdown file in each project, with many sessions and no ids."""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path

from memd.ingest.source import Source, Transcript, Turns
from memd.ingest.turns import text_id
from memd.text.clean import clean

_NAME = ".aider.chat.history.md"
_START = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\s*")
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")
_MODE = re.compile(r"/(?:ask|code|architect|context)\s+")
_HOUSEKEEPING = re.compile(r"/[\w-]+|<blank>|")
_SHELL = re.compile(r"(?:!|/run |/test |/(?=git ))(.+)", re.DOTALL)
_EDITED = re.compile(r"^Applied edit to (.+)", re.MULTILINE)


class Aider(Source):
    agent = "aider"
    project_folders = (_NAME,)
    variables = ("AIDER_CHAT_HISTORY_FILE",)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        moved = Path(env.get("AIDER_CHAT_HISTORY_FILE") or "")
        return [moved] if moved.is_absolute() else []

    def claims(self, path: str) -> bool:
        return path.endswith(f"/{_NAME}")

    def read(self, file: Transcript) -> None:
        file.each(file.sections(_Headings().begins), partial(_session, file))

    def resume(self, native_id: str) -> list[str]:
        return ["aider", "--restore-chat-history"]


class _Headings:
    """A reply can quote a history. Its heading is then in a code block, and no later than the real one."""

    def __init__(self) -> None:
        self._section: list[str] = []
        self._counted = self._fences = 0

    def begins(self, line: str, section: list[str]) -> bool:
        if not _START.fullmatch(line):
            return False
        if section is not self._section:
            self._section, self._counted, self._fences = section, 0, 0
        self._fences += sum(each.startswith("```") for each in section[self._counted :])
        self._counted = len(section)
        return not (self._fences % 2 and _START.fullmatch(section[0]) and line <= section[0])


def _session(file: Transcript, lines: list[str]) -> None:
    if lines[-1].startswith("#") and not lines[-1].endswith(("\n", "  ")):
        lines = lines[:-1]  # Aider is mid-write.
    start = _START.fullmatch(lines[0]) if lines else None
    marked = _speakers([clean(line).removesuffix("\n") for line in lines[bool(start) :]])
    blocks = [(who, "\n".join(line for _, line in run).strip()) for who, run in groupby(marked, lambda each: each[0])]
    if not (first := next((text for who, text in blocks if who != "aider" and text), None)):
        return
    name = f"{start[1]}T{start[2]}" if start else "undated"
    # The first words tell it from a session that began elsewhere in the same second, and survive a move.
    session = file.session(name, text_id(first.partition("\n")[0]))
    session.cwd = str(file.path.parent) if file.path.name == _NAME else None
    turns, unanswered = Turns({}, datetime.fromisoformat(name).timestamp() if start else file.modified), ""
    for who, text in blocks:
        if who == "user":
            text = text[mode.end() :] if (mode := _MODE.match(text)) else text
            if not _HOUSEKEEPING.fullmatch(text) and text != unanswered:  # `/ask` logs its question twice.
                session.add("user", text, **turns.prompt(text))
            unanswered = text
        elif who == "model" and text:
            session.add("assistant", text, **turns.following("reply"))
            unanswered = ""
        elif who == "aider":
            if command := _SHELL.fullmatch(unanswered):
                origin, unanswered = turns.following("run"), ""
                call = f"{name} {origin['native_id']}"
                session.add_call("run", {"command": command[1]}, call=call, **origin)
                session.add_result(text, call=call, **turns.following("output"))
            for path in _EDITED.findall(text):
                session.add_call("edit", {"path": path}, **turns.following("edit"))


def _speakers(lines: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each line's author and its text.

    The model's headings and quotes look like the user's and aider's lines. But aider ends what it logs with two
    spaces, unless an editor has trimmed them all, and it sets a reply and a prompt off with blank lines.
    """
    end = "  " if any(line.endswith("  ") and line.startswith(("> ", "#### ")) for line in lines) else ""
    who, fenced_until, unfinished = "model", -1, False
    for number, line in enumerate(lines):
        after_gap = not number or not lines[number - 1].strip()
        following = lines[number + 1] if number + 1 < len(lines) else ""
        marked = line.endswith(end) and number > fenced_until
        closes = marked and bool(line.strip()) and (not following.strip() or following.startswith(("####", ">")))
        if closes and f"{line} ".startswith("#### ") and (after_gap or who != "model"):
            who, unfinished = "user", False
            yield who, line[5:].removesuffix(end)
        elif f"{line} ".startswith("> ") and (who != "model" or (marked and after_gap)):
            who, unfinished = "aider", not line.endswith(end)
            yield who, line[2:].rstrip()
        elif who == "aider" and (unfinished or line.strip()):  # Only the first line of long output has its mark.
            unfinished = unfinished and not closes
            yield who, line.rstrip()
        else:
            who = "model"
            if number > fenced_until and (fence := _FENCE.fullmatch(line)):
                fenced_until = _closing(lines, number, fence[1])
            yield who, line


def _closing(lines: list[str], opening: int, fence: str) -> int:
    """Return the line that closes a code block, or its first if the reply broke off."""
    for number in range(opening + 1, len(lines)):
        if lines[number].startswith((fence, "> Tokens: ", "> ^C")):
            return number if lines[number].rstrip() == fence else opening
    return opening
