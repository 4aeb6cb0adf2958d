"""What each agent is told for the events that it sends, in its own dialect."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from memd.recall import injections
from memd.sdk.hook_events import dialect_of, offer_params
from memd.text.envelope import without_recall
from tests.experience.work import stumble
from tests.support.homes import API

RULE = "Always use pnpm, never npm."
PORT = "Our staging database is on port 5433."
QUESTION = "which port is the staging database on?"
WRONG = {"command": "gh run list --since 5d"}
ERROR = "unknown flag: --since"


def told(memd, agent, event):
    """Do what the hook does with an event, and return the text that the agent would add."""
    memd.settle()
    dialect = dialect_of(agent)
    offer = memd.call("recall.offer", **offer_params(agent, event, None))
    reply = offer["text"] and dialect.reply(event, offer["text"])
    if reply and offer["offer"]:
        memd.call("recall.confirm", offer=offer["offer"])
    return dialect.added_text(event, reply) if reply else ""


def shared(name, **fields):
    return {"hook_event_name": name, "session_id": "live", "cwd": API, **fields}


def cursor(name, **fields):
    common = {"conversation_id": "live", "session_id": "live", "workspace_roots": [API], "cursor_version": "3.20"}
    return {"hook_event_name": name, **common, **fields}


def copilot(**fields):
    return {"sessionId": "live", "cwd": API, **fields}


def test_a_subagent_gets_rules_commands_and_stumbles_in_a_short_brief(memd, home):
    for day in (1, 2, 3):
        stumble(home, day).ran("cargo test")
    memd.tell(PORT, 4)
    for number in range(30):
        memd.call(
            "memories.add", text=f"Name a table of kind {number} in {'very ' * number}few words.", kind="preference"
        )
    text = told(memd, "claude", shared("SubagentStart", agent_id="child"))
    assert 1200 < len(text) <= 1500
    assert all(words in text for words in ("Name a table", "`cargo test`", "worked instead"))
    assert "5433" not in text


def test_what_a_subagent_is_told_is_still_new_to_its_parent_and_its_sibling(memd):
    told(memd, "codex", shared("SessionStart"))
    memd.tell(PORT, 4)
    for asker in ({"agent_id": "child"}, {"agent_id": "sibling"}, {}):
        event = shared("UserPromptSubmit", prompt=QUESTION, **asker)
        assert "5433" in told(memd, "codex", event)
        assert told(memd, "codex", event) == ""


def test_a_copilot_subagent_is_known_by_its_parent(memd):
    memd.tell(f"{RULE} {PORT}", 4)
    event = copilot(sessionId="child", agentId="child", parentAgentId="live", prompt="Go", transformedPrompt="Go")
    text = told(memd, "copilot", event)
    assert ("pnpm" in text, "5433" in text) == (True, False)


def test_a_fork_gets_no_second_brief_but_what_bears_on_its_prompts(memd):
    memd.tell(RULE, 3)
    memd.tell(PORT, 4)
    assert told(memd, "claude", shared("SessionStart", source="fork")) == ""
    text = told(memd, "claude", shared("UserPromptSubmit", prompt=QUESTION))
    assert ("pnpm" in text, "5433" in text) == (False, True)


def test_a_turn_that_no_person_began_uses_up_no_recall(memd):
    told(memd, "claude", shared("SessionStart"))
    memd.tell(PORT, 4)
    assert told(memd, "claude", shared("UserPromptSubmit", prompt=QUESTION, source="loop_wakeup")) == ""
    assert "5433" in told(memd, "claude", shared("UserPromptSubmit", prompt=QUESTION, source="user"))


def test_gemini_gets_the_brief_again_whenever_it_has_dropped_it(memd):
    memd.tell(RULE, 4)
    assert told(memd, "gemini", shared("SessionStart", source="clear")) == ""
    assert "pnpm" in told(memd, "gemini", shared("BeforeAgent", prompt="hello"))
    assert "pnpm" in told(memd, "gemini", shared("SessionStart", source="resume"))


def test_gemini_is_told_how_to_read_the_signs_that_it_escapes(memd):
    memd.tell(RULE, 4)
    assert "&gt;" not in told(memd, "gemini", shared("SessionStart"))
    memd.call("memories.add", text="Build with `make 2>&1`.")
    text = told(memd, "gemini", shared("SessionStart"))
    assert "read &lt; and &gt; as" in text
    assert without_recall(text.replace("<", "&lt;").replace(">", "&gt;")) == ""


def test_cursor_gets_the_brief_once_if_its_prompt_overtakes_its_start(memd):
    memd.tell(RULE, 4)
    assert "pnpm" in told(memd, "cursor", cursor("beforeSubmitPrompt", prompt="hello"))
    assert told(memd, "cursor", cursor("sessionStart")) == ""


def test_cursor_gets_the_brief_once_if_both_hooks_run_at_once(memd, monkeypatch):
    monkeypatch.setattr(injections, "_BRIEF_WAIT_SECONDS", 30)
    memd.tell(RULE, 4)
    at_start = memd.call("recall.offer", **offer_params("cursor", cursor("sessionStart"), None))
    with ThreadPoolExecutor() as pool:
        at_prompt = pool.submit(told, memd, "cursor", cursor("beforeSubmitPrompt", prompt="hello"))
        with pytest.raises(TimeoutError):
            at_prompt.result(0.2)
        memd.call("recall.confirm", offer=at_start["offer"])
    assert "pnpm" in at_start["text"]
    assert at_prompt.result() == ""


@pytest.mark.parametrize("name", ["sessionStart", "SessionStart"])
def test_claude_codes_hook_gives_cursor_nothing(name):
    with pytest.raises(ValueError):
        offer_params("claude", cursor(name), None)


def test_cursor_and_copilot_get_the_remedy_of_a_wrong_command(memd, home):
    stumble(home, 1)
    assert "--created" in told(memd, "cursor", cursor("postToolUseFailure", tool_input=WRONG, error_message=ERROR))
    assert "--created" in told(memd, "copilot", copilot(toolArgs=WRONG, toolResult={"textResultForLlm": ERROR}))


def test_the_brief_follows_the_next_command_if_work_goes_on_after_a_compaction(memd):
    memd.tell(RULE, 4)
    command = copilot(toolArgs={"command": "ls"}, toolResult={"textResultForLlm": "src"})
    assert told(memd, "copilot", command) == ""
    assert told(memd, "copilot", copilot(trigger="auto")) == ""
    assert "pnpm" in told(memd, "copilot", command)
    assert told(memd, "copilot", command) == ""


def test_another_package_can_add_a_dialect(home):
    (home / "memd_hooks").mkdir()
    (home / "memd_hooks/parrot.py").write_text("DIALECT = 'squawk'")
    code = "from memd.sdk.hook_events import dialect_of; print(dialect_of('parrot'), type(dialect_of('pi')).__name__)"
    done = subprocess.run([sys.executable, "-c", code], cwd=home.path, capture_output=True, text=True)
    assert done.stdout.split() == ["squawk", "Pi"]
