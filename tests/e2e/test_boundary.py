"""The test that matters: say a fact, end the process, and find it in what a fresh session's model is sent."""

import json
import re

import anyio
import pytest
from claude_agent_sdk import ClaudeAgentOptions, query

from memd_plugins.claude_sdk import with_memory

FACT, CHANGE = "Our staging database is on port 5433.", "Our staging database is now on port 6543."
QUESTION = "Which port is the staging database on?"


def ports(sent):
    return set(re.findall(r"port (5433|6543)", sent))


def crosses_sessions(daemon, say):
    daemon.start()
    for statement, port in ((FACT, "5433"), (CHANGE, "6543")):
        say(statement)
        daemon.settle()
        assert ports(say(QUESTION)) == {port}


def sdk(anthropic, prompt, actor, **options):
    async def run():
        return [
            each async for each in query(prompt=prompt, options=with_memory(ClaudeAgentOptions(**options), actor=actor))
        ]

    session = anyio.run(run)[-1].session_id
    return session, anthropic.received()


def test_claude_code(home, daemon, anthropic, project):
    assert home.cli("connect", "claude").returncode == 0
    crosses_sessions(daemon, lambda prompt: anthropic.claude(prompt, cwd=project))
    assert daemon.snippets("6543") == [CHANGE]  # What was injected has not come back as a message.


def test_the_agent_sdk(daemon, anthropic, project):
    crosses_sessions(daemon, lambda prompt: sdk(anthropic, prompt, "customer-7")[1])
    assert {each["actor"] for each in daemon.sessions() + daemon.memories()} == {"customer-7"}


@pytest.mark.parametrize("kind", ["agent", "harness", "compose"])
def test_strands(home, daemon, project, kind):
    crosses_sessions(daemon, lambda prompt: home.strands(kind, "customer-7", prompt))
    daemon.call("sources.add", path=str(project))
    assert {each["actor"] for each in daemon.sessions() + daemon.memories()} == {"customer-7"}
    assert daemon.known() == [CHANGE]  # And nothing of what one agent told another.
    assert daemon.snippets("6543") == [CHANGE]


def test_from_strands_to_claude_code_which_writes_back_by_tool_and_is_briefed_after_compacting(
    home, daemon, anthropic, project
):
    daemon.start()
    home.cli("connect", "claude")
    home.strands("agent", "owner", FACT)
    daemon.settle()
    session = "00000000-0000-4000-8000-000000000001"
    anthropic.replies = [("mcp__memd__remember", {"text": "Retries stop after five attempts.", "kind": "decision"})]
    sent = anthropic.claude(QUESTION, "--session-id", session, "--allowedTools", "mcp__memd", cwd=project)
    assert ports(sent) == {"5433"} and "in your own words" in sent
    (saved,) = daemon.memories(kind="decision")
    assert (saved["origin"], saved["reviewed"], saved["project"]) == ("agent", False, str(project))
    anthropic.claude("/compact", "--resume", session, cwd=project)
    last = json.loads(anthropic.claude("Go on.", "--resume", session, cwd=project))[-1]
    assert json.dumps(last).count("port 5433") == 1 and "five attempts" in json.dumps(last)


def test_two_actors_and_the_owner_never_see_each_others_facts(home, daemon, anthropic, project):
    """The owner's own Claude Code is connected, and its hook and MCP server are in the settings that the SDK reads."""
    home.cli("connect", "claude")
    daemon.call("memories.add", text="I live in Graz.", project=str(project))
    settings = {"setting_sources": ["user"]}
    first, sent = sdk(anthropic, "I live in Lyon.", "customer-1", **settings)
    assert "Graz" not in sent
    sdk(anthropic, "Thanks.", "customer-1", resume=first, fork_session=True, **settings)
    home.strands("harness", "customer-2", "I live in Turin.")
    daemon.settle()
    anthropic.replies = [
        ("mcp__memd__search", {"query": "live"}),
        ("mcp__memd__list_memories", {}),
        ("mcp__memd__read_session", {"session": first}),
    ]
    seen = {
        "Turin": sdk(anthropic, "Where do I live?", "customer-2", **settings)[1],
        "Lyon": home.strands("agent", "customer-1", "Where do I live?"),
        "Graz": anthropic.claude("Where do I live?", cwd=project),
    }
    assert {own: set(re.findall("Graz|Lyon|Turin", sent)) for own, sent in seen.items()} == {own: {own} for own in seen}
    assert "There is no session" in seen["Turin"]
