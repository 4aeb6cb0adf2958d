"""What is forgotten leaves every file of memd's data folder, and nothing brings it back."""

import json
import random

import numpy as np
import pytest

from memd.errors import Unavailable
from memd.store import marks
from memd.store.database import Database
from memd.store.marks import Mark
from tests.support.homes import API, eventually
from tests.support.writers import Claude

WORD = "Qx7osprey"


def indexed_terms(memd):
    """Return the terms of the keyword index that begin as WORD does, also those of deleted documents."""
    reader, _ = memd.core.indexer.reader_and_snapshot()
    return [term for term, _ in reader._searcher.terms_with_prefix("text", WORD[:4].lower())]


@pytest.mark.parametrize("what", ["memory", "message", "session", "project", "actor", "text"])
def test_what_is_forgotten_is_in_no_file_until_it_is_said_anew(memd, home, what):
    with memd.core.db.read() as sql:
        sql.execute("SET GLOBAL force_compression = 'uncompressed'")  # Or a byte search would prove nothing.
    chat = Claude(home).user(f"Remember that the buyer is {WORD}.").assistant("Noted.")
    memd.tell("the buyer page needs a title", 1, actor="guest", project="/home/dev/web")
    (memory,) = memd.memories()
    memd.edit(memory, pinned=True)
    backup = memd.call("export")["rows"]
    (hit,) = memd.hits(WORD)
    with memd.core.db.write_lock(), memd.core.db.read() as sql:
        sql.execute("CHECKPOINT")
    assert home.files_holding(WORD) == ["memd.duckdb"]
    assert indexed_terms(memd)

    named = {
        "memory": memory["id"],
        "message": hit["id"],
        "session": hit["session"],
        "project": API,
        "actor": "owner",
        "text": WORD,
    }
    preview = memd.call("forget", preview=True, **{what: named[what]})
    assert memd.hits(WORD)
    assert WORD in preview["examples"][0]
    done = memd.call("forget", **{what: named[what]})
    assert done == preview | {"examples": []}
    assert (done["memories"], done["messages"]) == (1, 2 if what in ("session", "project", "actor") else 1)
    assert home.files_holding(WORD) == []
    assert indexed_terms(memd) == []
    assert memd.hits(WORD) == []
    assert memd.known(state="all") == []

    memd.stop()
    Claude(home).write(chat.path.read_bytes())
    memd.call("reindex")
    memd.call("import", rows=backup)
    assert WORD not in json.dumps(memd.call("export")["rows"]) + memd.context()
    assert not home.files_holding(WORD)
    assert memd.snippets("buyer", actor="guest") == ["the buyer page needs a title"]

    Claude(home, name=chat.id, day="2099-01-01").user(f"Remember that the buyer is {WORD}.")
    assert len(memd.known()) == 1
    assert len(memd.hits(WORD)) == 1


def test_a_text_that_only_an_earlier_version_of_a_reply_held_leaves_the_files(memd):
    for text in (f"the buyer is {WORD}", "the buyer is not named"):
        turns = [{"role": "user", "text": "who buys?", "native_id": "1"}]
        turns.append({"role": "assistant", "text": text, "native_id": "2"})
        memd.call("turns.save", session="chat", messages=turns)
        memd.settle()
    memd.call("forget", text=WORD)
    assert indexed_terms(memd) == []


def test_vectors_are_wiped_too(with_model, memd, home):
    memd.tell("I live in Bern.", 1, session="gone")
    memd.tell("feed the cat", 2)
    memd.call("forget", session="gone")
    (values,) = home.data.glob("vectors/*/values.bin")
    assert np.fromfile(values, np.int8).reshape(-1, 384).any(axis=1).tolist() == [False, True]
    with memd.core.db.read() as sql:
        assert sql.execute("SELECT count(*) FROM memory_vectors").fetchall() == [(0,)]
    memd.stop()
    assert memd.settle()["pending"]["embeddings"] == 0
    assert memd.snippets("kitten food", mode="semantic") == ["feed the cat"]


def test_a_text_that_is_replaced_while_it_is_embedded_leaves_no_vector(with_model, memd, home, monkeypatch):
    embedder = memd.core.embedding.embedder
    embed = embedder.embed_passages

    def save(text):
        memd.call("turns.save", session="chat", messages=[{"role": "user", "text": text, "native_id": "1"}])

    def replace_and_embed(texts, cores):
        if WORD in texts[0]:
            save("call the buyer")
            eventually(lambda: marks.load(memd.core.db)[Mark.PURGED_SEQ])
        return embed(texts, cores)

    monkeypatch.setattr(embedder, "embed_passages", replace_and_embed)
    save(f"call {WORD}")
    memd.settle()
    assert memd.said() == [("user", "call the buyer")]
    (values,) = home.data.glob("vectors/*/values.bin")
    assert np.fromfile(values, np.int8).reshape(-1, 384).any(axis=1).sum() == 1


def test_an_erasure_that_is_cut_short_is_finished_at_the_next_start(memd, home, monkeypatch):
    def full(_):
        raise Unavailable("No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(Database, "rewrite", full)
        memd.save(f"about {WORD}")
        with pytest.raises(Unavailable, match="No space"):
            memd.call("forget", text=WORD)
        assert memd.hits(WORD) == []
        assert home.files_holding(WORD)
        memd.stop()
    memd.core.forgetter.purge.wait()
    assert home.files_holding(WORD) == []
    assert indexed_terms(memd) == []


def save_in_segments(memd, *batches):
    """Save each batch of texts as a session, which becomes a segment of the keyword index."""
    for number, texts in enumerate(batches):
        memd.save(*texts, session=f"batch {number}", role="assistant")
        memd.settle()


def segment_files(home):
    return {file.name for file in home.data.glob("keywords/*/*.term")}


def test_a_forget_rewrites_only_the_segments_that_held_the_text(memd, home):
    save_in_segments(memd, [f"old note {number}" for number in range(20)])
    old_segment = segment_files(home)
    memd.save(f"the buyer is {WORD}", "the seller is Marlin", session="new", role="assistant")
    memd.call("forget", text=WORD)
    assert indexed_terms(memd) == []
    assert old_segment < segment_files(home)
    assert len(segment_files(home)) == 2
    assert memd.snippets("seller") == ["the seller is Marlin"]


@pytest.mark.parametrize("seed", range(2))
def test_after_any_forgets_the_index_has_exactly_the_words_that_are_left(memd, seed):
    pick = random.Random(seed)
    words = [[f"{WORD}{batch}x{number}" for number in range(pick.randint(1, 6))] for batch in range(10)]
    save_in_segments(memd, *([f"about {word} here" for word in batch] for batch in words))
    left = {word for batch in words for word in batch}
    for word in pick.sample(sorted(left), 3):
        memd.call("forget", text=word)
        left.remove(word)
        assert set(indexed_terms(memd)) == {word.lower() for word in left}
    memd.stop()
    assert len(memd.hits("about", limit=100)) == len(left)
