"""memd inside the real Claude Agent SDK."""

import json
import uuid

import pytest
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SystemMessage, project_key_for_directory, query
from claude_agent_sdk.testing import run_session_store_conformance

from memd.errors import Invalid
from memd_plugins.claude_sdk import MemdSessionStore, with_memory

pytestmark = [pytest.mark.anyio, pytest.mark.e2e]


async def turn(prompt, *, start=True, store=True, **options):
    """Run one prompt as the actor "guest", and return the SDK's messages."""
    options = with_memory(ClaudeAgentOptions(**options), actor="guest", store=store, start=start)
    return [message async for message in query(prompt=prompt, options=options)]


async def raw(session):
    """Return the raw entries that memd holds for a session, as JSON."""
    key = {"project_key": project_key_for_directory("."), "session_id": session}
    return json.dumps(await MemdSessionStore("guest").load(key), ensure_ascii=False)


async def test_the_store_passes_the_sdks_conformance_suite(daemon):
    daemon.start()
    await run_session_store_conformance(lambda: MemdSessionStore("guest", space=uuid.uuid4().hex))


async def test_a_session_resumes_from_an_empty_folder_without_what_is_forgotten(home, daemon, anthropic, project):
    def elsewhere():
        folder = home.root / uuid.uuid4().hex
        folder.mkdir()
        return {"resume": session, "env": {"CLAUDE_CONFIG_DIR": str(folder)}}

    daemon.start()
    session = (await turn('I live in Besançon. Call it "the\\nest".'))[-1].session_id
    anthropic.received()
    await turn("The second walrus, password=hunter2hunter2", **elsewhere())
    assert "Besançon" in anthropic.received()
    assert [stored["actor"] for stored in daemon.sessions()] == ["guest"]
    assert len(daemon.hits("Besançon")) == 1
    other = (await turn("Where do I live?"))[-1].session_id
    assert "Besançon" in await raw(other)
    assert "hunter2" in await raw(session)

    daemon.call("forget", memory=daemon.memories()[0]["id"])
    daemon.call("forget", message=daemon.hits("walrus")[0]["id"])
    held = await raw(session) + await raw(other)
    assert not any(word in held for word in ("Besan", "walrus", "hunter2"))
    assert "Call it" in held
    anthropic.received()
    await turn("Go on.", **elsewhere())
    sent = anthropic.received()
    assert "Call it" in sent
    assert "Besançon" not in sent
    assert "walrus" not in sent
    daemon.call("forget", actor="guest")
    assert await raw(session) == await raw(other) == "null"


async def test_the_programs_own_hooks_run_beside_tools_that_write_for_the_actor(daemon, anthropic, project):
    async def own(*_):
        return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "From my own hook"}}

    daemon.start()
    anthropic.replies = [("mcp__memd__remember", {"text": "Parcels go to the side door."})]
    await turn("Hello", store=False, hooks={"UserPromptSubmit": [HookMatcher(hooks=[own])]})
    assert "From my own hook" in anthropic.received()
    assert [(memory["actor"], memory["origin"]) for memory in daemon.memories()] == [("guest", "agent")]


async def test_without_the_daemon_the_agent_goes_on_as_the_same_actor_with_its_writes_refused(
    daemon, anthropic, project, caplog
):
    anthropic.replies = [("mcp__memd__remember", {"text": "Kept?"})]
    messages = await turn("I live in Lyon.", start=False)
    assert [message.result for message in messages if hasattr(message, "result")] == ["Noted."]
    assert "memd is not running" in anthropic.received()
    assert any(isinstance(message, SystemMessage) and message.subtype == "mirror_error" for message in messages)
    assert len([record for record in caplog.records if record.name == "memd"]) == 1
    assert [(memory["actor"], memory["text"]) for memory in daemon.memories()] == [("guest", "I live in Lyon.")]


async def test_options_and_sessions_of_one_actor_are_refused_to_another():
    def prompt(options):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": "Hello"}
        return options.hooks["UserPromptSubmit"][0].hooks[0](event, None, None)

    anns = with_memory(actor="ann", start=False)
    assert await prompt(anns) == {}
    assert (await prompt(with_memory(actor="bob", start=False)))["decision"] == "block"
    others = [{"resume": "s1"}, {"continue_conversation": True}, {"session_store": MemdSessionStore("ann")}]
    for options in (anns, *(ClaudeAgentOptions(**other) for other in others)):
        with pytest.raises(Invalid):
            with_memory(options, actor="bob")
    assert with_memory(ClaudeAgentOptions(resume="s1"), actor="ann")
    assert with_memory(ClaudeAgentOptions(continue_conversation=True), actor="bob", store=True)
