"""An actor's few sessions, read once, give the answers that the store's queries give."""

import random
from itertools import product

from memd.model.ids import show_id
from memd.recall import session_lookup
from memd.recall.session_lookup import FewSessions, SessionLookup, lookup_for
from memd.store import session_reads
from memd.store.queries import insert
from memd.store.rows import StoredSession
from memd.store.session_reads import SessionFilter


def store_random_sessions(db, rng):
    sessions = []
    for key in range(1, 41):
        actor = rng.choice(["ann", "bob"])
        parents = [session.id for session in sessions if session.actor == actor]
        session = StoredSession(key, 0, rng.getrandbits(64), f"{actor} {key % 7}", "app", actor)
        session.project = rng.choice([None, "shop", "bank"])
        session.speaker = rng.choice(["named", "limited", "unknown"])
        session.parent = rng.choice(parents) if parents and rng.random() < 0.3 else 0
        session.updated = rng.randrange(10)
        session.messages = rng.randrange(5)
        sessions.append(session)
    with db.write() as (sql, counters):
        insert(sql, "sessions", sessions, counters)
    return [session for session in sessions if session.actor == "ann"]


def test_few_sessions_answer_as_the_store_does(memd):
    db = memd.core.db
    anns = store_random_sessions(db, random.Random(1))
    few, store = lookup_for(db, "ann"), SessionLookup()
    assert isinstance(few, FewSessions)
    hidden = frozenset(session.key for session in anns[:3])
    for project, no_project, confined in product([None, "shop"], [False, True], [False, True]):
        only = SessionFilter(None, "ann", project, None, no_project, confined, hidden)
        assert sorted(few.passing_keys(db, only)) == sorted(store.passing_keys(db, only))
        for scripted in (False, True):
            assert few.latest(db, only, 5, scripted=scripted) == store.latest(db, only, 5, scripted=scripted)
    for name in [show_id(anns[0].id).upper(), *(f"ann {number}" for number in range(8))]:
        assert sorted(few.named_keys(db, name)) == sorted(store.named_keys(db, name))
    for own, of_all in zip(few.unattended_keys(), session_reads.unattended_sessions(db), strict=True):
        assert set(own) == set(of_all) & {session.key for session in anns}


def test_an_actor_with_many_sessions_is_told_the_same(memd, monkeypatch):
    for number in range(3):
        turns = [{"role": "user", "text": f"Lamp {number} broke."}, {"role": "assistant", "text": "I refunded it."}]
        memd.call("turns.save", session=f"visit {number}", actor="ann", messages=turns)
    with_few = memd.context("Which lamp broke?", actor="ann", brief=True, session="visit 2")
    monkeypatch.setattr(session_lookup, "FEW_SESSIONS", 2)
    assert memd.context("Which lamp broke?", actor="ann", brief=True, session="visit 2") == with_few
    assert "Lamp 1" in with_few
    assert "Lamp 2" not in with_few
