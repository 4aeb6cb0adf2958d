"""Find the episodes behind a file, a commit, a branch, a question or a span of time.

An *episode* is one request and all that came of it, and a *piece* is an episode with its session. A *scope* is what
one call may see. A *checkout* is the top folder of a repository's working copy.
"""

import os
import re
from bisect import bisect_left
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import cast

import numpy as np
from msgspec.structs import replace

from memd import protocol
from memd.errors import Invalid, NotFound
from memd.experience.commit_ties import CommitTies
from memd.experience.episodes import without_worktree
from memd.experience.history import History, Piece, unfinished
from memd.index.arrays import Array
from memd.memories.project_names import ProjectNames
from memd.model.ids import show_id
from memd.protocol.paging import format_cursor, parse_cursor
from memd.recall import line_origin, query
from memd.recall.episode_details import detail_episode
from memd.recall.episode_records import describe_episodes
from memd.recall.experience import Experience
from memd.recall.ranking import rank
from memd.recall.scope import Scope
from memd.recall.scope_resolver import ScopeResolver
from memd.recall.search import Searcher
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage

_PAGE_EPISODES = 20
_RANKED_MESSAGES = 200
"""How many of the messages that fit a query best have their episodes listed."""
_HASH = re.compile(r"[0-9a-f]{7,64}")


class EpisodeReader:
    """Lists episodes within the scope that a call's parameters ask for."""

    def __init__(
        self,
        db: Database,
        experience: Experience,
        *,
        ties: CommitTies,
        scopes: ScopeResolver,
        projects: ProjectNames,
        searcher: Searcher,
        env: Mapping[str, str],
    ) -> None:
        self._db = db
        self._experience = experience
        self._ties = ties
        self._scopes = scopes
        self._projects = projects
        self._searcher = searcher
        self._env = env

    def page(self, params: protocol.EpisodesParams) -> protocol.EpisodePage:
        """Return a page of the episodes that meet the conditions, newest first, or best first for a query."""
        scope = self._scopes.resolve(cast(protocol.Filters, params))
        pieces = self.select(self._history(scope), scope, file=params.get("file"), branch=params.get("branch"))
        origin = None
        if "line" in params:
            pieces, origin = self._with_line(pieces, params.get("file"), params["line"])
        if params.get("unfinished"):
            pieces = unfinished(pieces)
        if commit := params.get("commit"):
            pieces = self._with_commit(pieces, commit)
        limit = params.get("limit", _PAGE_EPISODES)
        if text := (params.get("query") or "").strip():
            (start,) = parse_cursor(params.get("cursor"), 1) or (0,)
            pieces = self._best_first(pieces, text, scope)[start:]
            following = format_cursor(start + limit) if len(pieces) > limit else None
        else:
            if after := parse_cursor(params.get("cursor"), 3):
                pieces = [piece for piece in pieces if piece.position < tuple(after)]
            following = format_cursor(*pieces[limit - 1].position) if len(pieces) > limit else None
        page = protocol.EpisodePage(episodes=self.describe(pieces[:limit]), next=following)
        if origin:
            page["line"] = origin
        return page

    def details(self, params: protocol.GetEpisodeParams) -> protocol.EpisodeDetails:
        """Return the request, the outcome and the edits of the episode that a session began with a message."""
        scope = self._scopes.resolve(cast(protocol.Filters, params))
        pieces = self.select(self._history(scope), scope, file=None, branch=None)
        requests = message_reads.messages(self._db, [piece.episode.request for piece in pieces])
        keys = [request.key for request in requests if show_id(request.id) == params["message"]]
        piece = next((piece for piece in pieces if piece.episode.request in keys), None)
        if not piece:
            raise NotFound(f"No episode of that session begins with the message {params['message']!r}.")
        _, snapshot = self._searcher.indexes()
        with_subagents = replace(scope, sessions=replace(scope.sessions, key=None))
        return detail_episode(self._db, piece, lambda keys: self._searcher.homes(keys, snapshot, with_subagents))

    def mask(self, scope: Scope, size: int, *, file: str | None, branch: str | None) -> Array:
        """Return, by key up to *size*, whether each message is in an episode that edited *file* and was on *branch*."""
        return piece_numbers(self.select(self._history(scope), scope, file=file, branch=branch), size) >= 0

    def holding(self, scope: Scope, messages: Iterable[StoredMessage]) -> dict[int, Piece]:
        """Return, by key, the piece that holds each of some messages, if there is one in scope."""
        time_by_key = {message.key: message.time for message in messages}
        moments = sorted(time_by_key.values())
        found: dict[int, Piece] = {}
        for piece in self.select(self._history(scope, moments), scope, file=None, branch=None):
            first = bisect_left(moments, piece.episode.started)
            if first < len(moments) and moments[first] <= piece.episode.ended:  # This spares most pieces a look.
                found |= dict.fromkeys(time_by_key.keys() & piece.episode.keys, piece)
        return found

    def describe(self, pieces: list[Piece]) -> list[protocol.Episode]:
        """Return the records of some pieces, with the commits that their repositories show."""
        return describe_episodes(self._db, pieces, self._ties.commits_of(pieces))

    def select(self, history: History, scope: Scope, *, file: str | None, branch: str | None) -> list[Piece]:
        """Return the pieces of the scope's session and times that edited *file* and were on *branch*, latest first."""
        pieces = history.pieces
        if scope.sessions.key:
            pieces = [piece for piece in history.with_copies if piece.session.key == scope.sessions.key]
        if file:
            pieces = self._with_file(pieces, file)
        if branch:
            pieces = [piece for piece in pieces if piece.episode.branch == branch]
        if scope.since is not None:
            pieces = [piece for piece in pieces if piece.episode.ended >= scope.since]
        if scope.until is not None:
            pieces = [piece for piece in pieces if piece.episode.started <= scope.until]
        return pieces

    def _history(self, scope: Scope, moments: list[int] | None = None) -> History:
        """Return the scope's history, or with *moments* as much of it as took place at those times.

        A subagent that is asked for by itself keeps its own episodes.
        """
        view = self._experience.within(scope)
        work = view.sessions.get(scope.sessions.key or 0)
        if work and work.session.parent and scope.sessions.admits(work.session):
            return History([work], scope.hidden.messages)
        return view.history if moments is None else view.history_at(moments)

    def _with_line(self, pieces: list[Piece], file: str | None, line: int) -> tuple[list[Piece], protocol.LineOrigin]:
        """Narrow the pieces that edited a file to those that wrote one of its lines, as far as that can be told."""
        if not file:
            raise Invalid("line needs a file.")
        if line < 1:
            raise Invalid("line is counted from 1.")
        place = self._place_of(os.path.normpath(file), pieces)
        traced = line_origin.trace(*place, line, self._env) if place else None
        if not place or not traced:
            return pieces, protocol.LineOrigin(commit=None, found_by="file")
        committed = self._with_commit(pieces, traced.commit) if traced.commit else []
        written = line_origin.writers(self._db, committed or pieces, place[1], traced.text)
        if committed:
            return written or committed, protocol.LineOrigin(commit=traced.commit, found_by="commit")
        return written or pieces, protocol.LineOrigin(commit=traced.commit, found_by="text" if written else "file")

    def _place_of(self, path: str, pieces: list[Piece]) -> tuple[str, str] | None:
        """Return the checkout of the one file that *path* means, and the path within it. The pieces have edited it."""
        if os.path.isabs(path):
            _, relative = self._locate(path, pieces)
            if not path.endswith(f"/{relative}") or not any(relative in piece.episode.edits for piece in pieces):
                return None
            return path.removesuffix(f"/{relative}"), relative
        places = {
            (piece.session.project or piece.checkout, name)
            for piece in pieces
            for name in piece.episode.files
            if f"/{name}".endswith(f"/{path}")
        }
        places = {place for place in places if place[1] == path} or places
        return places.pop() if len(places) == 1 else None

    def _with_file(self, pieces: list[Piece], file: str) -> list[Piece]:
        """Return the pieces that edited a file, or a file in a folder. Failing that, a path may end in *file*."""
        path = os.path.normpath(file)
        if os.path.isabs(path):
            project, relative = self._locate(path, pieces)
            return [
                piece
                for piece in pieces
                if _has_edited(piece, path) or (piece.session.project == project and _has_edited(piece, relative))
            ]
        exact = [piece for piece in pieces if _has_edited(piece, path)]
        return exact or [piece for piece in pieces if any(name.endswith(f"/{path}") for name in piece.episode.edits)]

    def _locate(self, path: str, pieces: list[Piece]) -> tuple[str | None, str]:
        """Return the project of an absolute path, and the path within its checkout. Neither need exist any more."""
        project_by_top = {piece.checkout: piece.session.project for piece in pieces}
        project_by_top |= {project: project for project in project_by_top.values() if project}
        real_path = os.path.realpath(path)
        folder = real_path if os.path.isdir(real_path) else os.path.dirname(real_path)
        project = self._projects.find_exactly(folder)
        checkouts = [str(top) for top in Path(folder, "file").parents if os.path.lexists(top / ".git")]
        if checkouts and project in project_by_top:  # A worktree in which no session has run yet.
            project_by_top.setdefault(checkouts[0], project)
        for spelling in (path, real_path):
            if tops := [top for top in project_by_top if top and f"{spelling}/".startswith(f"{top}/")]:
                top = max(tops, key=len)
                return project_by_top[top], without_worktree(os.path.relpath(spelling, top))
        return None, path

    def _with_commit(self, pieces: list[Piece], commit: str) -> list[Piece]:
        sha = commit.strip().lower()
        if not _HASH.fullmatch(sha):
            raise Invalid("commit must be seven or more digits of a commit's hash.")

        def is_meant(known: str) -> bool:
            return bool(known) and (known.startswith(sha) or sha.startswith(known))

        wanted = {piece.position for piece in pieces for made in piece.episode.commits if is_meant(made.sha)}
        candidates = self._ties.candidates_for(sha, pieces)
        for piece, commits in zip(candidates, self._ties.commits_of(candidates), strict=True):
            if any(is_meant(found.sha) for found in commits):
                wanted.add(piece.position)
        return [piece for piece in pieces if piece.position in wanted]

    def _best_first(self, pieces: list[Piece], text: str, scope: Scope) -> list[Piece]:
        """Return the pieces that have a message which fits a query, in the order of their best messages."""
        asked = query.parse(text)
        inputs = self._searcher.prepare(asked, "hybrid", Scope(hidden=scope.hidden))
        owners = piece_numbers(pieces, len(inputs.allowed))
        ranked = rank(asked, "hybrid", replace(inputs, allowed=inputs.allowed & (owners >= 0)), wanted=_RANKED_MESSAGES)
        numbers = dict.fromkeys(int(owners[result.key]) for result in ranked)
        return [pieces[number] for number in numbers]


def piece_numbers(pieces: list[Piece], size: int) -> Array:
    """Return, by message key up to *size*, the position in *pieces* of the first that holds the message, or -1."""
    owners = np.full(size, -1, np.int32)
    for number, piece in reversed(list(enumerate(pieces))):
        keys = np.frombuffer(piece.episode.packed_keys, np.int64)
        owners[keys[keys < size]] = number
    return owners


def _has_edited(piece: Piece, path: str) -> bool:
    edits = piece.episode.edits
    if path == ".":
        return bool(piece.episode.files)
    return path in edits or any(name.startswith(f"{path}/") for name in edits)
