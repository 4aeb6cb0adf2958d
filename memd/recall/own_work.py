"""Give a session back what a compaction of its context may have lost: its instructions, files and commands.

An *item* is one line for the agent. A *key* is the number of a message or session in this store. A *scope* is what one
call may see.
"""

import os

from memd.experience import risks, shell
from memd.experience.commands import UTILITIES
from memd.model.messages import TAKEN_BACK
from memd.recall import repetition
from memd.recall.items import Item
from memd.recall.scope import Scope
from memd.store import message_reads, session_reads
from memd.store.call_pairs import results_by_call
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.store.typed_calls import call_of, result_of
from memd.text import envelope, prompts
from memd.text.clean import one_line
from memd.text.exchanges import Utterance, is_request

_LATEST_MESSAGES = 2000
_FIRST_MESSAGES = 20
"""Of a longer session only its end is read, and its start, which has the first request."""
_MOST_REQUESTS = 5
_REQUEST_CHARS = 280
_MOST_FILES = 12
_FILES_CHARS = 600
_MOST_COMMANDS = 5
_COMMAND_CHARS = 140
_UNREMARKABLE = UTILITIES | {"git", "gh"}


def own_work(db: Database, scope: Scope, session_keys: list[int]) -> list[Item]:
    """Return the items for the session with one of these keys. The others are its subagents'."""
    sessions = [
        session for session in session_reads.sessions(db, session_keys).values() if scope.sessions.admits(session)
    ]
    if not sessions:
        return []
    session = min(sessions, key=StoredSession.seniority)
    keys = scope.message_keys(db, session)
    keys = keys[:_FIRST_MESSAGES] + keys[_FIRST_MESSAGES:][-_LATEST_MESSAGES:]
    messages = list(message_reads.messages(db, keys))
    files, commands = _files_and_commands(messages, session.cwd or "")

    entries = [("user" if message.role == "user" else "approved plan", text) for message, text in _requests(messages)]
    if files:
        entries.append(("files edited", one_line(", ".join(files), _FILES_CHARS)))
    if commands:
        entries.append(("commands that worked", ", ".join(f"`{command}`" for command in commands)))
    return [
        Item(envelope.format_item(label, text), time=0, heading="own", position=position)
        for position, (label, text) in enumerate(entries)
    ]


def _requests(messages: list[StoredMessage]) -> list[tuple[StoredMessage, str]]:
    """Return the first request and the latest few, in order, each with what is shown of it."""
    found = []
    for message in messages:
        if message.role == "tool" or message.detail == TAKEN_BACK:
            continue
        text = message.text
        if is_request(Utterance(message.role, text)) and not prompts.is_routine(text):
            shown = one_line(text[prompts.plan_start(text) :], _REQUEST_CHARS)
            found.append((message, shown))
    chosen = found[:1] + found[1:][1 - _MOST_REQUESTS :]
    return [(message, shown) for message, shown in chosen if not repetition.shows_pasted_order(message.text, shown)]


def _files_and_commands(messages: list[StoredMessage], cwd: str) -> tuple[list[str], list[str]]:
    """Return the edited files and the commands that did more than look around, the latest first."""
    results = results_by_call(messages)
    files: dict[str, None] = {}
    commands: dict[str, None] = {}
    for message in reversed(messages):
        if message.key not in results:
            continue
        call = call_of(message)
        if not (call.command or call.edited) or result_of(results[message.key]).status != "ok":
            continue
        files |= dict.fromkeys(os.path.join(call.folder, path).removeprefix(f"{cwd}/") for path in call.edited)
        if len(commands) < _MOST_COMMANDS and _is_worth_repeating(call.command):
            commands[call.command] = None
    return list(files)[:_MOST_FILES], list(commands)


def _is_worth_repeating(command: str) -> bool:
    if len(command) > _COMMAND_CHARS:
        return False
    steps = shell.steps_of(command)
    if risks.overrides_safeguard(steps, []) or any(risks.is_irreversible(step.words) for step in steps):
        return False
    return any(step.program not in _UNREMARKABLE for step in steps)
