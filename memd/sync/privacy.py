"""Tell what `local_projects` keeps on this machine."""

from collections.abc import Collection
from functools import cache, cached_property

from memd.config import Sync
from memd.store import feed, reads
from memd.store.database import Database
from memd.store.records import Holding
from memd.store.rows import StoredSession


class Privacy:
    """It holds for the store as it is, so make one for each batch."""

    def __init__(self, db: Database, policy: Sync) -> None:
        self._db, self._any = db, bool(policy.local_projects)
        self.keeps = cache(policy.keeps)

    @cached_property
    def sessions(self) -> dict[int, StoredSession]:
        """By key. A subagent or fork was told what its parent was, wherever it ran."""
        if not self._any:
            return {}
        keys = [key for key, *folders in feed.folders(self._db) if self.keeps(*folders)] + feed.unplaced(self._db)
        kept, found = dict[int, StoredSession](), list(reads.sessions(self._db, keys).values())
        while found := [each for each in found if each.key not in kept]:
            kept |= {each.key: each for each in found}
            found = reads.children(self._db, [each.id for each in found])
        return kept

    def releases(self) -> int:
        """Return a number that rises when a session turns out to be of a shared project. Its rows were passed over."""
        return feed.withhold(self._db, set(self.sessions)) if self._any else 0

    def messages(self, ids: Collection[int]) -> set[int]:
        """Return those of these message ids that stay."""
        keys = reads.keys_of(self._db, ids) if self.sessions else {}
        kept = {key for session, key in reads.places_of(self._db, keys.values()) if session in self.sessions}
        return {id for id, key in keys.items() if key in kept}

    def keeps_holding(self, holding: Holding) -> bool:
        return self.keeps(holding.project) or (
            (holding.agent, holding.actor, holding.session, holding.project) in self._holders
        )

    @cached_property
    def _holders(self) -> set[tuple[str, str, str, str | None]]:
        return {(s.agent, s.actor, s.native_id, each) for s in self.sessions.values() for each in (s.project, None)}
