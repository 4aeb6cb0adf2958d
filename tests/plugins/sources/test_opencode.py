"""The source plugin for OpenCode."""

import json

from tests.support.databases import OpenCode, text
from tests.support.writers import append

SAID = [("user", "price the basket"), ("tool", "read\npath: a.py"), ("tool", "x = 9"), ("assistant", "Nine.")]


def tool(name, output, status="completed", **state):
    return {"type": "tool", "tool": name, "state": {"status": status, "input": {}, "output": output, **state}}


def test_only_what_was_typed_is_the_users(memd, home):
    refusal = "The user rejected permission to use this specific tool call with the following feedback: use uv"
    with OpenCode(home).session().session("ses_2", parent="ses_1") as db:
        db.say(1, "user", text("tidy up"), text("Called the Read tool", synthetic=True), summary={"diffs": []})
        db.say(2, "assistant", {"type": "reasoning", "text": "hm"}, tool("memd_search", "an old secret"))
        db.say(3, "assistant", tool("bash", None, "error", error=refusal))
        db.say(4, "assistant", text("So far: tidied."), summary=True)
        db.say(5, "user", text("Explore the code"), session="ses_2")
        (session,) = [listed for listed in memd.sessions() if not listed["parent"]]
    assert [(role, words) for role, words in memd.said(session) if role != "tool"] == [
        ("user", "tidy up"),
        ("user", "use uv"),
        ("other", "So far: tidied."),
    ]
    assert not memd.hits("secret")
    assert [hit["role"] for hit in memd.hits("explore")] == ["other"]
    assert (session["title"], session["project"]) == ("Basket", "/home/dev/shop")
    assert memd.call("sessions.resume", id=session["id"])["command"] == ["opencode", "-s", "ses_1"]


def test_a_session_stays_one_through_all_three_layouts(memd, home):
    def write(name, document):
        append(storage / name).write_text(json.dumps(document, indent=2))

    storage = home / ".local/share/opencode/storage"
    read = tool("read", "x = 9", input={"path": "a.py"})
    write("session/shop/ses_1.json", {"id": "ses_1", "directory": "/home/dev/shop", "title": "Old"})
    for number, role, parts in ((1, "user", [text("price the basket")]), (2, "assistant", [read, text("Ni")])):
        write(f"message/ses_1/msg_{number}.json", {"role": role, "time": {"created": 1_780_000_000_000 + number}})
        for place, part in enumerate(parts):
            write(f"part/msg_{number}/prt_{place}.json", part | {"sessionID": "ses_1"})
    assert memd.said()[-1] == ("assistant", "Ni")
    write("part/msg_2/prt_1.json", text("Nine.", sessionID="ses_1"))
    assert memd.said() == SAID
    with OpenCode(home).session() as db:
        db.say(1, "user", text("price the basket"))
        db.say(2, "assistant", read, text("Nine."))
        db.put("session_message", "msg_0", "ses_1", "model-switched", 0, 1, 1, {})
        assert memd.said() == SAID
        read = {"type": "tool", "name": "read", "state": read["state"] | {"output": None, "content": [text("x = 9")]}}
        newest = [{"text": "price the basket"}, {"content": [read, text("Nine.")]}, {"text": "go on"}, {"text": "no"}]
        for number, (kind, data) in enumerate(zip(("user", "assistant", "user", "synthetic"), newest, strict=True), 1):
            db.put("session_message", f"msg_{number}", "ses_1", kind, 5 * number, db.clock + 9000, db.clock, data)
        db.session(title="Basket prices", table="session_v2")
        memd.core.ingester.sweep(reread=True)
        assert memd.said() == [*SAID, ("user", "go on")]
    assert memd.sessions()[0]["title"] == "Basket prices"
    assert memd.settle()["problems"] == []


def test_a_database_that_a_variable_has_moved_is_read(memd, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(home / "chats"))
    with OpenCode(home, home / "chats").session() as db:
        db.say(1, "user", text("price the basket"))
        assert memd.said() == SAID[:1]


def test_a_forgotten_session_also_leaves_its_forks(memd, home):
    with OpenCode(home).session().session("ses_2", created=1_790_000_000_000) as db:
        db.say(1, "user", text("the buyer is Kestrel"))
        db.put("message", "msg_copy", "ses_2", *[1_780_000_001_000] * 2, {"role": "user"})
        db.put("part", "prt_copy", "msg_copy", "ses_2", db.clock, text("the buyer is Kestrel"))
        memd.settle()
    assert len(memd.hits("Kestrel")) == 2
    memd.call("forget", session="ses_1")
    assert memd.hits("Kestrel") == []
