"""Cut a long message into passages, which are indexed and embedded one by one."""

PASSAGE_CHARS = 900
OVERLAP_CHARS = 120
"""Any stretch of text up to this long lies whole in some passage."""
_MIN_PASSAGE_CHARS = PASSAGE_CHARS * 2 // 3
_MAX_OVERLAP_CHARS = 200
_BREAKS = ("\n\n", "\n", ". ", "。", " ")
"""Where a passage may start or end, the best first."""


def spans(text: str) -> list[tuple[int, int]]:
    """Return the start and end of each passage. They end at a paragraph, sentence or word where they can."""
    found = []
    start = 0
    while len(text) - start > PASSAGE_CHARS + OVERLAP_CHARS:
        end = _last_break(text, start + _MIN_PASSAGE_CHARS, start + PASSAGE_CHARS)
        found.append((start, end))
        start = _last_break(text, end - _MAX_OVERLAP_CHARS, end - OVERLAP_CHARS)
    return [*found, (start, len(text))]


def passages(text: str) -> list[str]:
    """Return the text of each passage. A short message is one passage."""
    return [text[start:end] for start, end in spans(text)]


def _last_break(text: str, low: int, high: int) -> int:
    """Return the position after the best break between *low* and *high*, or *high* if there is none."""
    for mark in _BREAKS:
        position = text.rfind(mark, low, high)
        if position >= 0:
            return position + len(mark)
    return high
