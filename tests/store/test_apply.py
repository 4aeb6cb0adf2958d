"""Writing sessions, messages and cursors to the store."""

import random

import pytest

from memd.model.cursor import Cursor
from memd.store import file_cursors, message_reads, session_reads
from memd.store.apply import apply
from tests.store.sample_rows import contents, prompt_row, session_row


@pytest.mark.parametrize("seed", range(5))
def test_any_batching_of_rows_gives_what_a_plain_model_gives(db, seed):
    pick = random.Random(seed)
    texts = {}
    ids_by_session = {}
    for _ in range(12):
        rows = []
        for _ in range(pick.choice([1, 5, 90])):
            session = pick.randint(1, 4)
            id = 2**64 - pick.randint(1, 120)
            is_second_hand = pick.random() < 0.3
            text = pick.choice(["a", "b", "long é " * 200])
            rows.append(session_row(session, [prompt_row(id, text, copy=is_second_hand)]))
            if id not in texts or not is_second_hand:
                texts[id] = text
            ids = ids_by_session.setdefault(session, [])
            if id not in ids:
                ids.append(id)
        apply(db, rows)
    assert contents(db) == {session: [(id, texts[id]) for id in ids] for session, ids in ids_by_session.items()}


def test_applying_again_writes_nothing(db):
    apply(db, [session_row(1, [prompt_row(1, "kept")])])
    seq = db.seq
    apply(db, [session_row(1, [prompt_row(1, "kept")])])
    assert db.seq == seq


def test_a_stored_message_has_the_fields_that_it_arrived_with(db):
    fields = {"native_id": "n", "scripted": True, "tool": "Edit", "call": "c", "detail": "{}", "folders": "/srv"}
    apply(db, [session_row(1, [prompt_row(7, "kept", **fields)])])
    (stored,) = message_reads.messages(db, [1])
    assert {name: getattr(stored, name) for name in fields} == fields


def test_a_cursor_is_replaced_or_dropped_without_touching_the_others(db):
    apply(db, cursors=dict.fromkeys(["/kept", "/replaced", "/dropped"], Cursor("old")))
    apply(db, cursors={"/replaced": Cursor("new"), "/dropped": None})
    assert file_cursors.cursors(db, ["/kept", "/replaced", "/dropped"]) == {
        "/kept": Cursor("old"),
        "/replaced": Cursor("new"),
    }


def test_sessions_that_name_each_other_as_parent_have_each_descendant_once(db):
    parents = {1: 3, 2: 1, 3: 2}
    apply(db, [session_row(id, [prompt_row(id, "hi")], parent=parent) for id, parent in parents.items()])
    assert [session.id for session in session_reads.descendants(db, [1])] == [2, 3]
