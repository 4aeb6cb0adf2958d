"""Cut a forgotten statement out of the messages that make it, and out of the replies and titles that repeat it.

Nothing is changed here: the functions return what is to be cut. A key is the number of a stored message or session.

A turn is the messages that answer one prompt. A span is a start and an end within a text. An actor is the person whom a
session or memory concerns. A fork is a session that began as a copy of another.
"""

import json
import re
from collections import defaultdict
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from msgspec import Struct

from memd.forget.restatements import Evidence, Span, Wording, erase_spans, merge_spans
from memd.forget.scrub import FORGOTTEN
from memd.model.messages import MessageRow, SessionRow
from memd.store import message_reads, restatement_reads, session_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.store.tombstones import NOT_FORGOTTEN

_SHORT_TURN = 10
"""A turn with more messages than this is mostly work, and not an answer."""
_SHORTEST_QUOTE = 12
"""In characters. A reply that holds a shorter message, such as "yes", need not be quoting it."""
_ARGUMENT_NAMES = re.compile(r"(?:[a-z]\w*: )+")  # As in "content: ", as a stored call has before a value.


class Retraction(Struct):
    """A statement that was made, and is forgotten."""

    actor: str
    project: str | None
    """None if the statement held in all projects."""
    texts: set[str]
    """The statement's wordings."""
    quotes: dict[int, set[str]]
    """By the id of each message that made the statement, the words in which it did."""
    until: int
    """A message that restates it after this time, in microseconds since the epoch, is left alone."""

    @property
    def covers_restatements(self) -> bool:
        """Whether the statement is cut wherever it is made again, and not only from the turns that answered it."""
        return self.until > NOT_FORGOTTEN

    def reaches(self, actor: str, project: str | None) -> bool:
        """Whether this actor's text in this project is in scope. Text with no project is recalled in all of them."""
        return actor == self.actor and (self.project is None or project in (None, self.project))

    def all_quotes(self) -> set[str]:
        """Return the words in which any message made the statement."""
        return set().union(*self.quotes.values())


class Cut(Struct):
    """A message that stays, less some of its text."""

    message: StoredMessage
    text: str
    """What is left."""
    pieces: list[str]
    """What the message loses."""


def find_cuts(db: Database, retractions: Sequence[Retraction], erased: Collection[int]) -> list[Cut]:
    """Return what the stored messages lose. Those with the keys *erased* are left out, since they go whole."""
    if not retractions:
        return []
    quotes: dict[int, set[str]] = defaultdict(set)
    repeats: dict[int, list[Span]] = defaultdict(list)
    for retraction in retractions:
        for stating in message_reads.messages(db, _stating_keys(db, retraction)):
            quotes[stating.key] |= retraction.quotes[stating.id]
            for key, spans in _repeats_in_answers(db, retraction, stating):
                repeats[key] += spans
    for key, spans in _restatements(db, retractions):
        repeats[key] += spans

    keys = set(quotes) | {key for key, spans in repeats.items() if spans}
    cuts = []
    for message in message_reads.messages(db, sorted(keys.difference(erased))):
        cut = _cut(db, message, quotes=quotes[message.key], repeats=repeats[message.key])
        if cut.pieces:
            cuts.append(cut)
    return cuts + _cuts_of_twins(db, cuts, erased)


def sessions_losing_title(db: Database, retractions: Sequence[Retraction]) -> list[int]:
    """Return the keys of the sessions whose title gives a forgotten statement away."""
    if not retractions:
        return []
    sessions = restatement_reads.all_sessions(db).values()
    keys = []
    for retraction in retractions:
        stated_in = {session_key for session_key, _ in message_reads.places_of(db, _stating_keys(db, retraction))}
        quotes = {quote.lower() for quote in retraction.all_quotes()}
        wordings = [Wording(text) for text in retraction.texts]
        for session in sessions:
            if not session.title:
                continue
            if session.key in stated_in:
                gives_away = _restates(session.title, wordings) or _hints_at(session.title, wordings, quotes)
            else:
                is_in_scope = retraction.reaches(session.actor, session.project) and session.started <= retraction.until
                gives_away = is_in_scope and _restates(session.title, wordings)
            if gives_away:
                keys.append(session.key)
    return keys


def shortened_rows(db: Database, cuts: Sequence[Cut], leaving: Mapping[int, list[int]]) -> list[SessionRow]:
    """Return the shortened messages as rows to store, each in a session that goes on holding it.

    Args:
        leaving: By a session's key, the keys of the messages that the same forget takes out of that session.
    """
    holders = {}
    for session_key, message_key in message_reads.places_of(db, [cut.message.key for cut in cuts]):
        if message_key not in leaving.get(session_key, ()):
            holders[message_key] = session_key
    sessions = session_reads.sessions(db, set(holders.values()))
    rows = []
    for cut in cuts:
        session = sessions[holders[cut.message.key]]
        row = SessionRow(
            id=session.id,
            native_id=session.native_id,
            agent=session.agent,
            actor=session.actor,
            messages=[_shortened_message(cut)],
        )
        rows.append(row)
    return rows


def without_restatements(wordings: Sequence[Wording], text: str) -> str:
    """Return a text in which each sentence that makes one of the statements is replaced by a placeholder."""
    spans = []
    for wording in wordings:
        spans += wording.restatements(text)
    return erase_spans(text, spans)


def _stating_keys(db: Database, retraction: Retraction) -> list[int]:
    """Return the keys of the stored messages that made the statement."""
    return list(message_reads.keys_of(db, retraction.quotes).values())


def _restates(title: str, wordings: Iterable[Wording]) -> bool:
    return any(wording.restatements(title) for wording in wordings)


def _hints_at(title: str, wordings: Iterable[Wording], lowercase_quotes: Iterable[str]) -> bool:
    mentions = any(wording.mentions(title) for wording in wordings)
    return mentions or any(quote in title.lower() for quote in lowercase_quotes)


def _cuts_of_twins(db: Database, cuts: list[Cut], erased: Collection[int]) -> list[Cut]:
    """Return the same cuts for the messages' twins: the copies that forks hold under other ids."""
    by_key = {cut.message.key: cut for cut in cuts}
    originals = restatement_reads.twins(db, by_key)
    twin_keys = sorted(key for key in originals if key not in by_key and key not in erased)
    twin_cuts = []
    for twin in message_reads.messages(db, twin_keys):
        original = by_key[originals[twin.key]]
        twin_cuts.append(Cut(twin, original.text, original.pieces))
    return twin_cuts


def _shortened_message(cut: Cut) -> MessageRow:
    stored = cut.message
    return MessageRow(
        id=stored.id,
        role=stored.role,
        time=stored.time,
        text=cut.text,
        native_id=stored.native_id,
        scripted=stored.scripted,
        tool=stored.tool,
        call=stored.call,
        detail=_detail_within(stored.detail, cut.text),
        settled=True,
    )


def _repeats_in_answers(
    db: Database, retraction: Retraction, stating: StoredMessage
) -> Iterator[tuple[int, list[Span]]]:
    """Yield the key of each message in the turns that answered *stating*, and where it gives the statement away."""
    quotes = retraction.quotes[stating.id]
    rest = erase_spans(stating.text, _occurrences(stating.text, quotes))
    wordings = [Wording(text, said_beside=rest) for text in retraction.texts]
    quotable = [quote for quote in quotes if len(quote) >= _SHORTEST_QUOTE]
    for turn in restatement_reads.answers_to(db, stating.key):
        for message in message_reads.messages(db, turn):
            spans = _occurrences(message.text, quotable)
            for wording in wordings:
                spans += wording.restatements(message.text)
                spans += wording.mentions(message.text, _evidence_needed(message, len(turn)))
            yield message.key, spans


def _evidence_needed(message: StoredMessage, turn_length: int) -> Evidence:
    """Return how much of a statement a message must show to lose a sentence.

    A tool's output is mostly what was there before, and a long turn's calls are mostly work, so they need more.
    """
    if message.role != "tool":
        return "value"
    if turn_length > _SHORT_TURN:
        return "words"
    return "value" if message.tool else "name"


def _restatements(db: Database, retractions: Sequence[Retraction]) -> Iterator[tuple[int, list[Span]]]:
    """Yield the key of each message in a statement's scope that makes the statement again, and where it does."""
    covering = [retraction for retraction in retractions if retraction.covers_restatements]
    if not covering:
        return
    sessions = restatement_reads.all_sessions(db).values()
    searches = []
    all_keys: set[int] = set()
    for retraction in covering:
        in_scope = [session.key for session in sessions if retraction.reaches(session.actor, session.project)]
        keys = restatement_reads.message_keys_until(db, in_scope, retraction.until)
        for text in retraction.texts:
            searches.append((Wording(text), keys))
            all_keys.update(keys)
    for key, text in restatement_reads.texts(db, all_keys):
        spans = []
        for wording, keys in searches:
            if key in keys:
                spans += wording.restatements(text)
        if spans:
            yield key, spans


def _cut(db: Database, message: StoredMessage, *, quotes: set[str], repeats: list[Span]) -> Cut:
    """Return a message without the *quotes* in which it made a statement, and the sentences that repeat one."""
    text = message.text
    quoted = _occurrences(text, quotes)
    # The sentence around a quote stays, and so does a sentence that a surviving memory was made from.
    still_cited = restatement_reads.quotes_of(db, message.id) - quotes if repeats else set()
    protected = quoted + _occurrences(text, still_cited)
    spans = [span for span in repeats if not any(_overlap(span, other) for other in protected)]
    if message.tool:
        values = [_argument_value(text, span) for span in spans]
        spans = [value for value in values if value]
    spans = [(start, end) for start, end in merge_spans(quoted + spans) if text[start:end] != FORGOTTEN]
    return Cut(message, erase_spans(text, spans), [text[start:end] for start, end in spans])


def _argument_value(call: str, span: Span) -> Span | None:
    """Narrow *span* so that a call keeps its first line, which names the tool, and the names of its arguments."""
    if "\n" not in call:
        return None
    second_line = call.index("\n") + 1
    start, end = span
    start = max(start, second_line)
    if names := _ARGUMENT_NAMES.match(call, start, end):
        start = names.end()
    return (start, end) if start < end else None


def _detail_within(detail: str | None, text: str) -> str | None:
    """Return a call's detail, less the command, files, steps and subject that its *text* no longer holds."""
    if not detail:
        return None
    fields = json.loads(detail)
    for name in ("command", "folder"):
        value = fields.get(name, [])
        if not all(word in text for word in (value if isinstance(value, list) else [value])):
            del fields[name]
    if "files" in fields:
        fields["files"] = [path for path in fields["files"] if path in text]
    if "plan" in fields:
        fields["plan"] = [step for step in fields["plan"] if step[0] in text]
    if "task" in fields:
        fields["task"] = {name: value for name, value in fields["task"].items() if value in text}
    return json.dumps(fields)


def _occurrences(text: str, quotes: Iterable[str]) -> list[Span]:
    spans = []
    for quote in filter(None, quotes):
        spans += [match.span() for match in re.finditer(re.escape(quote), text)]
    return spans


def _overlap(one: Span, other: Span) -> bool:
    return one[0] < other[1] and other[0] < one[1]
