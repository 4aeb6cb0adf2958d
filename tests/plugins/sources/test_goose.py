"""The source plugin for Goose."""

from tests.plugins.sources import samples
from tests.plugins.sources.samples import goose_session, goose_step
from tests.store.typed import work_done
from tests.support.databases import text


def test_rows_that_are_written_again_add_nothing(memd, home):
    samples.goose(home)
    before = memd.said()
    samples.goose(home)
    assert memd.said() == before


def test_a_declined_call_is_refused_and_a_subagents_task_is_not_the_persons(memd, home):
    declined = goose_step(
        "1", "shell", {"command": "git push"}, "The user has declined to run this tool.", isError=True
    )
    goose_session(home, ("user", text("ship it"), True), *declined)
    goose_session(home, ("user", text("Always use tabs."), True), id="2", kind="sub_agent", parent="20260528_1")
    (child,) = [session for session in memd.sessions() if session["parent"]]
    assert memd.said(child) == [("other", "Always use tabs.")]
    assert work_done(memd)[0][:2] == ("git push", "refused")


def test_two_sessions_with_one_days_first_id_stay_apart(memd, home):
    goose_session(home, ("user", text("one"), True))
    memd.settle()
    goose_session(home, ("user", text("two"), True), created="2026-05-28 21:00:00")
    assert len(memd.sessions()) == 2
