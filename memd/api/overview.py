"""The handlers that sum up what is stored."""

import os
from collections import Counter
from contextlib import suppress
from datetime import date, timedelta

import numpy as np

from memd import protocol as p
from memd.daemon.wiring import Core
from memd.index.arrays import ASSISTANT, USER
from memd.recall import scope
from memd.store import session_reads
from memd.system import times

ACTIVITY_DAYS = 3660
_PARTS = {"memd.duckdb": "store", "memd.duckdb.wal": "store", "keywords": "keywords", "vectors": "vectors"}


def names(core: Core, _: object = None) -> p.Names:
    def of(field: str) -> list[str]:
        with core.repository.lock:
            remembered = sorted(core.repository.index.values(field))
        return list(dict.fromkeys([*session_reads.by_recency(core.db, field), *remembered]))

    exclude = core.settings.current().exclude
    agents = [agent for agent in session_reads.by_recency(core.db, "agent") if not exclude.covers(agent)]
    projects = [project for project in of("project") if not exclude.covers("", project)]
    return p.Names(agents=agents, projects=projects, actors=of("actor"))


def find_project(core: Core, params: p.Project) -> p.Project:
    return p.Project(
        project=scope.known_project(core.db, core.paths.home, params["project"], core.repository.projects())
    )


def usage(core: Core, _: object = None) -> p.Usage:
    return p.Usage(disk=_disk(core.paths.data), activity=_activity(core))


def _disk(folder: str) -> dict[str, int]:
    sizes = Counter(dict.fromkeys([*_PARTS.values(), "other"], 0))
    for parent, _, files in os.walk(folder):
        for path in (os.path.join(parent, name) for name in files):
            part = _PARTS.get(os.path.relpath(path, folder).partition(os.sep)[0], "other")
            with suppress(OSError):  # An index merges its files at any time.
                sizes[part] += 512 * os.lstat(path).st_blocks
    return dict(sizes)


def _activity(core: Core) -> list[p.Activity]:
    view, today = core.indexer.view, date.fromisoformat(times.day(times.now()))
    spoken = (view.seq > 0) & ((view.role == USER) | (view.role == ASSISTANT))
    first = date.fromisoformat(times.day(int(view.time[spoken].min(initial=times.now()))))
    span = min((today - first).days, ACTIVITY_DAYS)
    days = [(today - timedelta(days=ago)).isoformat() for ago in range(span, -2, -1)]
    midnights = np.array([times.parse_user_time(day) for day in days])
    found = []
    for agent in session_reads.distinct(core.db, "agent"):
        own = spoken & view.in_sessions(session_reads.session_keys(core.db, session_reads.SessionFilter(agent=agent)))
        counts = np.bincount(np.searchsorted(midnights, view.time[own], "right"), minlength=len(days))[1 : len(days)]
        found += [p.Activity(day=days[n], agent=agent, messages=int(counts[n])) for n in np.flatnonzero(counts)]
    return sorted(found, key=lambda each: (each["day"], each["agent"]))
