"""What counts for or against a search's candidate besides its own words and meaning: its neighbours, speaker and date.

Messages are given as arrays of their *keys*, which index the arrays of a `Snapshot`. A *turn* is a prompt and the
replies to it. A reply is *interim* if the agent follows it with another.

A *speaker* is a name with which messages start, as in "Ada: hello". A *scripted* run is a session whose prompts came
from a program. A *passage* is one of the overlapping pieces into which a long message is cut.
"""

import re

import numpy as np

from memd.index import keywords
from memd.index.arrays import ASSISTANT, TOOL, USER, Array, Snapshot
from memd.index.keywords import KeywordReader
from memd.recall import dates
from memd.recall.query import Query

# The shares that a message gets of other messages' scores.
_SHARE_OF_PREVIOUS = 0.4
_SHARE_OF_NEXT = 0.3
_SHARE_OF_PROMPT = 0.4
_SHARE_OF_SESSION_BEST = 0.8

_TOOL_FACTOR = 0.7
_INTERIM_FACTOR = 0.8
"""An interim reply mostly says what the agent is about to do."""
_SCRIPTED_FACTOR = 0.4
"""Scripted runs often retell the person's own sessions, many times over."""
_SPEAKER_FACTOR = 1.5
_DATE_FACTOR = 2.2

# A short message says little, and a long one has many passages with which to match by chance. So the factor is 1
# between the short and the long length, and falls by a power of the length down to the shortest and up to the longest.
_SHORTEST_CHARS = 30
_SHORT_CHARS = 220
_LONG_CHARS = 900
_LONGEST_CHARS = 10_000
_SHORT_POWER = 0.15
_LONG_POWER = -0.1

_LONGEST_TURN = 60
"""How many replies are followed, at most, to find the start or the end of a turn."""
_FEWEST_SPEAKER_PASSAGES = 3
"""A term is a speaker's name only if it is the speaker of at least this many passages."""
_MOST_MENTIONS_A_PASSAGE = 4
"""A term is a speaker's name only if it starts at least one in this many of the passages that hold it."""
_ABOUT_SELF = re.compile(r"(?i)\b(?:i|me|my)\b")
_ABOUT_AGENT = re.compile(r"(?i)\b(?:did you|you (?:said|told|recommended|suggested))\b")


def neighbour_scores(snapshot: Snapshot, keys: Array, own_scores: Array) -> dict[str, Array]:
    """Return, by the name that an explanation shows, what each of the sorted *keys* gains from the others' scores."""

    def score_of(others: Array) -> Array:
        positions = np.searchsorted(keys, others).clip(max=len(keys) - 1)
        return np.where(keys[positions] == others, own_scores[positions], 0)

    roles = snapshot.role[keys]
    previous = snapshot.before[keys]
    is_prompt = roles == USER
    opens_turn = is_prompt & _is_reply(snapshot, previous)
    closes_turn = (roles == ASSISTANT) & ~_is_interim(snapshot, keys)
    prompts = _prompts_of(snapshot, np.where(closes_turn, keys, 0))

    _, session_numbers = np.unique(snapshot.session[keys], return_inverse=True)
    best_in_session = np.zeros(len(keys))
    np.maximum.at(best_in_session, session_numbers, own_scores)
    return {
        "before": np.where(opens_turn, 0, _SHARE_OF_PREVIOUS * score_of(previous)),
        "after": np.where(is_prompt, _SHARE_OF_NEXT * score_of(snapshot.after[keys]), 0),
        "prompt": np.where(closes_turn, _SHARE_OF_PROMPT * score_of(prompts), 0),
        "session": _SHARE_OF_SESSION_BEST * best_in_session[session_numbers],
    }


def role_factor(snapshot: Snapshot, keys: Array) -> Array:
    """Return the factor that puts tool output and interim replies behind the rest."""
    return np.select([snapshot.role[keys] == TOOL, _is_interim(snapshot, keys)], [_TOOL_FACTOR, _INTERIM_FACTOR], 1.0)


def length_factor(snapshot: Snapshot, keys: Array) -> Array:
    """Return the factor that puts very short and very long messages behind the rest."""
    lengths = snapshot.length[keys]
    if_short = (lengths.clip(_SHORTEST_CHARS, _SHORT_CHARS) / _SHORT_CHARS) ** _SHORT_POWER
    if_long = (lengths.clip(_LONG_CHARS, _LONGEST_CHARS) / _LONG_CHARS) ** _LONG_POWER
    factor: Array = if_short * if_long
    return factor


def speaker_factor(
    snapshot: Snapshot, keys: Array, *, query: Query, speakers: list[str], index: KeywordReader
) -> Array:
    """Return the factor that favours what the named *speakers* said, or else the user's words if the query says "I"."""
    if speakers:
        said_by_them = index.score(keywords.said_by(speakers), keys.tolist())
        return np.where(np.isin(keys, list(said_by_them)), _SPEAKER_FACTOR, 1.0)
    if _ABOUT_SELF.search(query.text) and not _ABOUT_AGENT.search(query.text):
        return np.where(snapshot.role[keys] == USER, _SPEAKER_FACTOR, 1.0)
    return np.ones(len(keys))


def date_factor(snapshot: Snapshot, keys: Array, periods: list[dates.Period]) -> Array:
    """Return the factor that favours what was said in or near the periods that the query names."""
    return _DATE_FACTOR ** dates.closeness(snapshot.time[keys], periods)


def scripted_factor(is_scripted: Array) -> Array:
    """Return the factor that puts scripted runs behind the person's own sessions, if there are both."""
    return np.where(is_scripted & ~is_scripted.all(), _SCRIPTED_FACTOR, 1.0)


def named_speakers(query: Query, index: KeywordReader, allowed: Array) -> list[str]:
    """Return the query's terms with which messages in scope start, as in `Ada: ...`."""
    return [unit[0] for unit in query.units if _is_speaker(unit[0], index, allowed)]


def last_replies(snapshot: Snapshot, keys: Array) -> Array:
    """Return the reply that ends the turn of each prompt among *keys*."""
    replies: Array = snapshot.after[keys[snapshot.role[keys] == USER]]
    for _ in range(_LONGEST_TURN):
        is_interim = _is_interim(snapshot, replies)
        if not is_interim.any():
            break
        replies = np.where(is_interim, snapshot.after.take(replies, mode="clip"), replies)
    closing: Array = replies[_is_reply(snapshot, replies)]
    return closing


def _is_speaker(term: str, index: KeywordReader, allowed: Array) -> bool:
    as_speaker = index.speaker_frequency(term)
    if as_speaker < _FEWEST_SPEAKER_PASSAGES:
        return False
    # `Error:` starts messages too, but is far more often found elsewhere than a speaker's name is.
    if index.frequency(term) > _MOST_MENTIONS_A_PASSAGE * as_speaker:
        return False
    return bool(index.best(keywords.said_by([term]), allowed, 1))


def _is_reply(snapshot: Snapshot, keys: Array) -> Array:
    # A neighbour may have been added since the snapshot was taken, and so lie past its end.
    is_reply: Array = (snapshot.role.take(keys, mode="clip") == ASSISTANT) & (keys < len(snapshot.role))
    return is_reply


def _is_interim(snapshot: Snapshot, keys: Array) -> Array:
    is_interim: Array = _is_reply(snapshot, keys) & _is_reply(snapshot, snapshot.after.take(keys, mode="clip"))
    return is_interim


def _prompts_of(snapshot: Snapshot, keys: Array) -> Array:
    """Walk back from each reply to the message that began its turn."""
    for _ in range(_LONGEST_TURN):
        is_reply = _is_reply(snapshot, keys)
        if not is_reply.any():
            break
        keys = np.where(is_reply, snapshot.before.take(keys, mode="clip"), keys)
    return keys
