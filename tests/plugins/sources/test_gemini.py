"""The source plugin for Gemini CLI."""

import json
from hashlib import sha256

import pytest

from memd_plugins.sources import gemini
from tests.support.reading import said_in
from tests.support.writers import Claude, Gemini, append

HASH = sha256(b"/home/dev/shop").hexdigest()


def test_replaying_the_log_drops_nothing_once_said(memd, home):
    chat = Gemini(home).say("user", [{"text": "list the files"}]).say("info", "Update available").say("gemini", "Look")
    memd.settle()
    call = {
        "id": "1",
        "name": "ls",
        "args": {"dir": "."},
        "result": [{"functionResponse": {"response": {"output": "a.py"}}}],
    }
    append(
        chat.path,
        chat.messages[-1] | {"content": "Looking.", "toolCalls": [call]},
        {"$rewindTo": chat.messages[0]["id"]},
    )
    append(chat.path, {"$set": {"summary": "Files", "messages": [chat.messages[0] | {"content": "[shortened]"}]}})
    assert memd.said() == [
        ("user", "list the files"),
        ("assistant", "Looking."),
        ("tool", "ls\ndir: ."),
        ("tool", "a.py"),
    ]
    assert memd.sessions()[0]["title"] == "Files"


def test_only_what_was_typed_is_the_users(home):
    chat = Gemini(home).say("user", [{"text": "You are an agent that..."}], displayContent=[{"text": "/init"}])
    chat.say("user", [{"text": "tidy @a.md"}, {"text": "\n--- Content from referenced files ---"}, {"text": "# A"}])
    chat.say("user", "System: Please continue.").say("user", [{"functionResponse": {}}])
    chat.say("user", [{"text": "<session_context>today</session_context>"}]).say("user", "[Function Response: ls] a")
    chat.say("user", "go<hook_context>recalled</hook_context>")
    assert said_in(chat.path) == [("user", "/init"), ("user", "tidy @a.md"), ("user", "go")]


def test_a_json_session_is_one_with_its_resumed_copy(memd, home):
    chat = Gemini(home).say("user", "begun long ago")
    chat.path.with_suffix(".json").write_text(json.dumps(chat.header | {"messages": chat.messages}, indent=2))
    chat.path.with_suffix(".json.tmp-1").write_text("{")
    chat.say("user", "resumed today")
    assert [text for _, text in memd.said()] == ["begun long ago", "resumed today"]
    assert memd.settle()["problems"] == []


def test_a_subagents_prompt_is_its_parents_work(memd, home):
    parent = Gemini(home).say("user", "look around")
    Gemini(home, path=parent.path.parent / parent.id / "child.jsonl", kind="subagent").say("user", "Investigate")
    memd.settle()
    (hit,) = memd.hits("investigate")
    assert hit["role"] == "other"
    assert memd.call("sessions.resume", id=hit["session"])["command"] == ["gemini", "--resume", parent.id]


@pytest.mark.parametrize("clue", ["marker", "registry", "tool call", "another agent"])
def test_the_project_is_found_though_only_its_hash_is_recorded(memd, home, clue):
    chat = Gemini(home, "shop", HASH).say("user", "price the basket")
    if clue == "marker":
        (home / ".gemini/tmp/shop/.project_root").write_text("/home/dev/shop\n")
    elif clue == "registry":
        (home / ".gemini/projects.json").write_text('{"projects": {"/home/dev/shop": "shop"}}')
    elif clue == "tool call":
        chat.tool("read_file", {"path": "/home/dev/shop/src/basket.py"}, "...")
    else:
        assert memd.sessions()[0]["project"] is None
        Claude(home, "/home/dev/shop").user("hello")
    assert memd.sessions(agent="gemini")[0]["project"] == "/home/dev/shop"


@pytest.mark.parametrize("clue", ["the folder exists", "another agent ran there"])
def test_a_session_known_only_by_hash_is_excluded_by_a_pattern(memd, home, clue):
    home.configure('[exclude]\nprojects = ["~/clients/*"]')
    folder = home / "clients/acme"
    if clue == "the folder exists":
        folder.mkdir(parents=True)
    else:
        Claude(home, folder).user("hello")
    memd.settle()
    Gemini(home, "x", sha256(bytes(folder)).hexdigest()).say("user", "confidential")
    assert memd.sessions() == []


def test_a_chat_from_the_macos_sandbox_is_read(memd, home):
    Gemini(home / ".cache").say("user", "price the basket")
    assert memd.said() == [("user", "price the basket")]


@pytest.mark.parametrize(
    ("retention", "limit"),
    [({}, "30 days"), ({"maxAge": "2w", "maxCount": 50}, "2 weeks or 50 newer chats"), ({"enabled": False}, None)],
)
def test_the_settings_tell_when_chats_are_deleted(retention, limit):
    told = gemini.Gemini().deletes_after({"general": {"sessionRetention": retention}})
    assert told == (limit and f"{limit} (general.sessionRetention)")
