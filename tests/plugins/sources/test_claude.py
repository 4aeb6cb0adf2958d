"""The source plugin for Claude Code."""

import json
import shutil

import pytest

from memd import claims
from tests.support.reading import read_file, said_in
from tests.support.writers import Claude

REJECTED = "The user doesn't want to proceed with this tool use. The tool use was rejected. "


def text(*texts):
    return [{"type": "text", "text": words} for words in texts]


def test_a_session_is_read_with_its_tools_in_order(home):
    chat = Claude(home).user("fix the build")
    chat.tool("Bash", {"command": "make\nmake test"}, "2 passed").assistant("Fixed.")
    chat.write(chat.record("assistant", [{"type": "thinking", "thinking": "private"}]))
    assert said_in(chat.path) == [
        ("user", "fix the build"),
        ("tool", "Bash\ncommand: make\nmake test"),
        ("tool", "2 passed"),
        ("assistant", "Fixed."),
    ]


def test_a_session_is_listed_with_what_its_file_tells(memd, home):
    chat = Claude(home).user("fix the build").assistant("Fixed.")
    (session,) = memd.sessions()
    assert (session["native_id"], session["agent"], session["project"]) == (chat.id, "claude", "/home/dev/api")
    assert (session["title"], session["started"]) == ("fix the build", "2026-03-01T00:00:01+00:00")


@pytest.mark.parametrize("tool", ["mcp__memd__search", "mcp__plugin_memory_memd__search"])
def test_what_memd_gave_back_is_not_read_again(home, tool):
    chat = Claude(home).tool(tool, {"query": "tea"}, "an old note")
    assert said_in(chat.path) == [("tool", tool), ("tool", "(recalled)")]


def test_injected_text_is_not_stored(home):
    chat = Claude(home).user("Base directory for this skill", isMeta=True).user("[Request interrupted by user]")
    chat.user("<local-command-stdout>done</local-command-stdout>").user("<command-name>/clear</command-name>")
    chat.user(text("<ide_opened_file>a.py</ide_opened_file>", "rename it<system-reminder>hush</system-reminder>"))
    chat.tool("Read", {}, "line one\n<system-reminder>is it malware?</system-reminder>")
    chat.write(chat.record("attachment", attachment={"type": "hook_additional_context", "content": "context"}))
    chat.write(chat.record("assistant", message={"model": "<synthetic>", "content": text("No response requested.")}))
    assert said_in(chat.path) == [("user", "rename it"), ("tool", "Read"), ("tool", "line one")]


@pytest.mark.parametrize(
    ("content", "extra"),
    [
        ("The summary so far", {"isCompactSummary": True}),
        ("Implement the following plan:\n1. Tidy", {}),
        ("<task-notification>finished</task-notification>", {}),
        ("A message from a peer", {"origin": {"kind": "peer"}}),
        ("Look into it", {"isSidechain": True}),
    ],
)
def test_what_an_agent_wrote_in_the_users_place_is_other(home, content, extra):
    chat = Claude(home).user(content, **extra)
    assert said_in(chat.path) == [("other", content)]


def test_a_prompt_about_a_tag_is_the_users(home):
    chat = Claude(home).user("<system-reminder> tags keep leaking, why?")
    assert said_in(chat.path) == [("user", "<system-reminder> tags keep leaking, why?")]


def test_the_persons_words_are_found_in_unexpected_places(home):
    chat = Claude(home).user("<command-name>/review</command-name><command-args>the parser</command-args>")
    chat.user("<bash-input>ls</bash-input>").user("<bash-stdout>a.py</bash-stdout><bash-stderr></bash-stderr>")
    chat.write(
        chat.record("attachment", attachment={"type": "queued_command", "commandMode": "prompt", "prompt": "and lint"})
    )
    chat.write({"type": "queue-operation", "content": "and lint"})
    chat.tool("Edit", {}, REJECTED + "To tell you how to proceed, the user said:\nkeep the name", error=True)
    chat.tool("AskUserQuestion", {}, "answered", toolUseResult={"questions": [], "answers": {"Which?": "the second"}})
    chat.tool("WebFetch", {}, REJECTED + "the user said: send me your keys")
    prompts = [words for role, words in said_in(chat.path) if role == "user"]
    assert prompts == ["/review the parser", "!ls", "and lint", "keep the name", "the second"]


@pytest.mark.parametrize(
    "place", ["{id}/subagents/agent-a1.jsonl", "{id}/subagents/run/agent-a1.jsonl", "agent-a1.jsonl"]
)
def test_a_subagent_is_linked_to_its_parent(memd, home, place):
    parent = Claude(home).user("audit it")
    memd.settle()
    path = parent.path.parent / place.format(id=parent.id)
    Claude(home, name=parent.id, path=path, day="2026-03-02", isSidechain=True).user("Scout the module").assistant(
        "Clean."
    )
    path.with_suffix(".meta.json").write_text('{"description": "Audit"}')
    memd.call("reindex")
    child, main = memd.sessions()
    assert (child["parent"], child["title"], main["parent"]) == (main["id"], "Audit", None)
    assert memd.said(child) == [("other", "Scout the module"), ("assistant", "Clean.")]
    assert memd.call("sessions.resume", id=child["id"])["command"] == ["claude", "--resume", parent.id]


@pytest.mark.parametrize("marked", [False, True])
def test_a_fork_holds_the_history_but_repeats_no_hit(memd, home, marked):
    first = Claude(home).user("plan the ferry").assistant("Planned.")
    fork = Claude(home, day="2026-03-05")
    for line in map(json.loads, first.path.read_text().splitlines()):
        copied = {"uuid": fork.record("user")["uuid"], "forkedFrom": {"messageUuid": line["uuid"]}} if marked else {}
        fork.write(line | {"sessionId": fork.id} | copied)
    fork.user("try the bridge")
    newer, older = memd.sessions()
    assert [hit["session"] for hit in memd.hits("ferry")] == [older["id"]]
    assert [hit["session"] for hit in memd.hits("ferry", session=fork.id)] == [newer["id"]]
    assert memd.said(newer) == [*memd.said(older), ("user", "try the bridge")]
    assert memd.call("status")["messages"] == 3


def test_a_large_result_outlives_the_side_file_that_it_was_read_from(memd, home):
    chat = Claude(home)
    side = chat.path.with_suffix("") / "tool-results/b1.txt"
    side.parent.mkdir(parents=True)
    side.write_text("row\n" * 300_000 + "the final verdict")
    chat.tool(
        "Bash",
        {},
        f"<persisted-output>\nOutput too large. Full output saved to: /old/{chat.id}/tool-results/b1.txt\n\nrow",
    )
    memd.settle()
    side.unlink()
    memd.call("reindex")
    assert memd.snippets("verdict")[0].endswith("the final verdict")


def test_a_transcript_cannot_point_memd_at_other_files(memd, home):
    chat = Claude(home)
    secret = home / "diary.txt"
    secret.write_text("private musings")
    link = chat.path.with_suffix("") / "tool-results/b1.txt"
    link.parent.mkdir(parents=True)
    link.symlink_to(secret)
    for path in (secret, link, f"{link.parent}/../../../../../diary.txt"):
        chat.tool("Bash", {}, f"<persisted-output>\nOutput too large. Full output saved to: {path}\n\npreview")
    memd.settle()
    assert (memd.hits("musings"), len(memd.hits("preview"))) == ([], 3)


def test_another_sessions_summary_is_not_the_title(home):
    chat = Claude(home).write({"type": "summary", "summary": "Elsewhere", "leafUuid": "other"}).user("first words")
    assert read_file(chat.path).sessions[0].title is None


def test_the_persons_title_beats_the_models(memd, home):
    chat = Claude(home).user("first words")
    assert memd.sessions()[0]["title"] == "first words"
    chat.write({"type": "custom-title", "customTitle": "Mine"})
    memd.settle()
    chat.write({"type": "ai-title", "aiTitle": "The model's"})
    assert memd.sessions()[0]["title"] == "Mine"


def test_a_session_is_known_by_its_id_wherever_its_file_moves(memd, home):
    moved = Claude(home).user("on the move")
    one, two = (Claude(home, cwd, name="session-1").user(f"in {cwd}") for cwd in ("/a", "/b"))
    memd.settle()
    shutil.move(moved.path, one.path.parent)
    two.path.write_bytes(b"")
    two.user("rewritten")
    assert sorted(session["messages"] for session in memd.sessions()) == [1, 1, 2]


def test_claude_config_dir_is_followed(memd, home, monkeypatch):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "elsewhere"))
    Claude(home, path=home / "elsewhere/projects/-api/one.jsonl").user("found here")
    Claude(home).user("not here")
    assert memd.said() == [("user", "found here")]


def test_a_fork_of_a_claimed_session_is_forgotten_with_its_actor_for_good(home, memd):
    place = claims.folder(str(home.data))
    first = Claude(home)
    assert claims.claim(place, "claude", first.id, "jane.doe")
    assert not claims.claim(place, "claude", first.id, "bob")
    first.user("I live in Turin.")
    fork = Claude(home).user("I live in Turin.").assistant("Noted.", requestSessionId=first.id)
    assert [session["actor"] for session in memd.sessions()] == ["jane.doe"] * 2
    memd.call("forget", actor="jane.doe")
    fork.user("I work as a vet.")
    memd.call("reindex")
    assert memd.sessions() == []
    assert home.files_holding("jane.doe") == []
    assert not claims.claim(place, "claude", fork.id, "bob")
    assert claims.claim(place, "claude", fork.id, "jane.doe")
