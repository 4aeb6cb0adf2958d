"""The hook asks the agent to save a rule that memd cannot phrase."""

import json

import pytest

from tests.support.homes import API, MEMD
from tests.support.writers import Claude

RULE = "From now on, always do it that way."


@pytest.fixture(autouse=True)
def connected(home):
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"memd": {"command": MEMD, "args": ["mcp"]}}}))


def offer(memd, prompt=RULE, **params):
    params = {"agent": "claude", "session": "one", "project": API, **params}
    return memd.call("recall.offer", occasion="prompt", query=prompt, **params)


def asks(memd, prompt=RULE, **params):
    return "`remember`" in offer(memd, prompt, **params)["text"]


def test_each_actor_is_asked_at_most_once_in_twenty_prompts_across_sessions(memd):
    assert not asks(memd, "fix the build")
    assert [number for number in range(22) if asks(memd, session=str(number % 3))] == [0, 20]
    assert asks(memd, actor="guest", session="theirs")


def test_a_restart_brings_the_next_request_no_sooner_and_no_later(memd):
    assert asks(memd)
    memd.stop()
    assert not asks(memd)
    memd.save(*[f"step {number}" for number in range(20)], project=API)
    memd.stop()
    assert asks(memd)


def test_nobody_is_asked_who_could_not_save(memd, home):
    home.configure('[exclude]\nprojects = ["/home/dev/secret"]')
    assert not asks(memd, agent="codex")
    assert not asks(memd, project="/home/dev/secret/app")
    memd.call("pause")
    assert not asks(memd)
    memd.call("unpause")
    assert asks(memd)


def test_the_request_goes_after_the_brief_as_a_line_without_an_id(memd):
    memory = memd.call("memories.add", text="I live in Graz.")
    given = offer(memd)
    lines = dict(zip(given["text"].split("\n"), given["lines"], strict=True))
    assert [id for line, id in lines.items() if "Graz" in line or "`remember`" in line] == [memory["id"], None]


def test_the_request_does_not_come_back_as_a_message(memd, home):
    memd.call("memories.add", text="I live in Graz.")
    given = offer(memd)
    assert "`remember`" in given["text"]
    Claude(home).user(f"{given['text']}\ncarry on")
    assert memd.said() == [("user", "carry on")]
