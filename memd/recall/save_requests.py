"""Ask an agent, now and then, to save a rule that memd cannot put into words itself.

An example is "From now on, always do it that way", which means nothing without the conversation.

An actor is the person who types the prompts. The envelope is the lines around recalled text that mark it as memd's.
"""

import threading

from memd import distill
from memd.protocol import Context
from memd.store import injections
from memd.store.database import Database
from memd.text import envelope

PROMPTS_APART = 20
"""The least number of an actor's prompts from one request to the next."""
REQUEST = envelope.format_item(
    "from memd",
    "If the user's message sets a rule that should outlast this task, save it with memd's `remember` tool, "
    "as one sentence that is clear without this conversation. Otherwise ignore this line.",
)


class SaveRequests:
    """Counts each actor's prompts since the last request, in all sessions. After a restart, the store is asked."""

    def __init__(self, db: Database) -> None:
        self._db = db
        self._lock = threading.Lock()
        self._prompts_since: dict[str, int] = {}

    def is_due(self, actor: str, prompt: str, *, can_save: bool) -> bool:
        """Count a prompt, and return whether the request goes with it. *can_save* is whether the agent could obey."""
        with self._lock:
            if actor not in self._prompts_since:
                stored = injections.prompts_since_request(self._db, actor)
                self._prompts_since[actor] = PROMPTS_APART if stored is None else max(0, stored - 1)
            self._prompts_since[actor] += 1
            if self._prompts_since[actor] < PROMPTS_APART or not can_save or not distill.needs_phrasing(prompt):
                return False
            self._prompts_since[actor] = 0
            return True


def with_request(context: Context) -> Context:
    """Return the context with the request added inside its envelope, where it is not read back as a message."""
    inside_envelope = slice(2, -1)  # Two lines open the envelope, and one closes it.
    body = context["text"].split("\n")[inside_envelope]
    ids = context["lines"][inside_envelope]
    added = context.copy()
    added["text"] = envelope.wrap([*body, REQUEST])
    added["lines"] = [None, None, *ids, None, None]
    return added
