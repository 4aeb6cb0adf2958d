"""Analyse batches of messages for the keyword index: a small one at once, and a large one in a child process."""

import gc
import os
import time
from collections.abc import Mapping

from memd.index.analysis import StemCache, terms
from memd.runtime import malloc
from memd.runtime.child import Child, ChildDied, attach
from memd.runtime.logs import log
from memd.store.rows import unpack
from memd.text.passages import passages
from memd.text.words import speaker

Body = tuple[bool, bytes]
"""Whether a message is a tool's, and its stored text."""
Analysed = tuple[str, list[str]]
"""The terms of a message's speaker, and of each of its passages."""

_INLINE_BYTES = 256 * 1024
_PATIENCE_SECONDS, _RETRY_SECONDS = 120, 600


class TokenizerProcess:
    """Used by one thread."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._env = env
        self._child: Child | None = None
        self._retry_at = 0.0

    @property
    def awake(self) -> bool:
        return self._child is not None

    def analyse(self, bodies: list[Body]) -> list[Analysed]:
        if sum(len(body) for _, body in bodies) > _INLINE_BYTES and time.monotonic() >= self._retry_at:
            try:
                self._child = self._child or Child(__name__, self._env)
                found: list[Analysed] = self._child.ask(bodies, _PATIENCE_SECONDS)
                return found
            except (ChildDied, OSError) as error:  # The child only spares the daemon's GIL.
                log.warning("Indexing goes on more slowly, without its helper: %s", error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                self.rest()
        return _analyse(bodies, StemCache())

    def rest(self) -> None:
        """End the process, which gives its memory back."""
        child, self._child = self._child, None
        if child:
            child.close()


def _analyse(bodies: list[Body], lexicon: StemCache) -> list[Analysed]:
    found: list[Analysed] = []
    for is_tools, body in bodies:
        text = unpack(body)
        if is_tools:
            found.append(("", [lexicon.indexed(text)]))
        else:
            name = speaker(text)
            found.append((name and " ".join(terms(name)), [*map(lexicon.indexed, passages(text))]))
    return found


def main() -> None:
    (parent,) = attach()
    os.nice(5)
    malloc.hoard()
    gc.disable()  # Nothing here makes a cycle.
    lexicon = StemCache()
    while True:
        parent.send(_analyse(parent.recv(), lexicon))


if __name__ == "__main__":
    main()
