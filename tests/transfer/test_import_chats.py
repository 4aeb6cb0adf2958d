"""Importing the data exports of ChatGPT and Claude."""

import io
import json
import random
from zipfile import ZipFile

import pytest

from memd.cli.import_files import read_rows
from memd.errors import Invalid
from memd_plugins.importers import json_array
from tests.support.databases import text

TIME = 1_700_000_000.5
SAID = [("user", "From now on, always answer as a pirate."), ("assistant", "Oslo is cold.")]


def node(parent, role, *parts, kind="text", **fields):
    content = {"content_type": kind, "parts": parts}
    return {"parent": parent, "message": {"author": {"role": role}, "content": content, "create_time": TIME, **fields}}


def chatgpt(id="chat-1"):
    reply = '\ue200entity\ue202["city","Oslo"]\ue201 is cold.\ue200cite\ue202turn0search1\ue201'
    mapping = {
        "root": {"parent": None, "message": None},
        "system": node("root", "system", "Be helpful."),
        "hidden": node("system", "user", "My profile", metadata={"is_visually_hidden_from_conversation": True}),
        "edited": node("hidden", "user", "a first try"),
        "prompt": node("hidden", "user", {"content_type": "image_asset_pointer"}, SAID[0][1], kind="multimodal_text"),
        "thoughts": node("prompt", "assistant", "hm", kind="thoughts"),
        "call": node("thoughts", "assistant", "search(oslo)", recipient="web"),
        "result": node("call", "tool", "a web page"),
        "reply": node("result", "assistant", reply, create_time=None),
        "retry": node("result", "assistant", "another reply", create_time=TIME + 9),
    }
    return {"conversation_id": id, "title": "Pirates", "create_time": 1, "mapping": mapping, "current_node": "reply"}


def claude():
    def message(second, parent, sender, *content):
        fields = {"uuid": f"m{second}", "parent_message_uuid": parent, "sender": sender, "content": content}
        return fields | {"created_at": f"2023-11-14T22:13:2{second}Z", "text": "with its reasoning"}

    messages = [
        message(0, "root", "human", text("a first try")),
        message(1, "m0", "assistant", text("a first reply")),
        message(2, "root", "human", text(SAID[0][1])),
        message(3, "m2", "assistant", {"type": "thinking", "thinking": "hm"}, text(SAID[1][1])),
    ]
    return {"uuid": "chat-2", "name": "Pirates", "chat_messages": messages}


def zipped(files):
    buffer = io.BytesIO()
    with ZipFile(buffer, "w") as archive:
        for name, content in files.items():
            archive.writestr(name, content if isinstance(content, bytes) else json.dumps(content))
    return buffer.getvalue()


def import_into(memd, path, **scope):
    """Return how many messages were new, and the faults."""
    faults = []
    result = memd.call("import", rows=[row.fields for row in read_rows(str(path), scope, faults)])
    return result["messages"], faults + result["refused"]


@pytest.mark.parametrize(("chat", "agent"), [(chatgpt(), "chatgpt"), (claude(), "claude-ai")])
def test_a_chats_shown_branch_becomes_a_session_once_with_its_times_and_no_memory(memd, home, chat, agent):
    path = home / "conversations.json"
    path.write_text(json.dumps([chat]))
    assert import_into(memd, path) == (2, [])
    assert import_into(memd, path) == (0, [])
    (session,) = memd.sessions()
    assert (session["agent"], session["title"], session["project"]) == (agent, "Pirates", None)
    assert session["started"].startswith("2023-11-14T22:13:2")
    assert session["updated"].startswith("2023-11-14T22:13:2")
    assert memd.said() == SAID
    assert memd.memories(state="all") == []
    memd.call("forget", session=session["id"])
    assert import_into(memd, path) == (0, [])


def test_the_zip_its_folder_and_a_renamed_file_are_the_same_chats(daemon, home):
    files = {
        "export/conversations-000.json": [chatgpt("a")],
        "export/conversations-001.json": [chatgpt("b")],
        "export/Conversations__part-2.zip": zipped({"conversations-002.json": [chatgpt("c")]}),
        "export/shared_conversations.json": [chatgpt("not read")],
        "export/user.json": b"never parsed",
        "__MACOSX/export/._conversations-000.json": b"\0",
    }
    (home / "download.zip").write_bytes(zipped(files))
    ZipFile(io.BytesIO(zipped(files))).extractall(home / "unpacked")
    (home / "saved.json").write_text(json.dumps([chatgpt("a"), chatgpt("d")], indent=2), encoding="utf-16")
    daemon.start()
    assert [home.json("import", name)["messages"] for name in ("download.zip", "unpacked", "saved.json")] == [6, 0, 2]
    assert sorted(session["native_id"] for session in daemon.sessions()) == ["a", "b", "c", "d"]


def test_an_odd_conversation_and_a_missing_end_cost_only_themselves(memd, home):
    path = home / "conversations.json"
    path.write_text(json.dumps([{"turns": []}, chatgpt(), claude()])[:-50])
    added, (odd, cut) = import_into(memd, path)
    assert added == 2
    assert "conversation 1: not in a format" in odd
    assert "after conversation 2: it is cut short" in cut


@pytest.mark.parametrize(
    ("content", "scope", "error"),
    [
        (zipped({"conversations.json": []})[:-9], {}, "damaged zip"),
        (zipped({"user.json": {}}), {}, "holds no conversations.json"),
        (zipped({"conversations.json": []}), {"project": "/srv"}, "no project"),
    ],
    ids=["cut short", "another zip", "with a project"],
)
def test_a_zip_that_cannot_be_imported_is_refused_with_the_cause(home, content, scope, error):
    (home / "download.zip").write_bytes(content)
    with pytest.raises(Invalid, match=error):
        list(read_rows(str(home / "download.zip"), scope, []))


def test_an_imported_chat_is_redacted_and_can_be_another_persons(memd, home):
    chat = chatgpt()
    chat["mapping"]["prompt"] = node("root", "user", "my password is Tr0ub4dor&3x")
    (home / "conversations.json").write_text(json.dumps([chat]))
    import_into(memd, home / "conversations.json", actor="noor")
    (session,) = memd.sessions(actor="noor")
    assert memd.said(session)[0] == ("user", "my password is [REDACTED]")


def test_a_long_list_is_read_a_piece_at_a_time_wherever_its_items_end(monkeypatch):
    monkeypatch.setattr(json_array, "_CHUNK_CHARS", 16)
    chance = random.Random(1)
    items = [{"text": "".join(chance.choices('a ],"\\é', k=chance.randrange(40)))} for _ in range(300)]
    file = io.StringIO(json.dumps(items, indent=1))
    reader = json_array.items(file)
    assert next(reader) == items[0]
    assert file.tell() < 1000
    assert list(reader) == items[1:]
