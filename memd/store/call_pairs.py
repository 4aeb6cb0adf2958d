"""Pair a session's tool calls with their results."""

from typing import NamedTuple

from msgspec.structs import replace

from memd.model.tool_calls import ToolCall, ToolResult
from memd.store.rows import StoredMessage
from memd.store.typed_calls import call_of, result_of
from memd.text.clean import TOOL_CHARS


class Pair(NamedTuple):
    """A call and its result, as they are stored."""

    call: StoredMessage
    result: StoredMessage


class CallPairs:
    """Is given a session's tool messages in order. A result may be written before its call."""

    def __init__(self) -> None:
        self._calls: dict[str, list[StoredMessage]] = {}
        """The calls that wait for a result, by the agent's id of the call. Some agents use an id more than once."""
        self._early_results: dict[str, StoredMessage] = {}

    def add(self, message: StoredMessage) -> Pair | None:
        """Take the next message, and return the pair that it completes. A message with no call id completes none."""
        if not message.call:
            return None
        if message.tool:
            if result := self._early_results.pop(message.call, None):
                return Pair(message, result)
            self._calls.setdefault(message.call, []).append(message)
        elif waiting := self._calls.get(message.call):
            return Pair(waiting.pop(0), message)
        elif message.call not in self._calls:  # A second result of an earlier call is no later call's.
            self._early_results[message.call] = message
        return None

    def unanswered(self) -> list[StoredMessage]:
        """Return the calls that have an id and no result."""
        return [call for waiting in self._calls.values() for call in waiting]


def results_by_call(messages: list[StoredMessage]) -> dict[int, StoredMessage]:
    """Return the result of each call among a session's messages, by the call's key."""
    pairs = CallPairs()
    return {pair.call.key: pair.result for pair in map(pairs.add, messages) if pair}


class RunningCommands:
    """Follows the commands that outlast their call, to the later call that learns how they ended."""

    def __init__(self) -> None:
        self._running: dict[str, tuple[ToolCall, str]] = {}
        """By the agent's id of a running command, its call and its output so far."""

    def follow(self, pair: Pair) -> tuple[ToolCall, ToolResult] | None:
        """Return what a pair ran or edited, and how that ended. Return None for any other pair.

        For a call that asks after a running command, this is that command, with all of its output so far.
        """
        call = call_of(pair.call)
        if not (call.command or call.edited or call.polls in self._running):
            return None
        result = result_of(pair.result)
        if polled := call.polls:
            if result.exit_code is None and not result.running:  # This tells of the asking, and not of the command.
                return None
            call, earlier = self._running.pop(polled)
            result = replace(result, output=f"{earlier}\n{result.output}".strip("\n")[-TOOL_CHARS:])
        if result.running:
            self._running[result.running] = (call, result.output)
        return call, result
