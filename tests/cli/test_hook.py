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
from tests.support.hook_runner import run_hook
from tests.support.writers import Claude

PORT = "Our staging database is on port 5433."
START = {"hook_event_name": "SessionStart", "session_id": "a", "cwd": API}


def test_a_session_is_told_each_thing_once_until_it_changes_or_is_compacted(home, daemon):
    Claude(home).user("How slow is the heron export?").assistant("The heron export takes nine minutes.")
    Claude(home, day="2026-04-01").user("The latest session, which the brief tells of")
    daemon.tell(PORT, 4)
    assert "5433" in run_hook(home, "SessionStart", source="startup")
    assert run_hook(home, prompt="which port is the staging database on?") == ""
    assert "nine minutes" in run_hook(home, prompt="heron export")
    daemon.stop()
    daemon.start()
    assert run_hook(home, prompt="heron export") == ""
    assert run_hook(home, "SessionStart", source="resume") == ""
    assert "nine minutes" in run_hook(home, prompt="heron export", session_id="another")
    daemon.tell("Our staging database is now on port 6543.", 5)
    assert "6543" in run_hook(home, prompt="which port is the staging database on?")
    assert "6543" in run_hook(home, "SessionStart", source="compact")
    assert "nine minutes" in run_hook(home, prompt="x" * 50_000 + " heron export" * 200)


def test_gemini_gets_the_brief_with_the_prompt_after_a_compression(home, daemon):
    daemon.tell(PORT, 4)
    assert "5433" in run_hook(home, "BeforeAgent", "gemini", prompt="hello")
    assert run_hook(home, "BeforeAgent", "gemini", prompt="hello") == ""
    assert run_hook(home, "PreCompress", "gemini") == ""
    assert "5433" in run_hook(home, "BeforeAgent", "gemini", prompt="hello")


def test_what_a_hook_gave_up_waiting_for_is_offered_again(home, daemon):
    daemon.tell(PORT, 4)
    daemon.process.send_signal(signal.SIGSTOP)
    try:
        assert run_hook(home, "SessionStart", env={"MEMD_HOOK_MS": ""}) == ""
    finally:
        daemon.process.send_signal(signal.SIGCONT)
    assert "5433" in run_hook(home, prompt="hello")


def test_with_a_stale_socket_it_silently_starts_the_daemon(home):
    Paths().prepare()
    with socket.socket(socket.AF_UNIX) as stale:
        stale.bind(Paths().socket)
    assert run_hook(home, "SessionStart") == ""
    eventually(lambda: launch.connect(Paths())).close()


def test_wrong_usage_exits_0_in_silence(home, daemon):
    daemon.tell(PORT, 4)
    for words in ([], ["--nope"], ["claude", "more"], ["parrot"]):
        done = home.cli("hook", *words, stdin=json.dumps(START), MEMD_HOOK_MS="20000")
        assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), words


def test_a_bad_event_exits_0_in_silence(home, daemon):
    daemon.tell(PORT, 4)
    bad_session = json.dumps(START | {"session_id": 3})
    unknown_event = json.dumps(START | {"hook_event_name": "Stop"})
    for stdin in ("", "{", "[]", "null", bad_session, unknown_event):
        done = home.cli("hook", "claude", stdin=stdin, MEMD_HOOK_MS="20000")
        assert (done.returncode, done.stdout, done.stderr) == (0, "", ""), stdin


def test_an_event_with_a_byte_order_mark_a_raw_tab_or_any_script_still_gets_its_recall(home, daemon):
    daemon.tell("Our staging database is on port 5433 in Zürich.", 4)
    event = (
        '{"hook_event_name": "UserPromptSubmit", "session_id": "a", "prompt": "staging\tdatabase 港 \\ud83d\\ude00"}'
    )
    done = home.cli("hook", "claude", stdin=f"\ufeff{event}\n", MEMD_HOOK_MS="20000")
    assert "5433 in Zürich" in json.loads(done.stdout)["hookSpecificOutput"]["additionalContext"]


def test_copilot_gets_its_prompt_back_exactly_however_long_or_odd(home, daemon):
    daemon.tell(PORT, 4)
    prompt = "<current_datetime>now</current_datetime>\r\n" + " 港 \ud83d \x00\t\U0001f600" * 30_000
    event = {"sessionId": "a", "cwd": API, "prompt": "hello", "transformedPrompt": prompt}
    done = home.cli("hook", "copilot", stdin=json.dumps(event), MEMD_HOOK_MS="20000")
    repeated, _, added = json.loads(done.stdout)["modifiedTransformedPrompt"].partition("\n\n<memd-recall>")
    assert repeated == prompt
    assert "5433" in added


@pytest.mark.no_shortcuts
def test_the_hook_loads_nothing_slow(home, daemon):
    daemon.tell(PORT, 4)
    done = home.cli("hook", "claude", stdin=json.dumps(START), PYTHONPROFILEIMPORTTIME="1", MEMD_HOOK_MS="20000")
    loaded = {line.rpartition("|")[2].strip() for line in done.stderr.splitlines()}
    assert "5433" in done.stdout
    assert "memd.system.paths" in loaded
    assert not loaded & {"argparse", "typing", "msgspec", "duckdb", "subprocess", "importlib.metadata"}


@pytest.mark.no_shortcuts
def test_the_daemon_loads_no_framework():
    code = "import sys, memd.daemon.wiring, memd.ingest.registry as r; r.SourceRegistry(); print(*sys.modules)"
    loaded = set(subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stdout.split())
    assert "duckdb" in loaded
    assert not loaded & {"strands", "claude_agent_sdk", "mcp", "textual"}


def test_a_session_run_for_another_actor_is_theirs_even_if_the_daemon_is_down_or_read_it_first(home, daemon):
    early = Claude(home, entrypoint="sdk-ts").user("I live in Lyon.")
    typed = Claude(home).user("I work as a vet.")
    assert {memory["actor"] for memory in daemon.memories()} == {"owner"}
    for chat in (early, typed):
        run_hook(home, session_id=chat.id, prompt="hi", env={"MEMD_ACTOR": "customer-1"})
    daemon.stop()
    late = Claude(home, entrypoint="sdk-py").user("I live in Turin.")
    run_hook(home, "SessionStart", session_id=late.id, env={"MEMD_ACTOR": "customer-2", "MEMD_HOOK": "off"})
    assert {memory["text"]: memory["actor"] for memory in daemon.memories()} == {
        "I live in Lyon.": "customer-1",
        "I live in Turin.": "customer-2",
        "I work as a vet.": "owner",
    }
    assert "vet" not in run_hook(home, "SessionStart", session_id=late.id)
