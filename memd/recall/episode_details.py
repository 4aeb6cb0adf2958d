"""Read an episode's main messages from the store: its request, its outcome and the calls that edited its files.

A *piece* is an episode with its session. A *key* is a message's number in this store.
"""

from collections import Counter
from collections.abc import Callable, Mapping

from memd import protocol
from memd.errors import NotFound
from memd.experience.history import Piece
from memd.experience.records import Episode
from memd.experience.shell_edits import files_edited_by
from memd.recall.views import describe_message
from memd.store import message_reads
from memd.store.call_pairs import results_by_call
from memd.store.database import Database
from memd.store.rows import StoredMessage, StoredSession
from memd.store.typed_calls import call_of, result_of

_MOST_EDITS = 200


def detail_episode(
    db: Database, piece: Piece, find_sessions: Callable[[list[int]], Mapping[int, StoredSession]]
) -> protocol.EpisodeDetails:
    """Return a piece's details. *find_sessions* gives the session of each key, since a subagent may have edited."""
    episode = piece.episode
    messages = list(message_reads.messages(db, episode.keys.tolist()))
    by_key = {message.key: message for message in messages}
    if episode.request not in by_key:
        raise NotFound("That episode has been forgotten.")
    outcome = by_key.get(episode.outcome)
    edits = _edits_in(messages, episode)[:_MOST_EDITS]
    sessions = find_sessions([call.key for call, _ in edits]) if edits else {}
    return protocol.EpisodeDetails(
        request=describe_message(by_key[episode.request], piece.session),
        outcome=describe_message(outcome, piece.session) if outcome else None,
        edits=[
            protocol.FileEdit(files=files, call=describe_message(call, sessions[call.key]))
            for call, files in edits
            if call.key in sessions
        ],
        tool_calls=dict(Counter(message.tool for message in messages if message.tool).most_common()),
    )


def _edits_in(messages: list[StoredMessage], episode: Episode) -> list[tuple[StoredMessage, list[str]]]:
    """Return each call that changed some of the episode's files, with those files, the earliest first."""
    results = results_by_call(messages)
    edits = []
    for call in sorted((message for message in messages if message.tool), key=lambda message: message.time):
        files = [path for name in files_edited_by(call_of(call)) if (path := _file_meant(name, episode.files))]
        if not files:
            continue
        result = results.get(call.key)
        # Some agents record no results, and then only the edits that they have made.
        was_made = result_of(result).status == "ok" if result else not call.call or not results
        if was_made:
            edits.append((call, files))
    return edits


def _file_meant(name: str, files: list[str]) -> str | None:
    """Return the longest of the relative *files* that a call's path ends in, or else the only one that ends in it."""
    name = name.removeprefix("./")
    if endings := [path for path in files if f"/{name}".endswith(f"/{path}")]:
        return max(endings, key=len)
    longer = [path for path in files if path.endswith(f"/{name}")]
    return longer[0] if len(longer) == 1 else None
