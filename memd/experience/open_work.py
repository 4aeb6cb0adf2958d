"""Tell what an agent left to do: the unticked steps of its to-do list, and what its last reply says is still open.

A call's `detail` is JSON from `ingest.tool_calls.detail_json`. Its "plan" is the whole list, as pairs of text and
status. Its "task" adds or changes one step. Trailing comments on patterns are samples.
"""

import json
import re
from typing import NamedTuple

from memd.store.rows import StoredMessage
from memd.text.clean import one_line

_CLOSED_STATUSES = ("completed", "done", "cancelled", "canceled", "deleted")
_TASK_NUMBER = re.compile(r"#(\d+)")  # Task #3 created
_END_CHARS = 2500
"""How much of a reply's end is looked at."""
_ITEM_CHARS = 300
_MOST_ITEMS = 6

_WORK = r"(?:work|items?|tasks?|issues?|steps?|findings|todos?|follow-?ups?|questions?)"
_HEADING = re.compile(
    rf"(?i)[#*_ ]*(?:(?:remaining|outstanding|open|unfinished|deferred) (?:[\w-]+ ){{0,2}}{_WORK}"  # ## Remaining work
    r"|still (?:to do|open|todo|missing)|left to do|not (?:yet )?(?:done|implemented|addressed)(?: yet)?"
    r"|what(?:['’]s| is) (?:left|remaining)|remaining(?: (?:for|before|to) [^:*]{1,40})?"
    r"|(?:\w+ly )?deferred|next steps|to-?do)[*_: ]*"
)
_STATEMENT = re.compile(
    r"(?i)\b(?:is|are|remains?) still (?:open|unresolved|to be done|outstanding|unfinished)\b"  # Two are still open
    r"|\bremains? (?:open|to be done|unfinished)\b"
    r"|\bstill needs? to be \w+ed\b"  # The index still needs to be added
    r"|\b(?:left|leaving) [^.\n]{0,60}\bfor (?:later|a follow-?up|another session)\b"
)
_LIST_ITEM = re.compile(r"(?:[-*•]|\d+[.)]) +(?:\[ \] )?(?P<text>\S.*)")
_SENTENCE_END = re.compile(r"(?<=[.!?])\s+(?=[A-Z])")
_NO_TASK = re.compile(r"(?i)\W*(?:none|nothing|no |if )|.*\bwhether\b")  # Nothing else; If you like, I can
_HINTS = (
    *("remain", "still", "left", "leaving", "open ", "outstanding", "unfinished", "deferred"),
    *("not yet", "not done", "not impl", "not addr", "todo", "to-do", "next steps"),
)
"""A line with none of these is spared the patterns."""


class _Step(NamedTuple):
    text: str
    status: str


class TodoList:
    """An agent's own to-do list, as its tool calls have left it."""

    def __init__(self) -> None:
        self._steps: dict[str, _Step] = {}

    def apply(self, call: StoredMessage, result: StoredMessage | None) -> bool:
        """Take account of a call, and return whether it changed the list."""
        if not call.detail or ('"plan"' not in call.detail and '"task"' not in call.detail):
            return False
        detail = json.loads(call.detail)
        task = detail.get("task", {})
        if "plan" in detail:
            self._steps = {f"step {number}": _Step(*step) for number, step in enumerate(detail["plan"])}
        elif old := self._steps.get(task.get("taskId")):
            self._steps[task["taskId"]] = _Step(task.get("subject", old.text), task.get("status", old.status))
        elif "subject" in task and "taskId" not in task and result:  # A new task, whose id only the result tells.
            number = _TASK_NUMBER.search(result.text)
            self._steps[number[1] if number else str(len(self._steps) + 1)] = _Step(task["subject"], "pending")
        else:
            return False
        return True

    def open_steps(self) -> list[str]:
        """Return the steps that are neither done nor cancelled."""
        return [step.text for step in self._steps.values() if step.status not in _CLOSED_STATUSES]


def said_to_be_open(reply: str) -> list[str]:
    """Return what a reply lists under a heading such as "Remaining work", or says in so many words is still open."""
    end = reply[-_END_CHARS:]
    lowered = end.lower()
    hints = [hint for hint in _HINTS if hint in lowered]
    if not hints:
        return []
    items: list[str] = []
    is_in_list = False
    for line in end.split("\n"):
        item = _LIST_ITEM.fullmatch(line)
        if is_in_list and item:
            items.append(item["text"])
        elif line.strip() and not line.startswith(" "):
            is_in_list = False
            if any(hint in line.lower() for hint in hints):
                statements = [sentence for sentence in _SENTENCE_END.split(line) if _STATEMENT.search(sentence)]
                is_in_list = bool(_HEADING.fullmatch(line) or (statements and line.rstrip("* ").endswith(":")))
                items += [] if is_in_list else statements
    kept = [item for item in items if not _NO_TASK.match(item)]
    return [one_line(item, _ITEM_CHARS) for item in kept[:_MOST_ITEMS]]
