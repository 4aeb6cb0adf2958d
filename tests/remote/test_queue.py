"""The writes that wait in an agent's process while its memd is away."""

import os

import pytest

from memd.sdk import remote
from memd.sdk.agent_memory import AgentMemory
from memd.sdk.entries import RawEntryStore


@pytest.fixture
def outage(runner, link, monkeypatch):
    """The link to memd, which is down. However slowly a call fails, the next one is tried."""
    monkeypatch.setattr(remote, "_BACKOFF_SECONDS", 0)
    os.environ["MEMD_URL"] = link.url
    link.is_down = True
    return link


def say(actor, text):
    AgentMemory(actor, "support").save("bot", actor, [{"role": "user", "text": text}])


def entries_of(actor):
    return RawEntryStore(remote.Remote(actor, "support"), "bot", "default")


def test_a_turn_sends_its_own_actors_writes_and_only_a_few_of_a_backlog(memd, outage, monkeypatch):
    monkeypatch.setattr(remote, "_WRITES_A_TURN", 2)
    for number in range(3):
        say("customer-1", f"walrus {number}")
    outage.is_down = False
    say("customer-2", "heron")
    assert memd.snippets("heron", actor="customer-2") == ["heron"]
    assert memd.snippets("walrus", actor="customer-1") == ["walrus 0"]
    remote._flush_at_exit()
    assert len(memd.snippets("walrus", actor="customer-1")) == 3


def test_a_turn_does_not_wait_for_a_thread_that_is_sending(memd, outage):
    say("customer-1", "walrus")
    outage.is_down = False
    (health,) = remote._health_by_daemon.values()
    with health.save_lock:
        say("customer-2", "heron")
    assert len(health.unsaved) == 2


def test_loading_a_session_waits_for_no_other_actors_writes(memd, outage):
    say("customer-1", "walrus")
    entries_of("customer-2").put("key", [{"data": "heron"}], None)
    outage.is_down = False
    assert [entry["data"] for entry in entries_of("customer-2").get("key")] == ["heron"]
    assert memd.snippets("walrus", actor="customer-1") == []


def test_what_waited_while_its_actor_was_forgotten_is_not_stored(memd, outage):
    memd.save("Hello", actor="customer-1")
    say("customer-1", "The first walrus")
    entries_of("customer-1").put("key", [{"data": "walrus"}], None, replace=True)
    memd.call("forget", actor="customer-1")
    outage.is_down = False
    say("customer-1", "The second walrus")
    assert entries_of("customer-1").get("key") == []
    assert memd.snippets("walrus", actor="customer-1") == ["The second walrus"]
