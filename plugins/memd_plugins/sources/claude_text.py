"""Separate a person's words from the tags and notices that Claude Code writes into messages of the role `user`."""

import re

from memd.protocol import Role
from memd.text.clean import element, without_element

_INJECTED_TAGS = (
    "system-reminder",
    "ide_opened_file",
    "ide_selection",
    "ide_diagnostics",
    "local-command-caveat",
    "local-command-stdout",
    "local-command-stderr",
    "user-prompt-submit-hook",
    "session-start-hook",
    "post-tool-use-hook",
)
_NOTICE_STARTS = (
    "[Request interrupted by user",
    "Caveat: The messages below were generated",
    *(f"<{tag}>\n" for tag in _INJECTED_TAGS),
)
_AGENT_MESSAGE_STARTS = (
    "Implement the following plan:",
    "This session is being continued from a previous conversation",
    "Stop hook feedback:",
    "<task-notification>",
    "<bash-notification>",
    "<agent-notification>",
    "<teammate-message",
    "<agent-message",
    "<cross-session-message",
    "[Cross-session idle notice]",
    "<scheduled-task",
    "<<autonomous-loop",
)
_RELAY_LEAD_IN = re.compile(
    r"(?:Another Claude session|A peer session|The coordinator) sent a message(?: while you were working)?:"
    r" *(?:\n\s*|(?=<))"
)
_HOUSEKEEPING_COMMAND = re.compile(
    r"/(agents|clear|compact|config|context|copy|cost|doctor|effort|exit|fast|help|hooks|ide|login|logout|mcp|memory|"
    r"model|permissions|plugin|quit|reload-plugins|remote-control|rename|resume|stats|status|terminal-setup|theme|usage)"
)


def without_reminders(text: str) -> str:
    """Return a tool's result without the `<system-reminder>` elements that Claude Code adds to it."""
    return _without_elements(text, ("system-reminder",))


def unwrap_user_text(text: str) -> tuple[Role, str]:
    """Return whose words a text block of a `user` line is, and the words without Claude Code's wrapping.

    The words are empty if the block is not worth storing.
    """
    text = _without_elements(text, _INJECTED_TAGS)
    if text.startswith(_NOTICE_STARTS):
        return "other", ""
    if lead_in := _RELAY_LEAD_IN.match(text):
        return "other", text[lead_in.end() :]
    if text.startswith(_AGENT_MESSAGE_STARTS):
        return "other", text
    if text.startswith(("<command-name>", "<command-message>")):
        return "user", _slash_command(text)
    if text.startswith("<bash-input>"):
        return "user", f"!{element(text, 'bash-input') or ''}"
    if text.startswith(("<bash-stdout>", "<bash-stderr>")):
        return "tool", "\n".join(element(text, tag) or "" for tag in ("bash-stdout", "bash-stderr")).strip()
    return "user", element(text, "user-memory-input") or text


def _slash_command(text: str) -> str:
    """Return a command as it was typed, or "" for one such as `/model opus`: housekeeping, one argument at most."""
    name = element(text, "command-name") or ""
    arguments = element(text, "command-args") or ""
    if _HOUSEKEEPING_COMMAND.fullmatch(name) and " " not in arguments:
        return ""
    return f"{name} {arguments}".strip()


def _without_elements(text: str, tags: tuple[str, ...]) -> str:
    if "<" in text:
        for tag in tags:
            text = without_element(text, tag)
    return text.strip()
