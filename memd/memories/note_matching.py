"""Tell which of the notes that an agent's files have now are the ones seen before, although notes have no ids."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence

from memd.store.followed_notes import FollowedNote

_LIKE_ANYWHERE = 0.6
"""The share of their words that two texts must have in common to be one note, wherever they stand."""
_LIKE_IN_PLACE = 0.2
"""The same for a text that stands where the other stood."""


def match_notes(
    old: Sequence[FollowedNote], new: Sequence[FollowedNote], old_texts: Mapping[int, str], new_texts: Sequence[str]
) -> dict[int, int]:
    """Return, by position in *new*, the position in *old* of each note that was seen before.

    Args:
        old_texts: By position in *old*. A note that was forgotten or kept out has no text, and is known only by its
            hashes and its place.
    """
    matcher = _Matcher(old, new, old_texts, new_texts)
    matcher.match_equal(lambda note: (note.about, note.place, note.words))
    matcher.match_equal(lambda note: (note.about, note.words))
    matcher.match_similar()
    matcher.match_in_place()
    return matcher.matches


class _Matcher:
    """Each method pairs some of the notes that are still unpaired."""

    def __init__(
        self,
        old: Sequence[FollowedNote],
        new: Sequence[FollowedNote],
        old_texts: Mapping[int, str],
        new_texts: Sequence[str],
    ) -> None:
        self.matches: dict[int, int] = {}
        self._old = dict(enumerate(old))
        self._new = dict(enumerate(new))
        self._old_words = {position: _words(text) for position, text in old_texts.items()}
        self._new_words = [_words(text) for text in new_texts]

    def match_equal(self, key: Callable[[FollowedNote], Hashable]) -> None:
        """Pair notes with the same key."""
        waiting = defaultdict(list)
        for old, note in self._old.items():
            waiting[key(note)].append(old)
        for new, note in list(self._new.items()):
            if candidates := waiting[key(note)]:
                self._pair(candidates.pop(0), new)

    def match_similar(self) -> None:
        """Pair notes that have most of their words in common, the most alike first."""
        pairs = []
        for old, before in self._old.items():
            if old not in self._old_words or not before.is_present:
                continue
            for new, now in self._new.items():
                likeness = self._likeness(old, new)
                if likeness >= _LIKE_ANYWHERE and before.about == now.about:
                    pairs.append((before.place != now.place, -likeness, old, new))
        for _, _, old, new in sorted(pairs):
            if old in self._old and new in self._new:
                self._pair(old, new)

    def match_in_place(self) -> None:
        """Pair the notes that have left a place with those that have come to it, in their order."""
        gone = defaultdict(list)
        for old, note in self._old.items():
            if note.is_present:
                gone[note.about, note.place].append(old)
        for new, note in list(self._new.items()):
            for old in gone[note.about, note.place]:
                if old in self._old and (old not in self._old_words or self._likeness(old, new) >= _LIKE_IN_PLACE):
                    self._pair(old, new)
                    break

    def _likeness(self, old: int, new: int) -> float:
        before, now = self._old_words[old], self._new_words[new]
        return 2 * len(before & now) / (len(before) + len(now))

    def _pair(self, old: int, new: int) -> None:
        self.matches[new] = old
        del self._old[old]
        del self._new[new]


def _words(text: str) -> set[str]:
    return {word.strip(".,:;`*") for word in text.lower().split()}
