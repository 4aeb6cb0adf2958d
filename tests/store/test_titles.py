"""Sessions' titles in the store."""

from memd.store import marks
from memd.store.marks import Mark
from tests.support.homes import eventually
from tests.support.writers import Claude

PLAN = "Implement the following plan:\n\n# Plan: Cap uploads\n\nKeep the walrus out."


def titles(memd):
    return [session["title"] for session in memd.sessions()]


def test_a_better_message_renames_the_session_and_forgetting_it_brings_the_next_best(memd, home):
    chat = Claude(home).user("commit")
    assert titles(memd) == ["commit"]
    chat.tool("Bash", {"command": "git commit"}, "[main 1a2b3c4] Trim avatars\n 1 file changed")
    assert titles(memd) == ["Trim avatars"]
    chat.user(PLAN)
    assert titles(memd) == ["Cap uploads"]
    memd.call("forget", text="walrus")
    assert titles(memd) == ["Trim avatars"]


def test_an_agents_title_wins_unless_it_is_routine(memd, home):
    Claude(home, day="2026-03-02").user(PLAN).write({"type": "ai-title", "aiTitle": "Upload limits"})
    Claude(home).user(PLAN).write({"type": "ai-title", "aiTitle": "Commit changes"})
    assert titles(memd) == ["Upload limits", "Cap uploads"]
    assert "Cap uploads" in [session["title"] for session in memd.call("sessions.list", title="cap")["sessions"]]


def test_an_upgrade_renews_the_titles_of_sessions_whose_transcripts_are_gone(memd, home):
    chat = Claude(home).user(PLAN).user("commit")
    memd.settle()
    chat.path.unlink()
    with memd.core.db.write() as (sql, _):
        sql.execute("UPDATE sessions SET opening = 'commit', opener = 2, opener_rank = updated")
        marks.update(sql, {Mark.TITLE_GENERATION: 1})
    memd.stop()
    eventually(lambda: titles(memd) == ["Cap uploads"])
