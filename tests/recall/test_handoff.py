"""A handoff tells a fresh session where another stopped."""

import os

from memd.system import times
from tests.recall.lines import items
from tests.support.writers import Claude, Codex, Gemini


def touch(path, time):
    path.parent.mkdir(exist_ok=True)
    path.touch()
    os.utime(path, ns=(times.parse_timestamp(time) * 1000,) * 2)
    return str(path)


def handoff(memd):
    return memd.call("handoff", session=memd.sessions()[0]["id"])


def test_a_handoff_lists_the_files_that_changed_or_went_since_the_session_read_them(memd, home):
    changed = touch(home / "api/a.py", "2026-03-02")
    unchanged = touch(home / "api/b.py", "2026-02-01")
    chat = Claude(home, home / "api").user("split the importer")
    for name in ("a.py", "b.py", "gone.py"):
        chat.tool("Read", {"file_path": str(home / "api" / name)}, "text")
    chat.tool("Read", {"file_path": str(home / "api/never.py")}, "No such file", error=True)
    found = handoff(memd)
    assert found["changed_files"] == [changed, str(home / "api/gone.py")]
    assert unchanged not in found["text"]


def test_a_handoff_lists_the_calls_that_were_interrupted_or_have_no_result(memd, home):
    chat = Claude(home).user("split the importer").tool("Bash", {"command": "./check"}, "ok")
    chat.tool("Bash", {"command": "./seed"}, "[Tool call interrupted: its outcome is unknown.]", error=True)
    chat.tool("Bash", {"command": "./migrate"})
    assert handoff(memd)["unfinished_calls"] == [
        {"tool": "Bash", "input": "command: ./seed"},
        {"tool": "Bash", "input": "command: ./migrate"},
    ]


def test_a_handoff_lists_the_tasks_that_are_not_completed(memd, home):
    chat = Claude(home).user("split the importer")
    chat.tool("TaskCreate", {"subject": "Move the parser"}, "Task #1 created")
    chat.tool("TaskCreate", {"subject": "Move the writer"}, "Task #2 created")
    chat.tool("TaskUpdate", {"taskId": "1", "status": "completed"}, "ok")
    assert handoff(memd)["open_items"] == ["Move the writer"]


def test_a_handoff_gives_the_goal_then_the_last_exchange_then_the_decisions(memd, home):
    chat = Claude(home).user("split the importer").user("We settled on NATS for events.")
    chat.user("carry on").assistant("Migrating.")
    assert items(handoff(memd)["text"])[1:] == [
        "split the importer",
        "carry on",
        "Migrating.",
        "We settled on NATS for events.",
    ]


def test_a_handoff_understands_codexs_tools(memd, home):
    read = touch(home / "api/a.py", "2026-05-01")
    patched = touch(home / "api/b.py", "2026-05-01")
    plan = [{"step": "Read", "status": "completed"}, {"step": "Test", "status": "in_progress"}]
    chat = Codex(home, home / "api").user("tidy up").tool("exec_command", {"cmd": "sed -n 1,9p a.py"}, "text")
    chat.tool("apply_patch", {"input": "*** Begin Patch\n*** Update File: b.py\n"}, "Success")
    chat.tool("update_plan", {"plan": plan}, "ok")
    chat.tool("exec_command", {"cmd": "make"})
    found = handoff(memd)
    assert found["changed_files"] == [read, patched]
    assert found["open_items"] == ["Test"]
    assert len(found["unfinished_calls"]) == 1


def test_the_command_hands_off_the_folders_latest_session_with_geminis_tools_understood(home):
    read = touch(home / "api/a.py", "2026-06-01")
    chat = Gemini(home).say("user", "tidy up").tool("read_file", {"file_path": "a.py"}, "text")
    (home / ".gemini/tmp/api/.project_root").write_text(str(home / "api"))
    chat.tool("write_todos", {"todos": [{"description": "Test", "status": "pending"}]}, "ok")
    chat.tool("run_shell_command", {})
    found = home.json("handoff", cwd=home / "api")
    assert found["changed_files"] == [read]
    assert found["open_items"] == ["Test"]
    assert len(found["unfinished_calls"]) == 1


def test_a_result_that_was_written_before_its_call_finishes_it(memd, home):
    chat = Claude(home).user("split the importer")
    call = chat.record("assistant", [{"type": "tool_use", "id": "t1", "name": "Write", "input": {"file_path": "a.py"}}])
    chat.user([{"type": "tool_result", "tool_use_id": "t1", "content": "Written."}]).write(call)
    found = handoff(memd)
    assert (found["unfinished_calls"], found["edited_files"]) == ([], ["/home/dev/api/a.py"])


def test_a_handoff_gives_the_plan_as_the_goal_and_lists_only_the_edits_that_were_made(memd, home):
    chat = Claude(home).user("Implement the following plan:\n\n# Split the importer\n\nParse first.")
    chat.tool("Read", {"file_path": "/home/dev/api/read.py"}, "text")
    chat.tool("Edit", {"file_path": "/home/dev/api/parser.py"}, "Updated.")
    chat.tool("Edit", {"file_path": "/home/dev/api/writer.py"}, "The user rejected this call.", error=True)
    chat.user("commit")
    assert items(handoff(memd)["text"])[1:] == ["# Split the importer Parse first.", "commit", "parser.py"]


def test_the_goal_of_a_session_that_only_commits_is_the_commits_subject(memd, home):
    Claude(home).user("commit").tool("Bash", {"command": "git commit"}, "[main 1a2b3c4] Cap uploads\n 1 file changed")
    assert items(handoff(memd)["text"])[1:] == ["Cap uploads", "commit"]
