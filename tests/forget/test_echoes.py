"""A forgotten statement also leaves the replies that repeat it, and takes no other sentence with it."""

import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.forget.restatements import Wording, erase_spans
from tests.support.homes import API
from tests.support.machines import sync
from tests.support.writers import Claude

BUYER = "The buyer is Kestrel Holdings."
SAID = "Remember that the buyer is Kestrel Holdings."
WHERE = {"agent": "claude", "space": "default"}


def texts(memd, chat):
    (session,) = [each for each in memd.sessions() if each["native_id"] == chat.id]
    return [text for _, text in memd.said(session)]


def everything(memd):
    memd.settle()
    return json.dumps(memd.call("export")["rows"]).lower()


@pytest.mark.parametrize(
    ("statement", "restating", "unrelated"),
    [
        (
            BUYER,
            ["As agreed, THE BUYER IS\nKESTREL holdings.", "Kestrel Holdings is the buyer.", "buyer: Kestrel Holdings"],
            ["The buyer page needs a title.", "A kestrel is a falcon.", "Ask the buyer. Kestrel Holdings can wait."],
        ),
        (
            "I live in Bern.",
            ["Since you live in Bern, take the tram.", "The user lives in Bern.", "Lives in Bern"],
            ["Your sister lives in Bern.", "The live demo in Bern is on Friday.", "Bern is a city."],
        ),
        (
            "We always use pnpm in this repo.",
            ["You always use pnpm here."],
            ["I ran pnpm install.", "I will use pnpm to add it.", "Always check the repo."],
        ),
        (
            "Never commit to main.",
            ["I won't commit to main.", "Rule: do not commit to main."],
            ["I committed to main.", "The main function never returns.", "Do not forget the commit on main."],
        ),
        ("I prefer dark mode.", ["You prefer dark mode."], ["Added a dark mode toggle."]),
        ("My editor is Helix.", ["Helix is your editor.", "Editor: Helix"], ["The editor shows a helix."]),
        (
            "Our staging database is on port 5433, because 5432 is taken.",
            ["STAGING_DATABASE_PORT=5433"],
            ["The staging database is on port 6543.", "Port 5433 is free."],
        ),
        ("买家是红隼控股", ["记住买家是红隼控股。"], ["买家页面需要标题。"]),
    ],
)
def test_only_a_sentence_that_makes_the_statement_counts_as_restating_it(statement, restating, unrelated):
    wording = Wording(statement)
    for sentence in restating:
        text = f"First this.\n- {sentence}\n\nThen that."
        assert erase_spans(text, wording.restatements(text)) == "First this.\n- [forgotten]\n\nThen that."
    assert [text for text in unrelated if wording.restatements(text)] == []


@pytest.mark.parametrize(
    ("statement", "beside", "reply", "left"),
    [
        (BUYER, "", "Got it, Kestrel is buying. Hold on.", "[forgotten] Hold on."),
        (BUYER, "", "Kestrel it is. The buyer page is next.", "[forgotten] The buyer page is next."),
        ("Kestrel is the buyer.", "", "Kestrel it is. The buyer page is next.", "[forgotten] The buyer page is next."),
        ("My daughter Mia is allergic to sesame.", "", "I will keep sesame out. And?", "[forgotten] And?"),
        ("Always use pnpm instead of npm.", "From now on,", "**Will do**: pnpm it is. Done.", "[forgotten] Done."),
        ("I work as a vet.", "Can you fix the login bug?", "A vet, nice! It is fixed.", "[forgotten] It is fixed."),
        ("the buyer is kestrel", "", "Fine, so Kestrel signs.", "[forgotten]"),
        ("I am allergic to sesame.", "", "No sesame then. What else?", "[forgotten] What else?"),
        ("Never commit to main.", "Where is the entry point?", "It is main in app.py.", "It is main in app.py."),
        ("I live in Bern.", "What is on in Bern?", "Bern has a fair.", "Bern has a fair."),
        ("Our guide is docs/setup/local-install.md", "Fix the typos.", *["I edited docs/setup/local-install.md"] * 2),
        ("We track the changed files of each checkpoint in one table.", "", *["// Files are sorted"] * 2),
    ],
)
def test_the_answer_loses_what_gives_the_statement_away(statement, beside, reply, left):
    assert erase_spans(reply, Wording(statement, beside).mentions(reply)) == left


_PLAIN = st.lists(
    st.sampled_from(["the", "buyer", "is", "page", "holdings", "Noted", ".", "\n", ":", "é"]), max_size=12
)


@given(_PLAIN.map(" ".join), _PLAIN.map(" ".join), st.sampled_from([str.upper, str.lower]), st.sampled_from(" \n"))
def test_a_restatement_goes_wherever_it_stands_and_a_text_without_one_stays(before, after, case, gap):
    wording = Wording(BUYER)
    text = f"{before} {case(BUYER).replace(' ', gap)} {after}"
    assert "kestrel" not in erase_spans(text, wording.restatements(text)).lower()
    assert wording.restatements(f"{before} {after}") == []


def fill(home):
    chat = Claude(home).user(SAID).assistant("Got it, Kestrel is buying. I will write it down.")
    chat.tool("Write", {"file_path": "/home/dev/api/NOTES.md", "content": "# Deal\n- Buyer: Kestrel\n- Due: May"}, "ok")
    chat.tool("TodoWrite", {"todos": [{"content": text, "status": "pending"} for text in ("Call Kestrel", "Sign")]})
    chat.write({"type": "ai-title", "aiTitle": "Kestrel deal"})
    later = Claude(home, day="2026-03-02").user("where are we?")
    later.assistant("The buyer page is done. As you said, the buyer is\nKESTREL HOLDINGS. Next is the price.")
    return chat, later


@pytest.mark.parametrize("route", ["here", "sync", "import", "restore", "read later"])
def test_the_echoes_go_however_the_forget_arrives(stores, route):
    a, b, _ = stores
    if route == "read later":
        b.tell(SAID, 1)
        b.call("forget", memory=b.memories()[0]["id"])
    chat, later = fill(b.home)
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
    assert "kestrel" not in everything(b)
    assert texts(b, chat)[1:3] == [
        "[forgotten] I will write it down.",
        "Write\nfile_path: /home/dev/api/NOTES.md\ncontent: # Deal\n- [forgotten]\n- Due: May",
    ]
    assert texts(b, later)[1] == "The buyer page is done. [forgotten] Next is the price."
    handoff = b.call("handoff", session=chat.id)
    assert handoff["open_items"] == ["Sign"] and [call["tool"] for call in handoff["unfinished_calls"]] == ["TodoWrite"]


def test_a_restatement_stays_in_another_project_and_for_another_actor(memd):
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
def test_the_echoes_leave_the_raw_entries_and_stay_out_when_they_are_sent_again(memd, home, what):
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
    assert "Kestrel" not in json.dumps(memd.call("records.get", key=key, **WHERE)) and not memd.hits("Kestrel")


def test_an_export_from_elsewhere_does_not_bring_a_forgotten_statement_in(stores):
    a, b, _ = stores
    a.tell(SAID, 1)
    a.call("forget", memory=a.memories()[0]["id"])
    fill(b.home)
    a.call("import", rows=b.call("export")["rows"])
    assert "kestrel" not in everything(a) and a.hits("price")
