"""The store on this machine, as sync, restore and import need it."""

from dataclasses import dataclass

from memd.forget.forgetter import Forgetter
from memd.ingest.intake import Intake
from memd.memories.repository import MemoryRepository
from memd.projects.joiner import ProjectJoiner
from memd.store.database import Database


@dataclass(frozen=True)
class LocalStore:
    """A database, and the objects through which it is changed."""

    db: Database
    repository: MemoryRepository
    """Changes the memories."""
    intake: Intake
    """Adds sessions, and raw entries (the data that frameworks keep in memd)."""
    forgetter: Forgetter
    """Erases what is forgotten."""
    joiner: ProjectJoiner
    """Moves rows between the projects of one repository."""
