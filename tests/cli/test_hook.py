"""`memd hook`: what a session is given, that it is given once, and that the agent is never held up."""

import json
import signal
import socket
import subprocess
import sys

import pytest

from memd.system import launch
from memd.system.paths import Paths
from tests.support.homes import API, eventually
from tests.support.terminal import opened
from tests.support.writers import Claude

PORT = "Our staging database is on port 5433."


def hook(home, event="UserPromptSubmit", agent="claude", env=None, **fields):
    given = {"hook_event_name": event, "session_id": "live", "cwd": API, **fields}
    done = home.cli("hook", agent, stdin=json.dumps(given), **{"MEMD_HOOK_MS": "20000", **(env or {})})
    assert (done.returncode, done.stderr) == (0, "")
    output = json.loads(done.stdout)["hookSpecificOutput"] if done.stdout else {"hookEventName": event}
    assert output["hookEventName"] == event
    return output.get("additionalContext", "")


def test_a_session_is_told_each_thing_once_until_it_changes_or_is_compacted(home, daemon):
    Claude(home).user("How slow is the heron export?").assistant("The heron export takes nine minutes.")
    Claude(home, day="2026-04-01").user("The latest session, which the brief tells of")
    daemon.tell(PORT, 4)
    assert "5433" in hook(home, "SessionStart", source="startup")
    assert hook(home, prompt="which port is the staging database on?") == ""
    assert "nine minutes" in hook(home, prompt="heron export")
    daemon.stop()
    daemon.start()
    assert hook(home, prompt="heron export") == hook(home, "SessionStart", source="resume") == ""
    assert "nine minutes" in hook(home, prompt="heron export", session_id="another")
    daemon.tell("Our staging database is now on port 6543.", 5)
    assert "6543" in hook(home, prompt="which port is the staging database on?")
    assert "6543" in hook(home, "SessionStart", source="compact")
    assert "nine minutes" in hook(home, prompt="x" * 50_000 + " heron export" * 200)


def test_gemini_gets_the_brief_with_the_prompt_after_a_compression(home, daemon):
    daemon.tell(PORT, 4)
    assert "5433" in hook(home, "BeforeAgent", "gemini", prompt="hello")
    assert hook(home, "BeforeAgent", "gemini", prompt="hello") == hook(home, "PreCompress", "gemini") == ""
    assert "5433" in hook(home, "BeforeAgent", "gemini", prompt="hello")


def test_what_a_hook_gave_up_waiting_for_is_offered_again(home, daemon):
    daemon.tell(PORT, 4)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        assert hook(home, "SessionStart", env={"MEMD_HOOK_MS": ""}) == ""
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert "5433" in hook(home, prompt="hello")


def test_with_no_daemon_or_a_stale_socket_it_is_silent_and_starts_one(home):
    Paths().prepare()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(Paths().socket)
    assert hook(home, "SessionStart") == ""
    eventually(lambda: launch.connect(Paths())).close()


def test_wrong_usage_and_bad_input_exit_0_and_print_nothing(home, daemon):
    daemon.tell(PORT, 4)
    start = {"hook_event_name": "SessionStart", "session_id": "a", "cwd": API}
    cases = [(words, json.dumps(start)) for words in ([], ["--nope"], ["claude", "more"], ["parrot"])]
    odd = [
        "",
        "{",
        "[]",
        "null",
        json.dumps(start | {"session_id": 3}),
        json.dumps(start | {"hook_event_name": "Stop"}),
    ]
    for words, stdin in [*cases, *((["claude"], each) for each in odd)]:
        done = home.cli("hook", *words, stdin=stdin, MEMD_HOOK_MS="20000")
        assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), (words, stdin)


def test_an_event_with_a_byte_order_mark_a_raw_tab_or_any_script_still_gets_its_recall(home, daemon):
    daemon.tell("Our staging database is on port 5433 in Zürich.", 4)
    event = (
        '{"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": "staging\tdatabase 港 \\ud83d\\ude00"}'
    )
    done = home.cli("hook", "claude", stdin=f"\ufeff{event}\n", MEMD_HOOK_MS="20000")
    assert "5433 in Zürich" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_the_hook_loads_nothing_heavy_and_the_daemon_no_framework(home, daemon):
    daemon.tell(PORT, 4)
    event = json.dumps({"hook_event_name": "SessionStart", "session_id": "a"})
    done = home.cli("hook", "claude", stdin=event, PYTHONPROFILEIMPORTTIME="1", MEMD_HOOK_MS="20000")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "5433" in done.stdout and not loaded & {"argparse", "typing", "msgspec", "duckdb", "subprocess"}
    code = "import sys, memd.server.listener, memd.ingest.registry as r; r.SourceRegistry(); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "duckdb" in loaded and not loaded & {"strands", "claude_agent_sdk", "mcp", "textual"}


def test_a_session_run_for_another_actor_is_theirs_even_if_the_daemon_is_down_or_read_it_first(home, daemon):
    early = Claude(home, entrypoint="sdk-ts").user("I live in Lyon.")
    typed = Claude(home).user("I work as a vet.")
    assert {each["actor"] for each in daemon.memories()} == {"owner"}
    for chat in (early, typed):
        hook(home, session_id=chat.id, prompt="hi", env={"MEMD_ACTOR": "customer-1"})
    daemon.stop()
    late = Claude(home, entrypoint="sdk-py").user("I live in Turin.")
    hook(home, "SessionStart", session_id=late.id, env={"MEMD_ACTOR": "customer-2", "MEMD_HOOK": "off"})
    assert {each["text"]: each["actor"] for each in daemon.memories()} == {
        "I live in Lyon.": "customer-1",
        "I live in Turin.": "customer-2",
        "I work as a vet.": "owner",
    }
    assert "vet" not in hook(home, "SessionStart", session_id=late.id)


@pytest.mark.anyio
async def test_the_tui_shows_what_was_injected_into_which_session_less_what_is_forgotten(home, daemon):
    Claude(home, day="2025-01-01").user("Hello").assistant("The heron export takes nine minutes.")
    daemon.tell(PORT, 4)
    live = Claude(home, day="2026-04-01").user("Speed up the export")
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "6")
        await ui.sees("No agent has been given anything yet.")
        hook(home, "SessionStart", session_id=live.id)
        hook(home, session_id=live.id, prompt="heron export")
        hook(home, "SessionStart", "codex")
        await ui.sees("3 injections", "Speed up the export", "claude · at its start", "nine minutes", PORT)
        daemon.call("forget", text="nine minutes")
        await ui.press("3", "I")
        await ui.sees("2 injections · session:")
        assert "nine minutes" not in ui.text and "codex" not in ui.text
