"""Run the checks of `memd doctor` inside the daemon, which has the store (its database) open and can repair it."""

from contextlib import suppress

from memd.backup.repairer import Repairer
from memd.doctor import checks
from memd.errors import Unavailable
from memd.protocol import Checkup, Status
from memd.store.database import Database
from memd.system.paths import Paths


class Doctor:
    """Runs the checks of `memd doctor`."""

    def __init__(self, db: Database, repairer: Repairer, paths: Paths) -> None:
        self._db = db
        self._repairer = repairer
        self._paths = paths

    def repair(self) -> None:
        """Read the whole store, and have any damage repaired. Damage that stays is named by `examine`."""
        with suppress(Unavailable):
            self._repairer.check_now()

    def examine(self, status: Status) -> Checkup:
        """Run every check, and return the results. *status* is the daemon's own."""
        return checks.examine(self._paths, self._db, status)
