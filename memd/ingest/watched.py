"""The folders and S3 prefixes in which memd looks for sessions: list them, add one, remove one."""

import os

from memd.errors import Invalid, NotFound, suggest
from memd.ingest import actor_naming, report
from memd.ingest.ingester import Ingester
from memd.ingest.intake import Intake
from memd.ingest.registry import SourceRegistry
from memd.ingest.s3.poller import BucketPoller
from memd.ingest.s3.urls import parse_url
from memd.protocol import AddSourceParams, Problem, Source
from memd.runtime.config import ConfigFile
from memd.store import session_reads, watched_folders
from memd.store.database import Database
from memd.store.s3_objects import Bucket
from memd.system.paths import Paths

_BACKFILL_FILES = 20
"""With more files than this waiting, memd is reading a history, and not just following running agents."""


class WatchedSources:
    """Presents the folders that the ingester reads and the prefixes that the poller reads as one list."""

    def __init__(
        self,
        db: Database,
        intake: Intake,
        *,
        ingester: Ingester,
        buckets: BucketPoller,
        registry: SourceRegistry,
        paths: Paths,
        settings: ConfigFile,
    ) -> None:
        self._db = db
        self._intake = intake
        self._ingester = ingester
        self._buckets = buckets
        self._registry = registry
        self._paths = paths
        self._settings = settings

    def backlog(self) -> int:
        """Return how many files and objects wait to be read."""
        return self._ingester.backlog() + self._buckets.backlog

    def is_reading(self) -> bool:
        """Whether any file or object waits to be read."""
        return self.backlog() > 0

    def is_backfilling(self) -> bool:
        """Whether so many files wait that other work should make way."""
        return self._ingester.backlog() > _BACKFILL_FILES

    def listing(self) -> list[Source]:
        """Return every watched folder and prefix, with how much has been read from it."""
        self._ingester.await_first_sweep()
        return [*report.sources(self._ingester), *self._buckets.sources()]

    def add(self, params: AddSourceParams) -> Source:
        """Watch a folder or an S3 prefix. If an actor (a person) is named, what was read there becomes theirs."""
        if url := parse_url(params["path"]):
            bucket = Bucket(
                url=url,
                actor=params.get("actor") or self._buckets.actor_of(url),
                endpoint=params.get("endpoint"),
                profile=params.get("profile"),
                region=params.get("region"),
            )
            self._buckets.add(bucket)
            return next(source for source in self._buckets.sources() if source["path"] == url)
        if any(params.get(name) for name in ("endpoint", "profile", "region")):
            raise Invalid("endpoint, profile and region are only for a path that starts with s3://")
        return self._add_folder(self._real_path(params["path"]), params.get("actor"))

    def remove(self, path: str) -> None:
        """Stop watching a folder or an S3 prefix that was added. What was read from it stays."""
        if url := parse_url(path):
            self._buckets.remove(url)
            return
        folder = self._real_path(path)
        added = watched_folders.added_sources(self._db)
        if path in added:
            folder = path
        if folder not in added:
            if any(root.path == folder for root in self._ingester.roots.all):
                raise Invalid(f"memd finds {folder} by itself. To keep it out, use [exclude] in {self._paths.config}")
            raise NotFound(f"{folder} is not a folder that was added. {suggest(folder, list(added))}")
        watched_folders.remove_source(self._db, folder)
        self._ingester.sweep()

    def problems(self) -> list[Problem]:
        """Return what is wrong with the source plugins, the file events and the files."""
        problems = self._unknown_excluded_agents()
        if failure := self._ingester.watcher.failure:
            reason = f"No file events ({failure}), so new lines take a few seconds."
            problems.append(Problem(path=self._paths.home, reason=reason))
        return [*problems, *self._registry.problems, *report.problems(self._ingester)]

    def _add_folder(self, path: str, actor: str | None) -> Source:
        if not os.path.exists(path):
            raise NotFound(f"There is no folder {path}")
        if not os.path.isdir(path):
            raise Invalid(f"{path} is a file. Give its folder.")
        self._ingester.await_first_sweep()
        if actor:
            self._name_actor(path, actor)
        watched_folders.set_source(self._db, path, actor or watched_folders.added_sources(self._db).get(path))
        self._ingester.sweep()
        return next(source for source in report.sources(self._ingester) if source["path"] == path)

    def _name_actor(self, path: str, actor: str) -> None:
        roots = self._ingester.roots
        enclosing = roots.root_of(path)
        holds_a_root = any(root.path.startswith(f"{path}/") and os.path.exists(root.path) for root in roots.all)
        actor_naming.name_actor(
            self._db,
            self._intake,
            path,
            actor=actor,
            before=enclosing.actor if enclosing else None,
            was_watched=bool(enclosing) or holds_a_root,
        )

    def _real_path(self, path: str) -> str:
        if not path.startswith(("/", "~")):
            raise Invalid(f"path must be absolute, since the daemon does not know the caller's folder: {path}")
        return os.path.realpath(self._paths.absolute(path))

    def _unknown_excluded_agents(self) -> list[Problem]:
        """Report the names in `exclude.agents` that fit no agent, since a misspelt one excludes nothing."""
        unknown = [agent for agent in self._settings.current().exclude.agents if agent not in self._registry.sources]
        if not unknown:
            return []
        known = [*self._registry.sources, *session_reads.distinct_values(self._db, "agent")]
        return [
            Problem(
                path=self._paths.config,
                reason=f"exclude.agents names {agent!r}, which memd has not met. {suggest(agent, known)}",
            )
            for agent in unknown
            if agent not in known
        ]
