"""Keep the sessions and memories of one repository's checkouts in one project.

The joins are worked out anew from the evidence each time, so one ends when its evidence is forgotten or contradicted.
A sighting records the repository that was seen in a checkout's folder. A revision is one state of a memory.
"""

import os
import time
from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from contextlib import suppress

from memd.errors import Unavailable
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.projects import evidence, memory_moves
from memd.projects.grouping import Checkout, plan_joins
from memd.projects.remote_reader import RemoteReader
from memd.runtime.config import Config, ConfigFile, Exclude
from memd.runtime.parts import WorkerPart
from memd.runtime.worker import Worker
from memd.store import checkouts
from memd.store.checkouts import Choice, Join, RevisionOrigin, SessionGroup, Sighting
from memd.store.database import Database
from memd.store.tokens import TokenStore
from memd.system.projects import project_of

_REST_SECONDS = 3
"""However often the store changes, the checkouts are looked at no more often than this."""


class ProjectJoiner(WorkerPart):
    """Joins checkouts and parts them, in the background and on demand."""

    def __init__(self, db: Database, repository: MemoryRepository, settings: ConfigFile, home: str) -> None:
        self.worker = Worker("Joining projects", self._step)
        self._db = db
        self._repository = repository
        self._settings = settings
        self._home = os.path.realpath(home)
        self._remotes = RemoteReader(db)
        self._origins = memory_moves.OriginFinder(db, home, self.project_for)
        self._rest_until = 0.0
        self._applied_config: Config | None = None
        # These are replaced and never changed, so any thread can read them.
        with db.read() as sql:
            self.joins: Mapping[str, Join] = checkouts.joins(sql)
            """By member."""
        self.checkouts: dict[str, Checkout] = {}
        """By name, as of the last time that the joins were worked out."""
        self._choices: dict[int, Choice] = {}

    def update(self) -> None:
        """Read all new evidence, and bring the joins up to date."""
        while self._remotes.read_batch():
            pass
        self.rejoin()

    def follow_settings(self) -> None:
        """If the settings have changed, part what they now exclude or keep local. Call it before showing any row."""
        if self.joins and self._settings.current() != self._applied_config:
            self.rejoin()

    def project_for(self, checkout: str) -> str:
        """Return the project of a checkout. A clone or a moved repository has its project before its first session."""
        if join := self.joins.get(checkout):
            return join.project
        known = self.checkouts
        sighting = None if checkout in known else evidence.sight(checkout)
        if not sighting:
            return checkout
        new = evidence.describe(checkout, [], [sighting], self._home)
        _apply_settings(new, self._settings.current())
        new.is_apart = self._choices.get(sighting.id, Choice(sighting.id)).is_apart
        planned = plan_joins(known | {checkout: new}, self.joins)
        project = planned[checkout].project if checkout in planned else checkout
        for join in planned.values():
            if join.project == project and join.member != checkout:
                return self.project_for(join.member)  # The rows have not moved yet.
        return self.project_for(project) if project != checkout else checkout

    def rejoin(self, also: Collection[str] = ()) -> None:
        """Work out the joins from what is stored, and move the rows. *also* names checkouts that may have no row."""
        for name in self.checkouts:
            evidence.sight(name)  # If git has to run, it does so before the lock is taken.
        with self._repository.frozen() as memories:
            config = self._settings.current()
            with self._db.read() as sql:
                self.joins = checkouts.joins(sql)
            self._choices = checkouts.choices(self._db)
            groups = checkouts.session_groups(self._db)
            stored_origins = checkouts.revision_origins(self._db)
            origins = self._origins.origins(memories, stored_origins)
            names = {*also, *self._kept_names(), *(group.checkout for group in groups)}
            for memory in memories.by_id.values():
                names.update(origins.get(id, revision.project or "") for id, revision in memory.revisions.items())
            found = self._survey(names - {""}, groups, config)
            joins = plan_joins(found, self.joins)

            # Each step leaves what the next run needs to finish, should this one be cut short.
            moves = memory_moves.misplaced(memories, origins, joins)
            origins = {revision.id: revision.project or "" for revision in moves} | origins
            if origins != stored_origins:
                rows = [RevisionOrigin(id, checkout) for id, checkout in origins.items()]
                checkouts.replace_table(self._db, "revision_origins", rows)
            moved = {group.checkout for group in groups if group.project != _project(group.checkout, joins)}
            if moved or joins != self.joins:
                checkouts.save_joins(self._db, joins, moved)
            self.joins = joins
            self.checkouts = found
            if moves:
                with self._repository.transaction() as transaction:
                    memory_moves.move(transaction, moves, joins)
            self._applied_config = config

    def choose(self, changed: Iterable[Choice], also: Collection[str] = ()) -> None:
        """Store choices of the user in place of the earlier ones for those checkouts, and apply them."""
        with self._repository.frozen():
            choices = self.choices() | {choice.id: choice for choice in changed}
            checkouts.replace_table(self._db, "join_choices", choices.values())
            self.rejoin(also)

    def choices(self) -> dict[int, Choice]:
        """Return what the user has merged and split, by the hash of the checkout's name."""
        return checkouts.choices(self._db)

    def _step(self) -> float | None:
        rest = self._rest_until - time.monotonic()
        if rest > 0:
            return rest
        if self._remotes.read_batch():
            return 0
        self.rejoin()
        self._rest_until = time.monotonic() + _REST_SECONDS
        return None

    def _kept_names(self) -> set[str]:
        """Return the projects that keep their names without rows of their own: for a token, or as the user chose."""
        projects = {join.project for join in self.joins.values()}
        targets = {choice.merged_into for choice in self._choices.values()}
        chosen = {name for name in projects if make_id(name) in targets and os.path.isdir(name)}
        return chosen | (projects & self._projects_with_tokens())

    def _projects_with_tokens(self) -> set[str]:
        granted = {project for token in TokenStore(self._db).listing() for project in token.grant.projects}
        return granted | {project_of(project, self._home) for project in granted}

    def _survey(self, names: set[str], groups: list[SessionGroup], config: Config) -> dict[str, Checkout]:
        """Return all that is known of these checkouts, by name."""
        sessions = defaultdict(list)
        for group in groups:
            sessions[group.checkout].append(group)
        sightings = defaultdict(list)
        for sighting in self._renew_sightings(names):
            sightings[sighting.id].append(sighting)
        with_raw_entries = checkouts.with_raw_entries(self._db)
        with_tokens = self._projects_with_tokens()
        names_by_id = {make_id(name): name for name in names}

        found = {}
        for id, name in names_by_id.items():
            checkout = evidence.describe(name, sessions[name], sightings[id], self._home)
            _apply_settings(checkout, config)
            choice = self._choices.get(id, Choice(id))
            checkout.is_apart = choice.is_apart
            checkout.merged_into = names_by_id.get(choice.merged_into)
            checkout.has_token = name in with_tokens
            checkout.has_raw_entries = name in with_raw_entries
            found[name] = checkout
        return found

    def _renew_sightings(self, names: set[str]) -> Collection[Sighting]:
        """Store what is in these checkouts' folders now, drop the sightings of all others, and return what is left."""
        stored = checkouts.sightings(self._db)
        ids = {make_id(name) for name in names}
        kept = [sighting for sighting in stored if sighting.id in ids]
        present = filter(None, map(evidence.sight, names))
        latest = set({(sighting.id, sighting.identity): sighting for sighting in (*kept, *present)}.values())
        if latest != stored:
            with suppress(Unavailable):  # On a full disk, calls must still be answered. The next run stores them.
                checkouts.replace_table(self._db, "sightings", latest)
        return latest


def _project(checkout: str, joins: Mapping[str, Join]) -> str:
    return joins[checkout].project if checkout in joins else checkout


def _apply_settings(checkout: Checkout, config: Config) -> None:
    checkout.is_excluded = config.exclude.covers("", checkout.name)  # "" for no agent: only the folder is tested.
    checkout.is_local = Exclude(projects=config.sync.local_projects).covers("", checkout.name)
