"""The store on this machine, as sync and restore need it."""

from dataclasses import dataclass

from memd.forget.forgetter import Forgetter
from memd.ingest.intake import Intake
from memd.memories.repository import MemoryRepository
from memd.store.database import Database


@dataclass(frozen=True)
class LocalStore:
    """A database, and the owners of the three ways to change it."""

    db: Database
    repository: MemoryRepository
    intake: Intake
    forgetter: Forgetter
