"""Draw what the Project tab says while memd reads a backlog of sessions, as in its first run, and afterwards."""

from collections.abc import Callable

from rich.text import Text

from memd.display.text import pluralize
from memd.protocol import Status
from memd_tui.backlog import Backlog
from memd_tui.draw.blocks import Block
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.status import draw_bar

PROGRESS_LINES = 4
"""The height of the progress, with the empty line below it."""
FOUND_LINES = 2


def progress_block(files: Backlog, current_status: Callable[[], Status]) -> Block:
    """Return a bar for the reading of *files*, with what has been found so far. It shows the latest at each redraw."""

    def draw(renderer: Renderer) -> list[Text]:
        palette = renderer.palette
        status = current_status()
        total = files.done + files.waiting
        note = files.with_estimate(f"{files.done:,} of {pluralize(total, 'file')}") if total else ""
        found = f"{pluralize(status['sessions'], 'session')} so far, the newest first. Search already works."
        return [
            renderer.fit_line(Text("Reading your sessions", palette.strong), note),
            draw_bar(renderer, files.done / max(total, 1), renderer.width, palette.accent),
            renderer.fit_line(Text(found, palette.dim)),
            Text(),
        ]

    return Block(draw)


def found_block(status: Status, project_count: int) -> Block:
    """Return a line on what was found."""
    found = f"Found {pluralize(status['sessions'], 'session')} in {pluralize(project_count, 'project')}"
    found += f", and {pluralize(status['memories'], 'memory')}."

    def draw(renderer: Renderer) -> list[Text]:
        palette = renderer.palette
        return [renderer.fit_line(Text.assemble(("✓ ", palette.success), (found, palette.strong))), Text()]

    return Block(draw)
