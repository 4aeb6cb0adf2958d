"""Print episodes and their facts. An *episode* is one request and all that came of it."""

from __future__ import annotations

from memd.cli.memory_output import INDENT
from memd.cli.output import COLUMN_GAP, stylize, wrap_line
from memd.display.labels import agent_label, format_time, project_name, short_id
from memd.display.text import fit_on_line

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Episode
    from memd.text.work_facts import Fact


def print_episode(episode: Episode, facts: list[Fact]) -> None:
    """Print the ids with which `memd show` opens an episode, when and where it was, its title and some facts."""
    cells = [
        (f"{short_id(episode['session'])} {short_id(episode['message'])}", "id"),
        (format_time(episode["time"]), "dim"),
        (agent_label(episode["agent"], scripted=episode["scripted"]), ""),
        (project_name(episode["project"]), "bold"),
        (episode["branch"] or "", "dim"),
    ]
    print(COLUMN_GAP.join(stylize(fit_on_line(text, None), style) for text, style in cells if text))
    if title := fit_on_line(episode["title"], None):
        print(wrap_line(title, INDENT, [(0, len(title))], style="bold"))
    for label, text in facts:
        print_fact(label, text)


def print_fact(label: str, text: str) -> None:
    """Print an indented text on one line, or wrapped on a terminal, after its label."""
    print(wrap_line(f"{label}: {fit_on_line(text, None)}", INDENT, [(0, len(label) + len(":"))], style="dim"))
