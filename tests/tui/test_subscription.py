"""The TUI while the daemon is stopped, killed, hanging or unable to start."""

import signal

import pytest

from memd.client import Client
from memd_tui import subscription
from tests.support.terminal import opened

pytestmark = pytest.mark.anyio


@pytest.mark.long
async def test_the_draft_survives_every_outage(daemon):
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "n", "Half a")
        daemon.stop()
        await ui.sees("memd has stopped.", "Half a")
        daemon.start()
        await ui.misses("memd has stopped.")
        daemon.stop(kill=True)
        await ui.until(lambda: ui.app.subscription.outage)
        await ui.until(lambda: not ui.app.subscription.outage)
        await ui.press(" thought.", "ctrl+s")
        daemon.home.stop_daemon()
        await ui.sees("memd has stopped.")
        await ui.press("p")
        await ui.sees("nothing was done")
        await ui.press("ctrl+r")
        await ui.until(lambda: not ui.app.subscription.outage)
        daemon.home.stop_daemon()
        await ui.press("n", "Saved while away.", "ctrl+s")
    with Client(start=False) as client:
        assert [memory["text"] for memory in client.memories()["memories"]] == ["Saved while away.", "Half a thought."]


async def test_no_key_acts_on_the_old_rows_while_the_daemon_hangs(daemon, monkeypatch):
    monkeypatch.setattr(subscription, "SLOW_REPLY_SECONDS", 0.5)
    for text in ("Never on Friday.", "Alpha holds."):
        daemon.call("memories.add", text=text)
    async with opened() as ui:
        await ui.press("escape", "2")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            await ui.pilot.press("i", *"friday", "escape", "a")
            await ui.sees("Waiting for memd to answer…")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        await ui.misses("Waiting for memd")
        await ui.wait_until_idle()
    assert "Alpha holds." in daemon.known()


async def test_a_daemon_that_cannot_start_is_explained(home):
    home.configure("[embedings]\nenabled = true")
    async with opened(connect=False) as ui:
        await ui.sees("The daemon did not start", "no table [embedings]")
        home.configure("")
        await ui.press("ctrl+r")
        await ui.sees("No sessions yet.")
