"""Decide which messages get vectors, and for how many of their passages. The keyword index has all the text.

A session is *work* if it holds a tool call. An agent at work writes far more than it is asked, and puts the point of a
plan or a report first. So there only the start of a message is embedded, and *narration* is not: a reply that the agent
follows with another. That leaves a third of the tokens, and costs about one point of recall (docs/performance.md).

A *passage* is one of the overlapping pieces into which a long message is cut. A *key* is the number of a message or
session in this store. A *mask* is an array of booleans, indexed by message key.
"""

import numpy as np

from memd.index.arrays import ASSISTANT, TOOL, USER, Array, Snapshot, is_among

_CONVERSATION_PASSAGES = 12
_WORK_PROMPT_PASSAGES = 3
_WORK_OTHER_PASSAGES = 1
"""For replies, plans and summaries."""


def needs_vectors(snapshot: Snapshot) -> Array:
    """Return a mask of the stored messages that are neither a tool's nor narration."""
    mask: Array = (snapshot.seq > 0) & (snapshot.role != TOOL)  # A seq of 0 marks a key that has no message.
    replies = np.flatnonzero(snapshot.role == ASSISTANT)
    following = snapshot.after[replies]
    # The next message may have been added since the snapshot was taken, and so lie past its end.
    is_followed_by_reply = (snapshot.role.take(following, mode="clip") == ASSISTANT) & (following < len(mask))
    mask[replies[is_followed_by_reply & _is_work(snapshot, replies)]] = False
    return mask


def passage_limits(snapshot: Snapshot, keys: list[int]) -> list[int]:
    """Return for each message how many of its first passages are embedded."""
    if_work = np.where(snapshot.role[keys] == USER, _WORK_PROMPT_PASSAGES, _WORK_OTHER_PASSAGES)
    limits: list[int] = np.where(_is_work(snapshot, np.array(keys)), if_work, _CONVERSATION_PASSAGES).tolist()
    return limits


def _is_work(snapshot: Snapshot, keys: Array) -> Array:
    """Return whether each message's session holds a tool call."""
    return is_among(snapshot.session[keys], snapshot.session.compress(snapshot.role == TOOL))
