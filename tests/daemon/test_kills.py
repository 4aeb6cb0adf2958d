"""A daemon that is killed loses nothing that it has promised to keep."""

import pytest

from tests.support.homes import eventually, is_alive
from tests.support.writers import Claude


def kill_after(daemon, messages):
    """Kill the daemon once it has stored so many messages, and wait until its children have ended too."""
    eventually(lambda: daemon.call("status")["messages"] >= messages, 120)
    children = daemon.children()
    daemon.stop(kill=True)
    eventually(lambda: not any(map(is_alive, children)))


@pytest.mark.no_shortcuts
@pytest.mark.long
def test_kills_during_a_backfill_neither_lose_nor_repeat_a_message(daemon, home):
    for number in range(60):
        chat = Claude(home)
        texts = [f"batch{number}x line {line} " + "filler words " * 100 for line in range(200)]
        chat.write(*(chat.record("user", text) for text in texts))
    for messages in (1, 3000, 8000):
        kill_after(daemon, messages)
    assert daemon.settle()["messages"] == 12_000
    assert {len(daemon.hits(f"batch{number}x", limit=1000)) for number in range(0, 60, 7)} == {200}


def test_a_saved_turn_survives_a_kill_right_after_the_reply(daemon):
    daemon.save("promised")
    daemon.stop(kill=True)
    assert daemon.said() == [("user", "promised")]
