"""Read the sessions of Aider: one Markdown file in each project, to which many sessions are appended, with no ids.

A heading begins each session. `#### ` marks the lines of a prompt and `> ` Aider's own output. The rest is the model's.

The messages' ids are made up by `Turns`, from each prompt's text and the position of what follows it.
"""

import re
from collections.abc import Iterator, Mapping
from datetime import datetime
from functools import partial
from itertools import groupby
from pathlib import Path
from typing import Literal, NamedTuple

from memd.ingest.source import Session, Source, Transcript, Turns, text_id
from memd.text.clean import clean

_FILE_NAME = ".aider.chat.history.md"
_SESSION_HEADING = re.compile(r"# aider chat started at (\d{4}-\d\d-\d\d) (\d\d:\d\d:\d\d)\s*")
_FENCE = re.compile(r"(`{3,}|~{3,})([^`]*)")
_MODE_PREFIX = re.compile(r"/(?:ask|code|architect|context)\s+")
_HOUSEKEEPING = re.compile(r"/[\w-]+|<blank>|")  # As in "/clear", or an empty prompt
_SHELL_COMMAND = re.compile(r"(?:!|/run |/test |/(?=git ))(.+)", re.DOTALL)  # As in "!ls" or "/run make"
_EDITED_FILE = re.compile(r"^Applied edit to (.+)", re.MULTILINE)
_PROMPT_MARK = "#### "
_OUTPUT_MARK = "> "

_Author = Literal["user", "model", "aider"]


class _Block(NamedTuple):
    """One or more lines in a row by one author, without their marks."""

    author: _Author
    text: str


class Aider(Source):
    """The source plugin for Aider."""

    agent = "aider"
    version = 2
    project_folders = (_FILE_NAME,)
    variables = ("AIDER_CHAT_HISTORY_FILE",)

    def default_folders(self, home: Path, env: Mapping[str, str]) -> list[Path]:
        """Return the history file, if a variable has moved it out of the projects."""
        moved = Path(env.get("AIDER_CHAT_HISTORY_FILE") or "")
        return [moved] if moved.is_absolute() else []

    def claims(self, path: str) -> bool:
        """Return whether a path is that of a history file."""
        return path.endswith(f"/{_FILE_NAME}")

    def read(self, file: Transcript) -> None:
        """Add the sessions that are new or have grown."""
        file.each(file.sections(_HeadingFinder().begins_session), partial(_read_session, file))

    def resume(self, native_id: str) -> list[str]:
        """Return the command that goes on from the project's history. Aider cannot pick one session."""
        return ["aider", "--restore-chat-history"]


class _HeadingFinder:
    """Tells a session's heading from a reply's quote of one, which is in a code block and has no later time."""

    def __init__(self) -> None:
        # The count of fences is kept, so that a section with many quoted headings is gone through only once.
        self._section: list[str] = []
        self._lines_counted = 0
        self._fences = 0

    def begins_session(self, line: str, section: list[str]) -> bool:
        if not _SESSION_HEADING.fullmatch(line):
            return False
        if section is not self._section:
            self._section = section
            self._lines_counted = 0
            self._fences = 0
        self._fences += sum(1 for earlier in section[self._lines_counted :] if earlier.startswith("```"))
        self._lines_counted = len(section)
        is_in_code_block = self._fences % 2 == 1
        return not (is_in_code_block and _SESSION_HEADING.fullmatch(section[0]) and line <= section[0])


def _read_session(file: Transcript, lines: list[str]) -> None:
    if lines[-1].startswith("#") and not lines[-1].endswith(("\n", "  ")):
        lines = lines[:-1]  # Aider is mid-write.
    heading = _SESSION_HEADING.fullmatch(lines[0]) if lines else None
    blocks = _split_into_blocks(lines[1:] if heading else lines)
    conversation = [block.text for block in blocks if block.author != "aider" and block.text]
    if not conversation:
        return
    name = f"{heading[1]}T{heading[2]}" if heading else "undated"
    # A hash of the first line tells it from a session that began elsewhere in the same second, even if the file moves.
    session = file.session(name, text_id(conversation[0].partition("\n")[0]))
    session.cwd = str(file.path.parent) if file.path.name == _FILE_NAME else None
    time = datetime.fromisoformat(name).timestamp() if heading else file.modified
    _add_blocks(session, blocks, name=name, turns=Turns({}, time))


def _add_blocks(session: Session, blocks: list[_Block], *, name: str, turns: Turns) -> None:
    unanswered_prompt = ""
    for author, text in blocks:
        if author == "user":
            mode = _MODE_PREFIX.match(text)
            prompt = text[mode.end() :] if mode else text
            if not _HOUSEKEEPING.fullmatch(prompt) and prompt != unanswered_prompt:  # `/ask` logs its question twice.
                session.add("user", prompt, **turns.prompt(prompt))
            unanswered_prompt = prompt
        elif author == "model" and text:
            session.add("assistant", text, **turns.following("reply"))
            unanswered_prompt = ""
        elif author == "aider":
            if command := _SHELL_COMMAND.fullmatch(unanswered_prompt):
                unanswered_prompt = ""
                origin = turns.following("run")
                call = f"{name} {origin['native_id']}"
                session.add_call("run", {"command": command[1]}, call=call, **origin)
                session.add_result(text, call=call, outcome="unreported", **turns.following("output"))
            for path in _EDITED_FILE.findall(text):
                session.add_call("edit", {"path": path}, **turns.following("edit"))


def _split_into_blocks(lines: list[str]) -> list[_Block]:
    attributed = _attribute_lines([clean(line).removesuffix("\n") for line in lines])
    return [
        _Block(author, "\n".join(line.text for line in run).strip())
        for author, run in groupby(attributed, key=lambda line: line.author)
    ]


def _attribute_lines(lines: list[str]) -> Iterator[_Block]:
    """Yield each line with its author.

    The model's headings and quotes look like the user's and Aider's lines. But Aider ends what it logs with two
    spaces, unless an editor has trimmed them all, and it sets a reply and a prompt off with blank lines.
    """
    has_log_endings = any(line.endswith("  ") and line.startswith((_OUTPUT_MARK, _PROMPT_MARK)) for line in lines)
    log_ending = "  " if has_log_endings else ""
    author: _Author = "model"
    code_block_end = -1  # The number of the line that closes the latest code block; -1 before the first.
    is_output_unfinished = False
    for number, line in enumerate(lines):
        follows_gap = number == 0 or not lines[number - 1].strip()
        next_line = lines[number + 1] if number + 1 < len(lines) else ""
        may_be_logged = line.endswith(log_ending) and number > code_block_end
        precedes_gap_or_mark = not next_line.strip() or next_line.startswith(("####", ">"))
        ends_log_entry = may_be_logged and bool(line.strip()) and precedes_gap_or_mark
        if ends_log_entry and f"{line} ".startswith(_PROMPT_MARK) and (follows_gap or author != "model"):
            author = "user"
            is_output_unfinished = False
            text = line[len(_PROMPT_MARK) :].removesuffix(log_ending)
        elif f"{line} ".startswith(_OUTPUT_MARK) and (author != "model" or (may_be_logged and follows_gap)):
            author = "aider"
            is_output_unfinished = not line.endswith(log_ending)
            text = line[len(_OUTPUT_MARK) :].rstrip()
        elif author == "aider" and (is_output_unfinished or line.strip()):  # Of long output, only line 1 has the mark.
            is_output_unfinished = is_output_unfinished and not ends_log_entry
            text = line.rstrip()
        else:
            author = "model"
            text = line
            fence = _FENCE.fullmatch(line) if number > code_block_end else None
            if fence:
                code_block_end = _find_closing_fence(lines, number, fence[1])
        yield _Block(author, text)


def _find_closing_fence(lines: list[str], opening: int, fence: str) -> int:
    """Return the number of the line that closes a code block, or *opening* if the reply broke off."""
    for number in range(opening + 1, len(lines)):
        if lines[number].startswith((fence, "> Tokens: ", "> ^C")):
            return number if lines[number].rstrip() == fence else opening
    return opening
