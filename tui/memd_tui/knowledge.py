"""Fetch what memd knows of a project, for the Project tab. It is about the machine's owner alone.

An *episode* is one request and all that came of it. A *lesson* is a command that was wrong in itself, with the one that
worked instead.
"""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
from typing import get_args

from memd.display.work import worth_listing
from memd.errors import Unavailable
from memd.protocol import MAX_RESULTS, OWNER, Command, Episode, Lesson, Memory, Purpose
from memd_tui.async_client import AsyncClient

_EPISODES = 30
_FEW_EPISODES = 3
_OPEN_SESSIONS = 3  # memd does not know when later work has done something, so only the last sessions count.


@dataclass
class Knowledge:
    """What is known of one project, or with None of all. Commands and lessons are known only of one."""

    project: str | None
    episodes: list[Episode] = field(default_factory=list)
    """The latest, the newest first."""
    memories: list[Memory] = field(default_factory=list)
    suggestions: int = 0
    commands: list[Command] = field(default_factory=list)
    lessons: list[Lesson] = field(default_factory=list)

    @property
    def recent_work(self) -> list[Episode]:
        """The episodes that changed something, or all if fewer than a few did. Each title and commit counts once."""
        productive = [episode for episode in self.episodes if episode["files"] or episode["commits"]]
        told: set[str] = set()
        recent = []
        for episode in productive if len(productive) >= _FEW_EPISODES else worth_listing(self.episodes):
            subjects = {commit["subject"] for commit in episode["commits"]}
            if episode["title"] not in told and not (subjects and subjects <= told):
                recent.append(_named_after_commit(episode))
            told |= {episode["title"], *subjects}
        return recent

    @property
    def rules(self) -> list[Memory]:
        """The memories but for open items: the pinned ones first, and then the preferences."""
        lasting = [memory for memory in self.memories if memory["kind"] != "open_item"]
        return sorted(lasting, key=lambda memory: (not memory["pinned"], memory["kind"] != "preference"))

    @property
    def open_memories(self) -> list[Memory]:
        """The memories that are open items."""
        return [memory for memory in self.memories if memory["kind"] == "open_item"]

    @property
    def unfinished(self) -> list[Episode]:
        """The episodes with which the last few sessions left something open."""
        last_by_session: dict[str, Episode | None] = {}
        for episode in self.episodes:
            if not last_by_session.get(episode["session"]):
                last_by_session[episode["session"]] = episode if episode["files"] or episode["open_items"] else None
        latest = list(last_by_session.values())[:_OPEN_SESSIONS]
        return [episode for episode in latest if episode and episode["open_items"]]

    @property
    def varied_commands(self) -> list[Command]:
        """The best command for each purpose, then the second best, and so on. Those of one session come last."""
        counts: Counter[str] = Counter()
        places = {}
        for command in self.commands:
            purpose = command["purpose"]
            places[command["command"]] = (command["sessions"] == 1, counts[purpose], get_args(Purpose).index(purpose))
            counts[purpose] += 1
        return sorted(self.commands, key=lambda command: places[command["command"]])


def _named_after_commit(episode: Episode) -> Episode:
    """Give an episode its last commit's subject as its title, which says more than a prompt. A plan keeps its own."""
    is_plan = episode["request"].startswith("#")
    if is_plan or not episode["commits"]:
        return episode
    return {**episode, "title": episode["commits"][-1]["subject"] or episode["title"]}


async def fetch_knowledge(client: AsyncClient, project: str | None) -> Knowledge:
    """Return what is known of a project. With None, it is the work in all, and the memories that hold everywhere."""
    scope = {"project": project, "actor": OWNER}
    knowledge = Knowledge(project)
    with suppress(Unavailable):  # The memories are still worth showing, and the Status tab names the failure.
        knowledge.episodes = (await client.call("episodes", limit=_EPISODES, **scope))["episodes"]
        if project:
            knowledge.commands = (await client.call("commands", **scope))["commands"]
            knowledge.lessons = (await client.call("lessons", **scope))["lessons"]
    memories: list[Memory] = (await client.call("memories.list", limit=MAX_RESULTS, **scope))["memories"]
    knowledge.memories = [memory for memory in memories if project or not memory["project"]]
    knowledge.suggestions = (await client.call("memories.list", state="suggested", limit=1, **scope))["total"]
    return knowledge
