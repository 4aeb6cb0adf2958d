"""Give a distiller the conversation around a person's message.

A distiller is a function that takes a message's text and returns the statements in it that are worth remembering. It
can pass that text to `surroundings_of`. A message's key is the number by which the store and the index know it.
A snapshot is the index's arrays at one moment, which give each message's session and role by its key.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import NamedTuple, Self

from memd.index.arrays import ASSISTANT, TOOL, USER, Snapshot
from memd.store import message_reads
from memd.store.database import Database
from memd.store.typed_calls import result_of

_MAX_ANSWER_MESSAGES = 40
"""How far into the agent's answer a distiller may look."""
_FEWEST_READ_AHEAD = 20


class Surroundings:
    """What a distiller may ask about a message's conversation. This base class answers for a message that has none."""

    @property
    def is_mid_task(self) -> bool:
        """Whether the agent had already used a tool in the session."""
        return False

    @property
    def follows_result(self) -> bool:
        """Whether the message directly follows a tool's output."""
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


class _Session(NamedTuple):
    """The messages of a session, in order."""

    keys: list[int]
    roles: bytes


_NOT_INDEXED = _Session([], b"")


class Conversations:
    """The sessions of one batch of messages, which are given by key. Texts are read only when a distiller asks."""

    def __init__(self, db: Database, snapshot: Snapshot, keys: Iterable[int]) -> None:
        self.awaiting_answer: set[int] = set()
        """The keys of the messages whose answer a distiller looked at while the agent might still add to it."""
        self._db = db
        self._session_of = {key: int(snapshot.session[key]) for key in keys if key < len(snapshot.session)}
        self._sessions = {
            session: _Session(keys.tolist(), bytes(snapshot.role[keys].tolist()))
            for session, keys in snapshot.keys_by_session(set(self._session_of.values())).items()
        }

    def surroundings_for(self, key: int) -> Surroundings:
        """Return the surroundings of one of the batch's messages."""
        return self._surroundings(key)

    @contextmanager
    def reading_ahead(self, keys: Iterable[int]) -> Iterator[None]:
        """Within this block, have at hand what came just before these messages. One query costs as much as 30 rows."""
        surroundings = list(map(self._surroundings, keys))
        earlier = {key for each in surroundings for key in (each.last_reply_key, each.last_result_key) if key}
        with message_reads.reading_each_once():
            if len(surroundings) >= _FEWEST_READ_AHEAD:
                list(message_reads.messages(self._db, sorted(earlier)))
            yield

    def _surroundings(self, key: int) -> "_StoredSurroundings":
        session = self._sessions[self._session_of[key]] if key in self._session_of else _NOT_INDEXED
        return _StoredSurroundings(key, session, db=self._db, unfinished=self.awaiting_answer)


class _StoredSurroundings(Surroundings):
    """The surroundings of a stored message.

    Args:
        unfinished: The set to add *key* to, if its answer is looked at while the agent might still add to it.
    """

    def __init__(self, key: int, session: _Session, *, db: Database, unfinished: set[int]) -> None:
        self._key = key
        self._db = db
        self._unfinished = unfinished
        try:
            self._place = session.keys.index(key)
            self._session = session
        except ValueError:
            self._place = 0
            self._session = _NOT_INDEXED

    @property
    def is_mid_task(self) -> bool:
        return self._session.roles.find(TOOL, 0, self._place) >= 0

    @property
    def follows_result(self) -> bool:
        return self._place > 0 and self._session.roles[self._place - 1] == TOOL

    @property
    def last_reply_key(self) -> int:
        """The key of `last_reply`, or 0."""
        place = self._session.roles.rfind(ASSISTANT, 0, self._place)
        return self._session.keys[place] if place >= 0 else 0

    @property
    def last_result_key(self) -> int:
        """The key of `last_result`, or 0."""
        return self._session.keys[self._place - 1] if self.follows_result else 0

    def last_reply(self) -> str:
        return self._read_text(self.last_reply_key)

    def last_result(self) -> str:
        return self._read_text(self.last_result_key)

    def next_calls(self) -> Iterator[str]:
        next_prompt = self._session.roles.find(USER, self._place + 1)
        answer = self._session.keys[self._place + 1 : next_prompt if next_prompt >= 0 else None]
        if next_prompt < 0 and len(answer) < _MAX_ANSWER_MESSAGES:
            self._unfinished.add(self._key)
        messages = list(message_reads.messages(self._db, answer[:_MAX_ANSWER_MESSAGES]))
        results = [message for message in messages if not message.tool]
        succeeded = {result.call for result in results if result_of(result).status == "ok"}
        yield from (message.text for message in messages if message.tool and message.call in succeeded)

    def _read_text(self, key: int) -> str:
        for message in message_reads.messages(self._db, [key] if key else []):
            return message.text
        return ""  # There is none, or it has been erased since the snapshot was taken.
