"""Separate a person's words from the context that Codex, its IDE extension and its app add as user messages."""

import json
import re

from memd.ingest.source import parse_arguments
from memd.protocol import Role
from memd.text.clean import element

_AGENTS_FILE_START = "# AGENTS.md instructions"
_INJECTED_STARTS = (
    _AGENTS_FILE_START,
    "<environment_context>",
    "<user_instructions>",
    "<recommended_plugins>",
    "<skill>",
    "<subagent_notification>",
    "<turn_aborted>",
    "<user_action>",
    "<user_shell_command>",
    "<hook_prompt",
    "<image",
    "</image>",
)
_WRAPPER_STARTS = (
    "# Context from my IDE",
    "# Files mentioned by",
    "# Diff comments:",
    "# Review findings:",
    "# In app browser",
)
_REQUEST_HEADING = re.compile(r"^## My request(?: for Codex)?:", re.MULTILINE)
_SNAKE_CASE_TAG = re.compile(r"<([a-z]+_[a-z_]+)[ >]")
_PROGRAMS_PROMPT = re.compile(
    r"PLEASE IMPLEMENT THIS PLAN:"  # The model's own plan follows this and the next.
    r"|A previous agent produced the plan below"
    r"|<codex_internal_context[ >]"  # A goal that Codex pursues by itself
)
_SCHEDULED_RUN = re.compile(r"Automation: [^\n]{0,300}\nAutomation ID: ")
_ANSWERS_TAG = "send_user_message_question_reply"
_NO_OPTION = "None of the above"


def is_injected(text: str) -> bool:
    """Return whether one text block of a user item is context from Codex, and not something typed."""
    tag = _SNAKE_CASE_TAG.match(text)
    return text.startswith(_INJECTED_STARTS) or bool(tag and text.endswith(f"</{tag[1]}>"))


def typed_words(prompt: str) -> str:
    """Return the person's words in a prompt that the IDE or the app may have wrapped, or "" if there are none."""
    prompt = prompt.strip()
    if prompt.startswith(_WRAPPER_STARTS):
        return _unwrap(prompt)
    is_context = prompt.startswith(_AGENTS_FILE_START) or (prompt.startswith(_INJECTED_STARTS) and prompt.endswith(">"))
    return "" if is_context else prompt


def whose_words(prompt: str) -> tuple[Role, str]:
    """Return who wrote a prompt that Codex records as the person's, and its words."""
    if prompt.startswith("<heartbeat>") and prompt.endswith("</heartbeat>"):
        instructions = (element(prompt, "instructions") or "").strip()
        return "other", f"Automation: {element(prompt, 'automation_id') or 'heartbeat'}\n\n{instructions}"
    if prompt.startswith(f"<{_ANSWERS_TAG}>"):
        replies = _json_list(element(prompt, _ANSWERS_TAG) or "")
        answers = [
            reply["answer"] for reply in replies if isinstance(reply, dict) and isinstance(reply.get("answer"), str)
        ]
        words = _answer_text(answers)
        return ("user", words) if words else ("other", prompt)
    return "other" if _PROGRAMS_PROMPT.match(prompt) or is_scheduled_run(prompt) else "user", prompt


def is_scheduled_run(prompt: str) -> bool:
    """Return whether a prompt is that with which an automation begins a thread of its own."""
    return bool(_SCHEDULED_RUN.match(prompt))


def answers_in(output: str) -> str:
    """Return what the person chose and typed, given the output of the tool that asks them questions."""
    match parse_arguments(output):
        case {"answers": dict(by_question)}:
            given = [entry.get("answers") for entry in by_question.values() if isinstance(entry, dict)]
            return _answer_text([str(answer) for answers in given if isinstance(answers, list) for answer in answers])
    return ""


def _answer_text(answers: list[str]) -> str:
    """Return answers without the labels that Codex puts on a typed note and on the option that the model favours."""
    bare = [answer.removeprefix("user_note: ").removesuffix(" (Recommended)") for answer in answers]
    return "\n".join(answer for answer in bare if answer != _NO_OPTION).strip()


def _json_list(text: str) -> list[object]:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return []
    return value if isinstance(value, list) else []


def _unwrap(prompt: str) -> str:
    """Return the comments on a diff and the request, or the whole prompt if it has neither."""
    context, *request = _REQUEST_HEADING.split(prompt, maxsplit=1)
    comments = [section.partition("\nComment:")[2] for section in context.split("\n## Comment ")[1:]]
    if not comments and not request:
        return prompt
    return "\n\n".join(part.strip() for part in [*comments, *request]).strip()
