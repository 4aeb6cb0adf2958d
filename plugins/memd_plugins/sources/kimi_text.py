"""Read the texts and tool results that Kimi Code and the earlier Kimi CLI word alike."""

import re

from memd.ingest.source import Origin, Outcome, Record, Session, as_text, parse_arguments
from memd.text.clean import without_element

QUESTION_TOOL = "AskUserQuestion"

_EXIT_CODE = re.compile(r"Command failed with exit code: (-?\d{1,10})\.\s*\Z")
_REFUSAL = re.compile(
    r'Tool "[^"\n]{1,200}" was (?:denied|not run)'  # Tool "Bash" was not run because the user rejected ...
    r"|The tool call is rejected by the user"
)
_REASON = re.compile(r"(?s)(?:rejected the approval request\. Reason|by the user\. User feedback): (.*)")
_ADVICE = " Try a different approach"


def text_of(content: str | list[Record]) -> str:
    """Return the words in a message's parts, without reasoning, images and what Kimi has added for the model."""
    parts = [{"type": "text", "text": content}] if isinstance(content, str) else content
    text = "\n\n".join(part["text"] for part in parts if part.get("type") == "text")
    return without_element(without_element(text, "system-reminder"), "system")


def add_result(
    session: Session, output: str, *, call: str | None, is_error: bool, is_answer: bool, origin: Origin
) -> None:
    """Add a result, and any words of the person in it: a reason for a refusal, or answers to questions."""
    outcome: Outcome | None = "failed" if is_error else None
    exit_code = None
    persons_words = ""
    if is_error and (end := _EXIT_CODE.search(output)):
        exit_code = int(end[1])
        output = output[: end.start()]
    elif is_error and _REFUSAL.match(output):
        outcome = "refused"
        reason = _REASON.search(output)
        persons_words = reason[1].partition(_ADVICE)[0] if reason else ""
    elif is_answer and isinstance(form := parse_arguments(output), dict):
        persons_words = "\n".join(map(as_text, (form.get("answers") or {}).values()))
    session.add_result(output, call=call, outcome=outcome, exit_code=exit_code, **origin)
    session.add("user", persons_words, **origin | Origin(native_id=f"{origin['native_id']} answer"))
