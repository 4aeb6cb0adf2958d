"""The source plugin for VS Code's chat."""

import os

import pytest

from memd.ingest.recent_folders import WATCHED_SUBFOLDERS
from tests.plugins.sources import samples
from tests.plugins.sources.samples import ID, PROMPT, REPLY, vscode_command, vscode_request, vscode_workspace, write
from tests.store.typed import work_done
from tests.support.homes import eventually
from tests.support.writers import append


def chat(folder, *requests):
    return write(folder / f"{ID}.json", {"version": 3, "requests": requests})


@pytest.mark.parametrize(
    "editor",
    [".config/Code - Insiders/User", "Library/Application Support/VSCodium/User", ".vscode-server/data/User"],
)
def test_chats_and_tasks_are_found_in_each_kind_of_editor(memd, home, editor):
    samples.vscode(home, editor=editor)
    samples.roo(home, editor=editor)
    assert sorted(session["agent"] for session in memd.sessions()) == ["roo", "vscode"]


def test_a_document_that_became_a_log_is_one_session_without_the_fences_of_its_edits(memd, home):
    chat(vscode_workspace(home), vscode_request(1, PROMPT, {"value": "I will"}))
    memd.settle()
    samples.vscode(home)
    assert [session["title"] for session in memd.sessions()] == ["Greeting"]
    spoken = [(role, words) for role, words in memd.said() if role != "tool"]
    assert spoken == [("user", PROMPT), ("assistant", "I will run it."), ("assistant", REPLY)]


def test_an_undone_request_leaves_no_memory(memd, home):
    log = samples.vscode(home)
    assert memd.known() == ["We deploy on Fridays."]
    append(log, {"kind": 2, "k": ["requests"], "i": 0})
    assert memd.known() == []


def test_only_what_the_person_typed_or_chose_is_theirs(memd, home):
    form = {"kind": "questionCarousel", "questions": [{"title": "Which queue?"}]}
    link = {"kind": "inlineReference", "inlineReference": {"path": "/home/dev/shop/app.py"}}
    chat(
        vscode_workspace(home),
        vscode_request(1, "add a queue", form | {"data": {"q": {"selectedValue": "SQS"}}}),
        vscode_request(2, '@agent Continue: "Continue to iterate?"', {"value": "See "}, link, confirmation="Continue"),
        vscode_request(3, "The build has ended.", isSystemInitiated=True),
    )
    assert memd.said() == [
        ("user", "add a queue"),
        ("assistant", "Which queue?"),
        ("user", "SQS"),
        ("assistant", "See `app.py`"),
        ("other", "The build has ended."),
    ]


def test_a_skipped_command_is_refused_and_one_with_no_exit_code_is_unknown(memd, home):
    skipped = vscode_command("rm -r build", isConfirmed={"type": 5})
    chat(vscode_workspace(home), vscode_request(1, "clean up", skipped, vscode_command("make")))
    assert [done[:2] for done in work_done(memd)] == [("rm -r build", "refused"), ("make", "unknown")]


def test_a_subagents_task_and_calls_are_a_session_of_its_own(memd, home):
    data = {"kind": "subagent", "description": "Check", "prompt": "run the tests", "result": "They pass."}
    start = {"kind": "toolInvocationSerialized", "toolId": "runSubagent", "toolCallId": "s", "toolSpecificData": data}
    inner = vscode_command("pytest", "3 passed", 0, subAgentInvocationId="s")
    chat(vscode_workspace(home), vscode_request(1, "check it", start, inner))
    (subagent,) = [session for session in memd.sessions() if session["parent"]]
    assert [role for role, _ in memd.said(subagent)] == ["other", "tool", "tool", "assistant"]
    assert subagent["project"] == samples.SHOP


def test_the_project_of_a_workspace_file_is_its_first_folder(memd, home):
    folder = vscode_workspace(home)
    workspace = write(home / "my code/all.code-workspace", {"folders": [{"path": "web"}, {"path": "api"}]})
    write(folder.parent / "workspace.json", {"workspace": workspace.as_uri()})
    chat(folder, vscode_request(1, "hello"))
    assert [session["project"] for session in memd.sessions()] == [str(home / "my code/web")]


def test_only_the_chats_of_recent_workspaces_are_watched_and_the_rest_are_swept(memd, home):
    for number in range(WATCHED_SUBFOLDERS + 5):
        folder = vscode_workspace(home, f"w{number}")
        write(folder / f"chat{number}.json", {"requests": [vscode_request(1, "hello")]})
        append(folder.parent / "extension/log.jsonl", {"type": "session", "id": "not read", "cwd": "/"})
        os.utime(folder.parent, (number, number))
    assert len(memd.sessions()) == WATCHED_SUBFOLDERS + 5
    ingester = memd.core.ingester
    assert not [path for path in ingester.scanner.cursors if "extension" in path]
    watched = ingester.roots.paths_to_watch() + ingester.roots.recent_places()
    names = {path.partition("workspaceStorage")[2] for path in watched if "workspaceStorage" in path}
    assert names == {f"/w{number + 5}/chatSessions" for number in range(WATCHED_SUBFOLDERS)}


def test_a_chat_in_a_new_workspace_is_read_without_waiting_for_a_sweep(daemon, home):
    vscode_workspace(home, "old")
    daemon.start()
    daemon.settle()
    samples.vscode(home, name="new")
    eventually(lambda: daemon.hits("greeting"))
