"""Tell which project here is which on another machine. Each machine stores a project under its own name for it."""

import os
import re
import subprocess
from collections.abc import Iterable

from msgspec.structs import replace

from memd.forget.forgetter import Forgetter
from memd.memories.repository import MemoryRepository
from memd.model.ids import make_id
from memd.store import feed, tombstones
from memd.store.database import Database
from memd.store.feed import ProjectFingerprint

_REMOTE = re.compile(r"(?:[a-z+]+://)?(?:[^/]*@)?([^/:]+)(?::\d+(?=/))?[:/]++(.+?)(?:\.git)?/*")


class Projects:
    def __init__(self, db: Database, repository: MemoryRepository, forgetter: Forgetter, home: str) -> None:
        self._forgetter = forgetter
        self._db, self._repository, self._home = db, repository, os.path.realpath(home)
        self._traits = feed.traits(db)
        self._looked_at: dict[str, object] = {}
        """Each name with the state that its folder was in."""

    def notice(self, names: Iterable[str] | None = None) -> None:
        """Look at this machine's projects, or at these. One that went by a peer's name takes its name here."""
        if names is None:
            stored = feed.projects(self._db)
            names = [name for name, ran_here in stored.items() if ran_here or self._is_own(name, unknown=True)]
        for name in sorted(set(names)):
            if self._looked_at.get(name) == (state := self._state(name)):
                continue
            if (here := _is_folder(name)) or make_id(name) not in self._traits:
                self._keep([own := self._read(name)])
                for other in feed.projects(self._db) if here else ():
                    if self._is_at(other, own) and not self._is_own(other):
                        self._rename(other, name)
                self._take_over_forgets(own)
            self._looked_at = self._looked_at | {name: state}

    def traits(self, ids: Iterable[int]) -> list[ProjectFingerprint]:
        return [self._traits[id] for id in set(ids) if id in self._traits]

    def names_here(self, names: Iterable[str], sent: Iterable[ProjectFingerprint], peer: str) -> dict[str, str]:
        """Return this machine's name for each of a peer's projects."""
        by_id, found = {each.id: each for each in sent}, dict[str, str]()
        stored = {*feed.projects(self._db)} if (names := set(names)) else set()
        for name in sorted(names):
            if _is_folder(name) and make_id(name) not in self._traits:
                self._keep([replace(self._read(name), own=False)])
            theirs = by_id.get(make_id(name))
            same = [each for each in {name, *stored, *self._looked_at} if theirs and self._is_at(each, theirs)]
            if same or not theirs:
                found[name] = min(same, key=lambda each: (not self._is_own(each), each != name, each), default=name)
                for brought in {name, f"{peer}:{name}"}.intersection(same):
                    if theirs and not self._is_own(brought):
                        self._update(brought, theirs, found[name], stored)
            else:  # The same path may be another repository's here.
                found[name] = f"{peer}:{name}" if make_id(name) in self._traits else name
                self._keep([replace(theirs, id=make_id(found[name]), own=False)])
            stored.add(found[name])
        return found

    def ids_here(self, id: int, sent: Iterable[ProjectFingerprint]) -> list[int]:
        """Return the ids that a peer's project has or had here. Its name may be forgotten on both sides."""
        if not (theirs := next((each for each in sent if each.id == id), None)):
            return [id]
        if not (same := [each.id for each in self._traits.values() if _are_same(each, theirs)]):
            self._keep([replace(theirs, id=make_id("other", str(id)) if id in self._traits else id, own=False)])
            return self.ids_here(id, [theirs])
        return same

    def _update(self, name: str, theirs: ProjectFingerprint, best: str, stored: set[str]) -> None:
        """A peer's folder may have become a repository, or been given a remote, since it brought the name."""
        own = self._traits[make_id(name)]
        if theirs.remote and not own.remote:
            own = replace(own, remote=theirs.remote, leaf=theirs.leaf)
        self._keep([replace(own, root=own.root or theirs.root)])
        if name != best and name in stored and self._is_own(best):
            self._rename(name, best)
            stored.remove(name)

    def _take_over_forgets(self, own: ProjectFingerprint) -> None:
        """Apply to a clone what was forgotten of its project while only a peer's name for that was known here."""
        others = {each.id for each in self._traits.values() if not each.own and _are_same(each, own)}
        with self._db.read() as sql:
            told = tombstones.with_targets(sql, others, confirmed_only=True)
            moved = [replace(stone, target=own.id) for stone in told if stone.kind in tombstones.OF_PROJECTS]
            new = tombstones.unknown(sql, moved, confirmed_only=True)
        if new:
            self._forgetter.erase(new, from_other_store=True)

    def _state(self, name: str) -> object:
        """Return what changes when a folder appears, becomes a repository, or gets a remote or its first commit."""
        known = self._traits.get(make_id(name))
        signs = [".git/config", *([] if known and known.root else [".git/logs/HEAD"])] if os.path.isabs(name) else []
        return _is_folder(name), *(_changed(os.path.join(name, each)) for each in signs)

    def _is_at(self, name: str, traits: ProjectFingerprint) -> bool:
        return (own := self._traits.get(make_id(name))) is not None and _are_same(own, traits)

    def _is_own(self, name: str, *, unknown: bool = False) -> bool:
        return found.own if (found := self._traits.get(make_id(name))) else unknown

    def _keep(self, found: list[ProjectFingerprint]) -> None:
        if changed := [each for each in found if self._traits.get(each.id) != each]:
            feed.save_traits(self._db, changed)
            self._traits = self._traits | {each.id: each for each in changed}

    def _rename(self, old: str, new: str) -> None:
        with self._repository.frozen():
            feed.rename_project(self._db, old, new)
            self._repository.reload()

    def _read(self, name: str) -> ProjectFingerprint:
        inside = name == self._home or name.startswith(self._home + "/")
        folder = _hash("~" + name.removeprefix(self._home) if inside else name)
        own = ProjectFingerprint(make_id(name), leaf=_hash(os.path.basename(name)), folder=folder, own=True)
        if not _is_folder(name) or not os.path.lexists(os.path.join(name, ".git")):
            return own
        remotes = dict(line.partition(" ")[::2] for line in _git(name, "config", "--get-regexp", r"^remote\..*\.url$"))
        url = remotes.get("remote.origin.url") or next(iter(remotes.values()), "")
        if not url.startswith(("/", ".", "file:")) and (hosted := _REMOTE.fullmatch(url[:400].lower())):
            own = replace(own, remote=_hash(f"{hosted[1]}/{hosted[2]}"), leaf=_hash(hosted[2].rpartition("/")[2]))
        if (earlier := self._traits.get(own.id)) and earlier.root and earlier.remote == own.remote != 0:
            return replace(own, root=earlier.root)
        first = _git(name, "rev-list", "--max-parents=0", "--first-parent", "HEAD")
        return replace(own, root=_hash(first[0]) if first else 0)


def _are_same(one: ProjectFingerprint, two: ProjectFingerprint) -> bool:
    """Repositories that were made from one template share their first commit, and neither remote nor name."""
    if one.remote and one.remote == two.remote:
        return True
    if one.root and one.root == two.root:
        return one.leaf == two.leaf or not (one.remote and two.remote)
    return one.folder == two.folder and not ((one.remote or one.root) and (two.remote or two.root))


def _is_folder(name: str) -> bool:
    return os.path.isabs(name) and os.path.isdir(name)


def _changed(path: str) -> int:
    try:
        return os.stat(path).st_mtime_ns
    except (OSError, ValueError):
        return 0


def _git(folder: str, *words: str) -> list[str]:
    env = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *words],
            cwd=folder,
            env=env | {"GIT_NO_LAZY_FETCH": "1"},
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=10,
        )
    except (OSError, subprocess.TimeoutExpired):
        return []
    return [] if done.returncode else done.stdout.decode(errors="replace").splitlines()


def _hash(text: str) -> int:
    return make_id(text.lower()) >> 1
