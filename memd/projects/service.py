"""List the projects with their checkouts, and merge or split them as the user asks."""

import os
from collections import Counter
from collections.abc import Callable

from msgspec.structs import replace

from memd import protocol
from memd.errors import Conflict, Invalid, NotFound
from memd.memories.project_names import ProjectNames, find_by_ending
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.projects.grouping import Checkout
from memd.projects.joiner import ProjectJoiner
from memd.store.checkouts import Choice
from memd.store.excluded import Hidden
from memd.system.projects import project_of


class ProjectService:
    """*hidden* returns what `[exclude]` hides."""

    def __init__(
        self,
        joiner: ProjectJoiner,
        names: ProjectNames,
        repository: MemoryRepository,
        *,
        hidden: Callable[[], Hidden],
        home: str,
    ) -> None:
        self._joiner = joiner
        self._names = names
        self._repository = repository
        self._hidden = hidden
        self._home = home

    def listing(self) -> protocol.Projects:
        """Return every project that is not excluded, those with the most sessions first."""
        self._joiner.update()
        return protocol.Projects(projects=self._describe())

    def merge(self, name: str, into: str) -> protocol.Projects:
        """Make the project *name* part of the project *into*, and return that. It may be a folder with no rows yet."""
        self._joiner.update()
        with self._repository.frozen():
            source = self._known(self._names.find(name, above=False))
            target = self._names.find(into, above=False)
            if not (os.path.isabs(target) and os.path.isdir(target)):
                self._known(target)
            if source.name == target:
                raise Invalid(f"{name} and {into} are one project already.")
            self._joiner.rejoin(also=[target])
            _check_merge(source, self._joiner.checkouts[target])
            # Every checkout is tied to the target itself, so that the others stay when one is split off or forgotten.
            members = [join.member for join in self._joiner.joins.values() if join.project == source.name]
            merged = [replace(self._choice(each), merged_into=make_id(target)) for each in (source.name, *members)]
            self._joiner.choose(merged, also=[target])
            return self._only(self._joiner.project_for(target))

    def split(self, name: str) -> protocol.Projects:
        """Make a checkout a project of its own for good, and return that."""
        self._joiner.update()
        with self._repository.frozen():
            if os.path.isabs(name):
                checkout = self._known(project_of(name, self._home)).name
            else:
                checkout = self._known(find_by_ending(name, self._joiner.checkouts)).name
            if not any(checkout in (join.member, join.project) for join in self._joiner.joins.values()):
                raise Invalid(f"{checkout} is joined with no other folder. `memd projects` lists those that are.")
            id = make_id(checkout)
            merged_here = [choice for choice in self._joiner.choices().values() if choice.merged_into == id]
            released = [replace(choice, merged_into=0) for choice in merged_here]
            self._joiner.choose([*released, Choice(id, is_apart=True)])
            return self._only(checkout)

    def _known(self, name: str) -> Checkout:
        if name not in self._joiner.checkouts:
            raise NotFound(f"There is no project {name!r}. `memd projects` lists them.")
        return self._joiner.checkouts[name]

    def _choice(self, name: str) -> Choice:
        id = make_id(name)
        return self._joiner.choices().get(id, Choice(id))

    def _only(self, project: str) -> protocol.Projects:
        return protocol.Projects(projects=[each for each in self._describe() if each["project"] == project])

    def _describe(self) -> list[protocol.ProjectSummary]:
        hidden = self._hidden().memories
        with self._repository.reading() as memories:
            shown = (memory.current for memory in memories.by_id.values() if memory.id not in hidden)
            memory_counts = Counter(revision.project for revision in shown if revision.state == "active")
        joins = self._joiner.joins
        checkouts = sorted(self._joiner.checkouts.values(), key=lambda each: (each.name in joins, each.name))
        projects: dict[str, protocol.ProjectSummary] = {}
        for checkout in checkouts:
            if checkout.is_excluded:
                continue
            join = joins.get(checkout.name)
            name = join.project if join else checkout.name
            empty = protocol.ProjectSummary(project=name, sessions=0, memories=memory_counts[name], folders=[])
            project = projects.setdefault(name, empty)
            project["sessions"] += checkout.sessions
            folder = protocol.ProjectFolder(
                path=checkout.name,
                sessions=checkout.sessions,
                exists=os.path.isabs(checkout.name) and os.path.isdir(checkout.name),
                reason=join.reason if join else None,
            )
            project["folders"].append(folder)
        return sorted(projects.values(), key=lambda project: -project["sessions"])


def _check_merge(source: Checkout, target: Checkout) -> None:
    """Raise Conflict if a merge would show one project's rows where they are not allowed now."""
    for checkout in (source, target):
        if checkout.is_excluded:
            raise Conflict(f"Nothing was merged: [exclude] covers {checkout.name}.")
        if checkout.has_token:
            raise Conflict(
                f"Nothing was merged: a token is limited to {checkout.name}, and would reach both projects. "
                "Revoke it first, and make a new one afterwards."
            )
    if source.is_local != target.is_local:
        raise Conflict("Nothing was merged: sync.local_projects covers only one of the two projects.")
    if source.has_raw_entries:
        raise Conflict(f"Nothing was merged: a framework keeps its records under the name {source.name}.")
