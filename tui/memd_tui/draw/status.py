"""Draw the panels of the Status tab, apart from the activity chart.

A *source* is a folder that sessions are read from. Its `origin` is "default" for an agent's usual folder, and "added"
for one that the person named. A *peer* is a paired machine. Widths are in terminal columns.
"""

from collections.abc import Sequence
from math import ceil
from typing import NamedTuple

from rich.filesize import decimal
from rich.style import Style
from rich.text import Text

from memd.display.labels import other_actor, shorten_home
from memd.display.status import describe_backlog, describe_connections, describe_model
from memd.display.text import pluralize
from memd.protocol import Peer, Problem, Source, Status
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import cut_from_start, one_line

LABEL_WIDTH = 11
"""The columns that a line's label takes, with the space after it."""
_MIN_BAR_WIDTH = 4
_SIZE_WIDTH = 10
_PROBLEMS_SHOWN = 100


class _Stage(NamedTuple):
    """A step that every message goes through, and how far it has come."""

    name: str
    done: int
    pending: int
    noun: str

    @property
    def note(self) -> str:
        if self.pending:
            return f"  {self.done:,} of {pluralize(self.done + self.pending, self.noun)}"
        return f"  ✓ {pluralize(self.done, self.noun)}"


def is_indexing(status: Status) -> bool:
    """Return whether some of what is in the agents' files cannot yet be found by keyword."""
    return bool(status["pending"]["files"] or status["pending"]["keywords"])


def draw_progress(renderer: Renderer, status: Status, sources: Sequence[Source]) -> list[Text]:
    """Return a progress bar for reading, indexing and embedding, above the state of the model, agents and daemon."""
    stages = _list_stages(status, sources)
    bar_width = max(_MIN_BAR_WIDTH, renderer.width - LABEL_WIDTH - max(len(stage.note) for stage in stages))
    lines = []
    for stage in stages:
        if stage.pending:
            bar = draw_bar(renderer, stage.done / (stage.done + stage.pending), bar_width, renderer.palette.accent)
        else:
            bar = draw_bar(renderer, 1, bar_width, renderer.palette.success)
        lines.append(draw_labelled(renderer, stage.name, bar, stage.note))

    stored = [pluralize(status["sessions"], "session"), pluralize(status["memories"], "memory")]
    if status["suggested"]:
        stored.append(pluralize(status["suggested"], "suggestion"))
    lines += _wrap_labelled(renderer, "Model", describe_model(status["model"]))
    lines.append(draw_labelled(renderer, "Stored", ", ".join(stored)))
    lines += _wrap_labelled(renderer, "Agents", describe_connections(status["connections"]))
    lines.append(draw_labelled(renderer, "Daemon", f"memd {status['version']}, pid {status['pid']}"))
    return lines


def draw_disk_use(renderer: Renderer, sizes: dict[str, int], folder: str) -> list[Text]:
    """Return a bar for each part of the data *folder*, whose *sizes* are in bytes, and their total."""
    palette = renderer.palette
    total = sum(sizes.values())
    bar_width = max(_MIN_BAR_WIDTH, renderer.width - LABEL_WIDTH - _SIZE_WIDTH)
    lines = []
    for name, size in sizes.items():
        bar = draw_bar(renderer, size / max(total, 1), bar_width, palette.primary)
        lines.append(draw_labelled(renderer, name.capitalize(), bar, _format_size(size).rjust(_SIZE_WIDTH)))
    where = Text("In all".ljust(LABEL_WIDTH) + one_line(shorten_home(folder)), palette.dim)
    return [*lines, renderer.fit_line(where, Text(_format_size(total), palette.strong))]


def draw_peers(renderer: Renderer, peers: Sequence[Peer]) -> list[Text]:
    """Return a line for each paired machine: whether it is connected, and what is left to sync."""
    lines = []
    for peer in peers:
        if peer["connected"]:
            state = Text("● connected", renderer.palette.success)
        elif peer["reached"]:
            state = Text(f"○ last reached {renderer.format_time(peer['reached'])}", renderer.palette.dim)
        else:
            state = Text("○ never reached", renderer.palette.dim)
        name = one_line(peer["name"]).ljust(LABEL_WIDTH - 1)
        lines.append(renderer.fit_line(Text.assemble(name, " ", state), describe_backlog(peer)))
    return lines


def draw_sources(renderer: Renderer, sources: Sequence[Source], problems: Sequence[Problem]) -> list[Text]:
    """Return a table of the folders that sessions are read from. An agent with no folder yet is only named."""
    headings = Text("Agent".ljust(LABEL_WIDTH) + "Folder", renderer.palette.dim)
    lines = [renderer.fit_line(headings, f"{'Files':>7}{'Messages':>10}{'Problems':>10}")]
    listed = [source for source in sources if source["exists"] or source["origin"] != "default"]
    for source in sorted(listed, key=lambda source: not source["exists"]):
        lines.append(_draw_source(renderer, source, problems))
    unlisted_agents = {source["agent"] or "" for source in sources} - {source["agent"] or "" for source in listed}
    if unlisted_agents:
        lines += renderer.wrap(f"No folder yet: {', '.join(sorted(unlisted_agents))}")
    return lines


def draw_problems(renderer: Renderer, problems: Sequence[Problem]) -> list[Text]:
    """Return the path and the reason of each problem, up to a limit."""
    lines = []
    for problem in problems[:_PROBLEMS_SHOWN]:
        lines += renderer.wrap(shorten_home(problem["path"]), renderer.palette.warning, prefix="! ")
        lines += renderer.wrap(problem["reason"], prefix="  ")
    hidden = len(problems) - _PROBLEMS_SHOWN
    if hidden > 0:
        lines.append(Text(f"and {hidden:,} more. For all of them: memd status --json", renderer.palette.dim))
    return lines


def draw_labelled(
    renderer: Renderer, label: str, *parts: Text | str | tuple[str, Style], label_style: Style | None = None
) -> Text:
    """Return one line of *parts*, behind a label that is cut or padded to `LABEL_WIDTH`."""
    name = Text(one_line(label), label_style or renderer.palette.dim)
    name.truncate(LABEL_WIDTH - 1, overflow="ellipsis", pad=True)
    return renderer.fit_line(Text.assemble(name, " ", *parts))


def _list_stages(status: Status, sources: Sequence[Source]) -> list[_Stage]:
    pending = status["pending"]
    # An added folder may overlap the others, so its files are not added to theirs.
    in_agent_folders = sum(source["files"] for source in sources if source["origin"] != "added")
    in_largest_folder = max((source["files"] for source in sources), default=0)
    indexed = max(0, status["messages"] - pending["keywords"])
    stages = [
        _Stage("Reading", done=max(in_agent_folders, in_largest_folder), pending=pending["files"], noun="file"),
        _Stage("Indexing", done=indexed, pending=pending["keywords"], noun="message"),
    ]
    if status["model"]["state"] != "off":
        stages.append(_Stage("Embedding", done=status["embedded"], pending=pending["embeddings"], noun="message"))
    return stages


def _draw_source(renderer: Renderer, source: Source, problems: Sequence[Problem]) -> Text:
    palette = renderer.palette
    style = Style() if source["exists"] else palette.dim
    counts = f"{source['files']:>7,}{source['messages']:>10,}" if source["exists"] else f"{'not there':>17}"
    own_problems = [problem for problem in problems if f"{problem['path']}/".startswith(f"{source['path']}/")]
    right = Text.assemble((counts, style), (f"{len(own_problems) or '':>10}", palette.warning))

    agent = source["agent"] or "added"
    actor = other_actor(source["actor"])
    actor_note = f"  actor {one_line(actor)}" if actor else ""
    # The 2 is the gap that `fit_line` leaves before the counts.
    room = renderer.width - LABEL_WIDTH - right.cell_len - len(actor_note) - 2
    folder = cut_from_start(one_line(shorten_home(source["path"])), room)
    agent_style = palette.agent_style(agent) + style
    left = draw_labelled(renderer, agent, (folder, style), (actor_note, palette.dim), label_style=agent_style)
    return renderer.fit_line(left, right)


def _wrap_labelled(renderer: Renderer, label: str, text: str) -> list[Text]:
    first, *rest = renderer.wrap(text, prefix=" " * LABEL_WIDTH)
    return [draw_labelled(renderer, label, first[LABEL_WIDTH:]), *rest]


def draw_bar(renderer: Renderer, share: float, width: int, style: Style) -> Text:
    """Return a bar filled to *share*, from 0 to 1. It looks neither empty nor full unless it is."""
    filled = width if share >= 1 else min(width - 1, ceil(share * width))
    return Text.assemble(("━" * filled, style), ("─" * (width - filled), renderer.palette.faint))


def _format_size(size: int) -> str:
    return decimal(size) if size >= 1000 else f"{size} B"
