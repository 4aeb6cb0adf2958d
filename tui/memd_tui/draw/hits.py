"""Draw a search's *hits*, the messages that it found: under their sessions, and with those that say the same as one."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from functools import partial

from rich.text import Text

from memd.display.labels import project_name
from memd.display.text import pluralize
from memd.protocol import Hit
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block
from memd_tui.draw.messages import draw_speaker
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line

_HITS_SHOWN = 2  # Of one session, until it is unfolded.
_SPEAKER_WIDTH = 7
_CHARS_COMPARED = 60  # On each side of the first match in a tool's text.


@dataclass
class _Repeats:
    """The best of some hits that say the same."""

    hit: Hit
    sessions: list[str]
    """The session of each of them."""


def grouped_rows(hits: Sequence[Hit], unfolded: Collection[str], checkouts: Mapping[str, list[str]]) -> list[Block]:
    """Return the rows of hits that are ordered from the best. A session stands where its best hit would.

    Args:
        unfolded: The ids of the sessions of which all hits are shown.
        checkouts: The folders of each project.
    """
    by_session: dict[str, list[_Repeats]] = {}
    for repeats in _fold_repeats(hits):
        by_session.setdefault(repeats.hit["session"], []).append(repeats)
    blocks = []
    for session_id, found in by_session.items():
        shown = found if session_id in unfolded or len(found) <= _HITS_SHOWN + 1 else found[:_HITS_SHOWN]
        for repeats in shown:
            hit = repeats.hit
            is_first = repeats is found[0]
            draw = partial(_draw_hit, repeats, checkouts.get(hit["project"] or "", []), with_session=is_first)
            blocks.append(Block(draw, f"message {hit['id']}", gap=is_first, message=hit))
        if hidden := found[len(shown) :]:
            # It has the key of the first hit that it hides, which so takes its place as the selected row.
            hit = hidden[0].hit
            draw_more = partial(_draw_more, len(hidden))
            blocks.append(
                Block(draw_more, f"message {hit['id']}", message=hit, action=f"unfold_session({session_id!r})")
            )
    return blocks


def _fold_repeats(hits: Sequence[Hit]) -> list[_Repeats]:
    by_gist: dict[tuple[str | None, ...], _Repeats] = {}
    for hit in hits:
        gist = (hit["actor"], hit["project"], hit["role"], _gist_of(hit))
        by_gist.setdefault(gist, _Repeats(hit, [])).sessions.append(hit["session"])
    return list(by_gist.values())


def _gist_of(hit: Hit) -> str:
    """Return what repeats must share: the snippet, or of a tool's text only the words around the matches."""
    if hit["role"] != "tool" or not hit["highlights"]:
        return hit["snippet"]
    start = hit["highlights"][0][0]
    end = hit["highlights"][-1][1]
    return hit["snippet"][max(0, start - _CHARS_COMPARED) : end + _CHARS_COMPARED]


def _draw_hit(repeats: _Repeats, checkouts: list[str], renderer: Renderer, *, with_session: bool) -> list[Text]:
    hit = repeats.hit
    speaker = draw_speaker(renderer, hit["role"], hit)
    speaker.pad_right(max(1, _SPEAKER_WIDTH - speaker.cell_len))
    indent = " " * speaker.cell_len
    first, *rest = rows.draw_snippet(renderer.narrow(len(indent)), hit, checkouts)
    lines = [_draw_session(hit, renderer)] if with_session else []
    lines += [Text.assemble(speaker, first), *(Text.assemble(indent, line) for line in rest)]
    if len(repeats.sessions) > 1:
        note = f"{indent}≡ {len(repeats.sessions):,} alike in {pluralize(len(set(repeats.sessions)), 'session')}"
        lines.append(Text(note, renderer.palette.secondary))
    return lines


def _draw_session(hit: Hit, renderer: Renderer) -> Text:
    facts = renderer.join(
        hit["project"] and project_name(hit["project"]),
        hit["machine"] and f"on {hit['machine']}",
        renderer.format_age(hit["time"]),
    )
    facts.truncate(renderer.width // 2, overflow="ellipsis")
    return renderer.fit_line(Text(one_line(hit["title"]) or "(no title)", renderer.palette.strong), facts)


def _draw_more(count: int, renderer: Renderer) -> list[Text]:
    return [Text(f"{' ' * _SPEAKER_WIDTH}▸ {count:,} more in this session", renderer.palette.dim)]
