"""The real frameworks, on runners whose memd is in another home."""

import json
import os
import subprocess
import sys
from functools import partial

import pytest
from claude_agent_sdk import ClaudeAgentOptions, query
from strands import Agent
from strands.session import SnapshotSessionManager

from memd.errors import Invalid
from memd_plugins.claude_sdk import with_memory
from memd_plugins.strands_agents import MemdStorage, memory
from tests.support.manual import example
from tests.support.scripted_model import ScriptedModel

SAVE_AND_EXIT = """
import sys
from memd.sdk.remote import Remote
Remote("customer-7", "support").save_turns({"session": "s", "actor": "customer-7",
                                            "messages": [{"role": "user", "text": "Last words"}]})
print("queued", flush=True)
sys.stdin.read()
"""


def ask(prompt, actor="customer-7", **options):
    """Give a new Strands agent a prompt, and return what its model was sent."""
    manager = options.pop("memory_manager", None) or memory(actor, "support")
    Agent(model=ScriptedModel(), callback_handler=None, memory_manager=manager, **options)(prompt)
    return json.dumps(ScriptedModel.requests[-1])


def ticket():
    return SnapshotSessionManager("ticket-42", storage=MemdStorage("customer-7", "support"))


async def turn(prompt, actor="customer-7", *, store=False, **options):
    """Run one prompt with the Claude Agent SDK, and return its session's id."""
    options = with_memory(ClaudeAgentOptions(**options), actor=actor, store=store)
    return [message async for message in query(prompt=prompt, options=options)][-1].session_id


def warnings(caplog):
    return [record.getMessage() for record in caplog.records if record.name == "memd" and "carries on" in record.msg]


def test_a_strands_session_and_its_memories_go_on_to_another_runner(memd, move_to):
    first = move_to("first")
    ask("I live in Lyon.")
    ask("Where is my walrus?", session_manager=ticket())
    memd.settle()
    second = move_to("second")
    assert "Lyon" in ask("Hello")
    assert "walrus" in ask("Hello", session_manager=ticket())
    assert "Lyon" not in ask("Where do I live?", "customer-8")
    assert not first.data.exists()
    assert not second.data.exists()


def test_arguments_take_the_place_of_the_environment(memd, web, runner):
    token = os.environ.pop("MEMD_TOKEN")
    del os.environ["MEMD_URL"]
    ask("I live in Lyon.", memory_manager=memory("customer-7", url=web, token=token))
    assert memd.known(actor="customer-7") == ["I live in Lyon."]
    assert not runner.data.exists()


@pytest.mark.parametrize("fault", ["away", "refused", "no token"])
def test_an_agent_goes_on_with_one_warning_that_does_not_hold_the_token(runner, link, caplog, fault):
    link.is_down = fault == "away"
    os.environ.update(MEMD_URL=link.url, MEMD_TOKEN="" if fault == "no token" else "memd_0123")
    assert "One" in ask("One")
    assert "Two" in ask("Two")
    (warning,) = warnings(caplog)
    assert link.url in warning
    assert "memd_0123" not in caplog.text
    assert not runner.data.exists()


def test_what_was_said_while_memd_was_away_arrives_once_it_is_back(memd, runner, link):
    os.environ["MEMD_URL"] = link.url
    agent = Agent(model=ScriptedModel(), callback_handler=None, session_manager=ticket())
    link.is_down = True
    agent("The first walrus")
    ask("The second walrus")
    with pytest.raises(Exception, match="memd"):  # Starting afresh would overwrite the session.
        ask("Hello", session_manager=ticket())
    link.is_down = False
    link.replies_to_lose = 2
    ask("Hello")
    assert "first walrus" in ask("Hello", session_manager=ticket())
    assert sorted(memd.snippets("walrus")) == ["The first walrus", "The second walrus"]


def test_a_process_sends_what_waits_before_it_exits(memd, runner, link):
    link.is_down = True
    env = os.environ | {"MEMD_URL": link.url}
    program = subprocess.Popen(
        [sys.executable, "-c", SAVE_AND_EXIT], env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE
    )
    program.stdout.readline()
    link.is_down = False
    program.communicate(timeout=60)
    assert memd.snippets("words") == ["Last words"]


@pytest.mark.e2e
@pytest.mark.anyio
async def test_the_claude_sdk_sends_what_was_said_although_it_has_no_store(memd, runner, anthropic):
    anthropic.replies = ["Your reference is RF-7781."]
    session = await turn("I live in Lyon.")
    assert memd.said() == [("user", "I live in Lyon."), ("assistant", "Your reference is RF-7781.")]
    assert memd.known(actor="customer-7") == ["I live in Lyon."]
    with pytest.raises(Invalid, match="another actor's"):
        await turn("Hello", "customer-8", resume=session)
    assert not runner.data.exists()


@pytest.mark.e2e
@pytest.mark.anyio
async def test_a_claude_session_resumes_on_a_runner_with_another_folder(memd, move_to, anthropic):
    memd.call("memories.add", text="Parcels go to the side door.", actor="customer-7")
    move_to("first")
    session = await turn("Where is my walrus?", store=True)
    assert "side door" in anthropic.received()
    move_to("second", folder="build")
    await turn("And my otter?", store=True, resume=session)
    assert "Where is my walrus?" in anthropic.received()
    last = move_to("third")
    await turn("Go on.", store=True, resume=session)
    sent = anthropic.received()
    assert "Where is my walrus?" in sent
    assert "And my otter?" in sent
    assert [text for role, text in memd.said() if role == "user"] == ["Where is my walrus?", "And my otter?", "Go on."]
    assert not last.data.exists()


def test_the_manuals_examples_run(memd, web, move_to, monkeypatch):
    """Only the model is changed, for a scripted one."""
    monkeypatch.setattr("strands.Agent", partial(Agent, model=ScriptedModel(), callback_handler=None))
    move_to("first")
    exec(example("remote"), {})
    memd.settle()
    move_to("second")
    assert "side door" in ask("Hello", session_manager=ticket(), memory_manager=memory("customer-8"))
    defined = {}
    exec(example("remote", 1), defined)
    servers = [(os.environ.pop("MEMD_URL"), os.environ.pop("MEMD_TOKEN"))]
    assert "side door" in ask("Hello", memory_manager=defined["memory_of"]("customer-7", servers))


def test_a_stored_strands_session_is_in_the_project_that_its_memory_names(memd, runner):
    ask("Hello", session_manager=SnapshotSessionManager("ticket-42", storage=MemdStorage("customer-7")))
    assert {session["project"] for session in memd.sessions()} == {"support"}
