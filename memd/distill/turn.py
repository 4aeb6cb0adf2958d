"""A person's message together with the conversation around it."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from itertools import takewhile

from memd.index.arrays import ASSISTANT, TOOL, USER, Snapshot
from memd.store import message_reads
from memd.store.database import Database

_MOST_CALLS = 40
"""How far into the agent's answer a distiller may look."""


class Surroundings:
    """What a distiller may ask about a message's conversation. This one has none."""

    @property
    def is_mid_task(self) -> bool:
        """Whether the agent had already used a tool in the session."""
        return False

    def last_reply(self) -> str:
        """Return what the agent said last before the message."""
        return ""

    def last_result(self) -> str:
        """Return the tool output that the message directly follows, as an answer follows its question."""
        return ""

    def next_calls(self) -> Iterator[str]:
        """Yield the tool calls that the agent made in answer, and that went through."""
        yield from ()


class Turn(str):
    """The text of a message, which also knows its `surroundings`."""

    surroundings: Surroundings

    def __new__(cls, text: str, surroundings: Surroundings) -> "Turn":
        turn = super().__new__(cls, text)
        turn.surroundings = surroundings
        return turn


def surroundings_of(text: str) -> Surroundings:
    return text.surroundings if isinstance(text, Turn) else Surroundings()


class Conversations:
    """The sessions of one batch of messages, which are given by key."""

    def __init__(self, db: Database, view: Snapshot, keys: Iterable[int]) -> None:
        self.db, self.view = db, view
        self.unfinished: set[int] = set()
        """The keys of messages whose answer was looked at while it might still go on."""
        self._session_of = {key: int(view.session[key]) for key in keys if key < len(view.session)}
        self._keys = view.keys_in(set(self._session_of.values()))

    def around(self, key: int) -> Surroundings:
        return _Stored(self, key)

    def keys_with(self, key: int) -> list[int]:
        """Return the keys of a session that holds a message, in order."""
        return self._keys[self._session_of[key]].tolist() if key in self._session_of else []


class _Stored(Surroundings):
    def __init__(self, conversations: Conversations, key: int) -> None:
        self._conversations, self._key = conversations, key
        self._roles = conversations.view.role

    @cached_property
    def is_mid_task(self) -> bool:
        return bool((self._roles[self._sides[0]] == TOOL).any())

    def last_reply(self) -> str:
        replies = (key for key in reversed(self._sides[0]) if self._roles[key] == ASSISTANT)
        return self._text(next(replies, None))

    def last_result(self) -> str:
        earlier = self._sides[0]
        return self._text(earlier[-1]) if earlier and self._roles[earlier[-1]] == TOOL else ""

    def next_calls(self) -> Iterator[str]:
        later = self._sides[1]
        answer = list(takewhile(lambda key: self._roles[key] != USER, later))
        if len(answer) == len(later) < _MOST_CALLS:
            self._conversations.unfinished.add(self._key)
        messages = list(message_reads.messages(self._conversations.db, answer[:_MOST_CALLS]))
        succeeded = {each.call for each in messages if not each.tool and not each.detail}
        yield from (each.text for each in messages if each.tool and each.call in succeeded)

    @cached_property
    def _sides(self) -> tuple[list[int], list[int]]:
        """The keys before the message, and those after it."""
        keys = self._conversations.keys_with(self._key)
        if self._key not in keys:
            return [], []
        place = keys.index(self._key)
        return keys[:place], keys[place + 1 :]

    def _text(self, key: int | None) -> str:
        found = message_reads.messages(self._conversations.db, [] if key is None else [key])
        return next((message.text for message in found), "")
