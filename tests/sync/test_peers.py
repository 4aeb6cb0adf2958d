"""Two paired daemons that talk over loopback."""

import struct
import uuid

import pytest
from claude_agent_sdk import ClaudeAgentOptions, query

from memd.errors import Unavailable
from memd.sync import channel
from memd.sync.channel import TO_SYNC, Channel
from memd.sync.identity import Identity
from memd.sync.wire import FORMAT, Frame, Hello
from memd_plugins.claude_sdk import with_memory
from tests.support.homes import eventually
from tests.support.machines import pair
from tests.support.terminal import opened
from tests.sync.helpers import only_peer


@pytest.fixture
def other(machines):
    """A second daemon, named "desktop"."""
    (desktop,) = machines("desktop")
    return desktop


def test_a_peer_that_sends_a_newer_format_or_nonsense_is_reported(daemon, other, monkeypatch):
    def connected():
        context = Identity(other.home.data / "sync/identity.pem").context([own.certificate], server=False)
        link = Channel.dial(("127.0.0.1", daemon.call("peers.list")["machine"]["port"]), TO_SYNC, context)
        link.receive()
        return link

    pair(daemon, other)
    other.stop()
    own = Identity(daemon.home.data / "sync/identity.pem")
    for length, body, words in ((1, b"?", "cannot read"), (2**32 - 1, b"", "more at once")):
        link = connected()
        link._socket.sendall(struct.pack(">IH", length, FORMAT) + body)
        eventually(lambda words=words: words in (only_peer(daemon)["problem"] or ""))
        link.release()
    link = connected()
    monkeypatch.setattr(channel, "FORMAT", FORMAT + 1)
    link.send(Frame(hello=Hello("desktop", 1)))
    with pytest.raises(Unavailable, match="Upgrade memd on that machine"):
        link.receive()
    link.release()
    eventually(lambda: "Upgrade memd on this machine" in str(daemon.settle()["problems"]))


@pytest.mark.e2e
@pytest.mark.anyio
async def test_an_sdk_session_that_is_saved_on_one_machine_resumes_on_the_other(
    daemon, other, anthropic, project, monkeypatch
):
    async def turn(prompt, machine, **options):
        monkeypatch.setenv("MEMD_HOME", str(machine.home.data))
        folder = machine.home.root / uuid.uuid4().hex
        folder.mkdir()
        options = ClaudeAgentOptions(env={"CLAUDE_CONFIG_DIR": str(folder)}, **options)
        options = with_memory(options, actor="guest", store=True)
        return [message async for message in query(prompt=prompt, options=options)][-1].session_id

    pair(daemon, other)
    anthropic.replies = ["The walrus is called Wendell."]
    session = await turn("Name the walrus.", daemon)
    eventually(lambda: not only_peer(daemon)["to_send"] and other.hits("Wendell"))
    anthropic.requests.clear()
    assert await turn("And the otter?", other, resume=session) == session
    replies = [message for message in anthropic.requests[-1]["messages"] if message["role"] == "assistant"]
    assert "Wendell" in str(replies)
    eventually(lambda: daemon.hits("otter"))


@pytest.mark.anyio
@pytest.mark.long
async def test_the_status_tab_pairs_shows_the_peer_and_unpairs(daemon, other):
    daemon.start()
    async with opened() as ui:
        await ui.press("escape", "5", "p", "enter")
        await ui.sees("memd1-")
        other.call("peers.join", invite=ui.within("#invite"))
        await ui.press("escape")
        await ui.sees("Peers", "desktop", "● connected", "up to date")
        await ui.press("x", "desktop", "enter")
        await ui.misses("● connected")
        await ui.press("p", other.call("peers.invite")["invite"], "enter")
        await ui.sees("Paired with desktop")
        await ui.sees("● connected")
