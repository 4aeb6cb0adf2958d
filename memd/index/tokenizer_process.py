"""Turn batches of stored messages into the keyword index's terms.

A large batch goes to a child process, which runs this module, so that it does not hold the daemon's GIL.

A term is a word as the indexes have it: stemmed, without case or accents. A passage is one of the overlapping pieces
into which a long message is cut. A speaker is the name with which a message starts, as in "Ada: hello".
"""

import gc
import os
import time
from collections.abc import Mapping

from memd.index.analysis import StemCache, terms
from memd.runtime import malloc
from memd.runtime.child import ChildDied, OnDemandChild, attach
from memd.runtime.logs import log
from memd.store.rows import unpack
from memd.text.passages import passages
from memd.text.words import speaker_name

Body = tuple[bool, bytes]
"""Whether a message is a tool's, and its text as stored, which may be compressed."""
Analysed = tuple[str, list[str]]
"""The terms of a message's speaker, and of each of its passages."""

_INLINE_BYTES = 256 * 1024
"""A batch up to this size is not worth a child process."""
_TIMEOUT_SECONDS = 120
_RETRY_SECONDS = 600
"""How long to do without a child after one has failed."""
_NICENESS = 5


class TokenizerProcess:
    """Analyses batches, and starts the child process when one is large. Only one thread may use it."""

    def __init__(self, env: Mapping[str, str]) -> None:
        self._process = OnDemandChild(__name__, env)
        self._retry_at = 0.0

    @property
    def is_running(self) -> bool:
        """Whether a child process has been started and not stopped."""
        return self._process.current is not None

    def analyse(self, bodies: list[Body]) -> list[Analysed]:
        """Return the terms of each message. If the child fails, the work is done in this process."""
        size = sum(len(body) for _, body in bodies)
        if size > _INLINE_BYTES and time.monotonic() >= self._retry_at:
            try:
                analysed: list[Analysed] = self._process.get_or_start().ask(bodies, _TIMEOUT_SECONDS)
                return analysed
            except (ChildDied, OSError) as error:
                log.warning("Indexing goes on more slowly, without its helper: %s", error)
                self._retry_at = time.monotonic() + _RETRY_SECONDS
                self.stop_process()
        return _analyse(bodies, StemCache())

    def stop_process(self) -> None:
        """End the child process, which gives its memory back."""
        self._process.stop_process()


def _analyse(bodies: list[Body], stems: StemCache) -> list[Analysed]:
    analysed: list[Analysed] = []
    for is_from_tool, body in bodies:
        text = unpack(body)
        if is_from_tool:  # It has no speaker, and is indexed as one passage.
            analysed.append(("", [stems.index_terms(text)]))
            continue
        name = speaker_name(text)
        speaker_terms = " ".join(terms(name)) if name else ""
        analysed.append((speaker_terms, [stems.index_terms(passage) for passage in passages(text)]))
    return analysed


def main() -> None:
    """In the child: answer batches until the daemon ends this process."""
    (parent,) = attach()
    os.nice(_NICENESS)
    malloc.keep_freed_memory()
    gc.disable()  # Nothing here makes a cycle.
    stems = StemCache()
    while True:
        parent.send(_analyse(parent.recv(), stems))


if __name__ == "__main__":
    main()
