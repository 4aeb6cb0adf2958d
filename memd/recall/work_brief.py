"""Write the lines of a brief that come from the work itself: commands, stumbles, recent work and what was left open.

The *brief* is what a new session is told unasked, and an *item* is one of its lines. A *piece* is an episode with its
session. A *key* is the number of a message or session in this store.
"""

from collections import Counter
from itertools import islice
from typing import get_args

from memd.errors import Unavailable
from memd.experience.commit_ties import CommitTies
from memd.experience.history import Piece, unfinished
from memd.experience.records import Commit
from memd.experience.usual import UsualCommand
from memd.memories.repository import MemoryRepository
from memd.model.ids import show_id
from memd.model.messages import TAKEN_BACK
from memd.model.mutes import message_item, open_item
from memd.protocol import Purpose
from memd.recall import outdated, repetition
from memd.recall.advice import lesson_line, may_recur, sessions_label
from memd.recall.episode_records import file_names, title_of
from memd.recall.experience import Experience
from memd.recall.items import ID_CHARS, Item
from memd.recall.ranking import Ranked
from memd.recall.repeating_messages import RepeatFinder, ShownMessage
from memd.recall.scope import Scope
from memd.recall.search import Searcher, make_hit
from memd.recall.snippets import Snippet
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.system import times
from memd.text import envelope, prompts, tasks

_CHECKS: tuple[Purpose, ...] = ("test", "lint", "format", "build")
_COMMANDS_A_PURPOSE = 4
_LEAST_WEIGHT_SHARE = 0.03
"""A command is left out if it is this much less usual than the most usual one."""
_FEW_SESSIONS = 3
"""In a project whose commands have no more sessions than this, a check that was run once is worth telling."""
_STUMBLE_SESSIONS = 2
_MOST_STUMBLES = 4
_MOST_RECENT = 5
_MINOR_A_SESSION = 2
"""How many lines one session gets for edits that had neither a plan nor a commit."""
_RECENT_CANDIDATES = 20
_OPEN_SESSIONS = 3
"""What was left open is told from this many of the latest sessions."""
_MOST_OPEN = 4
_SHA_CHARS = 7


class WorkBrief:
    """Makes the items, in groups that are each ordered by importance."""

    def __init__(
        self,
        db: Database,
        experience: Experience,
        *,
        ties: CommitTies,
        repository: MemoryRepository,
        searcher: Searcher,
        repeats: RepeatFinder,
    ) -> None:
        self._db = db
        self._experience = experience
        self._ties = ties
        self._repository = repository
        self._searcher = searcher
        self._repeats = repeats

    def habits(self, scope: Scope) -> list[list[Item]]:
        """Return the commands that work in the scope's project, and the mistakes that keep being made there."""
        view = self._experience.within(scope)
        stumbles = [lesson for lesson in view.lessons.frequent(_STUMBLE_SESSIONS) if may_recur(lesson, view)]
        return [
            _command_items([command for command in view.commands if command.is_safe]),
            [_item(lesson_line(lesson), "stumbles", rank) for rank, lesson in enumerate(stumbles[:_MOST_STUMBLES])],
        ]

    def lately(self, scope: Scope, own_sessions: list[int]) -> list[list[Item]]:
        """Return the last few pieces of work in the scope's project, and what its last sessions left open."""
        pieces = [
            piece for piece in self._experience.within(scope).history.pieces if piece.session.key not in own_sessions
        ]
        pieces = [piece for piece in pieces if not piece.session.is_scripted] or pieces  # A person's own first.
        return [self._recent_items(pieces, scope.muted), self._open_items(pieces, scope.muted)]

    def has_edits(self, scope: Scope) -> bool:
        """Return whether any file has been edited in the scope's sessions, as far as is known."""
        try:
            return any(piece.episode.files for piece in self._experience.within(scope).history.pieces)
        except Unavailable:
            return False

    def _recent_items(self, pieces: list[Piece], muted: frozenset[int]) -> list[Item]:
        productive = (piece for piece in pieces if piece.episode.files or piece.episode.commits)
        candidates = list(islice(productive, _RECENT_CANDIDATES))
        requests = self._messages([piece.episode.request for piece in candidates])
        items: list[Item] = []
        told: set[str] = set()
        minor_lines: Counter[int] = Counter()
        for piece, all_commits in zip(candidates, self._ties.commits_of(candidates), strict=True):
            commits = [commit for commit in all_commits if not commit.is_elsewhere]
            request = requests.get(piece.episode.request)
            subjects = {commit.subject for commit in commits}
            if not request or not (commits or piece.episode.files) or (subjects and subjects <= told):
                continue
            title = self._title(piece, request, commits)
            if message_item(request.id) in muted:
                told |= {title, *subjects}  # Another piece of the same work must not bring the line back.
            is_minor = not commits and not piece.episode.plan and not prompts.plan_start(request.text)
            if is_minor and minor_lines[piece.session.key] >= _MINOR_A_SESSION:
                continue
            if title and title not in told:
                minor_lines[piece.session.key] += is_minor
                told |= {title, *subjects}
                items.append(_item(_recent_line(piece, title, commits), "recent", len(items)))
        return items[:_MOST_RECENT]

    def _title(self, piece: Piece, request: StoredMessage, commits: list[Commit]) -> str:
        """Return what was done: a plan's heading, a commit's subject, or the request. Return "" if none may be told."""
        if request.detail == TAKEN_BACK and not commits:
            return ""
        if piece.episode.plan or prompts.plan_start(request.text):
            title = title_of(piece, request, commits)
        elif commits:
            title = commits[0].subject
        elif request.role == "user" and _names_the_work(request.text):
            title = title_of(piece, request, commits)
        else:
            return ""
        if repetition.shows_pasted_order(request.text, title) or self._is_outdated(request, piece, title):
            return ""
        return title

    def _is_outdated(self, message: StoredMessage, piece: Piece, shown: str) -> bool:
        hit = make_hit(message, piece.session, snippet=Snippet(shown, []), ranked=Ranked(message.key, score=1))
        with self._repository.reading() as memories:
            return outdated.was_revised(memories, Item("", message.time, hit=hit))

    def _open_items(self, pieces: list[Piece], muted: frozenset[int]) -> list[Item]:
        """Return what the latest sessions left open."""
        sessions = list(dict.fromkeys(piece.session.key for piece in pieces))[:_OPEN_SESSIONS]
        items: list[Item] = []
        for piece in unfinished([piece for piece in pieces if piece.session.key in sessions]):
            label = _label(piece, piece.episode.ended)
            request_id = message_reads.ids_of(self._db, [piece.episode.request]).get(piece.episode.request, 0)
            for text in self._own_words(piece):
                if muted.isdisjoint((message_item(request_id), open_item(request_id, text))):
                    items.append(_item(envelope.format_item(label, text), "left_open", len(items)))
        return items[:_MOST_OPEN]

    def _own_words(self, piece: Piece) -> list[str]:
        """Return a piece's open items, less those that repeat a tool's output or a pasted text."""
        reply = self._messages([piece.episode.open_in]).get(piece.episode.open_in) if piece.episode.open_in else None
        if not reply:
            return piece.episode.open_items
        index, snapshot = self._searcher.indexes()
        kept = []
        for text in piece.episode.open_items:
            shown = [ShownMessage(reply, piece.session.key, text)]
            is_repeated = self._repeats.find(shown, snapshot=snapshot, index=index, is_visit=False)
            if not is_repeated and not self._is_outdated(reply, piece, text):
                kept.append(text)
        return kept

    def _messages(self, keys: list[int]) -> dict[int, StoredMessage]:
        return {message.key: message for message in message_reads.messages(self._db, keys)}


def _names_the_work(prompt: str) -> bool:
    return bool(tasks.task_in(prompt)) or (prompts.names_a_task(prompt) and not tasks.is_paste(prompt))


def _command_items(commands: list[UsualCommand]) -> list[Item]:
    """Return a line for each purpose, with its most usual commands."""
    if not commands:
        return []
    is_young = max(command.sessions for command in commands) <= _FEW_SESSIONS
    least_weight = _LEAST_WEIGHT_SHARE * commands[0].weight
    items: list[Item] = []
    for purpose in get_args(Purpose):
        least_sessions = (1 if is_young else 2) if purpose in _CHECKS else _FEW_SESSIONS
        usual = [command for command in commands if command.purpose == purpose and command.weight >= least_weight]
        usual = [command for command in usual if command.sessions >= least_sessions][:_COMMANDS_A_PURPOSE]
        if usual:
            label = f"{times.day(max(command.last for command in usual))}, {purpose}"
            text = ", ".join(f"`{command.command}` ({sessions_label(command.sessions)})" for command in usual)
            items.append(_item(envelope.format_item(label, text), "commands", len(items)))
    return items


def _recent_line(piece: Piece, title: str, commits: list[Commit]) -> str:
    episode = piece.episode
    facts = []
    if files := episode.files:
        facts.append(f"edited {file_names(files)}")
    if commits:
        on_branch = f" on {episode.branch}" if episode.branch else ""
        facts.append(f"committed {commits[-1].sha[:_SHA_CHARS]}".strip() + on_branch)
    if episode.pull_requests:
        facts.append(f"pull request {episode.pull_requests[-1].rpartition('/')[2]}")
    return envelope.format_item(_label(piece, episode.ended), f"{title} ({'; '.join(facts)})")


def _label(piece: Piece, time: int) -> str:
    session = piece.session
    agent = f"{session.agent} on {session.machine_name}" if session.machine else session.agent
    return f"{times.day(time)}, {agent}, session {show_id(session.id)[:ID_CHARS]}"


def _item(line: str, heading: str, position: int) -> Item:
    return Item(line, time=0, heading=heading, position=position)
