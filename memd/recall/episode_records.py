"""Turn pieces of work into the protocol's records of episodes. A *piece* is an episode with its session."""

import re

from memd import protocol
from memd.experience.history import Piece
from memd.experience.records import Commit
from memd.model.ids import show_id
from memd.store import message_reads
from memd.store.database import Database
from memd.store.rows import StoredMessage
from memd.system import times
from memd.text import prompts, replies, tasks, titles
from memd.text.clean import one_line
from memd.text.titles import Opener

_TITLE_CHARS = 120
_ORDER_TO_COMMIT_CHARS = 25
"""A request this short, which led to a commit and to no edit, says "commit" in some language."""
_REQUEST_CHARS = 1000
_OUTCOME_CHARS = 1000
_NAMED_FILES = 2
_DECORATION = re.compile(r"(?m)^(?:[-|:=─` ]{3,200}|```\w{1,20}|`?★ Insight[─` ]{0,200})$")
"""A line that only draws: a rule, the line under a table's head, or a fence. In one line of text, it is noise."""


def describe_episodes(db: Database, pieces: list[Piece], commits: list[list[Commit]]) -> list[protocol.Episode]:
    """Return the records of the pieces, given the *commits* of each. The texts are read from the store."""
    keys = {key for piece in pieces for key in (piece.episode.request, piece.episode.outcome)}
    messages = {message.key: message for message in message_reads.messages(db, sorted(keys))}
    return [
        _describe(piece, own_commits, messages[piece.episode.request], messages.get(piece.episode.outcome))
        for piece, own_commits in zip(pieces, commits, strict=True)
        if piece.episode.request in messages
    ]


def title_of(piece: Piece, request: StoredMessage, commits: list[Commit], outcome: str = "") -> str:
    """Return what to call a piece: a plan's heading, its task, or else what its commit or its *outcome* says it did."""
    episode = piece.episode
    if episode.plan:
        return episode.plan
    text = "" if request.role == "tool" else request.text
    asked = text and one_line(titles.title_of(request.role, text), _TITLE_CHARS)
    if prompts.plan_start(text):
        return asked
    task = tasks.task_in(text)
    # A later prompt leans on the conversation, but the first has to say what the work is.
    opens_session = request.key == piece.session.opener and titles.opener_kind(request.role, text) != Opener.VAGUE
    is_telling = opens_session and (task or prompts.names_a_task(text))
    only_commits = not episode.edits and len(text) <= _ORDER_TO_COMMIT_CHARS
    # A commit that was made later may hold the edits of many pieces, which its subject would not tell apart.
    own = [commit for commit in commits if not commit.is_later and not commit.by_hand]
    if own and (only_commits or not is_telling):
        return one_line(own[0].subject, _TITLE_CHARS)
    if task:
        return one_line(titles.title_of(request.role, task), _TITLE_CHARS)
    if is_telling or not episode.files:
        return asked
    if deed := tasks.deed_in(outcome):
        return one_line(deed, _TITLE_CHARS)
    if commits and not (prompts.names_a_task(text) and tasks.stands_alone(text)):
        return one_line(commits[0].subject, _TITLE_CHARS)
    return asked if tasks.stands_alone(asked) else f"Edited {file_names(episode.files)}"


def file_names(files: list[str]) -> str:
    """Return the names of the first few files without their folders, and how many more there are."""
    names = list(dict.fromkeys(path.rpartition("/")[2] for path in files))[:_NAMED_FILES]
    more = f" and {len(files) - len(names)} more" if len(files) > len(names) else ""
    return ", ".join(names) + more


def _outcome_line(reply: str) -> str:
    start, end = replies.substance_span(reply)
    return one_line(_DECORATION.sub("", reply[start:end]), _OUTCOME_CHARS)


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
        title=title_of(piece, request, commits, outcome.text if outcome else ""),
        request=one_line(_request_text(request), _REQUEST_CHARS),
        outcome=_outcome_line(outcome.text) if outcome else "",
        files=episode.files,
        commits=[protocol.Commit(sha=commit.sha, subject=commit.subject, by_hand=commit.by_hand) for commit in commits],
        branch=episode.branch,
        pull_requests=list(dict.fromkeys(episode.pull_requests)),
        open_items=episode.open_items,
        scripted=piece.session.is_scripted,
    )


def _request_text(message: StoredMessage) -> str:
    """Return a prompt, or a plan without its lead-in. An episode that began without either has no request."""
    if message.role not in ("user", "other"):
        return ""
    return message.text[prompts.plan_start(message.text) :]
