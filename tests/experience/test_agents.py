"""The same work teaches the same, whichever agent recorded it."""

import json
from hashlib import sha256

import pytest

from tests.experience.work import commands, episodes, remedies
from tests.support.homes import API
from tests.support.writers import Codex, Gemini

REQUEST = "sort the invoices"
SHELL = [
    ("gh run list --since 2d", 1, "unknown flag: --since"),
    ("gh run list --created 2d", 0, "3 runs"),
    ("make lint", 2, "3 problems"),
    ("cargo test", 101, "error: could not find `Cargo.toml` in `/home/dev/api` or any parent directory"),
    ("cd core && cargo test", 0, "4 passed"),
    ("sed -i s/a/b/ core/lib.rs", 0, ""),
    ("git commit -am Sort", 0, "[dates 5e1f00d] Sort\n 1 file changed"),
]


def exec_output(state, output):
    return f"Chunk ID: 1a\nWall time: 0.1 seconds\nProcess {state}\nOutput:\n{output}"


def codex(home):
    session = Codex(home).user(REQUEST)
    patch = "*** Begin Patch\n*** Update File: app/invoices.py\n@@\n-a\n+b\n*** End Patch"
    session.tool("apply_patch", {"input": patch}, "Success. Updated the following files:\nM app/invoices.py")
    for command, code, output in SHELL:
        session.tool("exec_command", {"cmd": command, "workdir": API}, exec_output(f"exited with code {code}", output))


def gemini(home):
    session = Gemini(home, project_hash=sha256(API.encode()).hexdigest()).say("user", REQUEST)
    session.tool("replace", {"file_path": f"{API}/app/invoices.py", "new_string": "b"}, "Successfully modified file")
    for command, code, output in SHELL:
        exit_line = f"\nExit Code: {code}" if code else ""
        session.tool("run_shell_command", {"command": command}, f"Output: {output}{exit_line}\nProcess Group PGID: 7")


def opencode(home):
    storage = home / ".local/share/opencode/storage"

    def write(path, **record):
        (storage / path).parent.mkdir(parents=True, exist_ok=True)
        (storage / path).write_text(json.dumps(record))

    def tool(number, name, arguments, output, **metadata):
        state = {"status": "completed", "input": arguments, "output": output, "metadata": metadata}
        write(
            f"part/msg_2/prt_{number}.json", sessionID="ses_1", messageID="msg_2", type="tool", tool=name, state=state
        )

    write("session/p/ses_1.json", id="ses_1", directory=API, title="Sorting", time={"created": 1_775_000_000_000})
    for number, role in ((1, "user"), (2, "assistant")):
        time = {"created": 1_775_000_000_000 + number}
        write(f"message/ses_1/msg_{number}.json", id=f"msg_{number}", sessionID="ses_1", role=role, time=time)
    write("part/msg_1/prt_0.json", sessionID="ses_1", messageID="msg_1", type="text", text=REQUEST)
    tool(1, "edit", {"filePath": f"{API}/app/invoices.py", "newString": "b"}, "Edit applied successfully.")
    for number, (command, code, output) in enumerate(SHELL, 2):
        tool(number, "bash", {"command": command}, output, exit=code)


@pytest.mark.parametrize("write", [codex, gemini, opencode])
def test_an_agents_records_give_episodes_commands_and_lessons(memd, home, write):
    write(home)
    (episode,) = episodes(memd, file="app/invoices.py", commit="5e1f00d")
    assert (episode["request"], episode["branch"]) == (REQUEST, "dates")
    assert episode["files"] == ["app/invoices.py", "core/lib.rs"]
    assert commands(memd) == remedies(memd, command="cargo test") == ["cd core && cargo test"]
    assert remedies(memd, command="gh run list --since 1d") == ["gh run list --created …"]


def test_a_command_that_ends_in_a_later_call_counts_by_that_end(memd, home):
    session = Codex(home).user(REQUEST)
    for number, (command, code) in enumerate((("cargo test", 0), ("cargo clippy", 1))):
        session.tool("exec_command", {"cmd": command}, exec_output(f"running with session ID {number}", "Compiling"))
        session.tool("write_stdin", {"session_id": number, "chars": ""}, exec_output(f"exited with code {code}", "End"))
    assert commands(memd) == ["cargo test"]
