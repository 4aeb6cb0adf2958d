"""Turn text into the keyword index's terms: words without case or accents, cut to their stems."""

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memd.text.words import separate_words, split_camel_case, words_behind_symbols

_PUNCTUATION_TO_SPACE = bytes(byte if byte > 127 or chr(byte).isalnum() else ord(" ") for byte in range(256))
"""A table for `bytes.translate`. It leaves ASCII letters and digits, and all that is not ASCII."""
_MOST_CACHED_WORDS = 100_000
_LONGEST_WORD = 64
"""A longer word is not indexed."""


def _build_analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (
        Filter.remove_long(_LONGEST_WORD + 1),
        Filter.lowercase(),
        Filter.ascii_fold(),
        Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


_ANALYZER = _build_analyzer()


def terms(text: str) -> list[str]:
    """Return the terms of *text*, in order."""
    return _ANALYZER.analyze(separate_words(text))


class StemCache(dict[str, str]):
    """Turns whole texts into terms, and caches each word's, since looking a word up is cheaper than stemming it.

    A word maps to its terms. For a camel-case word, the terms of its parts follow between two tabs.
    """

    def index_terms(self, text: str) -> str:
        """Return the terms under which *text* is indexed, with spaces between.

        The extra terms, for the parts of camel-case words and for names such as C++, come last, so that they break
        up no phrase.
        """
        if len(self) > _MOST_CACHED_WORDS:
            self.clear()
        words = text.encode().translate(_PUNCTUATION_TO_SPACE).decode().split()
        pieces = " ".join(map(self.__getitem__, words)).split("\t")
        if len(pieces) > 1:
            whole_words = pieces[::2]
            word_parts = dict.fromkeys(pieces[1::2])
            pieces = [*whole_words, *word_parts]
        if names_with_signs := words_behind_symbols(text):
            pieces += terms(" ".join(names_with_signs))
        return " ".join(pieces)

    def __missing__(self, word: str) -> str:
        # The stemmer leaves alone a word that ends in a digit, as many ids and numbers do.
        is_stem = word[-1].isdigit() and word.isascii() and len(word) <= _LONGEST_WORD
        entry = word.lower() if is_stem else " ".join(terms(word))
        parts = split_camel_case(word) if word != word.lower() else None
        if parts:
            part_terms = " ".join(terms(" ".join(parts)))
            entry += f"\t{part_terms}\t"
        if len(word) <= _LONGEST_WORD:
            self[word] = entry
        return entry
