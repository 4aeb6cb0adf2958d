"""What counts for or against a candidate besides its own words and meaning: what surrounds it, who said it, when."""

import re

import numpy as np

from memd.index import keywords
from memd.index.arrays import ASSISTANT, OTHER, TOOL, USER, Array, Snapshot
from memd.index.keywords import KeywordReader
from memd.recall import dates
from memd.recall.query import Query

BEFORE, AFTER, PROMPT, SESSION = 0.4, 0.4, 0.4, 0.8
"""The shares that a message gets of other messages' scores."""
ROLE = {USER: 1.0, ASSISTANT: 1.0, OTHER: 0.8, TOOL: 0.7}
INTERIM = 0.8
"""For a reply that the agent follows with another. It mostly says what the agent is about to do."""
SCRIPTED = 0.4
"""For a message of a scripted run. Such runs often retell the person's own sessions, many times over."""
ASKED_ABOUT = 1.5
NAMED_DATE = 1.8
SHORT, LONG = (30, 220), (900, 10_000)
"""Characters. A short message says little, and a long one has many passages with which to match by chance."""
_SHORT_POWER, _LONG_POWER = 0.15, -0.1
_LONGEST_TURN = 60
_FEWEST_TURNS = 3
_ASKER = re.compile(r"(?i)\b(?:i|me|my)\b")
_AGENT = re.compile(r"(?i)\b(?:did you|you (?:said|told|recommended|suggested))\b")


def borrowed(view: Snapshot, keys: Array, own: Array) -> dict[str, Array]:
    """Return what each of the sorted *keys* gains from the *own* scores of the others."""

    def of(others: Array) -> Array:
        places = np.searchsorted(keys, others).clip(max=len(keys) - 1)
        return np.where(keys[places] == others, own[places], 0)

    role, before = view.role[keys], view.before[keys]
    opens_turn = (role == USER) & _is_reply(view, before)
    closes_turn = (role == ASSISTANT) & ~_is_interim(view, keys)
    sessions = np.unique(view.session[keys], return_inverse=True)[1]
    best_in_session = np.zeros(len(keys))
    np.maximum.at(best_in_session, sessions, own)
    return {
        "before": BEFORE * of(before) * ~opens_turn,
        "after": AFTER * of(view.after[keys]) * (role == USER),
        "prompt": PROMPT * of(_prompts_of(view, keys * closes_turn)) * closes_turn,
        "session": SESSION * best_in_session[sessions],
    }


def factors(
    query: Query, names: list[str], days: list[dates.Period], view: Snapshot, words: KeywordReader, keys: Array
) -> dict[str, Array]:
    """Return what each score is multiplied by, so that none of these lifts a message that does not match."""
    role, length = view.role[keys], view.length[keys]
    if names:
        asked_about = np.isin(keys, list(words.score(keywords.said_by(names), keys.tolist())))
    else:
        asked_about = (role == USER) & bool(_ASKER.search(query.text) and not _AGENT.search(query.text))
    return {
        "role": np.array([ROLE[each] for each in range(len(ROLE))])[role]
        * np.where(_is_interim(view, keys), INTERIM, 1),
        "length": (length.clip(*SHORT) / SHORT[1]) ** _SHORT_POWER * (length.clip(*LONG) / LONG[0]) ** _LONG_POWER,
        "speaker": np.where(asked_about, ASKED_ABOUT, 1.0),
        "date": NAMED_DATE ** dates.closeness(view.time[keys], days),
    }


def scripted(is_scripted: Array) -> Array:
    """Return the factor that puts scripted runs behind the person's own sessions, if there are both."""
    return np.where(is_scripted & ~is_scripted.all(), SCRIPTED, 1.0)


def named_speakers(query: Query, words: KeywordReader, allowed: Array) -> list[str]:
    """Return the query's terms with which messages in scope start, as in `Ada: ...`.

    `Error:` starts messages too, but is far more often found elsewhere than a speaker's name is.
    """
    return [
        term
        for term, *_ in query.units
        if (turns := words.speaker_frequency(term)) >= _FEWEST_TURNS
        and 4 * turns >= words.frequency(term)
        and words.best(keywords.said_by([term]), allowed, 1)
    ]


def last_replies(view: Snapshot, keys: Array) -> Array:
    """Return the reply that ends the turn of each prompt among *keys*."""
    replies: Array = view.after[keys[view.role[keys] == USER]]
    for _ in range(_LONGEST_TURN):
        if not (interim := _is_interim(view, replies)).any():
            break
        replies = np.where(interim, view.after.take(replies, mode="clip"), replies)
    closing: Array = replies[_is_reply(view, replies)]
    return closing


def _is_reply(view: Snapshot, keys: Array) -> Array:
    """A neighbour may have been added since the view was taken, and so lie past its end."""
    reply: Array = (view.role.take(keys, mode="clip") == ASSISTANT) & (keys < len(view.role))
    return reply


def _is_interim(view: Snapshot, keys: Array) -> Array:
    interim: Array = _is_reply(view, keys) & _is_reply(view, view.after.take(keys, mode="clip"))
    return interim


def _prompts_of(view: Snapshot, keys: Array) -> Array:
    for _ in range(_LONGEST_TURN):
        if not (reply := _is_reply(view, keys)).any():
            break
        keys = np.where(reply, view.before.take(keys, mode="clip"), keys)
    return keys
