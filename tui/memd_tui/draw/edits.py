"""Read the change that an editing tool's call makes, and draw it as a diff.

A call's text is the tool's name and then its arguments as `key: value` lines, where a value may span many lines. The
arguments' names are conventions that many agents share.
"""

import re
from difflib import unified_diff
from functools import lru_cache

from rich.text import Text

from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import clean_text

_PATH_KEYS = ("file_path", "filePath", "path", "absolute_path", "target_file")
_OLD_KEYS = ("old_string", "oldString", "old_str", "old_text", "oldText")
_NEW_KEYS = ("new_string", "newString", "new_str", "new_text", "newText")
_CONTENT_KEYS = ("content", "contents", "file_text")
_OTHER_KEYS = ("replace_all", "replaceAll", "expected_replacements", "instruction", "explanation")
_ANY_KEY = "|".join((*_PATH_KEYS, *_OLD_KEYS, *_NEW_KEYS, *_CONTENT_KEYS, *_OTHER_KEYS))
_LIST_START = r"(?:edits: (?=old|new))?"  # A list of edits starts on its key's line.
_KEY = re.compile(rf"\n{_LIST_START}({_ANY_KEY}): ")  # old_string: timeout = 5
_EDITING_TOOL = re.compile("edit|write|create|replace|patch", re.IGNORECASE)
_PATCH_START = "*** Begin Patch\n"
_PATCHED_FILE = re.compile(r"\*\*\* (?:(?:Add|Update|Delete) File|Move to): (?P<path>.+)")  # *** Update File: app.py
_CONTEXT_LINES = 2
_HEADER_LINES = 3  # Of a unified diff: two for the files, and one for its first hunk.
_MAX_COMPARED_LINES = 1000  # Comparing takes quadratic time.
_GAP = "@"
_FILE = "*"


class Diff:
    """The files that a call changes, and its lines. Each starts with "+", "-", " ", "@" (a gap) or "*" (a file)."""

    def __init__(self, paths: list[str], lines: list[str]) -> None:
        self.paths = paths
        self.lines = lines
        self.added = sum(line.startswith("+") for line in lines)
        self.removed = sum(line.startswith("-") for line in lines)


@lru_cache(256)
def diff_of(tool: str, text: str, *, whole: bool = False) -> Diff | None:
    """Return what a call changes, or None if it is no edit, or not in a form that is known.

    Only with *whole* does it have the unchanged lines that are far from any change.
    """
    if not _EDITING_TOOL.search(tool):
        return None
    before_patch, has_patch, patch = text.partition(_PATCH_START)
    if has_patch and not _KEY.search(before_patch):  # After a path, it is a patch that is being written to a file.
        return _read_patch(patch)
    arguments = _read_arguments(text)
    paths = [value.partition("\n")[0] for key, value in arguments if key in _PATH_KEYS]
    contents = [value for key, value in arguments if key in _CONTENT_KEYS]
    lines = [f"+{line}" for content in contents for line in content.splitlines()]
    for old, new in _pair_replacements(arguments):
        lines += [_GAP] if lines else []
        lines += _compare(old.splitlines(), new.splitlines(), _MAX_COMPARED_LINES if whole else _CONTEXT_LINES)
    return Diff(paths, lines) if paths and lines else None


def draw_counts(renderer: Renderer, added: int, removed: int) -> Text:
    """Return the numbers of added and removed lines, as "+3 -1"."""
    counts = [Text(f"+{added:,}", renderer.palette.success)] if added else []
    if removed:
        counts.append(Text(f"-{removed:,}", renderer.palette.error))
    return Text(" ").join(counts)


def draw_diff(renderer: Renderer, lines: list[str]) -> list[Text]:
    """Return some lines of a `Diff` in colour, less the indentation that they all have. A long line is wrapped."""
    palette = renderer.palette
    styles = {"+": palette.success, "-": palette.error}
    texts = [clean_text(line[1:]) for line in lines]
    code = [text for line, text in zip(lines, texts, strict=True) if text.strip() and line[0] not in (_GAP, _FILE)]
    shared_indent = min(map(_indent_of, code), default=0)
    drawn = []
    for line, text in zip(lines, texts, strict=True):
        sign = line[:1]
        if sign == _GAP:
            drawn.append(Text("  …", palette.faint))
        elif sign == _FILE:
            drawn += renderer.wrap(text, palette.strong)
        else:
            indent = " " * min(_indent_of(text) - shared_indent, renderer.width // 2)
            drawn += renderer.wrap(text.lstrip(" "), styles.get(sign, palette.dim), prefix=f"{sign or ' '} {indent}")
    return drawn


def _indent_of(text: str) -> int:
    return len(text) - len(text.lstrip(" "))


def _read_arguments(text: str) -> list[tuple[str, str]]:
    """Return each argument's key and value, in order.

    A line of a file may look like an argument, as "path: /tmp" does in YAML. So a key counts only where it can be one.
    """
    _, *parts = _KEY.split(text)
    arguments: list[tuple[str, list[str]]] = []
    path_keys = [key for key in _PATH_KEYS if key in parts[::2]][:1]
    text_keys = [key for key in parts[::2] if key in (*_OLD_KEYS, *_NEW_KEYS, *_CONTENT_KEYS)]
    is_replacement = bool(text_keys) and text_keys[0] not in _CONTENT_KEYS
    expected = {*path_keys, *((*_OLD_KEYS, *_NEW_KEYS, *_OTHER_KEYS) if is_replacement else _CONTENT_KEYS)}
    for key, value in zip(parts[::2], parts[1::2], strict=True):
        if key in expected:
            arguments.append((key, [value]))
            if key in (*_PATH_KEYS, *_CONTENT_KEYS):
                expected.remove(key)
        elif arguments:
            _, last_pieces = arguments[-1]
            last_pieces.append(f"{key}: {value}")
    return [(key, "\n".join(pieces)) for key, pieces in arguments]


def _pair_replacements(arguments: list[tuple[str, str]]) -> list[tuple[str, str]]:
    """Return each old text with its new one. An empty text has no argument, and either may come first."""
    pairs: list[dict[bool, str]] = []
    for key, value in arguments:
        if key in (*_OLD_KEYS, *_NEW_KEYS):
            is_new = key in _NEW_KEYS
            if not pairs or is_new in pairs[-1]:
                pairs.append({})
            pairs[-1][is_new] = value
    return [(pair.get(False, ""), pair.get(True, "")) for pair in pairs]


def _compare(old: list[str], new: list[str], context_lines: int) -> list[str]:
    if max(len(old), len(new)) > _MAX_COMPARED_LINES:
        return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    return list(unified_diff(old, new, lineterm="", n=context_lines))[_HEADER_LINES:]


def _read_patch(patch: str) -> Diff | None:
    paths = []
    lines = []
    for line in patch.partition("\n*** End Patch")[0].splitlines():
        if file := _PATCHED_FILE.fullmatch(line):
            paths.append(file["path"])
            lines.append(_FILE + line.removeprefix("*** "))
        elif not line.startswith("*** "):
            lines.append(line)
    return Diff(paths, lines) if paths else None
