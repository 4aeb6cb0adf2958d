"""Turn batches of stored messages into the keyword index's terms.

A large batch goes to a child process, which runs this module, so that it does not hold the daemon's GIL.

A term is a word as the indexes have it: stemmed, without case or accents. A passage is one of the overlapping pieces
into which a long message is cut. A speaker is the name with which a message starts, as in "Ada: hello".
"""

from collections.abc import Mapping
from functools import partial

from memd.index.analysis import StemCache, terms
from memd.runtime.batch_process import BatchProcess, serve
from memd.store.rows import unpack
from memd.text.passages import passages
from memd.text.words import speaker_name

Body = tuple[bool, bytes]
"""Whether a message is a tool's, and its text as stored, which may be compressed."""
Analysed = tuple[str, list[str]]
"""The terms of a message's speaker, and of each of its passages."""

_INLINE_BYTES = 256 * 1024
"""A batch up to this size is not worth a child process."""


class TokenizerProcess(BatchProcess[list[Body], list[Analysed]]):
    """Analyses batches, and starts the child process when one is large. Only one thread may use it."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(__name__, env)

    def analyse(self, bodies: list[Body]) -> list[Analysed]:
        """Return the terms of each message. If the child fails, the work is done in this process."""
        size = sum(len(body) for _, body in bodies)
        analysed = self.run(bodies) if size > _INLINE_BYTES else None
        return analysed or _analyse(bodies, StemCache())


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
    serve(partial(_analyse, stems=StemCache()))


if __name__ == "__main__":
    main()
