"""Draw a search's *hits*, the messages that it found: under their sessions, and with those that say the same as one."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial

from rich.text import Text

from memd.display.labels import project_name
from memd.display.text import pluralize
from memd.protocol import Hit
from memd.text.work_facts import CORRECTED
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block
from memd_tui.draw.messages import draw_speaker
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.snippets import without_markup
from memd_tui.draw.text import one_line

_HITS_SHOWN = 2  # Of one session, until it is unfolded.
_SPEAKER_WIDTH = 7
_MIN_WIDTH_TO_SHARE_LINE = 70  # In a narrower list, a session's facts would cut its title too short.
_CHARS_COMPARED = 60  # On each side of the matches in a tool's text.


def grouped_rows(
    hits: Sequence[Hit], unfolded: Collection[str], checkouts: Mapping[str, list[str]], corrected: Collection[str]
) -> list[Block]:
    """Return the rows of hits that are ordered from the best. A session stands where its best hit would.

    Args:
        unfolded: The ids of the sessions of which all hits are shown, and of the hits whose repeats are.
        checkouts: The folders of each project.
        corrected: The ids of the hits that came before a correction. They stand last in their session.
    """
    by_session: dict[str, list[list[Hit]]] = {}
    for alike in _fold_repeats(hits, unfolded):
        by_session.setdefault(alike[0]["session"], []).append(alike)
    blocks = []
    for session_id, found in by_session.items():
        found.sort(key=lambda alike: alike[0]["id"] in corrected)
        shown = found if session_id in unfolded or len(found) <= _HITS_SHOWN + 1 else found[:_HITS_SHOWN]
        for number, (hit, *repeats) in enumerate(shown):
            draw = partial(_draw_hit, hit, checkouts.get(hit["project"] or "", []), hit["id"] in corrected)
            if number == 0:
                draw = partial(_draw_under_session, hit, draw)
            blocks.append(Block(draw, f"message {hit['id']}", gap=number == 0, message=hit))
            if repeats:
                sessions = pluralize(len({repeat["session"] for repeat in repeats}), "session")
                blocks.append(_fold_row(f"{len(repeats):,} more like this in {sessions}", repeats[0], hit["id"]))
        if hidden := found[len(shown) :]:
            blocks.append(_fold_row(f"{len(hidden):,} more in this session", hidden[0][0], session_id))
    return blocks


def _fold_row(text: str, first_hidden: Hit, folded_id: str) -> Block:
    """Return the row that unfolds some hits. It stands for the first of them, which so takes over the selection."""

    def draw(renderer: Renderer) -> list[Text]:
        return [renderer.fit_line(Text(f"{' ' * _SPEAKER_WIDTH}▸ {text}", renderer.palette.secondary))]

    return Block(draw, f"message {first_hidden['id']}", message=first_hidden, action=f"unfold({folded_id!r})")


def _fold_repeats(hits: Sequence[Hit], unfolded: Collection[str]) -> list[list[Hit]]:
    """Return each hit with those that say the same, or by itself if the best of them is *unfolded*."""
    by_gist: dict[tuple[str | None, ...], list[Hit]] = {}
    folds = []
    for hit in hits:
        gist = (hit["actor"], hit["project"], hit["role"], _gist_of(hit))
        if gist in by_gist and by_gist[gist][0]["id"] not in unfolded:
            by_gist[gist].append(hit)
        else:
            folds.append([hit])
            by_gist.setdefault(gist, folds[-1])
    return folds


def _gist_of(hit: Hit) -> str:
    """Return what repeats must share: the snippet, or of a tool's text only the words around the matches."""
    if hit["role"] != "tool" or not hit["highlights"]:
        return hit["snippet"]
    start = hit["highlights"][0][0]
    end = hit["highlights"][-1][1]
    return hit["snippet"][max(0, start - _CHARS_COMPARED) : end + _CHARS_COMPARED]


def _draw_hit(hit: Hit, checkouts: list[str], is_corrected: bool, renderer: Renderer) -> list[Text]:
    speaker = draw_speaker(renderer, hit["role"], hit)
    speaker.truncate(renderer.width // 4, overflow="ellipsis")
    speaker.pad_right(max(1, _SPEAKER_WIDTH - speaker.cell_len))
    indent = " " * speaker.cell_len
    first, *rest = rows.draw_snippet(renderer.narrow(len(indent)), hit, checkouts)
    if is_corrected:
        rest.append(renderer.narrow(len(indent)).fit_line(Text(CORRECTED, renderer.palette.warning)))
    return [Text.assemble(speaker, first), *(Text.assemble(indent, line) for line in rest)]


def _draw_under_session(hit: Hit, draw_hit: Callable[[Renderer], list[Text]], renderer: Renderer) -> list[Text]:
    title = without_markup(Text(one_line(hit["title"]) or "(no title)"), renderer.palette)
    title.stylize_before(renderer.palette.strong)
    facts = renderer.join(
        hit["project"] and project_name(hit["project"]),
        hit["machine"] and f"on {hit['machine']}",
        renderer.format_age(hit["time"]),
    )
    if title.cell_len + facts.cell_len < renderer.width or renderer.width >= _MIN_WIDTH_TO_SHARE_LINE:
        return [renderer.fit_line(title, facts), *draw_hit(renderer)]
    return [renderer.fit_line(title), renderer.fit_line(facts), *draw_hit(renderer)]
