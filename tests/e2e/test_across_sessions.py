"""The test that matters: say a fact, end the process, and find it in what a fresh session's model is sent."""

import json
import re
from typing import NamedTuple

import anyio
import pytest
from claude_agent_sdk import ClaudeAgentOptions, query

from memd_plugins.claude_sdk import with_memory

pytestmark = pytest.mark.e2e

FACT = "Our staging database is on port 5433."
CHANGE = "Our staging database is now on port 6543."
QUESTION = "Which port is the staging database on?"


def ports(sent):
    return set(re.findall(r"port (5433|6543)", sent))


def assert_fact_crosses_sessions(daemon, say):
    """*say* runs a new session on one prompt, and returns what its model was sent."""
    daemon.start()
    for statement, port in ((FACT, "5433"), (CHANGE, "6543")):
        say(statement)
        daemon.settle()
        assert ports(say(QUESTION)) == {port}


class Turn(NamedTuple):
    session: str
    sent: str
    """What the model was sent."""


def run_sdk(anthropic, prompt, actor, **options):
    async def run():
        with_actor = with_memory(ClaudeAgentOptions(**options), actor=actor)
        return [message async for message in query(prompt=prompt, options=with_actor)]

    session = anyio.run(run)[-1].session_id
    return Turn(session, anthropic.received())


def actors(daemon):
    return {record["actor"] for record in daemon.sessions() + daemon.memories()}


def test_a_fact_crosses_sessions_of_claude_code(home, daemon, anthropic, project):
    assert home.cli("connect", "claude").returncode == 0
    assert_fact_crosses_sessions(daemon, lambda prompt: anthropic.claude(prompt, cwd=project))
    assert daemon.snippets("6543") == [CHANGE]  # What was injected has not come back as a message.


def test_a_fact_crosses_sessions_of_the_agent_sdk(daemon, anthropic, project):
    assert_fact_crosses_sessions(daemon, lambda prompt: run_sdk(anthropic, prompt, "customer-7").sent)
    assert actors(daemon) == {"customer-7"}


@pytest.mark.parametrize("kind", ["agent", "harness", "compose"])
def test_a_fact_crosses_sessions_of_strands(home, daemon, project, kind):
    assert_fact_crosses_sessions(daemon, lambda prompt: home.strands(kind, "customer-7", prompt))
    daemon.call("sources.add", path=str(project))
    assert actors(daemon) == {"customer-7"}
    assert daemon.known() == [CHANGE]  # And nothing of what one agent told another.
    assert daemon.snippets("6543") == [CHANGE]


@pytest.mark.long
def test_after_compacting_claude_code_is_briefed_on_what_strands_and_its_own_tool_have_saved(
    home, daemon, anthropic, project
):
    daemon.start()
    home.cli("connect", "claude")
    home.strands("agent", "owner", FACT)
    daemon.settle()
    session = "00000000-0000-4000-8000-000000000001"
    anthropic.replies = [("mcp__memd__remember", {"text": "Retries stop after five attempts.", "kind": "decision"})]
    sent = anthropic.claude(QUESTION, "--session-id", session, "--allowedTools", "mcp__memd", cwd=project)
    assert ports(sent) == {"5433"}
    assert "in your own words" in sent
    (saved,) = daemon.memories(kind="decision")
    assert (saved["origin"], saved["reviewed"], saved["project"]) == ("agent", False, str(project))
    anthropic.claude("/compact", "--resume", session, cwd=project)
    last = json.loads(anthropic.claude("Go on.", "--resume", session, cwd=project))[-1]
    assert json.dumps(last).count("port 5433") == 1
    assert "five attempts" in json.dumps(last)


def test_two_actors_and_the_owner_never_see_each_others_facts(home, daemon, anthropic, project):
    """The owner's own Claude Code is connected, and its hook and MCP server are in the settings that the SDK reads."""
    home.cli("connect", "claude")
    daemon.call("memories.add", text="I live in Graz.", project=str(project))
    settings = {"setting_sources": ["user"]}
    first, sent = run_sdk(anthropic, "I live in Lyon.", "customer-1", **settings)
    assert "Graz" not in sent
    run_sdk(anthropic, "Thanks.", "customer-1", resume=first, fork_session=True, **settings)
    home.strands("harness", "customer-2", "I live in Turin.")
    daemon.settle()
    anthropic.replies = [
        ("mcp__memd__search", {"query": "live"}),
        ("mcp__memd__list_memories", {}),
        ("mcp__memd__read_session", {"session": first}),
    ]
    seen = {
        "Turin": run_sdk(anthropic, "Where do I live?", "customer-2", **settings).sent,
        "Lyon": home.strands("agent", "customer-1", "Where do I live?"),
        "Graz": anthropic.claude("Where do I live?", cwd=project),
    }
    for own_city, sent in seen.items():
        assert set(re.findall("Graz|Lyon|Turin", sent)) == {own_city}
    assert "There is no session" in seen["Turin"]


def test_claude_code_is_told_a_lesson_in_its_brief_and_again_after_the_mistake(home, daemon, anthropic, project):
    daemon.start()
    home.cli("connect", "claude")
    wrong = ("Bash", {"command": "ls --colour"})
    for _ in range(2):
        anthropic.replies = [wrong, ("Bash", {"command": "ls --color"})]
        anthropic.claude("What is in here?", "--allowedTools", "Bash", cwd=project)
    daemon.settle()
    anthropic.replies = [wrong]
    requests = json.loads(anthropic.claude("And now?", "--allowedTools", "Bash", cwd=project))
    lessons = [json.dumps(request).count("`ls --color` worked instead") for request in requests]
    assert (lessons[0], lessons[-1]) == (1, 2)
