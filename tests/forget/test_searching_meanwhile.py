"""Searches that run while a forget erases their hits."""

from memd.runtime.worker import run_in_thread
from memd.store import session_reads


def test_a_search_stays_full_while_its_best_hits_are_being_forgotten(memd):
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
