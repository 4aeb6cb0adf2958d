"""Find each time that an error was seen, and what ended it.

A *sighting* is a prompt, or a command's output, that holds the error. A *piece* is an episode with its session. A
*lesson* is a command that was wrong in itself, with the one that worked instead.
"""

from collections import defaultdict
from typing import NamedTuple, cast

from memd import protocol
from memd.errors import Invalid
from memd.experience.history import Piece
from memd.experience.lessons import Lesson, Lessons
from memd.index.arrays import ASSISTANT
from memd.model.ids import show_id
from memd.protocol import OWNER
from memd.recall import aftermath
from memd.recall.advice import describe_lesson
from memd.recall.aftermath import Sighting
from memd.recall.episodes import EpisodeReader
from memd.recall.experience import Experience
from memd.recall.query import parse
from memd.recall.scope import Scope
from memd.recall.scope_resolver import ScopeResolver
from memd.recall.search import Searcher
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.store.typed_calls import call_of, result_of
from memd.system import times
from memd.text import exchanges
from memd.text.clean import clean, one_line
from memd.text.error_wording import Wording, wordings_of

_MOST_CANDIDATES = 3000
"""How many messages with all of an error's words are read."""
_CALL_WITHIN = 12
"""How many messages from its result a call is looked for."""
_ENDINGS = 3
_MOST_LESSONS = 3
_MOST_PIECES = 30
"""How many of the latest pieces with the error are read for what followed it."""
_LINE_CHARS = 300


class _Occasion(NamedTuple):
    """The sightings in one piece, the earliest first."""

    piece: Piece
    sightings: list[Sighting]


class FixFinder:
    """Answers for one actor at a time, who by default is the machine's owner."""

    def __init__(
        self,
        db: Database,
        experience: Experience,
        *,
        episodes: EpisodeReader,
        scopes: ScopeResolver,
        searcher: Searcher,
    ) -> None:
        self._db = db
        self._experience = experience
        self._episodes = episodes
        self._scopes = scopes
        self._searcher = searcher

    def find(self, params: protocol.FixParams) -> protocol.Fix:
        """Return an error's sightings as one entry, with a lesson's remedy or else what the latest episodes did."""
        wordings = wordings_of(clean(params["error"]))
        if not wordings:
            raise Invalid("error must hold some words of the error message.")
        scope = self._scopes.resolve(cast(protocol.Filters, {**params, "actor": params.get("actor") or OWNER}))
        occasions: list[_Occasion] = []
        seen = None
        for wording in wordings:
            if occasions := self._occasions(wording, scope):
                seen = _sum_up(occasions, wording)
                break
        fix = protocol.Fix(seen=seen, lessons=[], endings=[], was_blocked=False)
        if lessons := _lessons_for(params["error"], occasions, self._experience.within(scope).lessons):
            fix["lessons"] = [describe_lesson(lesson) for lesson in lessons[:_MOST_LESSONS]]
        else:
            self._add_endings(fix, occasions[:_MOST_PIECES], params.get("limit", _ENDINGS))
        return fix

    def _occasions(self, wording: Wording, scope: Scope) -> list[_Occasion]:
        """Return the pieces in which the error was seen, the one with the latest sighting first."""
        query = parse(" ".join(f'"{word}"' for word in wording.words))
        inputs = self._searcher.prepare(query, "keyword", scope)
        allowed = inputs.allowed & (inputs.snapshot.role != ASSISTANT)
        keys = list(inputs.index.best(query.index_query(), allowed, _MOST_CANDIDATES)) if allowed.any() else []
        candidates = (message for message in message_reads.messages(self._db, keys) if not message.tool)
        with_lines = [(message, line) for message in candidates if (line := wording.line_in(message.text))]
        pieces = self._episodes.holding(scope, (message for message, _ in with_lines))
        calls = self._calls_of([message for message, _ in with_lines if message.key in pieces], pieces)

        by_position = defaultdict(list)
        for message, line in sorted(with_lines, key=lambda pair: (pair[0].time, pair[0].key)):
            command = call_of(calls[message.key]).command if message.key in calls else ""
            if message.key in pieces and _is_sighting(message, command):
                by_position[pieces[message.key].position].append(Sighting(message, line, command))
        occasions = [_Occasion(pieces[found[0].message.key], found) for found in by_position.values()]
        return sorted(occasions, key=lambda occasion: -occasion.sightings[-1].message.time)

    def _calls_of(self, messages: list[StoredMessage], pieces: dict[int, Piece]) -> dict[int, StoredMessage]:
        """Return, by the key of each tool's result among the messages, the call that it answers."""
        nearby = {}
        for result in messages:
            if result.call:
                keys = pieces[result.key].episode.keys
                position = keys.index(result.key)
                # The nearest come first. A result may be recorded just before its call.
                nearby[result.key] = [*keys[max(0, position - _CALL_WITHIN) : position][::-1], *keys[position:][1:2]]
        wanted = sorted({key for keys in nearby.values() for key in keys})
        calls = {message.key: message for message in message_reads.messages(self._db, wanted) if message.tool}
        found = {}
        for result in messages:
            own = [calls[key] for key in nearby.get(result.key, ()) if key in calls and calls[key].call == result.call]
            if own:
                found[result.key] = own[0]
        return found

    def _add_endings(self, fix: protocol.Fix, occasions: list[_Occasion], limit: int) -> None:
        """Add what the latest pieces did after the error. Only the surest kind of ending that there is counts."""
        asked_for = {piece.position for piece, sightings in occasions if sightings[0].message.role != "tool"}
        found = []
        for piece, sightings in occasions:
            messages = list(message_reads.messages(self._db, piece.episode.keys.tolist()))
            followed = aftermath.after(piece.episode, messages, sightings)
            if followed is None:
                fix["was_blocked"] = True
            elif followed.has_acted or (piece.position in asked_for and piece.episode.outcome):
                found.append((piece, followed))
        acted = [pair for pair in found if pair[1].has_acted]
        sure = [pair for pair in acted if pair[1].passed or pair[0].position in asked_for]
        for piece, followed in (sure or acted or found)[:limit]:
            fix["endings"] += [
                protocol.Ending(
                    episode=episode, files=followed.files, commands=followed.commands, passed=followed.passed
                )
                for episode in self._episodes.describe([piece])
            ]


def _is_sighting(message: StoredMessage, command: str) -> bool:
    """Whether a message reports the error. Source code that was only read may hold its words too."""
    if message.role != "tool":
        return exchanges.is_request(exchanges.Utterance(message.role, message.text))
    return result_of(message).status in ("failed", "refused") or aftermath.does_something(command)


def _sum_up(occasions: list[_Occasion], wording: Wording) -> protocol.Sightings:
    latest = occasions[0].sightings[-1]
    return protocol.Sightings(
        text=one_line(wording.excerpt(latest.line, _LINE_CHARS - 1), _LINE_CHARS),
        is_exact=wording.is_exact,
        times=sum(len(occasion.sightings) for occasion in occasions),
        sessions=len({occasion.piece.session.key for occasion in occasions}),
        first=times.iso(min(occasion.sightings[0].message.time for occasion in occasions)),
        last=times.iso(latest.message.time),
        session=show_id(occasions[0].piece.session.id),
        message=show_id(latest.message.id),
    )


def _lessons_for(error: str, occasions: list[_Occasion], lessons: Lessons) -> list[Lesson]:
    """Return the lessons for the error as it was given, or else as it was last seen, which may be more complete."""
    latest = occasions[0].sightings[-1] if occasions else None
    return lessons.after(error) or (lessons.after(latest.line, latest.command) if latest else [])
