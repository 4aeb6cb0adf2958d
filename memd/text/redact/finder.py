"""Rules that find a cue with RE2, and then read the text around the cue to tell where the secret is.

One pattern cannot follow every kind of quoting, nor tell a name from a password. A function can, and it runs only at
the few places that the pattern picks. To keep the time linear, it looks at its match and a bounded stretch around it.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NamedTuple

from memd.text.redact.rule import MARKER, Patterns, Span, replace_spans

HOLE = "§"
"""Where the secret goes in a rule's sample."""
DUMMY = "q7Lm2Xv9Rt4Bz8Kc1Np6"
"""What stands for a secret in the samples."""


class Cue(NamedTuple):
    """Where a pattern matched in a text. If the pattern has a group, the cue ends where that group ends.

    What follows the group is searched again for the next cue, so a pattern must put a limit on its length.
    """

    text: str
    start: int
    end: int

    @property
    def matched(self) -> str:
        """The text of the cue."""
        return self.text[self.start : self.end]

    def before(self, length: int) -> str:
        """Return up to *length* characters before the cue."""
        return self.text[max(0, self.start - length) : self.start]

    def after(self, length: int) -> str:
        """Return up to *length* characters after the cue."""
        return self.text[self.end : self.end + length]


Reader = Callable[[Cue], Iterable[Span]]
"""Returns where the secrets around a cue are, if there are any."""


class Finder(NamedTuple):
    """A rule: `pattern` finds cues, and `read` tells where the secrets at each cue are.

    `sample` and `secret` are its test case. It must find `secret`, and nothing else,
    when that is put in place of the `§` in `sample`.
    """

    name: str
    pattern: str
    read: Reader
    sample: str
    secret: str = DUMMY
    hint: str = ""
    """A simpler pattern that every text with a match holds. It stands in for `pattern` in the pass over all texts.

    That pass builds one automaton for all rules. Patterns that count characters or span words multiply its states,
    until they no longer fit in its cache and the pass is a hundred times slower. Such a pattern needs a hint.
    """


class FinderSet:
    """Some finders, to be applied together."""

    def __init__(self, rules: Sequence[Finder]) -> None:
        self.rules = rules
        self._hints = Patterns([rule.hint or rule.pattern for rule in rules])
        self._patterns = Patterns([rule.pattern for rule in rules])

    def apply(self, raw: bytes) -> bytes:
        """Return *raw*, which is UTF-8 bytes, with each secret replaced by `MARKER`."""
        spans = [span for _, span in self.secrets(raw)]
        if not spans:
            return raw
        return replace_spans(raw.decode(), spans, MARKER).encode()

    def secrets(self, raw: bytes) -> Iterator[tuple[str, Span]]:
        """Yield the rule's name and the span in characters for each secret in *raw*."""
        numbers = self._hints.matching(raw)
        if not numbers:
            return
        text = raw.decode()
        for number in numbers:
            rule = self.rules[number]
            read_until = 0
            for cue in self._cues(number, raw, text):
                # Reading a long secret again from each cue inside it would take quadratic time.
                if cue.end < read_until:
                    continue
                for start, end in rule.read(cue):
                    read_until = max(read_until, end)
                    if start < end and text[start:end] != MARKER:
                        yield rule.name, _with_whole_markers(text, start, end)

    def _cues(self, number: int, raw: bytes, text: str) -> Iterator[Cue]:
        """Yield each match of a rule's pattern, with RE2's byte offsets turned into positions in *text*."""
        pattern = self._patterns.compiled(number)
        bytes_done = 0
        characters_done = 0
        while match := pattern.search(raw, bytes_done):
            first_byte = match.start()
            last_byte = match.end(pattern.groups)  # The last group, or with no group the whole match.
            start = characters_done + len(raw[bytes_done:first_byte].decode())
            characters_done = start + len(raw[first_byte:last_byte].decode())
            bytes_done = last_byte
            yield Cue(text, start, characters_done)


def _with_whole_markers(text: str, start: int, end: int) -> Span:
    """Widen a span that begins or ends inside a marker, so that no piece of that marker is left behind."""
    reach = len(MARKER) - 1
    at_start = text.find(MARKER, max(0, start - reach), start + reach)
    at_end = text.find(MARKER, max(0, end - reach), end + reach)
    if at_start >= 0:
        start = at_start
    if at_end >= 0:
        end = at_end + len(MARKER)
    return start, end
