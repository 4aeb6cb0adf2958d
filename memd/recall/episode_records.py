"""Turn pieces of work into the protocol's records of episodes. A *piece* is an episode with its session."""

from memd import protocol
from memd.experience.history import Piece
from memd.experience.records import Commit, Episode
from memd.model.ids import show_id
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.system import times
from memd.text import prompts, replies, titles
from memd.text.clean import one_line

_TITLE_CHARS = 120
_ORDER_TO_COMMIT_CHARS = 25
"""A request this short, which led to a commit and to no edit, says "commit" in some language."""
_REQUEST_CHARS = 1000
_OUTCOME_CHARS = 1000


def describe_episodes(db: Database, pieces: list[Piece], commits: list[list[Commit]]) -> list[protocol.Episode]:
    """Return the records of the pieces, given the *commits* of each. The texts are read from the store."""
    keys = {key for piece in pieces for key in (piece.episode.request, piece.episode.outcome)}
    messages = {message.key: message for message in message_reads.messages(db, sorted(keys))}
    return [
        _describe(piece, own_commits, messages[piece.episode.request], messages.get(piece.episode.outcome))
        for piece, own_commits in zip(pieces, commits, strict=True)
        if piece.episode.request in messages
    ]


def title_of(episode: Episode, request: StoredMessage, commits: list[Commit]) -> str:
    """Return what to call an episode: a plan's heading, its request, or if that names no task its commit's subject."""
    if episode.plan:
        return episode.plan
    is_telling = request.role != "tool" and (prompts.plan_start(request.text) or prompts.names_a_task(request.text))
    only_commits = not episode.edits and len(request.text) <= _ORDER_TO_COMMIT_CHARS
    if commits and (only_commits or not is_telling):
        return one_line(commits[0].subject, _TITLE_CHARS)
    return "" if request.role == "tool" else one_line(titles.title_of(request.role, request.text), _TITLE_CHARS)


def _outcome_line(reply: str) -> str:
    start, end = replies.substance_span(reply)
    return one_line(reply[start:end], _OUTCOME_CHARS)


def _describe(
    piece: Piece, commits: list[Commit], request: StoredMessage, outcome: StoredMessage | None
) -> protocol.Episode:
    episode = piece.episode
    return protocol.Episode(
        session=show_id(piece.session.id),
        message=show_id(request.id),
        agent=piece.session.agent,
        project=piece.session.project,
        time=times.iso(episode.started),
        ended=times.iso(episode.ended),
        title=title_of(episode, request, commits),
        request=one_line(_request_text(request), _REQUEST_CHARS),
        outcome=_outcome_line(outcome.text) if outcome else "",
        files=episode.files,
        commits=[protocol.Commit(sha=commit.sha, subject=commit.subject, by_hand=commit.by_hand) for commit in commits],
        branch=episode.branch,
        pull_requests=list(dict.fromkeys(episode.pull_requests)),
        open_items=episode.open_items,
    )


def _request_text(message: StoredMessage) -> str:
    """Return a prompt, or a plan without its lead-in. An episode that began without either has no request."""
    if message.role not in ("user", "other"):
        return ""
    return message.text[prompts.plan_start(message.text) :]
