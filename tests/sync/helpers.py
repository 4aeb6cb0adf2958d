"""Steps that the tests of sync share."""

from memd.model.messages import MessageRow, SessionRow
from memd.store.apply import apply
from tests.support.homes import eventually

YEAR_SECONDS = 365 * 86_400
LYON = "I live in Lyon."
PORTO = "I moved to Porto."


def only_peer(machine):
    (peer,) = machine.call("peers.list")["peers"]
    return peer


def await_memory(machine, text):
    eventually(lambda: text in machine.known(), 60)


def assert_arrives(text, source, *others):
    """Add a memory on the daemon *source*, and wait until the others have it."""
    source.call("memories.add", text=text)
    for other in others:
        await_memory(other, text)


def add_subagent(store, parent, text, id=7):
    """Store a session that names no folder, as a subagent of the session *parent*."""
    messages = [MessageRow(id, "user", 10**15, text)]
    apply(store.core.db, [SessionRow(id, f"agent-{id}", "app", "owner", messages, parent=int(parent["id"], 16))])
    store.settle()
