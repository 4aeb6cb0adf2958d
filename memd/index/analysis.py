"""Turn text into the keyword index's terms: words without case or accents, cut to their stems."""

from tantivy import Filter, TextAnalyzer, TextAnalyzerBuilder, Tokenizer

from memd.text.words import humps, signs, spaced

_BREAKS = bytes(byte if byte > 127 or chr(byte).isalnum() else 32 for byte in range(256))
_MOST_WORDS = 100_000
_LONGEST_WORD = 64


def _analyzer() -> TextAnalyzer:
    builder = TextAnalyzerBuilder(Tokenizer.simple())
    for step in (
        Filter.remove_long(_LONGEST_WORD + 1),
        Filter.lowercase(),
        Filter.ascii_fold(),
        Filter.stemmer("english"),
    ):
        builder = builder.filter(step)
    return builder.build()


_ANALYZER = _analyzer()


def terms(text: str) -> list[str]:
    """Return the terms of *text*, in order."""
    return _ANALYZER.analyze(spaced(text))


class StemCache(dict[str, str]):
    """Each word's terms, and between tabs those of its parts. Looking a word up is cheaper than stemming it."""

    def indexed(self, text: str) -> str:
        """Return the terms of *text* and then of its hidden words, with spaces between. So phrases stay whole."""
        if len(self) > _MOST_WORDS:
            self.clear()
        words = text.encode().translate(_BREAKS).decode().split()
        pieces = " ".join(map(self.__getitem__, words)).split("\t")
        if len(pieces) > 1:
            pieces = [*pieces[::2], *dict.fromkeys(pieces[1::2])]
        if hidden := signs(text):
            pieces += terms(" ".join(hidden))
        return " ".join(pieces)

    def __missing__(self, word: str) -> str:
        is_stem = word[-1].isdigit() and word.isascii() and len(word) <= _LONGEST_WORD
        found = word.lower() if is_stem else " ".join(terms(word))
        if word != word.lower() and (parts := humps(word)):
            found += f"\t{' '.join(terms(' '.join(parts)))}\t"
        if len(word) <= _LONGEST_WORD:
            self[word] = found
        return found
