"""Bring two stores level by taking turns. It knows nothing of networks.

Tombstones go first, and a machine sends other rows only once it has applied all of the receiver's tombstones. So
nothing forgotten is ever sent, and each row is judged on the side whose clock dated it.
"""

from typing import NamedTuple

from msgspec.structs import replace

from memd.ingest.intake import Route
from memd.model.ids import make_id
from memd.runtime.config import Config, Settings
from memd.store import feed
from memd.store.feed import FeedPosition, Runs
from memd.sync.local_store import LocalStore
from memd.sync.privacy import Privacy
from memd.sync.projects import Projects
from memd.sync.receiving import Receiver
from memd.sync.receiving_tombstones import TombstoneReceiver
from memd.sync.sending import Sender
from memd.sync.wire import Batch, Turn
from memd.system import times

_SAME_CLOCK = 2_000_000
_ECHOES_KEPT = 1000


class Replica:
    """This machine's store, as all exchanges share it."""

    def __init__(self, store: LocalStore, settings: Settings, home: str) -> None:
        self.store = store
        self.db = db = store.db
        self.settings = settings
        self.projects = Projects(db, store.repository, store.forgetter, home)
        self.run, self._earlier = 0, Runs()
        self._opened_at = db.seq

    def begin(self) -> None:
        """Call before the first exchange."""
        if not self.run:
            self.run, self._earlier = feed.begin_run(self.db, self._opened_at)

    def runs(self) -> Runs:
        return self._earlier | {self.run: self.db.seq}


class _ReceivedRange(NamedTuple):
    """The seqs that a peer's batch was given here. While its store reaches *source*, it needs none of them back."""

    first: int
    last: int
    source: FeedPosition


class Exchange:
    """With the peer that has this id. Use it from one thread at a time."""

    def __init__(self, replica: Replica, peer: str) -> None:
        self._replica, self._db, self._peer = replica, replica.db, peer
        self._machine = self._peer_name = ""
        self._position = feed.positions(replica.db).get(self._peer, FeedPosition())
        self._echoes: list[_ReceivedRange] = []
        self._said: Turn | None = None
        self._told: tuple[int, Config] | None = None
        self.heard: Turn | None = None

    def begin(self, machine: str, peer_name: str) -> None:
        """Call for each connection, as the peer may have been restored. *machine* is this one's id and name."""
        self._machine, self._peer_name = machine, peer_name
        self._said = self._told = self.heard = None

    def has_news(self) -> bool:
        return self._told != (self._db.seq, self._replica.settings.current())

    def is_level(self) -> bool:
        """Whether neither side had anything for the other in its last turn."""
        said, heard = self._said, self.heard
        return bool(said and heard and not (said.batch or heard.batch or said.waiting or heard.waiting))

    def speak(self) -> Turn:
        replica, config = self._replica, self._replica.settings.current()
        if self.has_news():
            replica.projects.notice()
        with self._db.write_lock():
            own = make_id(config.sync.share, str(config.exclude.fingerprint)) >> 1
            turn = Turn(0, replica.runs(), feed.last_stone(self._db), self._position, config.sync.share != "all", own)
            turn.batch, turn.waiting = self._answer(self.heard, turn, config) if self.heard else (None, 1)
            self._said, self._told = turn, (self._db.seq, config)
        turn.now = times.now()
        return turn

    def hear(self, turn: Turn) -> None:
        ahead, replica, self.heard = times.now() - turn.now, self._replica, turn
        if not (batch := turn.batch) or not self._said:
            return
        receiver = Receiver(replica.store, replica.projects, Route.PEER, self._machine.split()[0])
        with self._db.write_lock():
            first = self._db.seq + 1
            if batch.stones:
                tombstones = TombstoneReceiver(self._db, replica.store.forgetter, replica.projects)
                tombstones.receive(batch, ahead if abs(ahead) > _SAME_CLOCK else 0)
            elif feed.last_stone(self._db) != self._said.last_stone:
                return  # Something has been forgotten here since it was asked for.
            else:
                receiver.rows(batch, self._peer_name)
                self._echoes = [*self._echoes[-_ECHOES_KEPT:], _ReceivedRange(first, self._db.seq, batch.position)]
            feed.set_position(self._db, self._peer, batch.position)
            self._position = batch.position

    def _answer(self, asked: Turn, own: Turn, config: Config) -> tuple[Batch | None, int]:
        replica, only = self._replica, asked.memories_only or own.memories_only
        privacy = Privacy(self._db, config)
        kept = (*config.sync.local_projects, *config.exclude.projects, *config.exclude.agents)
        basis = make_id(str(asked.basis), str(privacy.releases()), config.sync.share, *kept) >> 1
        at = asked.position if asked.position.is_in(own.runs) else FeedPosition()
        at = FeedPosition(replica.run, at.stones, at.rows if at.basis == basis else 0, basis)
        echoes = self._echoes = [each for each in self._echoes if each.last > at.rows and each.source.is_in(asked.runs)]

        def has(seq: int) -> bool:
            return any(each.first <= seq <= each.last for each in echoes)

        sender = Sender(
            self._db, replica.store.repository, replica.projects, privacy, self._machine, has, memories_only=only
        )
        applied = self._position.stones if self._position.is_in(asked.runs) else 0
        batch = None
        if at.stones < own.last_stone:
            batch = sender.stones(at)
        elif applied < asked.last_stone:
            return None, max(1, feed.waiting(self._db, at, memories_only=only))
        elif at.rows < self._db.seq:
            batch = sender.rows(at)
        elif at != asked.position:
            batch = Batch(at)
        end = batch.position if batch else at
        done = end == replace(at, stones=own.last_stone, rows=self._db.seq)
        return batch, 0 if done else feed.waiting(self._db, end, memories_only=only)
