"""memd's parts, run in the test's own process."""

import json
import os

from memd.daemon.wiring import open_daemon
from memd.protocol.grants import OWNER_GRANT
from memd.system.paths import Paths
from tests.support.homes import Running


class InProcess(Running):
    def __init__(self, home):
        self.home, self._core = home, None

    @property
    def core(self):
        if not self._core:
            paths = Paths(os.environ | self.home.env)
            paths.prepare()
            self._core = open_daemon(paths)
            self._core.start()
        return self._core

    def call(self, method, **params):
        return self.call_with(OWNER_GRANT, method, **params)

    def call_with(self, grant, method, **params):
        if method in ("search", "context"):  # On a slow machine, the index may take longer than a search waits.
            self.core.indexer.wait_for(self.core.db.seq)
            self.core.experience.wait_for(self.core.db.seq)
        return json.loads(json.dumps(self.core.dispatch(grant, method, params)))

    def stop(self):
        if self._core:
            self._core.stop()
        self._core = None
