"""Tell where the words of a tool result or a prompt come from: the web, a file, a local command, or a paste.

It goes by the name and the arguments of the tool call. The less a text is trusted, with the web trusted least, the less
of it a recalled reply may repeat: see `repetition`.
"""

import re
from enum import Enum

from memd.store.rows import StoredMessage

# As in "WebFetch"
_OUTSIDE_TOOL = re.compile(r"(?i)web|fetch|brows|http|url|crawl|scrape|internet|google|tavily|mcp|__|/")
_LOOKING_UP_TOOL = re.compile(r"(?i)search|fetch|query|grep|web")  # As in "google_web_search"
_SERVER_PREFIX = re.compile(r"^.*(?:__|/)")  # As in "mcp__shop__refund"
# As in "read_ticket"
_READING_TOOL = re.compile(
    r"(?i)(?:^|[_-])(?:get|read|list|find|look|show|view|load|retriev|open_(?:file|mail|doc))|search|query"
)
_ADDRESS = re.compile(r"(?im)^(?:url|uri|link)s?: ")  # As in "url: https://example.com"
_COMMAND = re.compile(r"(?im)^(?:command|cmd): ")  # As in "command: make test"
_FETCHING_COMMAND = re.compile(
    r"(?i)(?<![\w./-])(?:curl|wget|lynx|w3m|xh|https?|invoke-webrequest) "  # As in "curl -s example.com"
    r"|\b(?:gh|glab) (?:api|search|\w+ (?:view|list))\b"  # As in "gh issue view 12"
    r"|\b(?:get|urlopen|fetch)\(\W{0,2}https?:"  # As in `requests.get("https://example.com")`
)
_READING_COMMAND = re.compile(
    # As in "cat a.md"
    r"(?i)(?<!\| )(?<![\w./|-])(?:cat|bat|head|tail|sed|nl|less|grep|rg|pdftotext|get-content|git show) "
)


class TextOrigin(Enum):
    """Where the words of a message come from."""

    OUTSIDE = "the web, or a server"
    FILE = "a file, or a tool of which nothing is known"
    COMMAND = "a command that ran on this machine"
    ACTION = "a program's own tool that has done something, such as a refund"
    PROMPT = "what the user pasted, or another agent's message"


def origin_of(message: StoredMessage, call: StoredMessage | None) -> TextOrigin:
    """Return the origin of a message's words. *call* is the tool call that gave it, if it is a result."""
    if message.role != "tool":
        return TextOrigin.PROMPT
    if not call:
        return TextOrigin.FILE
    arguments = call.text
    if _OUTSIDE_TOOL.search(call.tool or "") or _ADDRESS.search(arguments):
        return TextOrigin.OUTSIDE
    if not _COMMAND.search(arguments):
        return TextOrigin.FILE
    if _FETCHING_COMMAND.search(arguments):
        return TextOrigin.OUTSIDE
    return TextOrigin.FILE if _READING_COMMAND.search(arguments) else TextOrigin.COMMAND


def origin_in_visit(call: StoredMessage) -> TextOrigin:
    """Return the origin of a call's result for a support agent or a job, to which a server's tools are its own."""
    name = _SERVER_PREFIX.sub("", call.tool or "")
    if _OUTSIDE_TOOL.search(name) or _ADDRESS.search(call.text) or _FETCHING_COMMAND.search(call.text):
        return TextOrigin.OUTSIDE
    if _READING_TOOL.search(name) or _READING_COMMAND.search(call.text):
        return TextOrigin.FILE
    return TextOrigin.COMMAND if _COMMAND.search(call.text) else TextOrigin.ACTION


def is_lookup(call: StoredMessage) -> bool:
    """Return whether a call searches or fetches, so that its arguments are not words of the agent's own."""
    return bool(_LOOKING_UP_TOOL.search(call.tool or ""))
