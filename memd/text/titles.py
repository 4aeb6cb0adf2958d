"""Judge how well a message names its session, and make a title of it. Trailing comments on patterns are samples."""

import re
from enum import IntEnum

from memd.text.clean import one_line, without_element
from memd.text.prompts import is_routine, plan_start
from memd.text.wrapping import typed_text

_TITLE_CHARS = 100
_READ_CHARS = 20_000
"""How much of a message is looked at."""
_READ_LINES = 40


class Opener(IntEnum):
    """The kinds of message that may name a session, from the best to the worst. The numbers are stored."""

    PLAN = 0
    REQUEST = 1
    """A prompt with a subject."""
    DELEGATION = 2
    """Another agent's prompt, or a summary of what went before."""
    SLASH_COMMAND = 3
    COMMIT = 4
    VAGUE = 5
    """A prompt that answers the agent, or is a whole sentence with no subject."""
    REPLY = 6
    SHELL_COMMAND = 7
    ROUTINE = 8
    """A prompt such as "commit" or "yes"."""
    OTHER = 9


_SLASH_COMMAND = re.compile(r"/([\w:.-]+)(?:\s+|\Z)")  # /review 167, and not /etc/hosts
_KIND_OF_WORK = re.compile(r"(?i)\b(?:review|fail|comment|feedback|error|bug|lint|conflict)")
_CHORE = re.compile(r"(?i)\b(?:commit|push)(?:\s+(?:it|this|that|them|and|the|all)\b|\W*\Z)|\A\W*(?:commit|push)")
_MIN_TASK_WORDS = 4
_MIN_SENTENCE_WORDS = 8
_ANSWER = re.compile(
    r"(?i)(?:yes|yeah|yep)\b"
    r"|#?\d{1,6}\W*\Z"  # #325
    r"|\d{1,2}(?:,| (?:and|but|please|is|seems|sounds|looks)\b)"  # 2 sounds best
)
_ANNOUNCEMENT = re.compile(
    r"(?i)(?:now,? )?(?:I['’]ll|I will|I need to|let me|I['’]m (?:ready|going)|I apologi[sz]e|hello|hi)\b"
)
_CHORE_COMMANDS = ("color", "help", "commit-push-pr", "clear", "compact", "model")

_COMMIT_LINE = re.compile(r"(?m)^\[[^\[\]\n]{1,200} [0-9a-f]{7,40}\] (\S.*)")  # [main 1a2b3c4] Add refunds
_NOTICE = re.compile(r"<[\w-]+[-_]notification>|(?:Stop hook feedback|Operation stopped by hook):")
_SUMMARY_START = ("This session is being continued", "<state_snapshot>")
_SUMMARY_GOAL = re.compile(r"(?i)(?:primary request and intent|<overall_goal>)[:*\s]*")
_TEAMMATE = re.compile(r"<teammate-message\b([^>]{0,500})>")
_TEAMMATE_SUMMARY = re.compile(r'summary="([^"]+)"')
_TAG = re.compile(r"</?(?:teammate-message|scheduled-task|overall_goal)\b[^>]{0,500}>")

_HEADING = re.compile(r"#{1,6} +")
_PLAN_LABEL = re.compile(r"(?i)(?:implementation )?plan(?: ?:| [-–—]) *")  # Plan: Add refunds
_SECTION_NAMES = """plan implementation context summary overview background goal goals problem task objective
    description tldr conversation"""
_BARE_SECTION = frozenset(_SECTION_NAMES.split())
_DIVIDER = re.compile(r"[-=*_`~]{3}[\w ]{0,40}[-=*_`~]*|#{1,6} \S{1,20}:")  # --- LOG ---, ```python, ### User:
_PASTE_STARTS = ("❯", "$ ", "•", "```", "{", "Traceback ", "panic: ", "--- FAIL")
_MAX_CLOSING_WORDS_CHARS = 300


def has_subject(text: str) -> bool:
    """Whether a prompt or a title says what the work is. "Review this branch for me" does, and "commit" does not."""
    if not is_routine(text):
        return True
    return len(text.split()) >= _MIN_TASK_WORDS and bool(_KIND_OF_WORK.search(text)) and not _CHORE.search(text)


def opener_kind(role: str, text: str) -> Opener | None:
    """Return what kind of name a message would give its session, or None if it can give none."""
    if role == "tool":
        return Opener.COMMIT if _commit_subject(text) else None
    if role == "assistant":
        return Opener.REPLY if has_subject(text) and not _ANNOUNCEMENT.match(text) else Opener.OTHER
    if plan_start(text):
        return Opener.PLAN
    if _NOTICE.match(text):
        return Opener.OTHER
    words = _own_words(text)
    if role != "user":
        return Opener.DELEGATION if has_subject(words) and not words.startswith("{") else Opener.OTHER
    return _prompt_kind(words)


def title_of(role: str, text: str) -> str:
    """Return the line that stands in for the title of the session that a message opens."""
    if role == "tool":
        words = _commit_subject(text)
    elif start := plan_start(text):
        words = _first_statement(text[start:])
    elif role == "assistant":
        words = _first_statement(text)
    elif teammate := _TEAMMATE.match(text):
        summary = _TEAMMATE_SUMMARY.search(teammate[1])
        words = summary[1] if summary else _own_words(text)
    else:
        words = _own_words(text)
    return one_line(words, _TITLE_CHARS) or one_line(text, _TITLE_CHARS)


def goal_of(text: str) -> str:
    """Return a message that opens a session, without the lead-in of a plan or a summary."""
    if text.startswith(_SUMMARY_START) and (goal := _SUMMARY_GOAL.search(text)):
        return text[goal.end() :]
    return text[plan_start(text) :]


def _prompt_kind(words: str) -> Opener:
    if words.startswith("!"):
        return Opener.SHELL_COMMAND
    if command := _SLASH_COMMAND.match(words):
        name = command[1].rpartition(":")[2]
        if _KIND_OF_WORK.search(name):
            return Opener.REQUEST
        if name in _CHORE_COMMANDS or is_routine(words):
            return Opener.ROUTINE
        return Opener.REQUEST if words[command.end() :] else Opener.SLASH_COMMAND
    if has_subject(words):
        return Opener.VAGUE if _ANSWER.match(words) else Opener.REQUEST
    is_sentence = len(words.split()) >= _MIN_SENTENCE_WORDS and not _CHORE.search(words)
    return Opener.VAGUE if is_sentence else Opener.ROUTINE


def _commit_subject(output: str) -> str:
    line = _COMMIT_LINE.search(output) if "] " in output and " changed" in output else None
    return line[1] if line else ""


def _own_words(text: str) -> str:
    """Return a prompt from where it says what is wanted, without wrapping and, if that leaves enough, pastes."""
    if text.startswith(_SUMMARY_START):
        goal = goal_of(text)
        return _first_statement(goal) if goal != text else ""
    text = text[:_READ_CHARS]
    words = typed_text(_TAG.sub("", text))
    unpasted = without_element(words, "pasted_content").strip()
    if unpasted != words and has_subject(unpasted):
        words = unpasted
    if words.startswith(_PASTE_STARTS):
        _, _, closing = words.rpartition("\n\n")
        if len(closing) < _MAX_CLOSING_WORDS_CHARS and closing[:1].isalpha() and has_subject(closing):
            return closing
    lines = words.split("\n", _READ_LINES)
    while len(lines) > 1 and _is_layout(lines[0]):
        del lines[0]
    if _HEADING.match(lines[0]):
        return _first_statement(lines[0]) or words
    return "\n".join(lines)


def _first_statement(document: str) -> str:
    """Return a document's heading or, if that is only a word such as "Context", its first line that says more."""
    for line in document[:_READ_CHARS].split("\n")[:_READ_LINES]:
        words = line.strip().lstrip("#-*> ").replace("**", "")
        if label := _PLAN_LABEL.match(words):
            words = words[label.end() :]
        if words and not _is_layout(line) and not _BARE_SECTION.issuperset(words.lower().rstrip(":").split()):
            return words
    return ""


def _is_layout(line: str) -> bool:
    """Whether a line is blank, or only divides the text."""
    line = line.strip()
    is_bare_heading = line.startswith("#") and _BARE_SECTION.issuperset(line.lower().strip("#: ").split())
    return not line or is_bare_heading or (len(line) < _TITLE_CHARS and bool(_DIVIDER.fullmatch(line)))
