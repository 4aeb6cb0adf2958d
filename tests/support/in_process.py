"""memd's parts, run in the test's own process."""

import json
import os

from memd.api.dispatch import dispatch
from memd.daemon.wiring import Core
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
            self._core = Core(paths)
            self._core.start()
        return self._core

    def call(self, method, **params):
        if method in ("search", "context"):  # On a slow machine, the index may take longer than a search waits.
            self.core.indexer.wait_for(self.core.db.seq)
        return json.loads(json.dumps(dispatch(self.core, method, params)))

    def stop(self):
        if self._core:
            self._core.stop()
        self._core = None
