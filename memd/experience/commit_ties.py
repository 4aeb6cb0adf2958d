"""Tie the commits in a repository to the episodes whose edits they hold.

This finds the commits that a person made by hand, and the hashes that an agent's commits had no output for or have had
since a rebase. A commit holds an edit if it is the first to change that file afterwards, and shares a line with it.
A *piece* is an episode with its session. Nothing from a repository is written to memd's files.
"""

import threading
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Mapping
from itertools import takewhile

from cachetools import LRUCache
from msgspec.structs import replace

from memd.experience.git_log import LoggedCommit, Repository
from memd.experience.history import Piece
from memd.experience.records import Commit, Edit
from memd.store import message_reads
from memd.store.database import Database
from memd.system import times
from memd.text.clean import one_line, sanitize

_CLOCK_SLACK = 2 * times.SECOND
"""Git drops the fractions of a second."""
_LONGEST_WAIT = 14 * times.DAY
"""An edit that is not committed within this time is taken to have been dropped."""
_TELLING_CHARS = 8
"""A shorter line, without its white space, could be part of any edit."""
_TINY_EDIT_CHARS = 60
"""A call with less text than this besides the path has no line to recognise, so its file and time must do."""
_CACHED_REPOSITORIES = 16
_SUBJECT_CHARS = 200

_Pair = tuple[str, str, Edit]
"""A commit's hash, a path that it changed, and an edit to that file."""


class _Log:
    """One repository's commits at one moment."""

    def __init__(self, repository: Repository, stamp: tuple[int, ...], verdicts: dict[_Pair, bool]) -> None:
        self.repository = repository
        self.stamp = stamp
        self.verdicts = verdicts
        """Whether each commit that has been looked at holds an edit. That never changes."""
        self.commits = repository.own_commits()
        self._by_path: dict[str, list[LoggedCommit]] = defaultdict(list)
        for commit in self.commits:
            for path in commit.files:
                self._by_path[path].append(commit)

    def first_after(self, path: str, edit: Edit) -> Iterator[LoggedCommit]:
        """Yield the first commit that changed a file after an edit, and its copies on other branches."""
        commits = self._by_path.get(path, [])
        later = commits[bisect_left(commits, edit.time - _CLOCK_SLACK, key=lambda commit: commit.time) :]
        if later and later[0].time <= edit.time + _LONGEST_WAIT:
            yield from takewhile(lambda commit: commit.time == later[0].time, later)


class CommitTies:
    """Looks commits up in the repositories that are on this machine, and remembers what it has found."""

    def __init__(self, db: Database, env: Mapping[str, str]) -> None:
        self._db = db
        self._env = env
        self._logs: LRUCache[str, _Log] = LRUCache(_CACHED_REPOSITORIES)
        self._lock = threading.Lock()

    def commits_of(self, pieces: list[Piece]) -> list[list[Commit]]:
        """Return each piece's commits: those of its tool calls, and those that only its repository shows."""
        logs = self._logs_for(pieces)
        candidates = [list(_candidates(piece, logs.get(piece.session.project))) for piece in pieces]
        for project, log in logs.items():
            own = [found for piece, found in zip(pieces, candidates, strict=True) if piece.session.project == project]
            self._judge(log, {pair for found in own for pair, _ in found} - log.verdicts.keys())
        commits = []
        for piece, found in zip(pieces, candidates, strict=True):
            held = {commit.sha: commit for pair, commit in found if logs[piece.session.project].verdicts[pair]}
            commits.append(_merged(piece.episode.commits, sorted(held.values(), key=lambda commit: commit.time)))
        return commits

    def candidates_for(self, sha: str, pieces: list[Piece]) -> list[Piece]:
        """Return those of the pieces whose edits the commit with this start of a hash may hold."""
        logs = self._logs_for(pieces)
        logs = {name: log for name, log in logs.items() if any(commit.sha.startswith(sha) for commit in log.commits)}
        if not logs:
            return []
        return [
            piece
            for piece in pieces
            if any(commit.sha.startswith(sha) for _, commit in _candidates(piece, logs.get(piece.session.project)))
        ]

    def _logs_for(self, pieces: list[Piece]) -> dict[str | None, _Log]:
        """Return, by project, the logs of the repositories in which the pieces edited something."""
        projects = {piece.session.project for piece in pieces if piece.episode.edits}
        logs = {project: self._log_of(project) for project in projects if project and project.startswith("/")}
        return {project: log for project, log in logs.items() if log}

    def _log_of(self, project: str) -> _Log | None:
        repository = Repository(project, self._env)
        stamp = repository.stamp()
        if not stamp:
            return None
        with self._lock:
            log = self._logs.get(project)
        if not log or log.stamp != stamp:
            log = _Log(repository, stamp, log.verdicts if log else {})
            with self._lock:
                self._logs[project] = log
        return log

    def _judge(self, log: _Log, pairs: set[_Pair]) -> None:
        """Work out whether each commit holds the edit that it is paired with."""
        if not pairs:
            return
        changed = log.repository.changed_lines({sha for sha, _, _ in pairs})
        keys = sorted({key for _, _, edit in pairs for key in edit.calls})
        texts = {call.key: call.text for call in message_reads.messages(self._db, keys)}
        for sha, path, edit in pairs:
            calls = [texts[key] for key in edit.calls if key in texts]
            log.verdicts[sha, path, edit] = _shares_a_line(changed.get((sha, path), []), calls, path)


def _candidates(piece: Piece, log: _Log | None) -> Iterator[tuple[_Pair, LoggedCommit]]:
    if log:
        for path, edit in piece.episode.edits.items():
            for commit in log.first_after(path, edit):
                yield (commit.sha, path, edit), commit


def _shares_a_line(changed: list[str], calls: list[str], path: str) -> bool:
    """Whether any of the calls has a changed line. White space is ignored, as a formatter may change it."""
    without_paths = [line for call in calls for line in call.split("\n") if not line.endswith(path)]
    written = "".join("".join(without_paths).split())
    telling = [line for line in ("".join(line.split()) for line in changed) if len(line) >= _TELLING_CHARS]
    if not telling or len(written) < _TINY_EDIT_CHARS:
        return True
    return any(line in written for line in telling)


def _merged(made: list[Commit], found: list[LoggedCommit]) -> list[Commit]:
    """Return the commits that calls made, with any missing hash filled in, and then the others that were found."""
    commits = [commit for commit in made if not commit.is_amended]
    subjects = {commit.subject for commit in made}
    for logged in found:
        subject = one_line(sanitize(logged.subject), _SUBJECT_CHARS)
        if any(commit.sha and logged.sha.startswith(commit.sha) for commit in commits):
            continue
        quiet = [commit for commit in commits if not (commit.sha or commit.is_elsewhere) and commit.subject == subject]
        if quiet:
            commits[commits.index(quiet[0])] = replace(quiet[0], sha=logged.sha)
        else:
            commits.append(Commit(logged.sha, subject, by_hand=subject not in subjects))
    return commits
