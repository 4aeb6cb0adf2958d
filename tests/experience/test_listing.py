"""Which episodes a list of recent work shows."""

import pytest

from memd.display.work import worth_listing
from memd.text.tasks import task_in
from tests.experience.work import ask, brief, episodes, on_day


def listed(memd):
    return [episode["title"] for episode in worth_listing(episodes(memd))][::-1]


@pytest.mark.parametrize(
    ("prompt", "task"),
    [
        ("Yeah, let's also drop the legacy importer. It is unused.", "drop the legacy importer"),
        ("2. Rename the tariff table", "Rename the tariff table"),
        ("could you look into the slow quotes for me?", "look into the slow quotes"),
        ("can you add this to the manual?", ""),
        ("can you explain the tariffs?", ""),
        ("build is failing on arm64", ""),
        ("ok, fix the first two", ""),
    ],
)
def test_a_task_is_a_request_to_do_something_that_it_names(prompt, task):
    assert task_in(prompt) == task


def test_questions_along_the_way_are_left_out_unless_a_session_had_nothing_else(memd, home):
    session = on_day(home, 1).user("where are the tariffs read?").assistant("They are read in the loader.")
    session.user("cache the tariffs").edited("a.py").assistant("They are cached for an hour.")
    session.user("can you review the loader?").assistant("The loader leaks a file handle.")
    session = on_day(home, 2).user("why is the footer dark?").assistant("The theme makes it dark.")
    session.user("and where is the theme set?").assistant("It is set in the layout.")
    assert listed(memd) == ["cache the tariffs", "review the loader", "why is the footer dark?"]


def test_a_scripted_run_is_marked_and_listed_only_if_it_changed_something(memd, home):
    on_day(home, 1, entrypoint="sdk-cli").user("Review the tariff patch").assistant("The patch lacks a test.")
    assert listed(memd) == ["Review the tariff patch"]
    on_day(home, 2, entrypoint="sdk-cli").user("Update the tariff table").edited("tariffs.csv")
    on_day(home, 3).user("why is the footer dark?").assistant("The theme makes it dark.")
    assert listed(memd) == ["Update the tariff table", "why is the footer dark?"]
    assert [session["scripted"] for session in ask(memd, "sessions.list")["sessions"]] == [False, True, True]


def test_the_small_edits_of_one_session_leave_room_in_the_brief_for_earlier_work(memd, home):
    on_day(home, 1).user("cache the tariffs").edited("a.py").committed("5e1f00d", "Cache the tariffs")
    session = on_day(home, 2)
    for part in ("footer", "header", "sidebar", "banner", "menu"):
        session.user(f"adjust the {part}").edited(f"{part}.css").assistant(f"The {part} is narrower.")
    text = brief(memd)
    assert "Cache the tariffs" in text
    assert text.count(".css)") == 2
