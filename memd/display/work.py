"""Choose the episodes that a list of recent work shows. An *episode* is one request and all that came of it."""

from __future__ import annotations

from memd.display.labels import format_date
from memd.text import prompts, tasks

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from memd.protocol import Episode


def worth_listing(episodes: list[Episode]) -> list[Episode]:
    """Return the episodes that changed something or were a person's task, of some that are given the latest first.

    Questions and remarks along the way are left out. A session that had nothing else on a day keeps its first.
    """
    typed = [episode for episode in episodes if not episode["scripted"]] or episodes
    kept = {episode["message"] for episode in episodes if _has_left_a_trace(episode)}
    kept |= {episode["message"] for episode in typed if tasks.task_in(episode["request"])}
    told = {_sitting(episode) for episode in episodes if episode["message"] in kept}
    for episode in reversed(typed):
        if _sitting(episode) not in told and not prompts.is_routine(episode["title"]):
            told.add(_sitting(episode))
            kept.add(episode["message"])
    return [episode for episode in episodes if episode["message"] in kept]


def _has_left_a_trace(episode: Episode) -> bool:
    return bool(episode["files"] or episode["commits"] or episode["pull_requests"] or episode["open_items"])


def _sitting(episode: Episode) -> tuple[str, str]:
    return episode["session"], format_date(episode["time"])
