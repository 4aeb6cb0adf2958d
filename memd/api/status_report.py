"""Gather from all the parts what `status` returns."""

import os
from dataclasses import dataclass

from memd import __version__
from memd.api.http_endpoint import HttpEndpoint
from memd.api.pipeline import Pipeline
from memd.doctor.connections import ANY_SHELL, Connections, Shell
from memd.ingest.pauses import Pauses
from memd.protocol import MAX_RESULTS, Problem, Status
from memd.recall.exclusions import Exclusions
from memd.recall.overview import Overview
from memd.runtime.config import ConfigFile
from memd.runtime.parts import Parts
from memd.sync.peers import Peers
from memd.system import times
from memd.system.paths import Paths


@dataclass(kw_only=True)
class StatusReport:
    """Holds the parts of the daemon that contribute to the status."""

    paths: Paths
    settings: ConfigFile
    parts: Parts
    pipeline: Pipeline
    overview: Overview
    exclusions: Exclusions
    pauses: Pauses
    peers: Peers
    connections: Connections
    http: HttpEndpoint

    def current(self, shell: Shell = ANY_SHELL) -> Status:
        """Return the counts, the pending work and the problems. The agents' connections are those from *shell*."""
        self.pipeline.await_waking()
        url = self.http.current_url()
        pending = self.pipeline.pending()  # Counted first, so that with nothing pending the counts are final.
        counts = self.overview.counts()
        embedding = self.pipeline.embedding
        paused_since = self.pauses.since
        return Status(
            sessions=counts.sessions,
            messages=counts.messages,
            memories=counts.memories,
            suggested=counts.suggested,
            embedded=embedding.embedded_count(),
            semantic=embedding.embedder.is_usable,
            pending=pending,
            problems=self._problems()[:MAX_RESULTS],
            model=embedding.embedder.status,
            connections=self.connections.current(shell),
            http=url,
            peers=self.peers.describe_peers(),
            paused=times.iso(paused_since) if paused_since else None,
            version=__version__,
            pid=os.getpid(),
            home=self.paths.data,
        )

    def _problems(self) -> list[Problem]:
        """Return the problems of the settings, then of the parts, and last those of single files, which can be many."""
        reminder = self.exclusions.reminder()  # This reads the settings again, which may change their problem.
        reasons = filter(None, [self.settings.problem, reminder])
        of_settings = [Problem(path=self.paths.config, reason=reason) for reason in reasons]
        return [*of_settings, *self.parts.problems(), *self.pipeline.sources.problems()]
