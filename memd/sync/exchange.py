"""Bring this store and one peer's in sync by taking turns. This module knows nothing of networks.

A store's feed is its rows in the order of their seq, the number that each write gets. In a turn, a machine says how far
it has read the other's feed, and sends the next batch of its own.

Tombstones, the records of what was forgotten, go first. A machine sends other rows only once it has applied all of the
receiver's tombstones. So nothing forgotten is ever sent, and each row is judged on the side whose clock dated it.

A position in a feed has one seq for tombstones (`tombstones`) and one for other rows (`rows`). Its `basis` is a hash of
the settings that chose the rows, and its `run` is the opening of the store that gave out the seqs. Times are
microseconds.
"""

from typing import NamedTuple

from memd.ingest.intake import Route
from memd.model.ids import make_id
from memd.runtime.config import Config
from memd.store import feed, feed_positions
from memd.store.feed_positions import FeedPosition
from memd.sync.privacy import PrivacyFilter
from memd.sync.receiving import Receiver
from memd.sync.receiving_tombstones import TombstoneReceiver
from memd.sync.replica import Replica
from memd.sync.sending import Sender
from memd.sync.wire import Batch, Turn
from memd.system import times

_CLOCK_TOLERANCE = 2 * times.SECOND
"""Clocks that seem closer than this are taken to agree, since a turn takes time to arrive."""
_RECEIVED_RANGES_KEPT = 1000
"""Losing a range costs only that its rows are sent back once."""


class _ReceivedRange(NamedTuple):
    """The seqs that a peer's batch was given here, and the batch's position in the peer's feed (`source`).

    The rows are not sent back, unless the peer is restored to a state from before that position.
    """

    first: int
    last: int
    source: FeedPosition


class Exchange:
    """Makes this machine's turns for one peer, and applies the peer's. Use it from one thread at a time."""

    def __init__(self, replica: Replica, peer_id: str) -> None:
        self.last_received: Turn | None = None
        """The peer's latest turn on the present connection."""
        self._replica = replica
        self._db = replica.db
        self._peer_id = peer_id
        self._peer_name = ""
        self._machine = ""
        self._position = feed_positions.positions(replica.db).get(peer_id, FeedPosition())
        """How far this machine has read the peer's feed."""
        self._received_ranges: list[_ReceivedRange] = []
        self._last_sent: Turn | None = None
        self._state_at_last_turn: tuple[int, Config] | None = None
        """The store's seq and the settings when this machine made its latest turn."""

    def begin(self, machine: str, peer_name: str) -> None:
        """Start afresh on a new connection, as the peer may have been restored since the last.

        *machine* is this machine's short id and its name, with a space between.
        """
        self._machine = machine
        self._peer_name = peer_name
        self._last_sent = None
        self._state_at_last_turn = None
        self.last_received = None

    def has_news(self) -> bool:
        """Whether the store or the settings have changed since this machine's last turn."""
        return self._state_at_last_turn != (self._db.seq, self._replica.settings.current())

    def is_in_sync(self) -> bool:
        """Whether neither side had anything for the other in its last turn."""
        last_turns = (self._last_sent, self.last_received)
        return all(turn and not turn.batch and not turn.waiting for turn in last_turns)

    def next_turn(self) -> Turn:
        """Return this machine's next turn, with the batch that the peer's last turn asked for, if there is one."""
        config = self._replica.settings.current()
        if self.has_news():
            self._replica.projects.refresh_fingerprints()
        with self._db.write_lock():
            turn = Turn(
                now=0,
                runs=self._replica.runs(),
                last_tombstone_seq=feed.last_tombstone_seq(self._db),
                position=self._position,
                memories_only=config.sync.share != "all",
                settings_hash=_hash(config.sync.share, str(config.exclude.fingerprint)),
            )
            if self.last_received:
                turn.batch, turn.waiting = self._answer(self.last_received, turn, config)
            else:
                turn.waiting = 1  # What the peer lacks is not known yet, so the two must not count as in sync.
            self._last_sent = turn
            self._state_at_last_turn = (self._db.seq, config)
        turn.now = times.now()  # Last, since making a batch takes time, and the peer compares the clocks by this.
        return turn

    def apply_turn(self, turn: Turn) -> None:
        """Take note of the peer's turn, and store its batch."""
        clock_ahead = times.now() - turn.now
        self.last_received = turn
        if not turn.batch or not self._last_sent:
            return
        with self._db.write_lock():
            if turn.batch.tombstones:
                self._apply_tombstones(turn.batch, clock_ahead)
            elif feed.last_tombstone_seq(self._db) == self._last_sent.last_tombstone_seq:
                self._apply_rows(turn.batch)
            else:
                return  # Something has been forgotten here since the batch was asked for, and the batch may hold it.
            feed_positions.set_position(self._db, self._peer_id, turn.batch.position)
            self._position = turn.batch.position

    def _apply_tombstones(self, batch: Batch, clock_ahead: int) -> None:
        receiver = TombstoneReceiver(self._db, self._replica.store.forgetter, self._replica.projects)
        receiver.receive(batch, clock_ahead if abs(clock_ahead) > _CLOCK_TOLERANCE else 0)

    def _apply_rows(self, batch: Batch) -> None:
        own_id = self._machine.split()[0]
        receiver = Receiver(self._replica.store, self._replica.projects, route=Route.PEER, own_id=own_id)
        first_seq = self._db.seq + 1
        receiver.receive(batch, self._peer_name)
        del self._received_ranges[:-_RECEIVED_RANGES_KEPT]
        self._received_ranges.append(_ReceivedRange(first_seq, self._db.seq, batch.position))

    def _answer(self, request: Turn, own_turn: Turn, config: Config) -> tuple[Batch | None, int]:
        """Return the batch that the peer's *request* calls for, if any, and how many changes wait after it."""
        memories_only = request.memories_only or own_turn.memories_only
        self._replica.store.joiner.follow_settings()
        privacy = PrivacyFilter(self._db, config)
        start = self._start_for(request, own_turn, _selection_hash(request, privacy, config))
        self._received_ranges = [
            received
            for received in self._received_ranges
            if received.last > start.rows and received.source.is_in(request.runs)
        ]
        sender = Sender(
            self._db,
            self._replica.store.repository,
            projects=self._replica.projects,
            privacy=privacy,
            machine=self._machine,
            came_from_peer=self._came_from_peer,
            memories_only=memories_only,
        )
        if start.tombstones < own_turn.last_tombstone_seq:
            batch = sender.tombstone_batch(start)
        elif not self._has_applied_tombstones_of(request):
            return None, max(1, feed_positions.count_unread(self._db, start, memories_only=memories_only))
        elif start.rows < self._db.seq:
            batch = sender.row_batch(start)
        elif start != request.position:
            batch = Batch(start)  # It has no rows, and moves the peer's position to the present run and settings.
        else:
            batch = None
        end = batch.position if batch else start
        if end.tombstones == own_turn.last_tombstone_seq and end.rows == self._db.seq:
            return batch, 0
        return batch, feed_positions.count_unread(self._db, end, memories_only=memories_only)

    def _start_for(self, request: Turn, own_turn: Turn, selection_hash: int) -> FeedPosition:
        """Return where in this store's feed the peer's next batch starts.

        That is where the peer has got to, unless this store was restored since, or other settings chose its rows.
        """
        reached = request.position if request.position.is_in(own_turn.runs) else FeedPosition()
        rows = reached.rows if reached.basis == selection_hash else 0
        return FeedPosition(run=self._replica.run, tombstones=reached.tombstones, rows=rows, basis=selection_hash)

    def _has_applied_tombstones_of(self, request: Turn) -> bool:
        applied_seq = self._position.tombstones if self._position.is_in(request.runs) else 0
        return applied_seq >= request.last_tombstone_seq

    def _came_from_peer(self, seq: int) -> bool:
        return any(received.first <= seq <= received.last for received in self._received_ranges)


def _selection_hash(request: Turn, privacy: PrivacyFilter, config: Config) -> int:
    """Return a hash of everything, on both machines, that decides which rows the peer gets."""
    kept_here = (*config.sync.local_projects, *config.exclude.projects, *config.exclude.agents)
    return _hash(str(request.settings_hash), str(privacy.record_local_sessions()), config.sync.share, *kept_here)


def _hash(*parts: str) -> int:
    return make_id(*parts) >> 1  # It has to fit a signed 64-bit column.
