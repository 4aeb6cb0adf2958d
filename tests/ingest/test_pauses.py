"""What is said between `memd pause` and `memd unpause` is never stored."""

import uuid

import pytest
from strands import Agent
from strands.session import SnapshotSessionManager

from memd.errors import Denied
from memd.system import times
from memd_plugins.claude_sdk import MemdSessionStore
from memd_plugins.strands_agents import MemdStorage
from tests.ingest.acme import exported_text
from tests.support.machines import held, put
from tests.support.scripted_model import ScriptedModel
from tests.support.writers import Claude, append


def now():
    return times.iso(times.now())


def test_what_is_said_in_a_pause_is_never_recorded_also_while_the_daemon_is_down(memd, home):
    chat = Claude(home).user("Before the pause.", timestamp=now())
    assert memd.call("pause")["paused"]
    chat.user("I live in Ouagadougou.", timestamp=now()).write({"type": "ai-title", "aiTitle": "Ouagadougou"})
    Claude(home).user("An old session, found late.")
    memd.settle()
    memd.stop()
    Claude(home).user("More of Ouagadougou.", timestamp=now())
    assert memd.call("status")["paused"]
    assert not memd.call("unpause")["paused"]
    chat.user("After the pause.", timestamp=now())
    memd.call("reindex")
    latest, old = memd.sessions()
    assert memd.said(latest) == [("user", "Before the pause."), ("user", "After the pause.")]
    assert memd.said(old) == [("user", "An old session, found late.")]
    assert not home.files_holding("Ouagadougou")


def test_an_agent_cannot_save_in_a_pause(memd, home):
    memd.call("pause")
    with pytest.raises(Denied, match="memd unpause"):
        memd.save("Ouagadougou")
    with pytest.raises(Denied, match="memd unpause"):
        memd.call("memories.add", text="Ouagadougou", origin="agent")
    memd.call("unpause")
    assert memd.sessions() == []
    assert not home.files_holding("Ouagadougou")


def test_a_pause_holds_for_an_agent_whose_messages_have_no_times(memd, home):
    log = home / "shop/.aider.chat.history.md"
    append(log, b"# aider chat started at 2026-03-01 10:00:00\n\n#### Before the pause.  \n\nYes.\n")
    memd.call("sources.add", path=str(log.parent))
    memd.call("pause")
    append(log, b"\n#### I live in Ouagadougou.  \n\nOuagadougou it is.\n")
    memd.call("unpause")
    append(log, b"\n#### After the pause.  \n")
    memd.call("reindex")
    assert [text for _, text in memd.said()] == ["Before the pause.", "Yes.", "After the pause."]


def test_a_pause_keeps_no_raw_entry(memd):
    memd.call("pause")
    with pytest.raises(Denied, match="paused"):
        put(memd, "1:off the record")
    memd.call("unpause")
    assert held(memd) == []


def test_a_strands_session_resumes_without_what_was_said_in_a_pause(daemon, project):
    daemon.start()
    sessions = SnapshotSessionManager("chat", storage=MemdStorage())
    agent = Agent(
        model=ScriptedModel("Shall I book it?", "The quokka is noted. Shall I book it?", "Done."),
        session_manager=sessions,
        callback_handler=None,
    )
    agent("before the pause")
    daemon.call("pause")
    agent("off the record: quokka")
    daemon.call("unpause")
    agent("after the pause")
    resumed = Agent(model=ScriptedModel(), session_manager=SnapshotSessionManager("chat", storage=MemdStorage()))
    assert "after the pause" in str(resumed.messages)
    assert "Shall I book it?" in str(resumed.messages)
    assert "quokka" not in str(resumed.messages) + exported_text(daemon)


@pytest.mark.anyio
async def test_a_claude_session_resumes_across_a_pause(daemon, project):
    daemon.start()
    store = MemdSessionStore("owner")
    key = {"project_key": "shop", "session_id": str(uuid.uuid4())}
    await store.append(key, [{"type": "system", "uuid": "u0", "parentUuid": None}])
    daemon.call("pause")
    await store.append(key, [{"type": "system", "uuid": "u1", "parentUuid": "u0"}])
    daemon.call("unpause")
    await store.append(key, [{"type": "system", "uuid": "u2", "parentUuid": "u1"}])
    assert [(line["uuid"], line["parentUuid"]) for line in await store.load(key)] == [("u0", None), ("u2", "u0")]
