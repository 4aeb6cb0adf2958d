"""Separate a person's words from the context that Codex, its IDE extension and its app add as user messages."""

import re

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


def _unwrap(prompt: str) -> str:
    """Return the comments on a diff and the request, or the whole prompt if it has neither."""
    context, *request = _REQUEST_HEADING.split(prompt, maxsplit=1)
    comments = [section.partition("\nComment:")[2] for section in context.split("\n## Comment ")[1:]]
    if not comments and not request:
        return prompt
    return "\n\n".join(part.strip() for part in [*comments, *request]).strip()
