"""Tell which project on this machine is which on a peer.

Each machine stores a project under its own name for it, which is the path of its folder there. A project's id is the
hash of that name. Machines recognise each other's projects by their fingerprints: hashes of the git remote, the first
commit and the like. A project that has no clone here goes by the peer's name, and is renamed when a clone turns up. A
fingerprint's `own` is true if the name is this machine's, and false if a peer brought it.
"""

import os
from collections.abc import Iterable

from msgspec.structs import replace

from memd.forget.forgetter import Forgetter
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.store import project_rows, tombstones
from memd.store.database import Database
from memd.store.project_rows import ProjectFingerprint
from memd.sync.fingerprints import FolderState, are_same_project, folder_state, is_folder_here, take_fingerprint


class ProjectMatcher:
    """Keeps the fingerprints of all known projects, and translates a peer's names and ids into this machine's."""

    def __init__(self, db: Database, repository: MemoryRepository, forgetter: Forgetter, home: str) -> None:
        self._db = db
        self._repository = repository
        self._forgetter = forgetter
        self._home = os.path.realpath(home)
        # These two are replaced and never changed, so any thread can iterate over them.
        self._fingerprints = project_rows.load_fingerprints(db)
        self._folder_states: dict[str, FolderState] = {}
        """By name, the state that each project's folder was in when it was last checked."""

    def refresh_fingerprints(self, names: Iterable[str] | None = None) -> None:
        """Bring the fingerprints of this machine's projects up to date, or those of the named ones.

        Where one turns out to be a clone of a project that went by a peer's name, that project's rows take the name
        of the clone, and what was forgotten of that project is erased from the clone too.
        """
        for name in sorted(set(self._own_projects() if names is None else names)):
            state = folder_state(name, self._fingerprint_of(name))
            if self._folder_states.get(name) == state:
                continue
            if state.exists or not self._fingerprint_of(name):
                self._refresh(name, has_folder=state.exists)
            self._folder_states = self._folder_states | {name: state}

    def fingerprints(self, project_ids: Iterable[int]) -> list[ProjectFingerprint]:
        """Return the fingerprints of those of these projects that have one."""
        return [self._fingerprints[project_id] for project_id in set(project_ids) if project_id in self._fingerprints]

    def names_here(self, names: Iterable[str], sent: Iterable[ProjectFingerprint], peer: str) -> dict[str, str]:
        """Return this machine's name for each of a peer's *names* of projects, and remember those that are new.

        Args:
            sent: The peer's fingerprints of those projects.
            peer: The peer's name. It is put before a project's name that means another project here.
        """
        their_names = sorted(set(names))
        if not their_names:
            return {}
        sent_by_id = {fingerprint.id: fingerprint for fingerprint in sent}
        stored_names = set(project_rows.projects(self._db))
        translations = {}
        for name in their_names:
            if is_folder_here(name) and not self._fingerprint_of(name):
                # The same path exists here, and only its own fingerprint can tell whether it is the same project.
                self._save(replace(take_fingerprint(name, self._home, known=None), own=False))
            theirs = sent_by_id.get(make_id(name))
            translations[name] = self._translate(name, theirs, peer=peer, stored_names=stored_names) if theirs else name
            stored_names.add(translations[name])
        return translations

    def ids_here(self, id: int, sent: Iterable[ProjectFingerprint]) -> list[int]:
        """Return the ids that a peer's project has or had here, and remember the project if it is new.

        It takes an id and not a name, since the project's name may be forgotten on both machines.
        """
        theirs = next((fingerprint for fingerprint in sent if fingerprint.id == id), None)
        if not theirs:
            return [id]
        if not self._matching(theirs):
            free_id = make_id("other", str(id)) if id in self._fingerprints else id
            self._save(replace(theirs, id=free_id, own=False))
        return [fingerprint.id for fingerprint in self._matching(theirs)]

    def _own_projects(self) -> list[str]:
        """Return the stored projects, without those that only a peer brought and that no session here ran in."""
        names = []
        for name, ran_here in project_rows.projects(self._db).items():
            if ran_here or self._is_own(name) or not self._fingerprint_of(name):
                names.append(name)
        return names

    def _refresh(self, name: str, *, has_folder: bool) -> None:
        fingerprint = take_fingerprint(name, self._home, known=self._fingerprint_of(name))
        self._save(fingerprint)
        if has_folder:
            for other_name in project_rows.projects(self._db):
                if self._matches(other_name, fingerprint) and not self._is_own(other_name):
                    self._rename(other_name, name)
        self._take_over_forgets(fingerprint)

    def _take_over_forgets(self, clone: ProjectFingerprint) -> None:
        """Apply to a clone what was forgotten of its project while only a peer's name for that was known here."""
        ids_from_peers = {fingerprint.id for fingerprint in self._matching(clone) if not fingerprint.own}
        with self._db.read() as sql:
            stored = tombstones.with_targets(sql, ids_from_peers, confirmed_only=True)
            of_projects = [tombstone for tombstone in stored if tombstone.kind in tombstones.OF_PROJECTS]
            for_clone = [replace(tombstone, target=clone.id) for tombstone in of_projects]
            new = tombstones.not_yet_stored(sql, for_clone, confirmed_only=True)
        if new:
            self._forgetter.erase(new, from_other_store=True)

    def _translate(self, name: str, theirs: ProjectFingerprint, *, peer: str, stored_names: set[str]) -> str:
        """Return this machine's name for one of a peer's projects. A renamed project leaves *stored_names*."""
        qualified_name = f"{peer}:{name}"
        candidates = {name, *stored_names, *self._folder_states}
        matches = [candidate for candidate in candidates if self._matches(candidate, theirs)]
        if not matches:
            new_name = qualified_name if self._fingerprint_of(name) else name  # The path may be another repository's.
            self._save(replace(theirs, id=make_id(new_name), own=False))
            return new_name
        # A clone of this machine's comes first, and then the peer's own name.
        best = min(matches, key=lambda match: (not self._is_own(match), match != name, match))
        for brought in (name, qualified_name):
            if brought in matches and not self._is_own(brought):
                self._complete_fingerprint(brought, theirs)
                if brought in stored_names and self._is_own(best):
                    self._rename(brought, best)
                    stored_names.remove(brought)
        return best

    def _complete_fingerprint(self, name: str, theirs: ProjectFingerprint) -> None:
        """Add the remote and the first commit that a peer's folder has gained since the peer brought its name."""
        fingerprint = self._fingerprints[make_id(name)]
        if theirs.remote and not fingerprint.remote:
            fingerprint = replace(fingerprint, remote=theirs.remote, leaf=theirs.leaf)
        self._save(replace(fingerprint, root=fingerprint.root or theirs.root))

    def _fingerprint_of(self, name: str) -> ProjectFingerprint | None:
        return self._fingerprints.get(make_id(name))

    def _matching(self, wanted: ProjectFingerprint) -> list[ProjectFingerprint]:
        return [fingerprint for fingerprint in self._fingerprints.values() if are_same_project(fingerprint, wanted)]

    def _matches(self, name: str, wanted: ProjectFingerprint) -> bool:
        fingerprint = self._fingerprint_of(name)
        return fingerprint is not None and are_same_project(fingerprint, wanted)

    def _is_own(self, name: str) -> bool:
        """Whether a name is known to be this machine's, and not one that a peer brought."""
        fingerprint = self._fingerprint_of(name)
        return fingerprint is not None and fingerprint.own

    def _save(self, fingerprint: ProjectFingerprint) -> None:
        if self._fingerprints.get(fingerprint.id) != fingerprint:
            project_rows.save_fingerprints(self._db, [fingerprint])
            self._fingerprints = self._fingerprints | {fingerprint.id: fingerprint}

    def _rename(self, old: str, new: str) -> None:
        with self._repository.frozen():
            project_rows.rename_project(self._db, old, new)
            self._repository.reload()
