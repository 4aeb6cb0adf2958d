"""Put together the episodes of the sessions that one call may see.

A subagent's work counts towards the episode of its parent that it ran in. A fork is a session that began as a copy of
another, and the episodes that it only copied count once. A *key* is the number of a message or session in this store.
"""

from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterable
from functools import cached_property

from msgspec import Struct
from msgspec.structs import replace

from memd.experience.records import Episode, SessionWork
from memd.store.rows import StoredSession


class Piece(Struct, frozen=True, gc=False):
    """A piece of work: an episode, with where it took place."""

    episode: Episode
    session: StoredSession
    checkout: str

    @property
    def position(self) -> tuple[int, int, int]:
        """What orders the pieces, from the earliest to the latest."""
        return self.episode.started, self.episode.request, self.session.key


class History:
    """The pieces of work in some sessions.

    Args:
        hidden: The keys of the messages that must not be seen. An episode that has one is left out whole.
    """

    def __init__(self, sessions: Iterable[SessionWork], hidden: frozenset[int]) -> None:
        by_id = {work.session.id: work for work in sessions}
        episodes = {id: work.episodes() for id, work in by_id.items()}
        for work in by_id.values():
            top = _top_ancestor(work, by_id)
            if top is not work and episodes[top.session.id]:
                for episode in episodes.pop(work.session.id):
                    _join(episodes[top.session.id], episode)
        pieces = [
            Piece(episode, by_id[id].session, by_id[id].checkout)
            for id, of_session in episodes.items()
            for episode in of_session
            if not hidden or hidden.isdisjoint(episode.keys)
        ]
        self.with_copies = sorted(pieces, key=lambda piece: piece.position, reverse=True)
        """Every session's pieces, the latest first."""
        self.pieces = _without_copies(self.with_copies)
        """The same, without those that a fork only copied."""

    def piece_of(self, message_key: int) -> Piece | None:
        """Return the piece that holds a message."""
        return self._by_message.get(message_key)

    @cached_property
    def _by_message(self) -> dict[int, Piece]:
        return {key: piece for piece in reversed(self.pieces) for key in piece.episode.keys}


def with_relatives(sessions: Iterable[SessionWork], is_wanted: Callable[[SessionWork], bool]) -> list[SessionWork]:
    """Return the wanted sessions, with the parents and subagents that a `History` of them needs."""
    by_id = {work.session.id: work for work in sessions}
    tops = {_top_ancestor(work, by_id).session.id for work in by_id.values() if is_wanted(work)}
    return [
        work
        for id, work in by_id.items()
        if id in tops or (work.session.parent and _top_ancestor(work, by_id).session.id in tops)
    ]


def unfinished(pieces: list[Piece]) -> list[Piece]:
    """Return the pieces that left something open, of some that are given the latest first.

    A later edit in the same session has usually dealt with it, and a later list of what is open replaces it.
    """
    found = []
    moved_on = set()
    for piece in pieces:
        episode = piece.episode
        if episode.open_items and piece.session.key not in moved_on:
            found.append(piece)
        if episode.edits or episode.open_items:
            moved_on.add(piece.session.key)
    return found


def _top_ancestor(work: SessionWork, by_id: dict[int, SessionWork]) -> SessionWork:
    """Return the session from which a subagent was started. A transcript can name any parent, even in a circle."""
    top = work
    seen = {work.session.id}
    while parent := by_id.get(top.session.parent):
        if parent.session.id in seen:
            return work
        seen.add(parent.session.id)
        top = parent
    return top


def _join(episodes: list[Episode], delegated: Episode) -> None:
    """Replace the episode in which a subagent's work began by a copy that includes it."""
    position = max(0, bisect_right([episode.started for episode in episodes], delegated.started) - 1)
    host = episodes[position]
    successes = dict(host.successes)
    for program, outlines in delegated.successes.items():
        successes[program] = successes.get(program, {}) | outlines
    episodes[position] = replace(
        host,
        ended=max(host.ended, delegated.ended),
        packed_keys=host.packed_keys + delegated.packed_keys,
        edits=host.edits | delegated.edits,
        commits=host.commits + delegated.commits,
        pull_requests=host.pull_requests + delegated.pull_requests,
        runs=host.runs + delegated.runs,
        mistakes=host.mistakes + delegated.mistakes,
        successes=successes,
    )


def _without_copies(pieces: list[Piece]) -> list[Piece]:
    """Leave out each piece whose messages are all in another with the same request. The original session wins a tie."""
    by_request = defaultdict(list)
    for piece in pieces:
        by_request[piece.episode.request].append(piece)
    copies = set()
    for group in by_request.values():
        if len(group) == 1:
            continue
        kept: list[set[int]] = []
        for piece in sorted(group, key=lambda piece: (-len(piece.episode.packed_keys), piece.session.seniority())):
            keys = set(piece.episode.keys)
            if any(keys <= others for others in kept):
                copies.add(piece.position)
            else:
                kept.append(keys)
    return [piece for piece in pieces if piece.position not in copies] if copies else pieces
