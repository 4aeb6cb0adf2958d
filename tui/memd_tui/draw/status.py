"""The panels of the Status tab."""

from collections import Counter
from collections.abc import Sequence
from datetime import date, timedelta
from math import ceil

from rich.filesize import decimal
from rich.style import Style
from rich.text import Text

from memd.display.labels import shorten_home
from memd.display.status import connected, describe_backlog, describe_model
from memd.display.text import pluralize
from memd.protocol import Activity, Peer, Problem, Source, Status
from memd_tui.draw.pen import Pen, flat

_LEVELS = "▁▂▃▄▅▆▇█"
_LABEL = 11
_LEAST_DAYS = 14
_AGENTS_SHOWN = 8
_PROBLEMS_SHOWN = 100


def is_indexing(status: Status) -> bool:
    return bool(status["pending"]["files"] or status["pending"]["keywords"])


def progress(pen: Pen, status: Status, sources: Sequence[Source]) -> list[Text]:
    pending, inks = status["pending"], pen.inks
    files = max(
        0, sum(source["files"] for source in sources if source["origin"] != "added"), *(s["files"] for s in sources)
    )
    stages = {
        "Reading": (files, pending["files"], "file"),
        "Indexing": (max(0, status["messages"] - pending["keywords"]), pending["keywords"], "message"),
        "Embedding": (status["embedded"], pending["embeddings"], "message"),
    }
    if status["model"]["state"] == "off":
        del stages["Embedding"]
    notes = {
        name: f"{done:,} of {pluralize(done + left, noun)}" if left else f"✓ {pluralize(done, noun)}"
        for name, (done, left, noun) in stages.items()
    }
    room = max(4, pen.width - _LABEL - max(map(len, notes.values())) - 2)
    lines = [
        _labelled(
            pen,
            name,
            bar(pen, done / (done + left) if left else 1, room, inks.accent if left else inks.good),
            f"  {notes[name]}",
        )
        for name, (done, left, _) in stages.items()
    ]
    model = pen.wrap(describe_model(status["model"]), first=" " * _LABEL)
    agents = pen.wrap(connected(status["connections"]), first=" " * _LABEL)
    stored = [pluralize(status["sessions"], "session"), pluralize(status["memories"], "memory")]
    stored += [pluralize(status["suggested"], "suggestion")] if status["suggested"] else []
    return [
        *lines,
        _labelled(pen, "Model", model[0][_LABEL:]),
        *model[1:],
        _labelled(pen, "Stored", ", ".join(stored)),
        _labelled(pen, "Agents", agents[0][_LABEL:]),
        *agents[1:],
        _labelled(pen, "Daemon", f"memd {status['version']}, pid {status['pid']}"),
    ]


def disk(pen: Pen, sizes: dict[str, int], folder: str) -> list[Text]:
    total, room = sum(sizes.values()), max(4, pen.width - _LABEL - 10)
    lines = [
        _labelled(pen, name.capitalize(), bar(pen, size / max(total, 1), room, pen.inks.primary), f"{_size(size):>10}")
        for name, size in sizes.items()
    ]
    where = Text.assemble((f"{'In all':<{_LABEL}}", pen.inks.dim), (flat(shorten_home(folder)), pen.inks.dim))
    return [*lines, pen.spread(where, Text(_size(total), pen.inks.strong))]


def activity(pen: Pen, found: Sequence[Activity]) -> list[Text]:
    """Return a chart for each agent, on one scale. It is that of the square root, so that quiet days still show."""
    if not found:
        return [Text("Nothing has been said yet.", pen.inks.dim)]
    today, room = pen.now.date(), max(10, pen.width - _LABEL - 10)
    span = max(_LEAST_DAYS, (today - date.fromisoformat(found[0]["day"])).days + 1)
    days, cells = ceil(span / room), max(1, room // span)  # Each bar stands for so many days, and is so wide.
    bars = room // cells
    counts: dict[str, Counter[int]] = {}
    for each in found:
        ago = max(0, (today - date.fromisoformat(each["day"])).days)
        counts.setdefault(each["agent"], Counter())[ago // days] += each["messages"]
    most, lines = max(max(counter.values()) for counter in counts.values()), []
    height = 3 if len(counts) <= 2 else 2 if len(counts) <= 4 else 1
    for agent, counter in sorted(counts.items(), key=lambda each: (-each[1].total(), each[0]))[:_AGENTS_SHOWN]:
        eighths = [ceil((8 * height - 2) * (counter[ago] / most) ** 0.5) for ago in reversed(range(bars))]
        for row in reversed(range(height)):
            chart, ink = Text(), pen.inks.agent(agent)
            for level in (min(8, each - 8 * row) for each in eighths):
                sign = _LEVELS[level - 1] * max(1, cells - 1) if level > 0 else "" if row else "·"
                chart.append(sign.ljust(cells), ink if level > 0 else pen.inks.faint)
            line = _labelled(pen, "" if row else agent, chart, ink=ink)
            lines.append(line if row else pen.spread(line, f"{counter.total():,}"))
    first = today - timedelta(days=bars * days - 1)
    start, scale = f"{first.day} {first:%b %Y}", f"messages per {'day' if days == 1 else f'{days} days'}"
    axis = start + scale.center(max(0, bars * cells - len(start) - 5)) + "today"
    return [*lines, Text(" " * _LABEL + axis, pen.inks.dim)]


def peer_table(pen: Pen, peers: Sequence[Peer]) -> list[Text]:
    def state(peer: Peer) -> Text:
        if peer["connected"]:
            return Text("● connected", pen.inks.good)
        return Text(
            f"○ last reached {pen.when(peer['reached'])}" if peer["reached"] else "○ never reached", pen.inks.dim
        )

    return [
        pen.spread(Text.assemble(f"{flat(each['name']):<{_LABEL - 1}} ", state(each)), describe_backlog(each))
        for each in peers
    ]


def source_table(pen: Pen, sources: Sequence[Source], problems: Sequence[Problem]) -> list[Text]:
    inks = pen.inks
    lines = [pen.spread(Text(f"{'Agent':<{_LABEL}}Folder", inks.dim), f"{'Files':>7}{'Messages':>10}{'Problems':>10}")]
    shown = [source for source in sources if source["exists"] or source["origin"] != "default"]
    for source in sorted(shown, key=lambda source: not source["exists"]):
        path, agent = source["path"], source["agent"] or "added"
        faults = sum(f"{each['path']}/".startswith(f"{path}/") for each in problems)
        actor = "" if source["actor"] == "owner" else f"  actor {flat(source['actor'])}"
        numbers = f"{source['files']:>7,}{source['messages']:>10,}" if source["exists"] else f"{'not there':>17}"
        ink = Style() if source["exists"] else inks.dim
        right = Text.assemble((numbers, ink), (f"{faults or '':>10}", inks.warning))
        folder = _tail(flat(shorten_home(path)), pen.width - _LABEL - right.cell_len - len(actor) - 2)
        lines.append(
            pen.spread(_labelled(pen, agent, (folder, ink), (actor, inks.dim), ink=inks.agent(agent) + ink), right)
        )
    if absent := sorted({each["agent"] or "" for each in sources} - {each["agent"] or "" for each in shown}):
        lines += pen.wrap(f"No folder yet: {', '.join(absent)}")
    return lines


def problem_list(pen: Pen, problems: Sequence[Problem]) -> list[Text]:
    lines = []
    for problem in problems[:_PROBLEMS_SHOWN]:
        lines += pen.wrap(shorten_home(problem["path"]), pen.inks.warning, first="! ")
        lines += pen.wrap(problem["reason"], first="  ")
    if (more := len(problems) - _PROBLEMS_SHOWN) > 0:
        lines.append(Text(f"and {more:,} more. For all of them: memd status --json", pen.inks.dim))
    return lines


def bar(pen: Pen, share: float, width: int, ink: Style) -> Text:
    filled = min(width - (share < 1), ceil(share * width))
    return Text.assemble(("━" * filled, ink), ("─" * (width - filled), pen.inks.faint))


def _labelled(pen: Pen, label: str, *parts: Text | str | tuple[str, Style], ink: Style | None = None) -> Text:
    name = Text(flat(label), ink or pen.inks.dim)
    name.truncate(_LABEL - 1, overflow="ellipsis", pad=True)
    return pen.spread(Text.assemble(name, " ", *parts))


def _tail(path: str, room: int) -> str:
    return path if len(path) <= room else "…" + path[-max(room - 1, 1) :]


def _size(size: int) -> str:
    return decimal(size) if size >= 1000 else f"{size} B"
