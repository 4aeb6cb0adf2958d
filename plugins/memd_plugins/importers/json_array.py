"""Read the items of a JSON array one at a time, from a file that may be too large to hold."""

import json
import re
from collections.abc import Iterator
from typing import TextIO

MAX_ITEM_CHARS = 256 * 2**20
_CHUNK_CHARS = 2**20
_PADDING = re.compile(r"[\s,\ufeff]*")
_DECODER = json.JSONDecoder(strict=False)


def items(file: TextIO) -> Iterator[object]:
    """Yield each item of an array of objects. Raise ValueError where the text stops being one."""
    text = file.read(_CHUNK_CHARS)
    position = _after_padding(text, 0)
    if not text.startswith("[", position):
        raise ValueError("it is not a JSON list")
    position += 1
    while True:
        position = _after_padding(text, position)
        if text.startswith("]", position):
            return
        try:
            item, position = _DECODER.raw_decode(text, position)
        except RecursionError:
            raise ValueError("it is nested too deeply") from None
        except ValueError:
            text = _with_more(text[position:], file)
            position = 0
        else:
            yield item


def _after_padding(text: str, position: int) -> int:
    padding = _PADDING.match(text, position)
    return padding.end() if padding else position


def _with_more(unfinished: str, file: TextIO) -> str:
    """Return the start of an item with more of the file. It doubles, so a long item is parsed only a few times."""
    if len(unfinished) >= MAX_ITEM_CHARS:
        raise ValueError(f"it is damaged, or has an entry of over {MAX_ITEM_CHARS >> 20} MiB")
    more = file.read(max(len(unfinished), _CHUNK_CHARS))
    if not more:
        raise ValueError("it is cut short or damaged")
    return unfinished + more
