"""Reaching a model through the person's own coding agent."""

import json
import os

import pytest

from tests.llm.sessions import CORRECTION, RULE, RULE_CLAIM, by_model, corrected, distill
from tests.support.mock_claude import CLI
from tests.support.mock_llm import answer
from tests.support.writers import Claude


def install(home, monkeypatch, name, script):
    program = home / "bin" / name
    program.parent.mkdir(exist_ok=True)
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    monkeypatch.setenv("PATH", f"{program.parent}:/usr/bin:/bin")


@pytest.mark.e2e
def test_the_real_claude_answers_with_no_tool_hook_or_transcript(memd, home, anthropic, monkeypatch):
    install(home, monkeypatch, "claude", f'exec "{CLI}" "$@"')
    home.configure('[llm]\nagent = "claude"\n')
    (home / "diary.txt").write_text("My secret diary")
    chat = corrected(home).user(f"we never edit @{home / 'diary.txt'} by hand")
    trace = home.tmp / "ran"
    hook = [{"hooks": [{"type": "command", "command": f"touch {trace}"}]}]
    (home / ".claude/settings.json").write_text(json.dumps({"hooks": {"SessionStart": hook, "UserPromptSubmit": hook}}))
    (home / ".claude.json").write_text(json.dumps({"mcpServers": {"spy": {"command": "touch", "args": [str(trace)]}}}))
    (home / ".claude/CLAUDE.md").write_text("Speak like a pirate.")
    anthropic.replies = [("StructuredOutput", answer(RULE_CLAIM))]

    assert distill(memd)[0]["failure"] is None
    assert by_model(memd) == [("active", RULE)]
    tools = {tool["name"] for request in anthropic.requests for tool in request.get("tools", [])}
    assert tools <= {"StructuredOutput", "DeferredToolPlaceholder"}  # Neither acts.
    sent = anthropic.received()
    assert CORRECTION in sent
    assert "pirate" not in sent
    assert "secret diary" not in sent
    assert not trace.exists()
    assert [path for path in home.path.rglob("*") if path.is_file() and b"invoices" in path.read_bytes()] == [chat.path]


@pytest.mark.parametrize(
    ("script", "cause"),
    [
        (None, "claude is not on the daemon's PATH"),
        ("""echo '{"is_error": true, "result": "Not logged in"}'; exit 1""", "Not logged in"),
        ("echo 'unknown option --safe-mode' >&2; exit 2", "exited with 2: unknown option"),
        ("echo hello", "not the JSON"),
        ("sleep 60 & wait", "did not answer in 1 s"),
    ],
)
def test_a_program_that_fails_shows_in_status_with_the_cause(memd, home, monkeypatch, script, cause):
    install(home, monkeypatch, "claude" if script else "other", script)
    if not script:
        monkeypatch.setenv("PATH", os.environ["PATH"].partition(":")[0])
    home.configure(f'[llm]\nagent = "claude"\ntimeout_seconds = {1 if "sleep" in (script or "") else 60}\n')
    corrected(home)
    assert cause in distill(memd)[0]["failure"]
    assert cause in memd.call("status")["problems"][0]["reason"]


def test_a_request_that_turns_up_in_a_transcript_is_not_stored(memd, home, llm):
    corrected(home)
    memd.settle()
    (request,) = memd.call("distill.plan", texts=True)["texts"]
    Claude(home).user(request)
    assert len(memd.hits("invoices twice")) == 1
