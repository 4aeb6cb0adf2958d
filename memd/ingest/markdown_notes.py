"""Turn a Markdown file, such as a CLAUDE.md or an export of memd, into notes to import as memories.

A lead is text above an item that the item needs to be read rightly: a heading such as "Don't", a sentence that
introduces a list, or a parent item. The command line loads this module, so it uses the standard library alone.

A block's `kind` is its Markdown type, such as "heading", and a note's `kind` is the type of memory, such as "fact". A
block's `level` is the depth of a heading (1 for `#`), but the indent of an item or a paragraph.
"""

import re
from itertools import zip_longest
from typing import NamedTuple

from memd.notes import Note, Value, kind_under
from memd.protocol import Kind
from memd.text.clean import one_line
from memd.text.markdown import LABEL_LEVEL, Block, blocks, is_bold

# Leads are repeated in every note below them, so their length and number are limited.
_LEAD_CHARS = 1000
_MAX_LEADS = 10
_QUOTE_CHARS = 70

# A Markdown export names the actor (whose memories they are) and project in its top headings.
# It adds a comment to each item.
_SCOPE_HEADING = re.compile(r"(?:Actor `(?P<actor>.+?)`(?:, |$))?(?:[Pp]roject `(?P<project>.+)`)?")
_EXPORT_COMMENT = re.compile(r" <!-- (?P<date>\d{4}-\d\d-\d\d)(?P<pinned> pinned)? -->$")

_BAN = (  # As in "Things to avoid"
    r"\b(?:never|not|(?:don|mustn|shouldn|can|won)['’]?ts?|cannot|avoid\w*|no|dislikes?|banned|forbidden|prohibited|"
    r"disallowed|discouraged|deprecated|rejected|off.limits|anti-?patterns?|bad|wrong|incorrect|mistakes|pitfalls)\b"
    r"|[❌🚫⛔✗✘]"
)
_CONDITION = (  # As in "When releasing"
    r"^\W*(?:for|in|on|at|before|after|during|while|until|once)\b|\b(?:only|if|when|whenever|unless|except|specific)\b"
)
_LIMITS = re.compile(rf"(?i){_BAN}|{_CONDITION}")
"""Finds the words by which a heading or a sentence forbids or restricts what stands below it."""
_INTRODUCES = re.compile(r"(?i):[*_]*$|\b(?:following|these|below)\b")
_SENTENCE_END = re.compile(r"(?<=[.!?]) (?=[A-Z*])")
_PATHS = re.compile(r"^(?:paths|globs|applyTo):(.*(?:\n[ \t]*- .*)*)", re.MULTILINE)
_GLOB = re.compile(r"""[^\s"'\[\],-](?:\{[^{}]*\}|[^\s"'\],])*""")  # As in src/**/*.{ts,tsx}
_INTERNAL_LINK = re.compile(r"[*_]*+\[[^\]]*+\]\(#[^)]*+\)[*_]*+")  # As in [Setup](#setup)
_IMAGE = r"\[?!\[[^\]]*+\]\([^)]*+\)(?:\]\([^)]*+\))?"  # As in ![alt](a.png), also inside a link
_MARKUP = re.compile(rf"(?:{_IMAGE}|</?\w[^<>]*+>|@\S++|\s)++")  # Only images, HTML tags and imports like @AGENTS.md
_ABOUT_THE_FILE = re.compile(r"(?i)this (?:file|document) (?:provides|contains|describes|gives) (?:(?!\. ).)*+")


class LeftOut(NamedTuple):
    """A part of the file that gave no note: the number of its line, and a description for the user."""

    line: int
    what: str


class Place(NamedTuple):
    """Where in the file a note stands."""

    headings: dict[int, str]
    """By level."""
    own_text: str
    """The note without its leads."""
    has_checkbox: bool


def is_limiting(lead: str) -> bool:
    """Return whether a heading or a sentence forbids or restricts what stands below it."""
    return bool(_LIMITS.search(lead))


def markdown_notes(text: str) -> list[Note]:
    """Return the notes in a Markdown text."""
    return MarkdownNotes(text).notes


class MarkdownNotes:
    """Reads a Markdown text into `notes`: one for each list item, paragraph and row of a table.

    A heading gives the note's kind, and a checkbox gives it the kind "open_item" (a task). What stands under "Don't" or
    "For the kiosk only:" would change its meaning without those words, so its note starts with them. `left_out` lists
    the parts that gave no note, and `is_structured` says whether the text has any heading or list.
    """

    def __init__(self, text: str) -> None:
        self.notes: list[Note] = []
        self.places: list[Place] = []
        """One for each note."""
        self.left_out: list[LeftOut] = []
        self._files = ""
        """The files to which the front matter limits every note."""
        self._headings: dict[int, str] = {}
        self._parents: list[tuple[int, str]] = []
        """The line that introduces the present list and the enclosing items, each with its indent."""
        self._is_introduced = False
        """Whether the last block was a paragraph whose last sentence introduces the next block."""
        found = blocks(text)
        self.is_structured = any(block.kind in ("heading", "item") for block in found)
        for block, following in zip_longest(found, found[1:]):
            self._read(block, following)
            if block.kind == "item" and following and following.kind in ("paragraph", "row") and not following.level:
                self._end_list()

    def _read(self, block: Block, following: Block | None) -> None:
        is_introduced = self._is_introduced
        self._is_introduced = False
        match block.kind:
            case "front matter":
                self._read_front_matter(block)
            case "heading":
                self._read_heading(block, following)
            case "item":
                self._read_item(block, following)
            case "paragraph":
                # -1 drops every parent: a paragraph that is neither indented nor introduced stands on its own.
                self._close_parents(block.level if block.level or is_introduced else -1)
                self._read_paragraph(block, following)
            case "row":
                self._close_parents(0)
                self._add(block, block.text)
            case "code":
                self._leave_out(block, "a block of code")

    def _read_front_matter(self, block: Block) -> None:
        paths = _PATHS.search("\n".join(block.lines))
        names = _GLOB.findall(paths[1][:_LEAD_CHARS]) if paths else []
        if names:
            self._files = f"For {', '.join(names)}"
        else:
            self._leave_out(block, "the front matter")

    def _read_heading(self, block: Block, following: Block | None) -> None:
        self._headings = {level: name for level, name in self._headings.items() if level < block.level}
        self._parents = []
        name = _as_lead(block.text)
        is_empty = not following or (following.kind == "heading" and following.level <= block.level)
        is_sentence = name.count(" ") > 1 and block.text.rstrip("*_").endswith((".", "!"))
        if is_sentence or (is_empty and name.count(" ") > 1 and _LIMITS.search(name)):  # As in "**Never push.**"
            self._add(block, block.text.strip("*_"))
        if not is_sentence or _INTRODUCES.search(name):
            self._headings[block.level] = name

    def _read_item(self, block: Block, following: Block | None) -> None:
        self._close_parents(block.level)
        has_children = following is not None and following.kind != "heading" and following.level > block.level
        # A label, such as "Testing:", only heads the items below it and is no note itself.
        is_label = block.text.rstrip("*_").endswith(":") or (has_children and is_bold(block.text))
        if _INTERNAL_LINK.fullmatch(block.text):
            self._leave_out(block, "a link within the file")
            return
        if not is_label:
            self._add(block, block.text)
        elif not has_children:
            self._leave_out(block, _quote(block.text))
        outermost = self._parents[:1]
        innermost = self._parents[1:][-_MAX_LEADS:]
        self._parents = [*outermost, *innermost, (block.level, _as_lead(block.text))]

    def _read_paragraph(self, block: Block, following: Block | None) -> None:
        *sentences, last = _SENTENCE_END.split(block.text)
        is_lead = _is_lead(last, following)
        text = " ".join(sentences) if is_lead else block.text
        is_too_slight = text.count(" ") < 2 and not self._parents and not _LIMITS.search(text)
        if text and (is_too_slight or _MARKUP.fullmatch(text) or _ABOUT_THE_FILE.fullmatch(text)):
            self._leave_out(block, _quote(block.text))
        elif text:
            self._add(block, text)
        if is_lead and following and following.kind not in ("code", "heading"):
            # One less than its indent, so that it stays a parent of blocks with the same indent.
            self._parents = [*self._parents[-_MAX_LEADS:], (block.level - 1, _as_lead(last))]
            self._is_introduced = True
        elif is_lead:
            self._leave_out(block, _quote(last))

    def _end_list(self) -> None:
        """Drop the leads of a list that has ended. A bold "Don't" would otherwise negate whatever comes next."""
        self._headings.pop(LABEL_LEVEL, None)
        self._parents = []

    def _close_parents(self, indent: int) -> None:
        self._parents = [(level, lead) for level, lead in self._parents if level < indent]

    def _add(self, block: Block, text: str) -> None:
        """Add a note with *text*, after the leads that apply to it."""
        comment = _EXPORT_COMMENT.search(text)
        if comment:
            text = text[: comment.start()]
        if not text:
            return
        limits = [
            name for name in self._headings.values() if _LIMITS.search(name) and not _SCOPE_HEADING.fullmatch(name)
        ]
        leads = [self._files, *limits, *(name for _, name in self._parents)]
        note = _build_note(": ".join(filter(None, [*leads, text])), block.box, self._headings)
        if comment:
            note["values"][0]["time"] = comment["date"]
            note["pinned"] = bool(comment["pinned"])
        self.notes.append(note)
        self.places.append(Place(dict(self._headings), text, has_checkbox=bool(block.box)))

    def _leave_out(self, block: Block, what: str) -> None:
        self.left_out.append(LeftOut(block.line, what))


def _is_lead(sentence: str, following: Block | None) -> bool:
    """Whether the last sentence of a paragraph introduces what follows."""
    if sentence.rstrip("*_").endswith(":"):
        return True
    if not following or following.kind not in ("item", "row"):
        return False
    is_label = not sentence.endswith((".", "!")) or sentence.count(" ") < 2  # A caption, and no full sentence.
    is_limit = bool(_LIMITS.search(sentence))
    return bool(_INTRODUCES.search(sentence)) or (is_limit and (is_label or sentence.endswith(" only.")))


def _as_lead(text: str) -> str:
    """Return a heading or an item without its markup and closing punctuation, to be put before other text."""
    text = text[:_LEAD_CHARS]
    if is_bold(text):
        text = re.sub(r"\*\*|__|</?[bu]>", "", text)
    return text.rstrip(" #").rstrip(":.")


def _quote(text: str) -> str:
    return f"“{one_line(text, _QUOTE_CHARS)}”"


def _build_note(text: str, box: str | None, headings: dict[int, str]) -> Note:
    scope = _SCOPE_HEADING.fullmatch(headings.get(1, ""))
    kind: Kind = "fact"
    for level, name in headings.items():
        is_scope = scope and level == 1
        if not is_scope and kind_under(name) != "fact":
            kind = kind_under(name)  # The deepest heading that names a kind wins.
    note = Note(values=[Value(text=text)], origin="person", kind="open_item" if box else kind)
    note["state"] = "done" if box in ("x", "X") else "active"
    if scope and scope["actor"]:
        note["actor"] = scope["actor"]
    if scope and scope["project"]:
        note["project"] = scope["project"]
    return note
