"""Read a request to write something down for good: "add to AGENTS.md that …", or "put that in your memory"."""

import re
from collections.abc import Iterator

from memd.distill.rules import passing_rules
from memd.distill.turn import Surroundings
from memd.memories.statement import Statement
from memd.memories.vocabulary import any_of

_FILE = r"(?:(?:claude|agents|gemini|copilot-instructions)(?:\.local)?\.md|\.(?:cursor|windsurf|cline)rules)"
_PLACE = rf"(?:(?:the |our |my )?@?{_FILE}(?: file)?|your (?:\w+ )?(?:memory|notes|instructions|rules)|memory)"
_WRITING = any_of("add put note write mention record document save store capture include say")
_A_NOTE = r"(?:an? |some )?(?:note|rule|line|reminder|remark)s?"
_ASKING = (
    r"(?i)(?:^|[,;] )(?:(?:ok|okay|yes|yeah|and|also|then|now|please|just|let['’]?s|(?:can|could) (?:you|we)),? )*"
)
_INTO = rf"{_WRITING} (?:{_A_NOTE} )?(?:to|in|into) {_PLACE}"  # As in "Add a note to AGENTS.md"
# As in "Update AGENTS.md and say"
_UPDATING = rf"(?:update|extend|amend) {_PLACE}(?: (?:and {_WRITING}|with)(?: {_A_NOTE})?)?"
_CONTENT = r"(?: (?:that|saying|to say)(?: that)?|:| to(?= (?:always|never|only|run|use|ask|check)\b)) (?=\w\S* \S+ \S)"
_DICTATION = re.compile(rf"{_ASKING}(?:{_INTO}|{_UPDATING}|(?:add|save) a memory){_CONTENT}")
_MORE_DICTATION = re.compile(rf"(?i)(?:and |also |please )*{_WRITING} (?:also )?that (?=\w\S* \S+ \S)")
_POINTS_BACK = re.compile(
    rf"{_ASKING}(?:{_WRITING} (?:this|that|it)(?: \w+){{0,2}} (?:to|in|into) {_PLACE}|"  # As in "Put that in AGENTS.md"
    rf"{_WRITING} {_A_NOTE} (?:to|in|into) {_PLACE}|remember (?:this|that)\W*$)"
)
_DOUBT = re.compile(r"(?i)\b(?:if|unless|never|not|maybe)\b|n['’]t\b")
_NORM = re.compile(r"(?i)\b(?:always|never|must|should|do not|don['’]t|not|before|after|only|instead|whenever)\b")
# Lines under a heading such as "Don't" mean the opposite, and a dependency's file is not the person's.
_UNSAFE = re.compile(
    r"(?im)^(?:\w+: )?#+ .*\b(?:don['’]?ts?|not|never|avoid|bad|anti\W?patterns?)\b|/(?:node_modules|vendor)/"
)
_FETCHES = re.compile(r"(?i)\A\S*(?:web|fetch|mcp|browse)|\b(?:curl|wget) |https?://")
_EDIT = re.compile(rf"(?im)^(?:file_?path|path): (?:.*/)?{_FILE}$")
_FIELD = re.compile(r"(?m)^(file_?path|path|old_?string|new_?string|replace_?all|content): ", re.IGNORECASE)
_MARKUP = re.compile(r"^\s*(?:[-*]|\d+\.)\s+|\*\*")
_MASK = re.compile(r"[\0-\2]")  # What was left in place of a paste or a quotation.
_MAX_EDIT_LINES = 3
_MAX_EDIT_CHARS = 400


def points_back(sentence: str) -> bool:
    """Whether a sentence asks to keep something that it does not spell out."""
    request = _POINTS_BACK.search(sentence)
    return bool(request and not _DOUBT.search(sentence, 0, request.start()))


def find_dictated(sentences: list[str]) -> Iterator[tuple[str, str]]:
    """Yield each sentence that dictates a rule, with the words that are to be written down."""
    request = None
    for sentence in sentences:
        # "Also add that ..." counts only right after another dictation.
        request = (request and _MORE_DICTATION.match(sentence)) or _DICTATION.search(sentence)
        if request and not _DOUBT.search(sentence, 0, request.start()) and not _MASK.search(sentence):
            words = sentence[request.end() :].rstrip(" ,.!;?")
            if passing_rules.stands_alone(words) or words.lower().startswith("this is a"):
                yield sentence, words


def find_written_rule(request: str, surroundings: Surroundings) -> Statement | None:
    """Return, as one statement, the few lines that the agent added to its instruction file on *request*.

    They are the agent's words. They are sure (a memory, and not only a suggestion) only if they read as a rule and
    cannot have come from the web.
    """
    has_fetched = False
    for call in surroundings.next_calls():
        has_fetched = has_fetched or bool(_FETCHES.search(call))
        if _EDIT.search(call):
            lines = _added_lines(call)
            text = " ".join(line if line[-1] in ".:!" else f"{line}." for line in lines)
            fits = len(lines) <= _MAX_EDIT_LINES and len(text) <= _MAX_EDIT_CHARS and text.count(" ") > 2
            if not fits or _UNSAFE.search(call) or not passing_rules.stands_alone(text):
                return None
            return Statement(text, "preference", request, sure=bool(_NORM.search(text)) and not has_fetched)
    return None


def _added_lines(call: str) -> list[str]:
    """Return the lines of prose that an edit or a write adds, given the tool call as `name: value` lines."""
    _, *parts = _FIELD.split(call)
    fields = {name.lower().replace("_", ""): value for name, value in zip(parts[::2], parts[1::2], strict=True)}
    old = set(fields.get("oldstring", "").splitlines())
    new = (fields.get("newstring") or fields.get("content", "")).splitlines()
    prose = [line for line in new if line not in old and not line.startswith(("#", "```"))]
    texts = [_MARKUP.sub("", line).strip() for line in prose]
    return [text for text in texts if text]
