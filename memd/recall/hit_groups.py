"""Arrange a search's matches for reading: repeats folded, grouped by episode, and what holds now first.

An *episode* is one request and all that came of it, and a *piece* is an episode with its session. A *key* is a
message's number in this store. A *scope* is what one call may see. A text's *weight* tells how much of the query it
holds, where rare words count for more.
"""

from collections import Counter, defaultdict
from collections.abc import Set
from dataclasses import dataclass, field
from typing import NamedTuple

from memd import protocol
from memd.experience.history import Piece
from memd.model.ids import show_id
from memd.protocol.paging import format_cursor, parse_cursor
from memd.recall.candidates import SearchInputs
from memd.recall.episodes import EpisodeReader
from memd.recall.query import Query
from memd.recall.scope import Scope
from memd.recall.search import Match
from memd.recall.snippets import SnippetCutter
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.text import prompts, reversals
from memd.text.clean import one_line

_FULL_HITS = 2
"""How many hits of one episode keep their whole score."""
_CROWDING = 0.6
"""Each further hit of that episode has its score multiplied by this once more."""
_LEAST_FOLDED_WORDS = 3
"""A shorter line of tool output says too little to stand for the whole."""
_CORRECTION_CHARS = 300
_SUBJECT_CHARS = 300
"""How much of a request's start says what it is about."""
_LEAST_SUBJECT_SHARE = 0.6
"""The share of the query's weight that a later request must have, to be about the same subject."""
_LEAST_REVERSAL_SHARE = 0.3
"""A request to undo something needs only this share, if the paths of the files that it edited make up the rest."""
_NEARLY_AS_GOOD = 0.8
"""The share of an earlier group's score that a later one needs to go before it, unless it undoes something."""


class GroupedPage(NamedTuple):
    """A page of groups, with the cursor of the next."""

    groups: list[protocol.HitGroup]
    next: str | None


@dataclass
class _Group:
    """The matches of one piece, or a single match that is in none."""

    piece: Piece | None
    folds: list[list[Match]] = field(default_factory=list)
    """Each is a match and then its repeats. The best comes first."""
    subject: str = ""
    """The start of its request."""
    request_ids: tuple[str, str] = ("", "")
    """The ids of its session and its request."""
    is_revisited: bool = False

    @property
    def score(self) -> float:
        return self.folds[0][0].ranked.score

    @property
    def files(self) -> Set[str]:
        """The files that its piece edited."""
        return self.piece.episode.edits.keys() if self.piece else set()

    @property
    def is_reversal(self) -> bool:
        """Whether its piece was asked to undo something, and edited a file."""
        return bool(self.files) and reversals.is_reversal(self.subject)


class HitGrouper:
    """Makes the groups of one search at a time."""

    def __init__(self, db: Database, episodes: EpisodeReader) -> None:
        self._db = db
        self._episodes = episodes

    def page(
        self, matches: list[Match], query: Query, inputs: SearchInputs, *, scope: Scope, limit: int, cursor: str | None
    ) -> GroupedPage:
        """Return the groups of the next *limit* folded matches. The *matches* are the best first."""
        (start,) = parse_cursor(cursor, 1) or (0,)
        cutter = SnippetCutter(query, inputs.index.rarity)
        pieces = self._episodes.holding(scope, (match.message for match in matches))
        folds = _spread(_fold(matches, cutter), pieces)
        groups = _group(folds[start : start + limit], pieces)
        self._read_requests(groups)
        groups = _current_first(groups, cutter, cutter.weigh(query.text))

        described = self._episodes.describe([group.piece for group in groups if group.piece])
        by_request = {(episode["session"], episode["message"]): episode for episode in described}
        shown = [self._describe(group, by_request.get(group.request_ids), cutter) for group in groups]
        return GroupedPage(shown, format_cursor(start + limit) if len(folds) > start + limit else None)

    def corrected(self, matches: list[Match], scope: Scope) -> list[str]:
        """Return the ids of the matches that came before a correction in their episode."""
        messages = [match.message for match in matches]
        pieces = self._episodes.holding(scope, messages)
        return [
            show_id(message.id)
            for message in messages
            if message.key in pieces and message.time < pieces[message.key].episode.corrected_at
        ]

    def _read_requests(self, groups: list[_Group]) -> None:
        keys = [group.piece.episode.request for group in groups if group.piece]
        requests = {message.key: message for message in message_reads.messages(self._db, keys)}
        for group in groups:
            if group.piece and (request := requests.get(group.piece.episode.request)):
                start = prompts.plan_start(request.text)
                group.subject = request.text[start : start + _SUBJECT_CHARS]
                group.request_ids = (show_id(group.piece.session.id), show_id(request.id))

    def _describe(self, group: _Group, episode: protocol.Episode | None, cutter: SnippetCutter) -> protocol.HitGroup:
        correction = self._last_correction(group.piece) if group.piece else None
        hits = [
            protocol.GroupedHit(
                **fold[0].hit(cutter),
                repeats=len(fold),
                sessions=len({match.home.key for match in fold}),
                is_corrected=bool(correction and fold[0].message.time < correction.time),
            )
            for fold in group.folds
        ]
        hits.sort(key=lambda hit: hit["is_corrected"])
        return protocol.HitGroup(
            episode=episode,
            hits=hits,
            correction=one_line(correction.text, _CORRECTION_CHARS)
            if correction and hits[-1]["is_corrected"]
            else None,
            is_revisited=group.is_revisited,
        )

    def _last_correction(self, piece: Piece) -> StoredMessage | None:
        """Return the last prompt of a piece that said that a reply was wrong."""
        key = piece.episode.correction
        return next(iter(message_reads.messages(self._db, [key])), None) if key else None


def _fold(matches: list[Match], cutter: SnippetCutter) -> list[list[Match]]:
    """Put together the matches of one actor and project that say the same."""
    folds = defaultdict(list)
    for match in matches:
        message = match.message
        folds[match.home.actor, match.home.project, message.role, message.tool, _gist(message, cutter)].append(match)
    return list(folds.values())


def _gist(message: StoredMessage, cutter: SnippetCutter) -> str:
    """Return what repeats must share: of a tool's output the line that fits best, and otherwise the whole text."""
    text = message.text
    if message.role == "tool" and not message.tool:
        line = cutter.best_line(text)
        if len(line.split()) >= _LEAST_FOLDED_WORDS:
            text = line
    return " ".join(text.split())


def _spread(folds: list[list[Match]], pieces: dict[int, Piece]) -> list[list[Match]]:
    """Order the folds by their scores, which are lowered where one episode would fill the page."""
    counts: Counter[object] = Counter()
    scored = []
    for fold in folds:
        name = _group_name(fold, pieces)
        counts[name] += 1
        scored.append((fold[0].ranked.score * _CROWDING ** max(0, counts[name] - _FULL_HITS), fold))
    return [fold for _, fold in sorted(scored, key=lambda pair: -pair[0])]


def _group(folds: list[list[Match]], pieces: dict[int, Piece]) -> list[_Group]:
    groups: dict[object, _Group] = {}
    for fold in folds:
        groups.setdefault(_group_name(fold, pieces), _Group(pieces.get(fold[0].message.key))).folds.append(fold)
    return list(groups.values())


def _group_name(fold: list[Match], pieces: dict[int, Piece]) -> object:
    key = fold[0].message.key
    return pieces[key].position if key in pieces else key


def _current_first(groups: list[_Group], cutter: SnippetCutter, query_weight: float) -> list[_Group]:
    """Move each group before the first one that it revisits."""
    ordered: list[_Group] = []
    for group in groups:
        is_on_subject = query_weight > 0 and _is_on_subject(group, cutter, query_weight)
        revisited = [
            position for position, other in enumerate(ordered) if is_on_subject and _revisits(group, other, cutter)
        ]
        for position in revisited:
            ordered[position].is_revisited = True
        ordered.insert(min(revisited, default=len(ordered)), group)
    return ordered


def _is_on_subject(group: _Group, cutter: SnippetCutter, query_weight: float) -> bool:
    """Whether a group's request is about what the query asks. "Remove the retries" need not say from what."""
    share = cutter.weigh(group.subject) / query_weight
    if group.is_reversal and share >= _LEAST_REVERSAL_SHARE:
        share = cutter.weigh("\n".join([group.subject, *group.files])) / query_weight
    return share >= _LEAST_SUBJECT_SHARE


def _revisits(later: _Group, earlier: _Group, cutter: SnippetCutter) -> bool:
    """Whether a piece changed an earlier one's files, and either asked to undo something or fits the query as well.

    An undoing also outdates a piece that edited nothing, and so only told how things were.
    """
    if not later.piece or not earlier.piece or later.piece.position < earlier.piece.position:
        return False
    new, old = later.piece.session, earlier.piece.session
    if (new.actor, new.project) != (old.actor, old.project):
        return False
    shares_files = not later.files.isdisjoint(earlier.files)
    if later.is_reversal:
        return shares_files or not earlier.files
    if not shares_files:
        return False
    fits_as_well = cutter.weigh(later.subject) >= cutter.weigh(earlier.subject)
    return fits_as_well and later.score >= _NEARLY_AS_GOOD * earlier.score
