"""Cut a long message into passages, which are indexed and embedded one by one."""

PASSAGE_CHARS = 900
OVERLAP_CHARS = 120
"""Any stretch of text up to this long lies whole in some passage."""


def spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each passage. They end at a paragraph, sentence or word where they can."""
    found, start = [], 0
    while len(text) - start > PASSAGE_CHARS + OVERLAP_CHARS:
        end = _last_break(text, start + PASSAGE_CHARS * 2 // 3, start + PASSAGE_CHARS)
        found.append((start, end))
        start = _last_break(text, end - OVERLAP_CHARS - 80, end - OVERLAP_CHARS)
    return [*found, (start, len(text))]


def passages(text: str) -> list[str]:
    return [text[start:end] for start, end in spans(text)]


def _last_break(text: str, low: int, high: int) -> int:
    for mark in ("\n\n", "\n", ". ", "。", " "):
        if (position := text.rfind(mark, low, high)) >= 0:
            return position + len(mark)
    return high
