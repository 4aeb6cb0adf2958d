"""Read what a store holds as typed calls."""

from memd.store import message_reads
from memd.store.call_pairs import CallPairs, RunningCommands


def stored_messages(memd):
    memd.settle()
    db = memd.core.db
    return list(message_reads.messages(db, range(1, db.counters.message + 1)))


def work_done(memd):
    """Return each command or edit with its status, exit code and output."""
    pairs = filter(None, map(CallPairs().add, stored_messages(memd)))
    followed = filter(None, map(RunningCommands().follow, pairs))
    return [(call.command or call.edited, result.status, result.exit_code, result.output) for call, result in followed]
