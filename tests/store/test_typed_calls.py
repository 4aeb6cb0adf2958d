"""Every agent's tool calls and results read as the same typed records."""

import json
import random

import pytest

from memd.ingest.attribution import Attribution
from memd.ingest.session import Session
from memd.model.tool_calls import ToolCall
from memd.store.redaction import redacted_detail
from memd.store.rows import StoredMessage, copied_fields
from memd.store.typed_calls import call_of, result_of
from tests.store.test_formats import unpack_format_1
from tests.store.typed import stored_messages, work_done
from tests.support.writers import Claude, Codex, Gemini, append

PATCH = """*** Begin Patch
*** Add File: a.py
+x
*** Update File: b.py
*** Move to: c.py
*** Delete File: d.py
*** End Patch"""
PATCHED = ("a.py", "b.py", "c.py", "d.py")
SCRIPT = "Script completed\nWall time 0.2 seconds\nOutput:\n\n"


def stored(add):
    session = Session("acme", Attribution(), "chat", time=0)
    add(session)
    (row,) = session.row().messages
    body = row.text.encode()
    return StoredMessage(
        *copied_fields(row), key=1, seq=1, version=1, digest=0, time=0, length=0, body=body, folders=None
    )


def stored_call(tool, arguments):
    return stored(lambda session: session.add_call(tool, arguments))


def stored_result(text, outcome=None):
    return stored(lambda session: session.add_result(text, outcome=outcome))


@pytest.mark.parametrize("has_detail", [True, False])
@pytest.mark.parametrize(
    ("tool", "arguments", "expected"),
    [
        ("Bash", {"command": "git commit -m 'A\n\nfix: b'", "timeout": 5}, ToolCall("git commit -m 'A\n\nfix: b'")),
        ("run_shell_command", {"description": "Build", "command": "make", "dir_path": "web"}, ToolCall("make", "web")),
        ("shell", {"command": ["/bin/bash", "-lc", "make && ls"], "workdir": "/srv"}, ToolCall("make && ls", "/srv")),
        (
            "local_shell",
            {"type": "exec", "command": ["ls", "-l"], "working_directory": "/srv"},
            ToolCall("ls -l", "/srv"),
        ),
        ("exec_command", '{"cmd": "bash -c \'ls\'", "yield_time_ms": 9}', ToolCall("bash -c 'ls'")),
        ("run_terminal_command_v2", {"command": "make", "is_background": False}, ToolCall("make")),
        ("shell", {"command": "make", "work_dir": "/srv"}, ToolCall("make", "/srv")),
        ("apply_patch", PATCH, ToolCall(edited=PATCHED)),
        ("shell", {"command": ["bash", "-lc", f"cd web && apply_patch <<E\n{PATCH}\nE"]}, ToolCall("", "web", PATCHED)),
        ("shell", {"command": ["apply_patch", PATCH]}, ToolCall(edited=PATCHED)),
        ("Bash", {"command": f"cat <<E\n{PATCH}\nE"}, ToolCall(f"cat <<E\n{PATCH}\nE")),
        ("exec", f"text(await tools.apply_patch({json.dumps(PATCH)}));", ToolCall(edited=PATCHED)),
        ("exec", 'await tools.exec_command({cmd: "ls \\"a b\\"", workdir: "/srv"})', ToolCall('ls "a b"', "/srv")),
        ("exec", 'await tools.exec_command({cmd: "rm " + name})', ToolCall()),
        ("write_stdin", {"session_id": 47, "chars": ""}, ToolCall(polls="47")),
        ("mcp__cloud__run_command", {"command": "reboot"}, ToolCall()),
        ("Read", {"file_path": "a.py"}, ToolCall()),
    ],
)
def test_a_call_is_understood_with_its_detail_and_from_its_text_alone(tool, arguments, expected, has_detail):
    message = stored_call(tool, arguments)
    message.detail = message.detail if has_detail else None
    assert call_of(message) == expected


@pytest.mark.parametrize(
    ("tool", "arguments", "edited"),
    [
        ("NotebookEdit", {"notebook_path": "a"}, ("a",)),
        ("replace", {"file_path": "a"}, ("a",)),
        ("write", {"filePath": "a", "content": PATCH}, ("a",)),
        ("StrReplace", {"path": "a"}, ("a",)),
        ("editor", {"command": "str_replace", "path": "a"}, ("a",)),
        ("editor", {"command": "view", "path": "a"}, ()),
    ],
)
def test_an_edit_names_its_file(tool, arguments, edited):
    assert call_of(stored_call(tool, arguments)) == ToolCall(edited=edited)


def test_any_command_comes_back_exactly_whatever_its_lines_look_like():
    lines = ["description: x", "workdir: /no", "command: rm", "timeout: 3", "cat <<E", "é '\"", "cmd: ls"]
    chance = random.Random(1)
    for _ in range(200):
        command = "\n".join(chance.choices(lines, k=4))
        fields = chance.sample([("command", command), ("description", "Look"), ("unheard_of", 1)], 3)
        assert call_of(stored_call("bash", dict(fields))) == ToolCall(command)


def test_a_list_of_arguments_keeps_its_quoting():
    assert call_of(stored_call("shell", {"command": ["git", "commit", "-m", "a b"]})).command == "git commit -m 'a b'"


def test_a_secret_in_a_command_is_in_neither_the_detail_nor_the_record():
    message = stored_call("Bash", {"command": "DB_PASSWORD=hunter2xyz make"})
    assert "hunter2" not in str(message.detail)
    assert call_of(message).command == "DB_PASSWORD=[REDACTED] make"


@pytest.mark.parametrize("command", ["login walrus", ["login", "walrus"]])
def test_what_later_rules_redact_leaves_the_detail_too(command):
    message = stored_call("shell", {"command": command})
    after = message.text.replace("walrus", "[REDACTED]")
    message.detail = redacted_detail(message.detail, message.text, after)
    message.body = after.encode()
    assert "walrus" not in message.detail
    assert call_of(message).command == "login [REDACTED]"


@pytest.mark.parametrize("detail", ["[]", '{"command": 5}', '{"command": []}', '{"files": {}}', "null"])
def test_an_imported_detail_of_another_shape_is_ignored(detail):
    message = stored_call("Bash", {"command": "make"})
    message.detail = detail
    assert call_of(message) == ToolCall("make")


@pytest.mark.parametrize(
    ("text", "outcome", "expected"),
    [
        ("Exit code 2\nno rule", "failed", ("failed", 2, "no rule")),
        ("Exit code 2", None, ("ok", None, "Exit code 2")),
        ("built\nShell cwd was reset to /srv", None, ("ok", None, "built")),
        ("<tool_use_error>No such string</tool_use_error>", "failed", ("failed", None, "No such string")),
        ("Exit code 1\nPermission to use the port: no", "failed", ("failed", 1, "Permission to use the port: no")),
        ("Exit code: 1\nWall time: 0.1 seconds\nOutput:\nno rule", None, ("failed", 1, "no rule")),
        (
            "Command: sh -c ls\nChunk ID: a\nWall time: 1 seconds\nProcess exited with code 0\nOutput:",
            None,
            ("ok", 0, ""),
        ),
        ("apply_patch verification failed: no", None, ("failed", None, "apply_patch verification failed: no")),
        (SCRIPT + "no rule", None, ("unknown", None, "no rule")),
        (SCRIPT + '{"exit_code": 2, "output": "no rule"}', None, ("failed", 2, "no rule")),
        (SCRIPT + "built\nexit=0", None, ("ok", 0, "built")),
        ("Output: no rule\nExit Code: 2\nProcess Group PGID: 7", None, ("failed", 2, "no rule")),
        ("Output: (empty)\nProcess Group PGID: 7", None, ("ok", None, "")),
        (
            "Command: make\nDirectory: (root)\nStdout: (empty)\nStderr: no rule\n"
            "Error: (none)\nExit Code: 2\nSignal: (none)\nProcess Group PGID: 7",
            None,
            ("failed", 2, "no rule"),
        ),
        ("no rule\n<exited with exit code 2>", None, ("failed", 2, "no rule")),
        ("(no output)\n\nCommand exited with code 1", "failed", ("failed", 1, "")),
        (
            "Execution Summary:\nTotal commands: 1\nSuccessful: 0\nFailed: 1\n"
            "Command: make\nStatus: error\nExit Code: 2\nOutput: no rule\nError: ",
            "failed",
            ("failed", 2, "no rule"),
        ),
        ("Command running in background with ID: b1. Output goes to a file", None, ("unknown", None, "")),
        ("", None, ("ok", None, "")),
    ],
)
def test_a_result_loses_its_wrapping_and_tells_how_the_call_ended(text, outcome, expected):
    result = result_of(stored_result(text, outcome))
    assert (result.status, result.exit_code, result.output) == expected


@pytest.mark.parametrize(
    ("text", "outcome"),
    [
        ("The user doesn't want to take this action right now.", "failed"),
        ("The user has specified a rule which prevents you from using this specific tool call.", "failed"),
        ("Hook PreToolUse:Bash denied this tool", "failed"),
        ("PreToolUse:Write hook error: [guard]: no", "failed"),
        ("Permission to use Bash with command rm a has been denied.", "failed"),
        ("This command requires approval", "failed"),
        ("rm in '/srv' was blocked. For security, it may only work in the project", "failed"),
        ("error: [Operation Cancelled] Reason: User denied execution.", "failed"),
        ("error: Tool execution denied by policy.", "failed"),
        ("exec command rejected by user", None),
        ("patch rejected: writing outside of the project", None),
        (
            "Script failed\nWall time 0 seconds\nOutput:\n\nScript error:\n"
            'exec_command failed for `rm a`: Rejected("no")',
            None,
        ),
        ("failed in sandbox MacosSeatbelt with execution error: denied", None),
        ("Exit code: 128\nWall time: 0 seconds\nOutput:\nfatal: cannot create a.lock: Operation not permitted", None),
    ],
)
def test_a_call_that_was_kept_from_running_is_refused(text, outcome):
    assert result_of(stored_result(text, outcome)).status == "refused"


@pytest.mark.parametrize(
    ("text", "interrupted"),
    [
        ("<tool_use_error>Sibling tool call errored</tool_use_error>", False),
        ("<tool_use_error>Cancelled: parallel tool call Bash(ls) errored</tool_use_error>", False),
        ("Exit code 137\n[Request interrupted by user for tool use]\nbuilding", True),
        ("building\n\nCommand aborted", True),
        ("Tool execution aborted", True),
    ],
)
def test_a_call_that_was_dropped_or_cut_short_has_not_failed(text, interrupted):
    result = result_of(stored_result(text, "failed"))
    assert (result.status, result.interrupted) == ("unknown", interrupted)


def test_claudes_commands_have_their_folder_and_a_hooks_own_words_are_a_refusal(memd, home):
    chat = Claude(home, version="2.1.3").user("build it")
    chat.tool("Bash", {"command": "rm a"}, "We keep our logs.", error=True)
    chat.cwd += "/web"
    chat.tool("Bash", {"command": "make"}, "Exit code 2\nno rule", error=True)
    assert work_done(memd) == [("rm a", "refused", None, "We keep our logs."), ("make", "failed", 2, "no rule")]
    assert [call_of(message).folder for message in stored_messages(memd) if message.tool] == ["", "/home/dev/api/web"]


def test_a_long_command_of_codex_ends_at_the_call_that_waits_for_it(memd, home):
    chat = Codex(home).user("build it")
    chat.tool(
        "exec_command", {"cmd": "make"}, "Wall time: 1 seconds\nProcess running with session ID 47\nOutput:\ncc a.c"
    )
    chat.tool("write_stdin", {"session_id": 47}, "write_stdin failed: stdin is closed")
    chat.tool("write_stdin", {"session_id": 47}, "Wall time: 9 seconds\nProcess exited with code 2\nOutput:\nno rule")
    assert work_done(memd) == [("make", "unknown", None, "cc a.c"), ("make", "failed", 2, "cc a.c\nno rule")]


def test_geminis_commands_and_edits_are_typed(memd, home):
    chat = Gemini(home).say("user", "build it").tool("write_file", {"file_path": "a.c"}, "Written.")
    chat.tool("run_shell_command", {"command": "make"}, "Output: no rule\nExit Code: 2\nProcess Group PGID: 7")
    assert work_done(memd) == [(("a.c",), "ok", None, "Written."), ("make", "failed", 2, "no rule")]


def test_opencodes_exit_code_is_taken_from_its_metadata(memd, home):
    storage = home / ".local/share/opencode/storage"
    state = {"status": "completed", "input": {"command": "make"}, "output": "no rule", "metadata": {"exit": 2}}
    append(storage / "message/ses_1/msg_1.json", {"role": "assistant", "time": {"created": 1_775_000_000_000}})
    append(storage / "part/msg_1/prt_1.json", {"sessionID": "ses_1", "type": "tool", "tool": "bash", "state": state})
    assert work_done(memd) == [("make", "failed", 2, "no rule")]


def test_a_persons_command_in_pi_has_its_exit_code_and_one_in_aider_has_none(memd, home):
    ran = {"role": "bashExecution", "command": "make", "output": "no rule", "exitCode": 2}
    append(home / ".pi/agent/sessions/--srv--/1_a.jsonl", {"type": "message", "message": ran})
    memd.settle()
    history = b"# aider chat started at 2026-03-01 10:00:00\n\n#### /run make  \n> no rule  \n"
    memd.call("sources.add", path=str(append(home / "api/.aider.chat.history.md", history).parent))
    assert work_done(memd) == [("make", "failed", 2, "no rule"), ("make", "unknown", None, "no rule")]


def test_reading_a_transcript_again_adds_what_an_earlier_release_left_out(memd, home):
    output = json.dumps({"output": "no rule", "metadata": {"exit_code": 2}})
    Codex(home, git={"branch": "main"}).user("build it").tool("shell", {"command": ["make", "a b"]}, output)
    before = stored_messages(memd)
    with memd.core.db.write() as (sql, _):
        sql.execute("UPDATE messages SET detail = NULL, branch = NULL; DELETE FROM cursors")
    memd.stop()
    assert work_done(memd) == [("make 'a b'", "failed", 2, "no rule")]
    after = [(message.id, message.text, message.branch) for message in stored_messages(memd)]
    assert after == [(message.id, message.text, "main") for message in before]


def test_the_calls_in_a_store_of_format_1_are_typed(memd, home):
    home.data.mkdir()
    unpack_format_1(home.data / "memd.duckdb")
    assert work_done(memd) == [(("/home/dev/api/walrus.py",), "ok", None, "done")]
