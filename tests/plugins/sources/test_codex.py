"""The source plugin for Codex."""

import json

import pytest
import zstandard

from tests.support.homes import eventually
from tests.support.reading import said_in
from tests.support.writers import Codex, append, uuid7


def test_a_message_that_is_recorded_twice_is_stored_once(memd, home):
    chat = Codex(home).item("developer", "sandbox rules").item("user", "<environment_context>x</environment_context>")
    chat.user("again").tool("exec_command", {"cmd": "ls"}, '{"output": "a.py", "metadata": {}}').assistant("Done.")
    chat.write("compacted", {"message": "", "replacement_history": [{"role": "user", "content": "again"}]}).user(
        "again"
    )
    chat.write("event_msg", {"type": "thread_name_updated", "thread_name": "Listing"})
    assert memd.said() == [
        ("user", "again"),
        ("tool", "exec_command\ncmd: ls"),
        ("tool", "a.py"),
        ("assistant", "Done."),
        ("user", "again"),
    ]
    (session,) = memd.sessions()
    assert (session["native_id"], session["title"], session["project"]) == (chat.id, "Listing", "/home/dev/api")


def test_reading_line_by_line_gives_the_same_as_reading_at_once(memd, home):
    chat = Codex(home).user("one").assistant("Yes.").assistant("Yes.").user("two").tool("shell", {}, "ok")
    lines = chat.path.read_bytes().splitlines(keepends=True)
    chat.path.write_bytes(b"")
    for line in lines:
        append(chat.path, line)
        memd.settle()
    piecemeal = memd.said()
    memd.call("reindex")
    assert piecemeal == memd.said()
    assert [text for _, text in piecemeal] == ["one", "Yes.", "Yes.", "two", "shell", "ok"]


def test_the_first_generation_has_no_envelope(memd, home):
    def item(role, text):
        return {"type": "message", "role": role, "content": [{"type": "input_text", "text": text}]}

    append(
        home / ".codex/sessions/2025/08/01/rollout-2025-08-01T10-00-00-old.jsonl",
        {"id": "old", "timestamp": "2025-08-01T10:00:00Z", "instructions": "be brief"},
        {"record_type": "state"},
        item("user", "<environment_context>\n<cwd>/home/dev/old</cwd>\n</environment_context>"),
        *(item("user", "go on"), item("assistant", "Going."), item("user", "go on"), item("assistant", "Going.")),
        item("user", "stop"),
    )
    assert [text for _, text in memd.said()] == ["go on", "Going.", "go on", "Going.", "stop"]
    assert [(s["project"], s["started"][:10]) for s in memd.sessions()] == [("/home/dev/old", "2025-08-01")]


def test_the_third_generation_can_follow_the_second_in_one_file(home):
    chat = (
        Codex(home)
        .user("old style")
        .assistant("Old.")
        .turn()
        .item("user", "Context nobody typed")
        .item("user", "new style")
    )
    for kind, text in (("UserMessage", "new style"), ("AgentMessage", "New.")):
        chat.write(
            "event_msg", {"type": "item_completed", "item": {"type": kind, "content": [{"type": "text", "text": text}]}}
        )
    chat.item("assistant", "New.")
    assert [text for _, text in said_in(chat.path)] == ["old style", "Old.", "new style", "New."]


@pytest.mark.parametrize(
    ("wrapped", "typed"),
    [
        ("# Context from my IDE setup:\n## Open tabs: a.py\n\n## My request for Codex:\nrename it\n", "rename it"),
        (
            "# Diff comments:\n\n## Comment 1\nFile: a\nComment:\ntoo long\n\n## My request for Codex:\nfix",
            "too long\n\nfix",
        ),
        ("# Review findings:\n1. a race, please fix", "# Review findings:\n1. a race, please fix"),
        ("<skill> tags are not parsed, why?", "<skill> tags are not parsed, why?"),
    ],
)
def test_the_ides_wrapping_is_removed(home, wrapped, typed):
    chat = Codex(home).user(wrapped)
    assert said_in(chat.path) == [("user", typed)]


@pytest.mark.parametrize("parent_first", [True, False])
def test_a_forked_subagent_shares_its_parents_messages(memd, home, parent_first):
    parent = Codex(home).user("map the estuary").assistant("Mapped.")
    history = parent.path.read_bytes()
    if not parent_first:
        parent.path.unlink()
    memd.settle()
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    fork = Codex(home, born=parent.clock + 86_400_000, forked_from_id=parent.id, source=source)
    append(fork.path, *(json.loads(line) | {"timestamp": fork.clock} for line in history.splitlines()))
    fork.user("check the tides")
    memd.settle()
    parent.path.write_bytes(history)
    child, main = memd.sessions()
    assert memd.said(child) == [("user", "map the estuary"), ("assistant", "Mapped."), ("other", "check the tides")]
    assert child["parent"] == main["id"]
    assert [(hit["session"], hit["time"]) for hit in memd.hits("estuary")] == [(main["id"], main["started"])]


def test_a_compressed_archive_repeats_nothing(memd, home):
    chat = Codex(home).user("keep this").assistant("Kept.")
    memd.settle()
    chat.user("and this")
    append(home / ".codex/archived_sessions" / f"{chat.path.name}.zst", zstandard.compress(chat.path.read_bytes()))
    chat.path.unlink()
    assert [text for _, text in memd.said()] == ["keep this", "Kept.", "and this"]


def test_a_reverted_threads_second_file_comes_after_its_first(memd, home):
    chat = Codex(home).user("before the revert")
    header = chat.path.read_bytes().splitlines(keepends=True)[0]
    chat.path = append(chat.path.with_name(f"{chat.path.stem}_{uuid7(chat.clock)}.jsonl"), header)
    chat.user("after the revert")
    assert [text for _, text in memd.said()] == ["before the revert", "after the revert"]


def test_a_header_with_nothing_but_unknown_records_is_reported(memd, home):
    chat = Codex(home).write("dialogue", {"who": "user"}).write("dialogue", {"who": "model"})
    assert [problem["path"] for problem in memd.settle()["problems"]] == [str(chat.path)]


def test_a_session_takes_its_latest_name_unasked_and_a_name_alone_makes_no_session(memd, home):
    index = home / ".codex/session_index.jsonl"
    chat = Codex(home).user("have a look")
    append(index, {"id": chat.id, "thread_name": "Billing rewrite"}, {"id": "gone", "thread_name": "Deleted thread"})
    assert [session["title"] for session in memd.sessions()] == ["Billing rewrite"]
    append(index, {"id": chat.id, "thread_name": "Invoice rewrite"})
    eventually(lambda: [found["title"] for found in memd.call("sessions.list")["sessions"]] == ["Invoice rewrite"])
    assert memd.settle()["problems"] == []


def test_the_name_of_an_excluded_session_is_not_stored(memd, home):
    home.configure('[exclude]\nprojects = ["/home/dev/api"]')
    chat = Codex(home).user("have a look")
    memd.settle()
    append(home / ".codex/session_index.jsonl", {"id": chat.id, "thread_name": "Osprey merger"})
    assert memd.sessions() == []
    memd.stop()
    assert home.files_holding("Osprey") == []
