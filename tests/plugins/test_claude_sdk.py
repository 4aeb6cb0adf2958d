"""memd inside the real Claude Agent SDK."""

import json
import uuid

import pytest
from claude_agent_sdk import ClaudeAgentOptions, HookMatcher, SystemMessage, project_key_for_directory, query
from claude_agent_sdk.testing import run_session_store_conformance

from memd.errors import Invalid
from memd_plugins.claude_sdk import MemdSessionStore, with_memory

pytestmark = pytest.mark.anyio


async def turn(prompt, *, start=True, store=True, **options):
    options = with_memory(ClaudeAgentOptions(**options), actor="guest", store=store, start=start)
    return [each async for each in query(prompt=prompt, options=options)]


async def raw(session):
    key = {"project_key": project_key_for_directory("."), "session_id": session}
    return json.dumps(await MemdSessionStore("guest").load(key), ensure_ascii=False)


async def test_the_store_passes_the_sdks_conformance_suite(daemon):
    daemon.start()
    await run_session_store_conformance(lambda: MemdSessionStore("guest", space=uuid.uuid4().hex))


async def test_a_session_resumes_from_an_empty_folder_is_searchable_and_outlives_a_forget(
    home, daemon, anthropic, project
):
    def elsewhere():
        (folder := home.root / uuid.uuid4().hex).mkdir()
        return {"resume": session, "env": {"CLAUDE_CONFIG_DIR": str(folder)}}

    daemon.start()
    session = (await turn('I live in Besançon. Call it "the\\nest".'))[-1].session_id
    anthropic.received()
    await turn("The second walrus, password=hunter2hunter2", **elsewhere())
    assert "Besançon" in anthropic.received()
    assert [each["actor"] for each in daemon.sessions()] == ["guest"] and len(daemon.hits("Besançon")) == 1
    other = (await turn("Where do I live?"))[-1].session_id
    assert "Besançon" in await raw(other) and "hunter2" in await raw(session)

    daemon.call("forget", memory=daemon.memories()[0]["id"])
    daemon.call("forget", message=daemon.hits("walrus")[0]["id"])
    held = await raw(session) + await raw(other)
    assert not any(word in held for word in ("Besan", "walrus", "hunter2")) and "Call it" in held
    anthropic.received()
    await turn("Go on.", **elsewhere())
    sent = anthropic.received()
    assert "Call it" in sent and "Besançon" not in sent and "walrus" not in sent
    daemon.call("forget", actor="guest")
    assert await raw(session) == await raw(other) == "null"


async def test_the_programs_own_hooks_stay_and_the_tools_write_for_the_actor(daemon, anthropic, project):
    async def own(*_):
        return {"hookSpecificOutput": {"hookEventName": "UserPromptSubmit", "additionalContext": "From my own hook"}}

    daemon.start()
    anthropic.replies = [("mcp__memd__remember", {"text": "Parcels go to the side door."})]
    await turn("Hello", store=False, hooks={"UserPromptSubmit": [HookMatcher(hooks=[own])]})
    assert "From my own hook" in anthropic.received()
    assert [(each["actor"], each["origin"]) for each in daemon.memories()] == [("guest", "agent")]


async def test_without_the_daemon_the_agent_goes_on_no_write_passes_for_saved_and_the_customer_stays_one(
    daemon, anthropic, project, caplog
):
    anthropic.replies = [("mcp__memd__remember", {"text": "Kept?"})]
    messages = await turn("I live in Lyon.", start=False)
    assert [each.result for each in messages if hasattr(each, "result")] == [
        "Noted."
    ] and "memd is not running" in anthropic.received()
    assert any(isinstance(each, SystemMessage) and each.subtype == "mirror_error" for each in messages)
    assert len([each for each in caplog.records if each.name == "memd"]) == 1
    assert [(each["actor"], each["text"]) for each in daemon.memories()] == [("guest", "I live in Lyon.")]


async def test_options_and_sessions_of_one_actor_are_refused_to_another():
    def prompt(options):
        event = {"hook_event_name": "UserPromptSubmit", "session_id": "s1", "prompt": "Hello"}
        return options.hooks["UserPromptSubmit"][0].hooks[0](event, None, None)

    anns = with_memory(actor="ann", start=False)
    assert await prompt(anns) == {}
    assert (await prompt(with_memory(actor="bob", start=False)))["decision"] == "block"
    others = [{"resume": "s1"}, {"continue_conversation": True}, {"session_store": MemdSessionStore("ann")}]
    for options in (anns, *(ClaudeAgentOptions(**each) for each in others)):
        with pytest.raises(Invalid):
            with_memory(options, actor="bob")
    assert with_memory(ClaudeAgentOptions(resume="s1"), actor="ann")
    assert with_memory(ClaudeAgentOptions(continue_conversation=True), actor="bob", store=True)
