import json

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memd.errors import Invalid, Unavailable
from memd.runtime.worker import run_in_thread
from memd.store import session_reads
from memd.store.database import Database
from memd.store.fingerprint import fingerprint, holds
from tests.support.homes import API
from tests.support.writers import Claude

WORD = "Qx7osprey"


def terms(memd):
    return [
        term
        for term, _ in memd.core.indexer.reader_and_snapshot()[0]._searcher.terms_with_prefix("text", WORD[:4].lower())
    ]


def exported(memd):
    return memd.call("export")["rows"]


@pytest.mark.parametrize("what", ["memory", "message", "session", "project", "actor", "text"])
def test_what_is_forgotten_leaves_every_file_and_nothing_brings_it_back(memd, home, what):
    with memd.core.db.read() as sql:
        sql.execute("SET GLOBAL force_compression = 'uncompressed'")  # Or a byte search would prove nothing.
    chat = Claude(home).user(f"Remember that the buyer is {WORD}.").assistant("Noted.")
    memd.tell("the buyer page needs a title", 1, actor="guest", project="/home/dev/web")
    (memory,) = memd.memories()
    memd.edit(memory, pinned=True)
    backup, (hit,) = exported(memd), memd.hits(WORD)
    with memd.core.db.write_lock(), memd.core.db.read() as sql:
        sql.execute("CHECKPOINT")
    assert home.files_holding(WORD) == ["memd.duckdb"] and terms(memd)

    named = {
        "memory": memory["id"],
        "message": hit["id"],
        "session": hit["session"],
        "project": API,
        "actor": "owner",
        "text": WORD,
    }
    preview = memd.call("forget", preview=True, **{what: named[what]})
    assert memd.hits(WORD) and WORD in preview["examples"][0]
    done = memd.call("forget", **{what: named[what]})
    assert done == preview | {"examples": []}
    assert (done["memories"], done["messages"]) == (1, 2 if what in ("session", "project", "actor") else 1)
    assert (home.files_holding(WORD), terms(memd), memd.hits(WORD), memd.known(state="all")) == ([], [], [], [])

    memd.stop()
    Claude(home).write(chat.path.read_bytes())
    memd.call("reindex")
    memd.call("import", rows=backup)
    assert WORD not in json.dumps(exported(memd)) + memd.context() and not home.files_holding(WORD)
    assert memd.snippets("buyer", actor="guest") == ["the buyer page needs a title"]

    Claude(home, name=chat.id, day="2099-01-01").user(f"Remember that the buyer is {WORD}.")
    assert (len(memd.known()), len(memd.hits(WORD))) == (1, 1)


@pytest.mark.parametrize("what", ["text", "project", "actor", "memory"])
def test_an_old_transcript_that_turns_up_later_is_covered(memd, home, what):
    memd.tell(f"My editor is {WORD}.", 2)
    named = {"text": WORD, "project": API, "actor": "owner", "memory": memd.memories()[0]["id"]}
    memd.call("forget", **{what: named[what]})
    Claude(home, day="2025-01-01").user(f"my editor is {WORD}")
    assert memd.known() == [] and not memd.hits(WORD)


def test_forgetting_a_memory_cuts_out_its_statement_and_no_more(memd):
    session = memd.tell("My name is Noor and I live in Bern. Please book a table.", 1)
    memd.call("forget", memory=memd.memories(query="Bern")[0]["id"])
    assert memd.said(session) == [("user", "My name is Noor and [forgotten]. Please book a table.")]
    assert memd.known() == ["My name is Noor."] and "Bern" not in memd.sessions()[0]["title"]


def test_forgetting_a_memory_takes_a_title_that_repeats_it_and_leaves_other_projects(memd, home):
    Claude(home).user("Never commit to main.").write({"type": "custom-title", "customTitle": "never commit to main"})
    Claude(home, "/home/dev/web").user("Never commit to main.")
    assert memd.call("forget", memory=memd.memories(project=API)[0]["id"])["memories"] == 1
    memd.call("reindex")
    assert memd.sessions(project=API)[0]["title"] == "[forgotten]."
    assert [memory["project"] for memory in memd.memories()] == ["/home/dev/web"]


def test_a_forgotten_project_keeps_its_old_notes_out_but_takes_new_ones(memd):
    def imported(text):
        return memd.call("import", rows=[{"type": "note", "values": [{"text": text}], "project": API}])["memories"]

    imported("Old note")
    memd.call("forget", project=API)
    assert (imported("Old note"), imported("New note")) == (0, 1)


def test_a_memory_with_other_evidence_stays_and_an_older_value_does_not_revive(memd):
    memd.tell("I live in Bern.", 1)
    sessions = [memd.tell("I live in Ghent.", month) for month in (2, 3)]
    assert memd.call("forget", session=sessions[1]["id"])["memories"] == 0
    assert [len(memory["evidence"]) for memory in memd.memories()] == [1]
    memd.call("forget", session=sessions[0]["id"])
    assert (memd.known(), memd.known(state="archived")) == ([], ["I live in Bern."])


def test_a_session_takes_its_subagents_and_title_and_can_go_on(memd, home):
    chat = Claude(home).user("first part").write({"type": "ai-title", "aiTitle": WORD})
    Claude(home, path=chat.path.with_suffix("") / "subagents/agent-1.jsonl").user(f"look up {WORD}")
    assert memd.call("forget", session=chat.id)["messages"] == 2
    chat.user("second part")
    memd.call("reindex")
    assert [(session["title"], session["messages"]) for session in memd.sessions()] == [("second part", 1)]


def test_a_string_is_forgotten_in_long_output_titles_plans_and_earlier_revisions(memd, home):
    chat = (
        Claude(home)
        .user("hello")
        .tool("Bash", {}, "packed " * 999 + f"x{WORD}x")
        .write({"type": "custom-title", "customTitle": WORD})
    )
    chat.tool("TodoWrite", {"todos": [{"content": f"call {WORD}", "status": "pending"}]}, "ok")
    memory = memd.edit(memd.call("memories.add", text=f"Buyer: {WORD}"), text="Buyer: secret")
    done = memd.call("forget", text=WORD)
    assert (done["memories"], done["messages"], done["titles"]) == (1, 2, 1)
    memd.call("reindex")
    assert WORD not in json.dumps(exported(memd))
    assert (memd.history(memory), memd.sessions()[0]["title"]) == (["Buyer: secret"], "hello")


def test_the_rest_of_the_matches_move_up_and_recall_works_meanwhile(memd):
    memd.save(*[f"crane crane {n}" for n in range(5)], session="best")
    memd.save(*[f"a crane and more {n}" for n in range(3000)], session="rest")
    memd.settle()
    forgetting = run_in_thread(lambda: memd.call("forget", session="best"))
    while not forgetting.done():
        assert len(memd.hits("crane", limit=5)) == 5
    forgetting.result()
    assert {snippet[:7] for snippet in memd.snippets("crane", limit=5)} == {"a crane"}


def test_a_search_is_filled_up_if_its_best_hits_are_erased_between_two_reads(memd, monkeypatch):
    def after_a_forget(*arguments, **options):
        monkeypatch.setattr(session_reads, "sessions", sessions)
        memd.call("forget", session="best")
        return sessions(*arguments, **options)

    memd.save(*[f"crane crane {n}" for n in range(5)], session="best")
    memd.save(*[f"a crane and more {n}" for n in range(9)], session="rest")
    memd.settle()
    sessions = session_reads.sessions
    monkeypatch.setattr(session_reads, "sessions", after_a_forget)
    assert [snippet[:7] for snippet in memd.snippets("crane", limit=5)] == ["a crane"] * 5


def test_vectors_are_wiped_too(with_model, memd, home):
    memd.tell("I live in Bern.", 1, session="gone")
    memd.tell("feed the cat", 2)
    memd.call("forget", session="gone")
    (values,) = home.data.glob("vectors/*/values.bin")
    assert np.fromfile(values, np.int8).reshape(-1, 384).any(axis=1).tolist() == [False, True]
    with memd.core.db.read() as sql:
        assert sql.execute("SELECT count(*) FROM memory_vectors").fetchall() == [(0,)]
    memd.stop()
    assert memd.settle()["pending"]["embeddings"] == 0 and memd.snippets("kitten food", mode="semantic") == [
        "feed the cat"
    ]


def test_an_erasure_that_is_cut_short_is_finished_at_the_next_start(memd, home, monkeypatch):
    def full(_):
        raise Unavailable("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "rewrite", full)
        memd.save(f"about {WORD}")
        with pytest.raises(Unavailable, match="No space"):
            memd.call("forget", text=WORD)
        assert memd.hits(WORD) == [] and home.files_holding(WORD)
        memd.stop()
    memd.core.forgetter.purge.wait()
    assert home.files_holding(WORD) == [] and terms(memd) == []


@pytest.mark.parametrize("params", [{}, {"text": "a"}, {"text": "   "}, {"actor": "a", "project": "/b"}])
def test_a_vague_request_erases_nothing(memd, params):
    memd.save("a b")
    with pytest.raises(Invalid):
        memd.call("forget", **params)
    assert memd.call("status")["messages"] == 1


@settings(max_examples=25)
@given(st.text("abé", min_size=1, max_size=4), st.text("abé", max_size=30), st.sampled_from([0, 196_600, 262_140]))
def test_a_fingerprint_finds_exactly_the_texts_that_hold_its_string(string, text, padding):
    assert holds(("-" * padding + text).encode(), [fingerprint(string)]) == (string in text)
