"""Cut a forgotten statement out of the messages that make it, and out of the replies and titles that repeat it."""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from memd.forget.restatements import Evidence, Span, Wording, erase_spans, merge_spans
from memd.forget.scrub import FORGOTTEN
from memd.model.messages import MessageRow, SessionRow
from memd.store import message_reads, repeat_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession

_SHORT_TURN = 10
_SHORTEST_QUOTE = 12
"""A reply that holds a shorter message, such as "yes", need not be quoting it."""
_ARGUMENT_NAMES = re.compile(r"(?:[a-z]\w*: )+")  # "content: ", as a stored call has before a value.


class Retraction(Struct):
    """Something that was said, and is now forgotten."""

    actor: str
    project: str | None
    """None if it held in all projects."""
    texts: set[str]
    """Its wordings."""
    quotes: dict[int, set[str]]
    """By the id of each message that said it, the words in which it did."""
    until: int
    """A message that restates it after this time is left alone. With -1, only the turns that answered it are cut."""

    def reaches(self, actor: str, project: str | None) -> bool:
        """What has no project is recalled in all of them."""
        return actor == self.actor and (self.project is None or project in (None, self.project))


class Cut(Struct):
    """A message that stays, less some of its text."""

    message: StoredMessage
    text: str
    pieces: list[str]
    """What it loses."""


def cuts(db: Database, retractions: Sequence[Retraction], erased: Collection[int]) -> list[Cut]:
    """Return what the stored messages lose. Those with the keys *erased* go whole."""
    if not retractions:
        return []
    sessions = repeat_reads.all_sessions(db)
    quotes: dict[int, set[str]] = defaultdict(set)
    echoes: dict[int, list[Span]] = defaultdict(list)
    for retraction in retractions:
        for said in _saying(db, retraction):
            quotes[said.key] |= retraction.quotes[said.id]
            for key, spans in _in_answer(db, retraction, said):
                echoes[key] += spans
    for key, spans in _restated(db, retractions, sessions.values()):
        echoes[key] += spans

    keys = sorted({*quotes, *(key for key, spans in echoes.items() if spans)}.difference(erased))
    found = [
        _cut(db, message, quotes[message.key], echoes[message.key]) for message in message_reads.messages(db, keys)
    ]
    found = [cut for cut in found if cut.pieces]
    by_key = {cut.message.key: cut for cut in found}
    twins = {
        twin: key for twin, key in repeat_reads.twins(db, by_key).items() if twin not in by_key and twin not in erased
    }
    for twin in message_reads.messages(db, sorted(twins)):
        original = by_key[twins[twin.key]]
        found.append(Cut(twin, original.text, original.pieces))
    return found


def titles(db: Database, retractions: Sequence[Retraction]) -> list[int]:
    """Return the keys of the sessions whose title gives a statement away."""
    titled = [session for session in repeat_reads.all_sessions(db).values() if session.title] if retractions else []
    found = []
    for retraction in retractions:
        said_in = {
            session for session, _ in message_reads.places_of(db, message_reads.keys_of(db, retraction.quotes).values())
        }
        quotes = {quote.lower() for quotes in retraction.quotes.values() for quote in quotes}
        wordings = [Wording(text) for text in retraction.texts]
        for session in titled:
            title = session.title or ""
            is_own = session.key in said_in
            if not is_own and not (_is_reached(session, retraction) and session.started <= retraction.until):
                continue
            restates = any(wording.restatements(title) for wording in wordings)
            mentions = is_own and any(wording.mentions(title) for wording in wordings)
            if restates or mentions or (is_own and any(quote in title.lower() for quote in quotes)):
                found.append(session.key)
    return found


def as_rows(db: Database, found: Sequence[Cut], unplaced: Mapping[int, list[int]]) -> list[SessionRow]:
    """Return the shortened messages, each in a session that goes on holding it."""
    places = message_reads.places_of(db, [cut.message.key for cut in found])
    homes = {message: session for session, message in places if message not in unplaced.get(session, ())}
    sessions = session_reads.sessions(db, set(homes.values()))
    rows = []
    for cut in found:
        old, session = cut.message, sessions[homes[cut.message.key]]
        message = MessageRow(old.id, old.role, old.time, cut.text, old.native_id, settled=True)
        message.scripted = old.scripted
        message.tool = old.tool
        message.call = old.call
        message.detail = _detail_within(old.detail, cut.text)
        rows.append(SessionRow(session.id, session.native_id, session.agent, session.actor, [message]))
    return rows


def without_restatements(wordings: Sequence[Wording], text: str) -> str:
    return erase_spans(text, [span for wording in wordings for span in wording.restatements(text)])


def _saying(db: Database, retraction: Retraction) -> Iterator[StoredMessage]:
    return message_reads.messages(db, list(message_reads.keys_of(db, retraction.quotes).values()))


def _is_reached(session: StoredSession, retraction: Retraction) -> bool:
    return retraction.reaches(session.actor, session.project)


def _in_answer(db: Database, retraction: Retraction, said: StoredMessage) -> Iterator[tuple[int, list[Span]]]:
    """Yield the echoes in each message of the turns that answered *said*."""
    quotes = retraction.quotes[said.id]
    rest = erase_spans(said.text, _occurrences(said.text, quotes))
    wordings = [Wording(text, said_beside=rest) for text in retraction.texts]
    quotable = [quote for quote in quotes if len(quote) >= _SHORTEST_QUOTE]
    for turn in repeat_reads.answers_to(db, said.key):
        for message in message_reads.messages(db, turn):
            text = message.text
            spans = _occurrences(text, quotable)
            for wording in wordings:
                spans += wording.restatements(text) + wording.mentions(text, _sign_in(message, len(turn)))
            yield message.key, spans


def _sign_in(message: StoredMessage, turn_length: int) -> Evidence:
    """A tool's output is mostly what was there before, and a long turn's calls are mostly work."""
    if message.role != "tool":
        return "value"
    if turn_length > _SHORT_TURN:
        return "words"
    return "value" if message.tool else "name"


def _restated(
    db: Database, retractions: Sequence[Retraction], sessions: Collection[StoredSession]
) -> Iterator[tuple[int, list[Span]]]:
    """Yield the sentences that make a statement again, in each message within that statement's scope."""
    searches = []
    for retraction in retractions:
        if retraction.until >= 0:
            within = [session.key for session in sessions if _is_reached(session, retraction)]
            keys = repeat_reads.message_keys_until(db, within, retraction.until)
            searches += [(Wording(text), keys) for text in retraction.texts]
    for key, text in repeat_reads.texts(db, set().union(*(keys for _, keys in searches))):
        spans = [span for wording, keys in searches if key in keys for span in wording.restatements(text)]
        if spans:
            yield key, spans


def _cut(db: Database, message: StoredMessage, quotes: set[str], echoes: list[Span]) -> Cut:
    text = message.text
    quoted = _occurrences(text, quotes)
    # The sentence around a quote stays, and so does one from which a memory that stays was made.
    cited = repeat_reads.quotes_of(db, message.id) - quotes if echoes else set()
    kept = quoted + _occurrences(text, cited)
    spans = [span for span in echoes if not any(_overlap(span, other) for other in kept)]
    if message.tool:
        spans = [value for span in spans if (value := _argument_value(text, span))]
    spans = [(start, end) for start, end in merge_spans(quoted + spans) if text[start:end] != FORGOTTEN]
    return Cut(message, erase_spans(text, spans), [text[start:end] for start, end in spans])


def _argument_value(call: str, span: Span) -> Span | None:
    """Narrow *span* so that a call keeps its first line, which names the tool, and the names of its arguments."""
    start, end = max(span[0], call.find("\n") + 1 or len(call)), span[1]
    if names := _ARGUMENT_NAMES.match(call, start, end):
        start = names.end()
    return (start, end) if start < end else None


def _detail_within(detail: str | None, text: str) -> str | None:
    """Return a call's detail, less the files, steps and subject that its *text* no longer holds."""
    if not detail:
        return None
    fields = json.loads(detail)
    if "files" in fields:
        fields["files"] = [path for path in fields["files"] if path in text]
    if "plan" in fields:
        fields["plan"] = [step for step in fields["plan"] if step[0] in text]
    if "task" in fields:
        fields["task"] = {name: value for name, value in fields["task"].items() if value in text}
    return json.dumps(fields)


def _occurrences(text: str, quotes: Iterable[str]) -> list[Span]:
    return [match.span() for quote in quotes if quote for match in re.finditer(re.escape(quote), text)]


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
