"""Build the daemon's parts and connect them. No other module knows more than its own neighbours.

Each part is built after those that it uses, and is handed them. Where one has to tell a later part of something, it
emits a signal, and `_connect_signals` says who listens.

The distiller makes memories from messages. A tombstone is the record that something was forgotten, and a purge rewrites
the files that still hold it. A claim is a file that says whose a session is. An injection is what a hook put into an
agent's prompt.
"""

import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from functools import partial
from pathlib import Path

from memd.api.access import AccessControl
from memd.api.dispatch import Dispatcher
from memd.api.http_endpoint import HttpEndpoint
from memd.api.pipeline import Pipeline
from memd.api.remote import RemoteCalls
from memd.api.remote_projects import RemoteProjects
from memd.api.status_report import StatusReport
from memd.backup import recovery
from memd.backup.keeper import Backups
from memd.backup.repairer import Repairer
from memd.daemon.http import HttpSupervisor
from memd.distill.batch_distiller import BatchDistiller
from memd.distill.distillers import Distillers
from memd.distill.review import Reviewer
from memd.distill.worker import DistillWorker
from memd.doctor.connections import Connections
from memd.doctor.service import Doctor
from memd.entries.claims import ClaimedSessions
from memd.entries.reader import EntryReader
from memd.entries.service import EntryService
from memd.experience.commit_ties import CommitTies
from memd.experience.index import ExperienceIndex
from memd.forget.claim_names import seal_claims
from memd.forget.forgetter import Forgetter
from memd.forget.redaction import RedactionUpgrade
from memd.forget.retention import RetentionWorker
from memd.forget.service import ForgetService
from memd.forget.text_store import TextStore
from memd.index.embedder import Embedder
from memd.index.embedding import EmbeddingWorker
from memd.index.indexer import Indexer
from memd.ingest.ingester import Ingester
from memd.ingest.intake import Intake
from memd.ingest.lookout import Places
from memd.ingest.pauses import Pauses
from memd.ingest.registry import SourceRegistry
from memd.ingest.s3.poller import BucketPoller
from memd.ingest.saved_turns import TurnSaver
from memd.ingest.watched import WatchedSources
from memd.llm.reader import ModelReader
from memd.memories.editor import MemoryEditor
from memd.memories.note_follower import NoteFollower
from memd.memories.project_names import ProjectNames
from memd.memories.repository import MemoryRepository
from memd.memories.vectors import MemoryVectors
from memd.projects.joiner import ProjectJoiner
from memd.projects.service import ProjectService
from memd.recall.advice import Advisor
from memd.recall.changes import ChangeFeed
from memd.recall.combined_search import CombinedSearch
from memd.recall.context import ContextBuilder
from memd.recall.episodes import EpisodeReader
from memd.recall.exclusions import Exclusions
from memd.recall.experience import Experience
from memd.recall.fixes import FixFinder
from memd.recall.hit_groups import HitGrouper
from memd.recall.injection_history import InjectionHistory
from memd.recall.injections import InjectionLog
from memd.recall.memories import MemoryReader
from memd.recall.memory_copier import MemoryCopier
from memd.recall.mutes import Mutes
from memd.recall.overview import Overview
from memd.recall.repeating_messages import RepeatFinder
from memd.recall.scope_resolver import ScopeResolver
from memd.recall.search import Searcher
from memd.recall.sessions import SessionReader
from memd.recall.unasked import UnaskedRecall
from memd.recall.visit_reader import VisitReader
from memd.recall.work_brief import WorkBrief
from memd.runtime.config import ConfigFile
from memd.runtime.gate import Gate
from memd.runtime.pacer import Pacer
from memd.runtime.parts import Parts
from memd.runtime.rest import RestTimer
from memd.store import watched_folders
from memd.store.database import Damaged, Database, verify_blocks
from memd.store.openers import OpenerUpgrade
from memd.store.tokens import TokenStore
from memd.sync.local_store import LocalStore
from memd.sync.peers import Peers
from memd.system.paths import Paths
from memd.transfer.service import Transfer

_LARGE_TABLES = ("messages", "places", "records")
"""The tables that the check for damage at the start leaves out."""
_INDEX_BACKLOG = 2000
"""With more messages than this waiting for the keyword index, embedding makes way."""
_CHECK_DELAY_SECONDS = 60
"""How long after waking a daily check that has become due is made."""


@dataclass(frozen=True)
class KeptState:
    """What a daemon still knows after a sleep, besides what is stored. Times are those of `time.monotonic`."""

    model_dimensions: int
    """0 if the model was not in use."""
    next_store_check: float
    next_copy_check: float
    date_moved_at: float | None


def open_daemon(paths: Paths, settings: ConfigFile | None = None, kept: KeptState | None = None) -> "Daemon":
    """Open the store and build the parts on it, but start none. A store that turns out damaged is recovered first.

    Args:
        kept: What the daemon knew before it went to sleep, if it is waking.
    """
    settings = settings or ConfigFile(paths)
    embedder = Embedder(settings.at_start.embeddings, paths)
    if kept and kept.model_dimensions:
        embedder.resume(kept.model_dimensions)
    path = Path(paths.database)
    db = recovery.open_store(path)
    try:
        daemon = Daemon(paths, settings, db, embedder)
    except Damaged:
        db.close()
        recovery.recover(path, "was damaged")
        daemon = Daemon(paths, settings, recovery.open_store(path), embedder)
    if kept:
        daemon.ingester.has_slept = True
        daemon.repairer.next_check = max(kept.next_store_check, time.monotonic() + _CHECK_DELAY_SECONDS)
        daemon.backups.next_check = max(kept.next_copy_check, time.monotonic() + _CHECK_DELAY_SECONDS)
        daemon.retention.moved_at = kept.date_moved_at
    return daemon


class Daemon:
    """All the parts of a running memd, without its process and its socket. `dispatch` answers calls."""

    def __init__(self, paths: Paths, settings: ConfigFile, db: Database, embedder: Embedder) -> None:
        self.paths = paths
        self.settings = settings
        self.db = db
        self._parts = Parts(paths.data)
        self._pacer = Pacer()
        self.rest = RestTimer()
        verify_blocks(db, without=_LARGE_TABLES)  # Damage must show now, before any part holds a file or a thread.
        self._build_ingest()
        self._load_indexes()
        self._build_upkeep()
        self._build_followers(embedder)
        self._build_api()
        self._register_text_stores()
        self._connect_signals()
        self._parts.add(
            self.peers,  # It notes this opening of the store, which has to come before any write.
            self.redaction,
            OpenerUpgrade(db),
            self.ingester,
            self.indexer,
            self.joiner,
            self.distiller,
            self.experience,
            self.notes,
            self.model_reader,
            self.embedding,
            self.forgetter.purge,
            self.injections,
            self.buckets,
            self.backups,
            self.repairer,
            self.retention,
            self._pacer,
            self.rest,
            self.http,
        )
        self.backups.restore_own_copies()  # Their tombstones must be in force before any file is read.

    def start(self) -> None:
        """Start the background work."""
        self._parts.start()

    def stop(self) -> None:
        """Stop the background work, and close the store."""
        self._parts.stop()
        with self.db.write_lock():
            self.backups.copy_last_writes()
            self.db.close()

    def is_idle(self) -> bool:
        """Return whether nothing has happened for as long as `[sleep]` says, and nobody would notice a restart."""
        limit = self.settings.current().sleep.after_seconds
        return 0 < limit <= self.rest.idle_seconds() and not self.settings.problem and self._parts.may_sleep()

    def read_files(self) -> None:
        """Return once all that is in the transcripts and the agents' notes now is stored."""
        self.ingester.settle()
        self.notes.settle()

    def places(self) -> Places:
        """Return where files are read from."""
        return Places(
            added=watched_folders.added_sources(self.db),
            project_folders=self.ingester.project_folders(),
            config=self.settings.current(),
        )

    def kept_state(self) -> KeptState:
        """Return what `open_daemon` needs to be told after a sleep."""
        embedder = self.embedding.embedder
        return KeptState(
            model_dimensions=embedder.dimensions if embedder.is_usable else 0,
            next_store_check=self.repairer.next_check,
            next_copy_check=self.backups.next_check,
            date_moved_at=self.retention.moved_at,
        )

    def _build_ingest(self) -> None:
        """Build what brings transcripts into the store."""
        db, paths, settings = self.db, self.paths, self.settings
        self.registry = SourceRegistry()
        self.pauses = Pauses(db)
        self.intake = Intake(db, paths, settings, self.pauses)
        # A file that is read again must meet its stored messages redacted by the same rules.
        self._redacted = Gate()
        self.ingester = Ingester(
            db, self.intake, registry=self.registry, paths=paths, settings=settings, may_read=self._redacted
        )
        self.buckets = BucketPoller(db, self.intake, self.registry, settings)
        self.sources = WatchedSources(
            db,
            self.intake,
            ingester=self.ingester,
            buckets=self.buckets,
            registry=self.registry,
            paths=paths,
            settings=settings,
        )

    def _load_indexes(self) -> None:
        """Load the messages' indexes and the memories side by side. The former load mostly outside the GIL."""
        folder = Path(self.paths.keywords)
        with ThreadPoolExecutor(1) as pool:
            indexer = pool.submit(Indexer, self.db, folder, self.paths.env, busy=self.sources.is_backfilling)
            try:
                self.repository = MemoryRepository(self.db)
            except Damaged:
                indexer.result().finish()
                raise
        self.indexer = indexer.result()

    def _build_upkeep(self) -> None:
        """Build what erases from the store, repairs it, copies it and syncs it."""
        db, repository = self.db, self.repository
        self.forgetter = Forgetter(db, repository)
        self.redaction = RedactionUpgrade(db, repository, done=self._redacted)
        self.retention = RetentionWorker(db, self.forgetter, self.settings)
        self.repairer = Repairer(db, repository)
        self.joiner = ProjectJoiner(db, repository, self.settings, self.paths.home)
        self._store = LocalStore(db, repository, self.intake, self.forgetter, self.joiner)
        self.backups = Backups(self._store, self.repairer, busy=self.sources.is_backfilling)
        self.peers = Peers(self._store, self.settings, self.paths)

    def _build_followers(self, embedder: Embedder) -> None:
        """Build what follows the keyword index: the vectors, the distiller, searching and the notices of change."""
        db, repository = self.db, self.repository
        self.memory_vectors = MemoryVectors(db, repository, embedder)
        if embedder.is_usable:
            self.memory_vectors.load_stored()
        self.embedding = EmbeddingWorker(
            db,
            Path(self.paths.vectors),
            embedder,
            snapshot=lambda: self.indexer.snapshot,
            busy=lambda: self.sources.is_backfilling() or self.indexer.backlog() > _INDEX_BACKLOG,
            other_texts=self.memory_vectors,
        )
        self.distiller = DistillWorker(
            db,
            repository,
            indexer=self.indexer,
            forgetter=self.forgetter,
            distillers=Distillers(self.settings),
            child=BatchDistiller(self.paths.env),
            reviewer=Reviewer(db, repository, self.memory_vectors),
            is_reading=self.sources.is_reading,
        )
        self.experience = ExperienceIndex(db, Path(self.paths.experience), erasures=lambda: repository.erasures)
        self.notes = NoteFollower(
            db,
            repository,
            ingester=self.ingester,
            intake=self.intake,
            pauses=self.pauses,
            registry=self.registry,
            settings=self.settings,
            paths=self.paths,
        )
        self.model_reader = ModelReader(
            db, repository, self.settings, config_path=self.paths.config, env=self.paths.env
        )
        self._searcher = Searcher(db, self.indexer, self.embedding)
        self._repeats = RepeatFinder(db)
        self.visits = VisitReader(db, self._searcher, self._repeats)
        self.injections = InjectionLog(db)
        self.changes = ChangeFeed(db, repository, self.indexer, self.injections)

    def _register_text_stores(self) -> None:
        """Name every place that keeps users' text, or something derived from it, in the order of their purging."""
        register = self.forgetter.register
        register(TextStore(name="injection log", flush=self.injections.save))
        # The claims come first, since a full disk may keep the database from being rewritten.
        register(TextStore(name="claims", purge=partial(seal_claims, self.db), purge_at_start=True))
        register(TextStore(name="memories' vectors", purge=self.memory_vectors.prune))
        register(TextStore(name="joined projects", purge=self.joiner.rejoin))
        register(TextStore(name="experience", purge=self.experience.purge))
        register(TextStore(name="mutes", purge=self._mutes.prune))
        register(TextStore(name="visits", purge=self.visits.kept.clear))
        register(TextStore(name="verdicts on repeated words", purge=self._repeats.clear))
        register(TextStore(name="results of remote writes", purge=self._remote.drop_results))
        register(TextStore(name="database", purge=self.db.rewrite))
        register(TextStore(name="keyword index", purge=self.indexer.purge))
        register(TextStore(name="messages' vectors", purge=self.embedding.scrub))
        register(TextStore(name="backups", wait=self.backups.wait, leftovers=self.backups.leftovers_warning))

    def _build_api(self) -> None:
        """Build the services that handlers can ask for, the dispatcher, and the HTTP server's supervisor."""
        db, repository, paths, settings = self.db, self.repository, self.paths, self.settings
        projects = ProjectNames(db, repository, paths.home, self.joiner)
        exclusions = Exclusions(db, repository, settings)
        scopes = ScopeResolver(db, projects, exclusions, self.notes.loaded_by)
        searcher = self._searcher
        experience = Experience(self.experience)
        self._mutes = Mutes(db, self.experience, experience, scopes=scopes, projects=projects)
        ties = CommitTies(db, paths.env)
        work_brief = WorkBrief(
            db, experience, ties=ties, repository=repository, searcher=searcher, repeats=self._repeats
        )
        context = ContextBuilder(
            db,
            searcher,
            repository,
            vectors=self.memory_vectors,
            work=work_brief,
            repeats=self._repeats,
            visits=self.visits,
        )
        episodes = EpisodeReader(
            db, experience, ties=ties, scopes=scopes, projects=projects, searcher=searcher, env=paths.env
        )
        sessions = SessionReader(db, repository, scopes, self.registry)
        memories = MemoryReader(db, repository, vectors=self.memory_vectors, searcher=searcher, scopes=scopes)
        entries = EntryService(db, self.intake, EntryReader(self.registry))
        overview = Overview(db, repository, self.indexer, settings)
        connections = Connections(self.registry, paths)
        endpoint = HttpEndpoint()
        self.tokens = TokenStore(db)
        pipeline = Pipeline(
            redaction=self.redaction,
            retention=self.retention,
            sources=self.sources,
            ingester=self.ingester,
            buckets=self.buckets,
            intake=self.intake,
            joiner=self.joiner,
            indexer=self.indexer,
            distiller=self.distiller,
            experience=self.experience,
            notes=self.notes,
            embedding=self.embedding,
        )
        report = StatusReport(
            paths=paths,
            settings=settings,
            parts=self._parts,
            pipeline=pipeline,
            overview=overview,
            exclusions=exclusions,
            pauses=self.pauses,
            peers=self.peers,
            connections=connections,
            http=endpoint,
        )
        forgetting = ForgetService(
            db,
            repository,
            self.forgetter,
            repairs=self.repairer,
            projects=projects,
            settings=settings,
            hidden=exclusions.hidden,
        )
        services = [
            Advisor(experience, scopes),
            ClaimedSessions(db, self.forgetter, self.ingester, paths),
            CombinedSearch(
                searcher,
                repository,
                indexer=self.indexer,
                vectors=self.memory_vectors,
                scopes=scopes,
                episodes=episodes,
                grouper=HitGrouper(db, episodes),
            ),
            Doctor(db, self.repairer, paths),
            FixFinder(db, experience, episodes=episodes, scopes=scopes, searcher=searcher),
            InjectionHistory(db, repository, searcher),
            MemoryCopier(repository, projects, self.registry, paths.home),
            MemoryEditor(db, repository, intake=self.intake, projects=projects, hidden=exclusions.hidden),
            ProjectService(self.joiner, projects, repository, hidden=exclusions.hidden, home=paths.home),
            Transfer(self._store, entries, projects),
            TurnSaver(db, self.intake),
            repository,
            UnaskedRecall(db, context, scopes, self.injections, registry=self.registry, home=paths.home),
            self._mutes,
            self.backups,
            self.injections,
            self.model_reader,
            self.pauses,
            self.peers,
            self.registry,
            self.sources,
            self.tokens,
            connections,
            endpoint,
            entries,
            episodes,
            forgetting,
            memories,
            overview,
            paths,
            pipeline,
            projects,
            report,
            sessions,
        ]
        access = AccessControl(memories, sessions, projects)
        dispatcher = Dispatcher(
            services, access=access, repairer=self.repairer, indexer=self.indexer, sync=self.peers, joiner=self.joiner
        )
        self.dispatch = dispatcher.dispatch
        dispatcher.called.subscribe(self.rest.note_use)
        self.rest.rested.subscribe(experience.drop_views)
        remote_projects = RemoteProjects(projects, self.joiner, settings, paths.home)
        self._remote = RemoteCalls(self.dispatch, remote_projects, self.intake)
        self._remote.writing.subscribe(self._pacer.hold)
        self.http = HttpSupervisor(
            self.dispatch,
            self._remote.dispatch,
            self.tokens,
            endpoint,
            dispatch_each=dispatcher.dispatch_each,
            settings=settings,
            paths=paths,
        )

    def _connect_signals(self) -> None:
        """Say what wakes each part."""
        self.db.committed.subscribe(self.rest.note_use)
        self.ingester.stored.subscribe(self.rest.note_use)
        self.indexer.backlog_ended.subscribe(self.rest.rest_now)  # Its last rows take 18 MB until a checkpoint.
        self.rest.rested.subscribe(self.visits.kept.clear)
        self.rest.rested.subscribe(self.db.release_cache)
        self.rest.trimming.subscribe(self.db.shrink_cache)
        self.db.committed.subscribe(self._pacer.tell)
        self._pacer.due.subscribe(self.indexer.worker.wake)
        self._pacer.due.subscribe(self.experience.worker.wake)
        self._pacer.due.subscribe(self.joiner.worker.wake)
        self.repository.changed.subscribe(self.backups.worker.wake)
        for signal in (self.indexer.advanced, self.repository.changed):
            signal.subscribe(self.embedding.worker.wake)
            signal.subscribe(self.distiller.worker.wake)
            signal.subscribe(self.forgetter.purge.worker.wake)
            signal.subscribe(self.changes.notifier.notify)
        self.indexer.advanced.subscribe(self.notes.note_new_sessions)
        self.repository.changed.subscribe(self.notes.note_changed_memories)
        self.memory_vectors.changed.subscribe(self.distiller.worker.wake)
        self.injections.saved.subscribe(self.changes.notifier.notify)
        self.backups.rewriting.subscribe(self._mutes.prune)
        self.backups.restored.subscribe(self.pauses.load)
        self.backups.restored.subscribe(self.buckets.load)
        self.repairer.lost_rows.subscribe(self._make_up_for_loss)

    def _make_up_for_loss(self) -> None:
        """Get back from the backups and the transcripts what a repair of the store could not."""
        self.backups.restore_own_copies()
        self.pauses.load()
        self.buckets.load()
        self.ingester.read_again(set(self.ingester.scanner.cursors))
        self.indexer.worker.wake()
        self.experience.check()
