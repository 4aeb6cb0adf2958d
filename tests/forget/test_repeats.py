"""A forgotten statement also leaves the replies that repeat it, and takes no other sentence with it."""

import json

import pytest

from tests.support.homes import API
from tests.support.machines import sync
from tests.support.writers import Claude

SAID = "Remember that the buyer is Kestrel Holdings."
WHERE = {"agent": "claude", "space": "default"}


def texts(memd, chat):
    (session,) = [session for session in memd.sessions() if session["native_id"] == chat.id]
    return [text for _, text in memd.said(session)]


def lowercase_export(memd):
    memd.settle()
    return json.dumps(memd.call("export")["rows"]).lower()


def write_sessions(home):
    """Write and return the session that makes the statement, and a later one that restates it."""
    chat = Claude(home).user(SAID).assistant("Got it, Kestrel is buying. I will write it down.")
    chat.tool("Write", {"file_path": "/home/dev/api/NOTES.md", "content": "# Deal\n- Buyer: Kestrel\n- Due: May"}, "ok")
    chat.tool("TodoWrite", {"todos": [{"content": text, "status": "pending"} for text in ("Call Kestrel", "Sign")]})
    chat.write({"type": "ai-title", "aiTitle": "Kestrel deal"})
    later = Claude(home, day="2026-03-02").user("where are we?")
    later.assistant("The buyer page is done. As you said, the buyer is\nKESTREL HOLDINGS. Next is the price.")
    return chat, later


@pytest.mark.parametrize("route", ["here", "sync", "import", "restore", "read later"])
@pytest.mark.long_cases
def test_the_repeats_go_however_the_forget_arrives(stores, route):
    a, b, _ = stores
    if route == "read later":
        b.tell(SAID, 1)
        b.call("forget", memory=b.memories()[0]["id"])
    chat, later = write_sessions(b.home)
    if route == "here":
        preview = b.call("forget", memory=b.memories()[0]["id"], preview=True)
        assert (preview["messages"], preview["titles"]) == (5, 1)
        assert "cut out: Got it, Kestrel is buying." in preview["examples"]
        b.call("forget", memory=b.memories()[0]["id"])
    elif route != "read later":
        a.tell(SAID, 1)
        a.call("forget", memory=a.memories()[0]["id"])
        b.settle()
    if route == "sync":
        sync(a, b)
    elif route == "import":
        b.call("import", rows=a.call("export")["rows"], forget=True)
    elif route == "restore":
        b.call("restore", path=a.call("backup")["path"])
    b.call("reindex")
    assert "kestrel" not in lowercase_export(b)
    assert texts(b, chat)[1:3] == [
        "[forgotten] I will write it down.",
        "Write\nfile_path: /home/dev/api/NOTES.md\ncontent: # Deal\n- [forgotten]\n- Due: May",
    ]
    assert texts(b, later)[1] == "The buyer page is done. [forgotten] Next is the price."
    handoff = b.call("handoff", session=chat.id)
    assert handoff["open_items"] == ["Sign"]
    assert [call["tool"] for call in handoff["unfinished_calls"]] == ["TodoWrite"]


def test_a_restatement_stays_outside_the_memorys_scope(memd):
    memd.tell("Never deploy to staging on a Friday.", 1)
    echo = "You never deploy to staging on a Friday."
    scopes = [{"project": API}, {"project": "/home/dev/web"}, {"project": API, "actor": "guest"}]
    sessions = [memd.save(echo, role="assistant", session=str(scope), **scope) for scope in scopes]
    memd.call("forget", memory=memd.memories()[0]["id"])
    assert [memd.said(session)[0][1] for session in sessions] == ["[forgotten]", echo, echo]


def test_the_work_that_follows_a_rule_keeps_its_commands(memd, home):
    chat = Claude(home).user("We settled on NATS for events. Please add the client and run the tests.")
    for number in range(6):
        chat.tool("Bash", {"command": f"pytest tests/nats_{number}.py"}, "NATS client ok")
    memd.settle()
    assert memd.call("forget", memory=memd.memories()[0]["id"])["messages"] == 1


@pytest.mark.parametrize("what", ["memory", "message"])
@pytest.mark.long_cases
def test_the_repeats_stay_out_of_raw_entries_even_if_those_are_sent_again(memd, home, what):
    def put():
        entries = [{"data": json.dumps(record)} for record in records]
        memd.call("records.put", key=key, entries=entries, session=chat.id, replace=True, **WHERE)

    chat = Claude(home)
    key = f".claude/projects/p/{chat.id}.jsonl"
    call = {"type": "tool_use", "id": "1", "name": "Write", "input": {"content": "Buyer: Kestrel\nDue: May"}}
    reply = [{"type": "text", "text": "Got it, Kestrel is buying. What else?"}, call]
    records = [chat.record("user", SAID), chat.record("assistant", reply), {"type": "ai-title", "aiTitle": "Kestrel"}]
    put()
    (memory,) = memd.memories()
    memd.call("forget", **{what: memory["id"] if what == "memory" else memory["evidence"][0]})
    entries = memd.call("records.get", key=key, **WHERE)["entries"]
    text, call = json.loads(entries[1]["data"])["message"]["content"]
    assert (text["text"], call["input"]) == ("[forgotten] What else?", {"content": "[forgotten]\nDue: May"})
    put()
    assert "Kestrel" not in json.dumps(memd.call("records.get", key=key, **WHERE))
    assert not memd.hits("Kestrel")


def test_an_export_from_elsewhere_does_not_bring_a_forgotten_statement_in(stores):
    a, b, _ = stores
    a.tell(SAID, 1)
    a.call("forget", memory=a.memories()[0]["id"])
    write_sessions(b.home)
    a.call("import", rows=b.call("export")["rows"])
    assert "kestrel" not in lowercase_export(a)
    assert a.hits("price")


def test_a_command_that_repeats_the_statement_loses_it_from_its_detail_too(memd, home):
    chat = Claude(home).user(SAID)
    chat.tool("Bash", {"command": "echo 'Buyer: Kestrel Holdings' >> NOTES.md\ngit add NOTES.md"}, "ok")
    memd.call("forget", memory=memd.memories()[0]["id"])
    export = lowercase_export(memd)
    assert "kestrel" not in export
    assert "git add" in export
