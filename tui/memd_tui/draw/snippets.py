"""Make a short text easier to read: without Markdown's signs, and with paths from the top of their project.

A *snippet* is a part of a message, put on one line. It may begin or end inside some markup. The comments on the
patterns are samples of what they match.
"""

import re
from collections.abc import Iterable
from functools import lru_cache

from rich.text import Text

from memd_tui.draw.palette import BOLD, Palette

_FENCE = r"(?<!\S)```[\w+#-]{0,20}(?: |$)"  # ```python
_CODE = r"`(?P<code>[^` ][^`]{0,300})`"  # `make test`
_STRONG = r"(?<![\w*/])\*\*(?P<strong>[\w`\"(\[][^*]{0,300}?)(?<![\s/])\*\*(?!\w)"  # **Done:**, but not **/*.py
_CUT_STRONG = r"(?<=[\w:.)])\*\*(?!\S)|(?<!\S)\*\*(?=[A-Z])"  # The rest of one that was cut, but not **kwargs
_HEADING = r"(?:^#|(?<!\S)#{2,6}) "  # ##
_DIVIDER = r"(?<!\S)(?:\|(?: ?:?-{3,200}:? ?\|){1,12}(?: \|)?|---)(?: |$)"  # |---|:---:| or ---
_LINK = r"(?<![\w\]])\[(?P<label>[^\[\]]{1,200})\]\([^()\s]{1,500}\)"  # [label](url)
_MARKUP = re.compile("|".join((_FENCE, _CODE, _STRONG, _CUT_STRONG, _HEADING, _DIVIDER, _LINK)))


def without_markup(snippet: Text, palette: Palette) -> Text:
    """Return a snippet with its Markdown rendered, as far as one line allows. Its own styles are kept."""
    styles = {"code": palette.accent, "strong": BOLD, "label": palette.primary}
    rendered = Text()
    position = 0
    for match in _MARKUP.finditer(snippet.plain):
        rendered.append_text(_slice(snippet, position, match.start()))
        if name := match.lastgroup:
            inner = _slice(snippet, *match.span(name))
            if name != "code":
                inner = without_markup(inner, palette)
            inner.stylize_before(styles[name])
            rendered.append_text(inner)
        position = match.end()
    return rendered.append_text(_slice(snippet, position, len(snippet)))


def with_relative_paths(text: Text, folders: Iterable[str | None]) -> Text:
    """Return *text* with each path in one of the *folders* given from there. Its own styles are kept."""
    pattern = _folder_pattern(frozenset(folder for folder in folders if folder and folder.startswith("/")))
    shortened = Text()
    position = 0
    for match in pattern.finditer(text.plain) if pattern else ():
        shortened.append_text(_slice(text, position, match.start()))
        position = match.end()
    return shortened.append_text(_slice(text, position, len(text)))


@lru_cache(64)
def _folder_pattern(folders: frozenset[str]) -> re.Pattern[str] | None:
    """Return a pattern for any of the folders at the start of a longer path, with a worktree that is kept in it."""
    if not folders - {"/"}:
        return None
    names = "|".join(re.escape(folder) for folder in sorted(folders - {"/"}, key=len, reverse=True))
    worktree = r"(?:(?:\.[\w-]{1,40}/|\.)worktrees/[^/\s]{1,200}/)?"  # .claude/worktrees/login/
    return re.compile(rf"(?<![\w./~-])(?:{names})/{worktree}(?=[\w.@\[(])")


def _slice(text: Text, start: int, end: int) -> Text:
    """Return a part of a text. Rich's own slice is slow, and that of an empty range at the start is not empty."""
    if end - start == len(text):
        return text
    return text[start:end] if start < end else Text()
