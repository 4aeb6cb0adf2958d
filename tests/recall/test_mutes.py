"""What a person has muted reaches no agent, until they bring it back."""

from contextlib import closing
from pathlib import Path

import pytest

from memd.errors import Invalid, NotFound
from memd.protocol.grants import Grant
from memd.store import mutes
from memd.store.database import Database
from tests.experience.work import ask, brief, commands, on_day, remedies, stumble
from tests.recall.test_work_brief import ERROR, FAILED, hook
from tests.support.homes import API

SHOP = "/home/dev/shop"


def work(memd, home, cwd=API):
    """Store three sessions with one lesson and two commands, and return the lesson's name."""
    for day in (1, 2, 3):
        stumble(home, day, cwd).ran("cargo test").ran("cargo clippy")
    return ask(memd, "lessons", project=cwd)["lessons"][0]["failed"]


def muted(memd, **params):
    return [(mute["kind"], mute["text"]) for mute in memd.call("mutes.list", **params)["mutes"]]


def test_a_muted_lesson_or_command_is_told_nowhere_in_its_project_until_it_is_brought_back(memd, home):
    work(memd, home, SHOP)
    lesson = ask(memd, "mutes.add", lesson=work(memd, home))
    ask(memd, "mutes.add", command="cargo test")
    memd.call("mutes.update", id=lesson["id"], muted=False)
    assert ask(memd, "mutes.add", lesson="gh run list --since …") == lesson
    stumble(home, 4).ran("cargo test --all")
    memd.call("reindex")
    memd.stop()

    assert commands(memd) == ["cargo clippy"]
    assert remedies(memd, error=ERROR) == remedies(memd, command="gh run list --since 1d") == []
    assert ask(memd, "lessons")["lessons"] == ask(memd, "fix", error=ERROR)["lessons"] == []
    for text in (brief(memd), hook(memd, "SessionStart"), hook(memd, "SubagentStart", agent_id="sub")):
        assert "cargo clippy" in text
        assert "cargo test" not in text
        assert "worked instead" not in text
    assert hook(memd, "PostToolUseFailure", error=ERROR, **FAILED) == ""
    assert "cargo test" in commands(memd, project=SHOP)
    assert [kind for kind, _ in muted(memd)] == ["lesson", "command"]
    assert muted(memd, project=SHOP) == []

    memd.call("mutes.update", id=lesson["id"], muted=False)
    assert "worked instead" in hook(memd, "PostToolUseFailure", error=ERROR, **FAILED)
    assert muted(memd) == [("command", "cargo test")]


def test_no_lesson_recommends_a_muted_command(memd, home):
    on_day(home, 1).user("test it").failed("pytest -q", "bash: pytest: command not found").ran("uv run pytest -q")
    assert remedies(memd, command="pytest") == ["uv run pytest -q"]
    ask(memd, "mutes.add", command="uv run pytest -q")
    assert remedies(memd, command="pytest") == []


def test_a_muted_message_or_open_item_is_not_told_but_is_still_found(memd, home):
    session = on_day(home, 1).user("sort the invoices by due date").edited("invoices.py")
    session.assistant("The invoices are sorted by due date.\n\nRemaining:\n- Sort the credit notes\n- Sort the refunds")
    (episode,) = ask(memd, "episodes")["episodes"]
    prompt = "sort the invoices by due date again"
    reply = ask(memd, "context", query=prompt)["hits"][-1]

    memd.call("mutes.add", message=reply["id"])
    memd.call("mutes.add", message=episode["message"], open_item=episode["open_items"][0])
    assert brief(memd, query=prompt) == ""
    assert "credit notes" not in brief(memd)
    assert "Sort the refunds" in brief(memd)
    assert reply["id"] in [hit["id"] for hit in memd.hits("invoices")]

    memd.call("mutes.add", message=episode["message"])
    assert brief(memd) == ""
    assert [kind for kind, _ in muted(memd)] == ["message", "open_item", "message"]
    memd.call("forget", message=reply["id"])
    assert len(mutes.load(memd.core.db)) == 1


def test_a_mute_goes_once_all_that_it_came_from_is_forgotten_and_no_backup_returns_it(memd, home):
    ask(memd, "mutes.add", lesson=work(memd, home))
    first, *others = memd.sessions()
    memd.call("mutes.add", message=ask(memd, "episodes", session=first["id"])["episodes"][0]["message"])
    backup = memd.call("backup", path=str(home / "saved.duckdb"))
    own_backup = memd.call("backup")
    memd.call("forget", session=first["id"])
    assert len(mutes.load(memd.core.db)) == 1
    assert remedies(memd, error=ERROR) == []
    for session in others:
        memd.call("forget", session=session["id"])
    assert mutes.load(memd.core.db) == []
    memd.call("restore", path=backup["path"])
    assert mutes.load(memd.core.db) == []
    with closing(Database(Path(own_backup["path"]), read_only=True)) as copy:
        assert mutes.load(copy) == []


def test_a_restore_brings_the_mutes_to_a_new_store_and_renews_none_that_was_lifted(memd, home):
    work(memd, home)
    mute = ask(memd, "mutes.add", command="cargo test")
    backup = memd.call("backup", path=str(home / "saved.duckdb"))
    fresh = type(memd)(home.another("fresh"))
    try:
        fresh.call("restore", path=backup["path"])
        assert commands(fresh) == ["cargo clippy"]
        fresh.call("mutes.update", id=mute["id"], muted=False)
        fresh.call("restore", path=backup["path"])
        assert "cargo test" in commands(fresh)
    finally:
        fresh.stop()


def test_a_mute_follows_its_project_into_a_merge(memd, home):
    work(memd, home)
    work(memd, home, SHOP)
    ask(memd, "mutes.add", command="cargo test")
    memd.call("projects.merge", project=API, into=SHOP)
    assert commands(memd, project=SHOP) == ["cargo clippy"]
    assert muted(memd, project=SHOP) == [("command", "cargo test")]


def test_a_call_reaches_only_what_exists_within_its_grant(memd, home):
    work(memd, home)
    mute = ask(memd, "mutes.add", command="cargo test")
    message = ask(memd, "episodes")["episodes"][0]["message"]
    for grant in (Grant(("ann",), (), ("read", "write")), Grant(("owner",), (SHOP,), ("read", "write"))):
        assert memd.call_with(grant, "mutes.list") == {"mutes": []}
        with pytest.raises(NotFound):
            memd.call_with(grant, "mutes.update", id=mute["id"], muted=False)
        with pytest.raises(NotFound):
            memd.call_with(grant, "mutes.add", message=message)
    with pytest.raises(NotFound, match="no command 'make'"):
        ask(memd, "mutes.add", command="make")
    with pytest.raises(Invalid, match="one of"):
        ask(memd, "mutes.add", command="cargo test", message=message)
