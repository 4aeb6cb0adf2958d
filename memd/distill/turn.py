"""Give a distiller the conversation around a person's message.

A distiller is a function that takes a message's text and returns the statements in it that are worth remembering. It
can pass that text to `surroundings_of`. A message's key is the number by which the store and the index know it.
A snapshot is the index's arrays at one moment, which give each message's session and role by its key.
"""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile
from typing import NamedTuple, Self

from memd.index.arrays import ASSISTANT, TOOL, USER, Array, Snapshot
from memd.store import message_reads
from memd.store.database import Database
from memd.store.typed_calls import result_of

_MAX_ANSWER_MESSAGES = 40
"""How far into the agent's answer a distiller may look."""


class Surroundings:
    """What a distiller may ask about a message's conversation. This base class answers for a message that has none."""

    @property
    def is_mid_task(self) -> bool:
        """Whether the agent had already used a tool in the session."""
        return False

    def last_reply(self) -> str:
        """Return what the agent said last before the message, or ""."""
        return ""

    def last_result(self) -> str:
        """Return the tool output that the message directly follows, as an answer follows its question, or ""."""
        return ""

    def next_calls(self) -> Iterator[str]:
        """Yield the tool calls that the agent made in answer to the message, and that succeeded."""
        yield from ()


class MessageText(str):
    """The text of a message, which also knows its `surroundings`."""

    surroundings: Surroundings

    def __new__(cls, text: str, surroundings: Surroundings) -> Self:
        """Return *text* with its surroundings attached."""
        message_text = super().__new__(cls, text)
        message_text.surroundings = surroundings
        return message_text


def surroundings_of(text: str) -> Surroundings:
    """Return the conversation around the text that a distiller was given. Any other string has an empty one."""
    return text.surroundings if isinstance(text, MessageText) else Surroundings()


class _Neighbours(NamedTuple):
    """The keys of the other messages in a message's session, in order."""

    before: list[int]
    after: list[int]


class Conversations:
    """The sessions of one batch of messages, which are given by key. Texts are read only when a distiller asks."""

    def __init__(self, db: Database, snapshot: Snapshot, keys: Iterable[int]) -> None:
        self.awaiting_answer: set[int] = set()
        """The keys of the messages whose answer a distiller looked at while the agent might still add to it."""
        self._db = db
        self._snapshot = snapshot
        self._session_of = {key: int(snapshot.session[key]) for key in keys if key < len(snapshot.session)}
        self._keys_by_session = snapshot.keys_by_session(set(self._session_of.values()))

    def surroundings_for(self, key: int) -> Surroundings:
        """Return the surroundings of one of the batch's messages."""
        session_keys = self._keys_by_session[self._session_of[key]] if key in self._session_of else None
        return _StoredSurroundings(
            key, session_keys, db=self._db, roles=self._snapshot.role, unfinished=self.awaiting_answer
        )


class _StoredSurroundings(Surroundings):
    """The surroundings of a stored message.

    Args:
        session_keys: The keys of the messages in its session, in order, or None if the index does not have it yet.
        roles: Every message's role, by key.
        unfinished: The set to add *key* to, if its answer is looked at while the agent might still add to it.
    """

    def __init__(
        self, key: int, session_keys: Array | None, *, db: Database, roles: Array, unfinished: set[int]
    ) -> None:
        self._key = key
        self._session_keys = session_keys
        self._db = db
        self._roles = roles
        self._unfinished = unfinished

    @cached_property
    def is_mid_task(self) -> bool:
        return bool((self._roles[self._neighbours.before] == TOOL).any())

    def last_reply(self) -> str:
        for key in reversed(self._neighbours.before):
            if self._roles[key] == ASSISTANT:
                return self._read_text(key)
        return ""

    def last_result(self) -> str:
        earlier = self._neighbours.before
        if earlier and self._roles[earlier[-1]] == TOOL:
            return self._read_text(earlier[-1])
        return ""

    def next_calls(self) -> Iterator[str]:
        later = self._neighbours.after
        answer = list(takewhile(lambda key: self._roles[key] != USER, later))
        if len(answer) == len(later) and len(answer) < _MAX_ANSWER_MESSAGES:
            self._unfinished.add(self._key)
        messages = list(message_reads.messages(self._db, answer[:_MAX_ANSWER_MESSAGES]))
        results = [message for message in messages if not message.tool]
        succeeded = {result.call for result in results if result_of(result).status == "ok"}
        yield from (message.text for message in messages if message.tool and message.call in succeeded)

    @cached_property
    def _neighbours(self) -> _Neighbours:
        keys = [] if self._session_keys is None else self._session_keys.tolist()
        if self._key not in keys:
            return _Neighbours([], [])
        place = keys.index(self._key)
        return _Neighbours(keys[:place], keys[place + 1 :])

    def _read_text(self, key: int) -> str:
        for message in message_reads.messages(self._db, [key]):
            return message.text
        return ""  # It has been erased since the snapshot was taken.
