"""Outcomes, shared knowledge and projects in the real frameworks, judged by what the model is sent."""

import json
from pathlib import Path

import pytest
import yaml
from claude_agent_sdk import ClaudeAgentOptions, query
from strands import Agent
from strands.session import FileSessionManager

from memd.errors import Denied, Invalid
from memd_plugins import claude_sdk
from memd_plugins.strands_agents import MemdStore, memory, save_outcome
from tests.bench import outcomes as bench
from tests.support.scripted_model import ScriptedModel
from tests.support.strands_program import SWARM


def agent(manager, *script, **options):
    return Agent(model=ScriptedModel(*script), memory_manager=manager, callback_handler=None, **options)


def line_with(words, lines):
    (line,) = [line for line in lines if words in line]
    return line


def test_a_later_visit_gets_the_final_outcome_and_can_read_the_tool_calls(daemon, project):
    daemon.start()
    conversations = json.loads(bench.CONVERSATIONS.read_text())["conversations"]
    (furniture,) = [conversation for conversation in conversations if conversation["name"] == "furniture"]
    bench.play("ann", furniture["visits"][0])
    for kind in bench.KINDS:
        lines = bench.recalled("ann", furniture[kind]["ask"])
        assert bench.judge(furniture[kind], lines, only_agents=kind == "agent") == (True, [])
    agent(memory("ann"), ("memd_read_session", {}))("What exactly happened?")
    assert "paid: 189" in json.dumps(ScriptedModel.requests[-1])


def in_the_harness(replies):
    from strands_harness import create_harness

    return create_harness(model=ScriptedModel(*replies), memory={"stores": [MemdStore("ann")]}, callback_handler=None)


def in_a_composed_swarm(replies):
    """The desk hands each prompt to the clerk, who gives the replies."""
    import strands_compose

    config = yaml.safe_load(SWARM.replace("ACTOR", "ann"))
    handoff = ["handoff_to_agent", {"agent_name": "clerk", "message": "Please see to this."}]
    config["agents"]["desk"]["model"]["params"] = {"replies": [handoff]}
    config["agents"]["clerk"]["model"]["params"] = {"replies": replies}
    del config["orchestrations"]["team"]["session_manager"]
    Path("team.yaml").write_text(yaml.dump(config))
    return strands_compose.load("team.yaml").entry


@pytest.mark.parametrize("build", [in_the_harness, in_a_composed_swarm])
def test_an_outcome_reaches_the_next_run_of_the_harness_and_of_compose(daemon, project, build):
    daemon.start()
    build(["I've refunded the lamp as RF-7781. Is there anything else?"])("The lamp is broken.")
    daemon.settle()
    ScriptedModel.requests.clear()
    build([])("Any news?")
    for request in (ScriptedModel.requests[0], ScriptedModel.requests[-1]):  # In the swarm, the desk and the clerk.
        lines = json.dumps(request).split("\\n")
        assert "said by the agent" in line_with("RF-7781", lines)
        assert "said by the user" in line_with("lamp is broken", lines)
        assert not any("anything else" in line for line in lines)


def test_a_write_back_and_a_rule_reach_a_run_in_another_folder_and_never_the_handbook(
    home, daemon, project, monkeypatch
):
    daemon.call("memories.add", actor="handbook", text="Refunds take five days.")
    first = agent(memory("gus", shared=["handbook"]), session_manager=FileSessionManager("a"))
    first("Never phone me before noon.")
    for _ in range(2):
        save_outcome(first, "Feed seven stays off.")
    agent(memory("gus", "."))("Always write to me in Welsh.")  # As an earlier release stored it.
    daemon.settle()
    monkeypatch.chdir(home.tmp)
    lines = bench.recalled("gus", "Hello", shared=["handbook"])
    assert "said by the agent" in line_with("Feed seven", lines)
    assert "shared by handbook" in line_with("five days", lines)
    assert all(rule in "\n".join(lines) for rule in ("before noon", "Welsh"))
    assert daemon.known(actor="handbook") == ["Refunds take five days."]
    assert daemon.sessions(actor="handbook") == []
    with pytest.raises(Denied):
        save_outcome(agent(memory("handbook", shared=True)), "Refunds are instant.")


@pytest.mark.parametrize("adapter", [memory, claude_sdk.with_memory])
def test_a_customer_cannot_have_the_name_of_a_shared_actor(adapter):
    with pytest.raises(Invalid, match="is shared"):
        adapter(actor="handbook", shared=["handbook"])


@pytest.mark.anyio
@pytest.mark.e2e
@pytest.mark.parametrize("is_remote", [False, True])
@pytest.mark.long_cases
async def test_the_sdks_outcomes_reach_its_next_run_and_strands_in_the_same_project(
    memd, daemon, request, anthropic, project, is_remote
):
    running = memd if is_remote else daemon
    running.call("memories.add", actor="handbook", text="Refunds take five days.")
    where = {"project": "support", "shared": ["handbook"]}
    if is_remote:
        where |= {"url": request.getfixturevalue("web"), "token": memd.token("*", shared=["handbook"])}

    async def run(prompt):
        options = claude_sdk.with_memory(ClaudeAgentOptions(allowed_tools=["Bash"]), actor="gus", **where)
        [message async for message in query(prompt=prompt, options=options)]
        return options

    anthropic.replies = [("Bash", {"command": "echo ledger-$((40+2))"}), "I've refunded the lamp as RF-7781."]
    options = await run("Never phone me before noon. The lamp is broken.")
    await claude_sdk.save_outcome(options, "A courier collects the lamp.")
    assert {session["project"] for session in running.sessions()} == {"support"}
    assert running.hits('"ledger-42"', role="tool")
    anthropic.received()
    await run("Any news?")
    sent = anthropic.received()
    assert "ledger-42" not in sent
    for lines in (sent.split("\\n"), bench.recalled("gus", "Any news?", **where)):
        text = "\n".join(line for line in lines if line.startswith("- ["))
        assert all(words in text for words in ("RF-7781", "courier collects", "before noon", "shared by handbook"))
