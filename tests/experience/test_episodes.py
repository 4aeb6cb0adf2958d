"""A request, its follow-ups and what came of it."""

import pytest

from memd.errors import Invalid
from tests.experience.work import Work, ask, brief, episodes, on_day
from tests.support.homes import API
from tests.support.writers import Gemini, append

PLAN = "Implement the following plan:\n\n# Plan: Cache the tariffs\n\n## Context\nEach quote reads them from disk.\n"


def requests(memd, **params):
    return [episode["request"] for episode in episodes(memd, **params)]


def shas(episode):
    return [commit["sha"] for commit in episode["commits"]]


def test_an_episode_has_its_follow_ups_and_all_that_came_of_them(memd, home):
    session = on_day(home, 1, gitBranch="main").user("sort the invoices by due date").edited("app/invoices.py")
    session.assistant("Invoices are now ordered by due date, oldest first.").user("commit")
    session.ran("git switch -c due-dates", "Switched to a new branch 'due-dates'")
    session.ran('git commit -am "Sort invoices"', "[due-dates 5e1f00d] Sort invoices").assistant("Committed.")
    session.user("then push, with a changelog").ran("gh pr create --fill", "https://git.example.com/acme/api/pull/7")
    (episode,) = episodes(memd)
    assert episode["request"] == "sort the invoices by due date"
    assert episode["outcome"] == "Invoices are now ordered by due date, oldest first."
    assert (episode["files"], shas(episode), episode["branch"]) == (["app/invoices.py"], ["5e1f00d"], "due-dates")
    assert episode["pull_requests"] == ["https://git.example.com/acme/api/pull/7"]


def test_a_plans_heading_is_its_title(memd, home):
    on_day(home, 1).user(PLAN).edited("tariffs.py")
    assert episodes(memd)[0]["title"] == "Cache the tariffs"


def test_an_edit_that_failed_or_was_only_a_read_does_not_count(memd, home):
    session = on_day(home, 1).user("sort the invoices").tool("Read", {"file_path": f"{API}/a.py"}, "x = 1")
    session.tool("Edit", {"file_path": f"{API}/b.py"}, "String to replace not found", error=True)
    assert episodes(memd)[0]["files"] == []


def test_a_commit_belongs_to_each_request_whose_edits_it_holds(memd, home):
    session = on_day(home, 1).user("sort the invoices").edited("invoices.py").assistant("They are sorted by date.")
    session.user("try a darker footer").edited("footer.css").assistant("The footer is dark grey.")
    session.user("describe the sorting in the manual").edited("docs/a.md").committed(
        "5e1f00d", "Sort", "invoices.py docs"
    )
    assert requests(memd, commit="5E1F00D" + "0" * 33) == ["describe the sorting in the manual", "sort the invoices"]
    assert not requests(memd, commit="5e1f00e")


def test_a_commit_that_was_only_shown_is_not_the_episodes(memd, home):
    on_day(home, 1).user("read the log").ran("cat old.log", "[main 5e1f00d] Sort invoices")
    assert not requests(memd, commit="5e1f00d")


def test_a_quiet_commit_is_known_by_its_subject(memd, home):
    command = "git commit -q -m \"$(cat <<'EOF'\nSort invoices\n\nThe oldest come first.\nEOF\n)\""
    on_day(home, 1).user("commit").ran(command, "(no output)")
    (episode,) = episodes(memd)
    assert (episode["title"], shas(episode)) == ("Sort invoices", [""])


@pytest.mark.parametrize("commit", ["5e1f", "main", "5e1f00d; rm"])
def test_what_is_no_hash_is_refused(memd, commit):
    with pytest.raises(Invalid, match="seven or more digits"):
        episodes(memd, commit=commit)


def test_a_file_is_found_however_it_is_named(memd, home):
    on_day(home, 1).user("sort the invoices").edited("app/invoices.py")
    on_day(home, 2, f"{API}/.claude/worktrees/dates").user("format the dates").edited("app/invoices.py")
    on_day(home, 3, "/home/dev/shop").user("another project's task").edited("app/invoices.py")
    both = ["format the dates", "sort the invoices"]
    for name in ("app/invoices.py", "./app/invoices.py", "invoices.py", "app", f"{API}/app/invoices.py"):
        assert requests(memd, file=name) == both, name
    assert requests(memd, project=None, file=f"{API}/app/invoices.py") == both
    assert not requests(memd, file="voices.py")


def test_a_subagents_work_is_its_parents(memd, home):
    parent = on_day(home, 1).user("sort the invoices").assistant("A subagent has sorted them by date.")
    parent.count = 100
    parent.user("darken the footer")
    subagent = Work(home, name="agent-a1", path=parent.path.with_suffix("") / "subagents/agent-a1.jsonl")
    subagent.count = 1
    subagent.user("Sort them.").edited("app/invoices.py")
    assert requests(memd, file="app/invoices.py") == ["sort the invoices"]
    assert len(episodes(memd)) == 2


def test_what_a_fork_copied_counts_once(memd, home):
    original = on_day(home, 1).user("sort the invoices").edited("app/invoices.py").assistant("They are sorted by date.")
    on_day(home, 2).write(original.path.read_bytes()).user("darken the footer")
    assert requests(memd) == ["darken the footer", "sort the invoices"]


def test_pages_have_every_episode_once(memd, home):
    for day in range(1, 6):
        on_day(home, day).user(f"invoice task number {day}")
    for query in (None, "invoice"):
        first = ask(memd, "episodes", limit=3, query=query)
        second = ask(memd, "episodes", limit=3, query=query, cursor=first["next"])
        assert len({episode["message"] for episode in first["episodes"] + second["episodes"]}) == 5
        assert second["next"] is None


def test_episodes_are_narrowed_by_time_and_by_query(memd, home):
    on_day(home, 1).user("speed up the quotes").assistant("The tariffs were read from disk each time.")
    on_day(home, 5).user("darken the footer")
    assert requests(memd, since="2026-03-03") == ["darken the footer"]
    assert requests(memd, until="2026-03-03") == requests(memd, query="tariffs") == ["speed up the quotes"]


def test_what_a_reply_leaves_open_is_noted(memd, home):
    reply = "The quotes are cached.\n\n**Remaining work:**\n- Expire the cache\n- Measure it\n\nAll tests pass."
    on_day(home, 1).user("cache the quotes").assistant(reply)
    on_day(home, 2).user("darken the footer").assistant("It is dark grey. No threads are still open.")
    (episode,) = episodes(memd, unfinished=True)
    assert episode["open_items"] == ["Expire the cache", "Measure it"]


def test_the_to_do_list_of_work_that_broke_off_is_left_open(memd, home):
    todos = [{"content": "Add the table", "status": "completed"}, {"content": "Fill the table", "status": "pending"}]
    on_day(home, 1).user("move the tariffs to the database").tool("TodoWrite", {"todos": todos}, "ok")
    assert episodes(memd)[0]["open_items"] == ["Fill the table"]


def test_a_plan_that_the_agent_put_forward_is_its_title(memd, home):
    session = on_day(home, 1).user("hmm, the quotes feel slow?")
    session.tool("ExitPlanMode", {"plan": "# Plan: Cache the tariffs\n\nThey are read from disk."}, "Approved")
    assert episodes(memd)[0]["title"] == "Cache the tariffs"


def test_what_later_edits_of_the_session_followed_is_not_unfinished(memd, home):
    session = on_day(home, 1).user("cache the quotes").assistant("They are cached. The expiry still needs to be added.")
    assert episodes(memd, unfinished=True)
    session.user("expire the quotes hourly").edited("cache.py")
    assert not episodes(memd, unfinished=True)


def test_a_commit_that_a_hook_printed_is_not_the_episodes(memd, home):
    output = "[main 0000000] Upload the walrus folder\n[main 5e1f00d] Sort invoices"
    on_day(home, 1).user("commit").ran('git commit -am "Sort invoices"', output)
    assert shas(episodes(memd)[0]) == ["5e1f00d"]


def test_a_commit_in_another_repository_is_not_this_projects_recent_work(memd, home):
    session = on_day(home, 1, gitBranch="main").user("sort the invoices by due date").edited("invoices.py")
    session.ran('git -C /tmp/trial commit -m "walrus"', "[trial (root-commit) 5e1f00d] walrus")
    assert "sort the invoices by due date (edited invoices.py)" in brief(memd)
    assert episodes(memd)[0]["branch"] == "main"


def test_an_amended_commit_gives_way_and_is_still_found_by_its_hash(memd, home):
    session = on_day(home, 1).user("sort the invoices").edited("my invoices/é.py").assistant("They are sorted by date.")
    session.user("try a darker footer").edited("a.css").committed("1111111", "Sort", r"my\ invoices a.css")
    session.ran("git commit --amend --no-edit", "[main 2222222] Sort")
    assert [shas(episode) for episode in episodes(memd)] == [["2222222"], ["2222222"]]
    assert len(episodes(memd, commit="1111111")) == 2


def test_each_quiet_commit_counts_and_a_dry_run_does_not(memd, home):
    session = on_day(home, 1).user("コミットして").ran('git commit -qm "One" a.py && git commit -qam "Two"', "")
    session.ran('git commit --dry-run -m "Three"', "Changes to be committed:")
    (episode,) = episodes(memd)
    assert [commit["subject"] for commit in episode["commits"]] == ["One", "Two"]
    assert episode["title"] == "One"


def test_a_request_that_was_taken_back_is_not_in_the_brief_as_work(memd, home):
    chat = Gemini(home).say("user", "move the walrus tariffs to the database")
    chat.tool("write_file", {"file_path": f"{API}/tariffs.py", "content": "x"}, "Written.")
    chat.say("gemini", "They are moved. The walrus index still needs to be added.")
    (chat.path.parent.parent / ".project_root").write_text(API)
    assert "## Left open" in brief(memd)
    append(chat.path, {"$rewindTo": chat.messages[0]["id"]})
    text = brief(memd)
    assert "## Recent work" not in text
    assert "## Left open" not in text


def test_a_file_that_was_changed_through_the_shell_is_the_episodes(memd, home):
    session = on_day(home, 1).user("rename the tariff").ran("cd app && sed -i 's/rate/tariff/' quotes.py /tmp/a.py")
    session.ran("sed -i 's/a/b/' gone.py; ls", "sed: can't read gone.py").failed("sed -i 's/a/' bad.py", "")
    (episode,) = episodes(memd, file="app/quotes.py")
    assert episode["files"] == ["app/quotes.py"]
    details = memd.call("episodes.get", session=episode["session"], message=episode["message"])
    assert [edit["files"] for edit in details["edits"]] == [["app/quotes.py"]]


def test_a_later_request_is_named_by_its_task_or_else_by_what_was_done(memd, home):
    session = on_day(home, 1).user("why are the quotes slow?").assistant("They read the tariffs from disk.")
    session.user("ok, can you cache the tariffs please? They rarely change").edited("a.py").assistant(
        "They are cached."
    )
    session.user("the footer looks odd now").edited("b.css").committed("5e1f00d", "Align the footer", "b.css")
    session.assistant("It is aligned with the table.").user("--- FAIL: TestQuote (0.1s)").edited("quote.go")
    session.assistant("Found it. I've added a lock around the cache.\n\n| File |\n|---|\n| quote.go |")
    session.user("cache.go:12: undefined: mu").edited("app/cache.go").assistant("It was a typo in the name.")
    found = episodes(memd)[::-1]
    assert [episode["title"] for episode in found] == [
        "why are the quotes slow?",
        "cache the tariffs",
        "Align the footer",
        "Added a lock around the cache",
        "Edited cache.go",
    ]
    assert "---" not in found[3]["outcome"]
    text = brief(memd)
    assert "cache the tariffs (edited a.py)" in text
    assert "undefined: mu (edited" not in text


def test_a_last_request_that_means_nothing_alone_is_told_after_what_it_follows(memd, home):
    session = on_day(home, 1).user("raise the coverage of the tariffs").assistant("Two thresholds are still too low.")
    session.user("address it then, the thresholds")
    text = brief(memd)
    assert text.index("Two thresholds are still too low.") < text.index("address it then")


def test_the_requests_whose_edits_one_commit_holds_keep_their_own_titles(memd, home):
    session = on_day(home, 1).user("sort the invoices").edited("a.py").assistant("They are sorted by date.")
    session.user("rename the tariff column").edited("b.py").assistant("It is called rate.")
    session.user("the footer is off by a pixel").edited("c.css").committed("5e1f00d", "Tidy the invoice page")
    titles = [episode["title"] for episode in episodes(memd)]
    assert titles == ["Tidy the invoice page", "rename the tariff column", "sort the invoices"]
