"""Look for any of many English phrases in a text, quickly.

Python tries every branch of a pattern at every position, and more slowly if case is to be ignored. So the phrases that
can only open a text are tried once, the others share one word boundary, and the text is put in lower case beforehand.
"""

import re

_NOTHING = "(?!)"


class Wording:
    """Some ways to say one thing, as regular expressions in lower case.

    Args:
        opening: What the text may start with, after any punctuation.
        words: What may start at any word of the text.
    """

    def __init__(self, *, opening: str = _NOTHING, words: str = _NOTHING) -> None:
        self._opening = re.compile(rf"\W*(?:{opening})")
        self._words = re.compile(rf"\b(?:{words})")

    def is_in(self, text: str) -> bool:
        """Whether a text has one of the phrases, in any case."""
        lowered = text.lower()
        return bool(self._opening.match(lowered) or self._words.search(lowered))
