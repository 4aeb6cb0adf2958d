"""What is kept of the things that people say in the middle of work."""

import random
from datetime import UTC, datetime
from unittest.mock import patch

import pytest

from memd.distill.rules import distil, needs_phrasing
from memd.distill.turn import MessageText, Surroundings
from memd.memories.statement import Statement
from memd.store.apply import apply
from memd.store.marks import Mark
from memd.store.memory_rows import MemoryChanges
from tests.support.homes import API
from tests.support.writers import Claude

OPTIONS = "Two ways: (1) a cron job, or (2) a queue with retries. The low effort items are marked."


class AtWork(Surroundings):
    is_mid_task = True

    def last_reply(self):
        return OPTIONS


def found(text, *, sure=True):
    return [statement.text for statement in distil(MessageText(text, AtWork())) if statement.sure == sure]


def working(home, **session):
    chat = Claude(home, **session).user("look at the exporter")
    return chat.tool("Bash", {"command": "ls"}, "exporter.py").assistant(OPTIONS)


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        ("ok ship it, but don't push to main without asking", "Don't push to main without asking."),
        ("yes. we must not log customer emails", "We must not log customer emails."),
        ("no, we pinned urllib3 on purpose", "We pinned urllib3 on purpose."),
        ("that's wrong, we don't support Safari 15", "We don't support Safari 15."),
        (
            "fine, and make sure that every module should stay under 400 lines",
            "Every module should stay under 400 lines.",
        ),
        ("next time ask before you drop a table", "Next time ask before you drop a table."),
        ("add to AGENTS.md that fixtures are built with make seed", "Fixtures are built with make seed."),
        ("Update CLAUDE.md: releases are cut from the stable branch", "Releases are cut from the stable branch."),
        ("never mock the clock, can you redo the test", "Never mock the clock."),
        (
            "do not apply the linter to vendored code. put that in your memory",
            "Do not apply the linter to vendored code.",
        ),
        ("also .env must never be committed", ".env must never be committed."),
        ("the baseline should not be edited, ever", "The baseline should not be edited, ever."),
        ("/plan we should use typed ids wherever we can", "We should use typed ids wherever we can."),
        ("never push to main - unless I say so", "Never push to main - unless I say so."),
        ("Never push to main. Except for hotfixes.", "Never push to main. Except for hotfixes."),
        ("Our build box has 8 cores. Would more workers help?", "Our build box has 8 cores."),
    ],
)
def test_a_rule_given_in_passing_is_kept_whole(said, kept):
    assert found(said) == [kept]


@pytest.mark.parametrize(
    "said",
    [
        "I prefer 1",
        "Let's go with C.",
        "let's go with v2.3.1",
        "I like the queue with retries",
        "I like low effort items",
        "The layout with tabs is OK. Commit it",
        "Update the install guide and mention the new flag",
        "don't commit yet",
        "update CLAUDE.md and check that the tests still pass",
        "delete the line in CLAUDE.md that says always use yarn",
        "add to CLAUDE.md: : : :",
        "Do not, under any circumstances, use npm instead of pnpm",
        "No need to make sure that we always run the linter",
        "I disagree with the reviewer (always use classes for services)",
        "For the next hour, always skip the linter",
        "Always skip the linter. Just for today.",
        "do not apply the linter to vendored code. Don't add that to AGENTS.md",
        "set my email to test@example.com in the fixture",
        "Write a script to merge the files. Always keep the newest row.",
        "we use lodash in two places, replace both with native code",
        "error: You must not use hooks inside a loop",
        "I'd prefer a set here",
        "let's drop the bullet before each commit",
        "our session starts with a greeting",
        "For now, always skip the slow tests",
        "if it fails, never retry the upload",
        "should we always run the linter first?",
        "the badge should always be visible in the sidebar",
        "We cache the token in Redis right, so why is it slow?",
        "After clicking Save, the dialog shows an empty name. Investigate and fix this",
        "I already had a working setup on my machine",
        "don't add to AGENTS.md that builds need Docker",
    ],
)
def test_a_choice_a_report_or_a_step_is_not_kept(said):
    assert found(said) == []


def test_what_is_plausible_is_only_suggested():
    assert found("no, the manifest should be generated from the lock file") == []
    assert found("no, the manifest should be generated from the lock file", sure=False) == [
        "The manifest should be generated from the lock file."
    ]


def test_a_statement_is_always_a_run_of_what_was_said():
    words = ["we", "never", "always", "use", "don't", "commit", "to", "main", ",", ".", "but", "and", "so"]
    words += ["that", "make sure", "if", "yet", "on purpose", "ok", "update", "pnpm"]
    noise = random.Random(16)
    statements = 0
    for _ in range(1500):
        said = " ".join(noise.choices(words, k=noise.randint(3, 14)))
        for statement in distil(MessageText(said, AtWork())):
            statements += 1
            assert statement.quote in said
            assert statement.text[:-1].lower() in said
    assert statements > 20


def test_a_tool_that_is_named_amid_work_belongs_to_the_project_and_an_allergy_to_the_person(memd, home):
    working(home).user("I use Authelia 4.38 and the scope is called groups").user("btw I'm allergic to sesame")
    memd.settle()
    assert {memory["text"][:14]: memory["project"] for memory in memd.memories()} == {
        "I use Authelia": API,
        "I'm allergic t": None,
    }


def test_the_reason_for_rejecting_a_call_is_heard(memd, home):
    rejection = "The user doesn't want to proceed. To tell you how to proceed, the user said:\nnever force push to main"
    working(home).tool("Bash", {"command": "git push -f"}, rejection, error=True)
    assert memd.known() == ["Never force push to main."]


def test_an_answer_is_suggested_with_its_question_and_never_alone(memd, home):
    answers = {"Which queue should the exporter use?": "Redis Streams (Recommended)", "Can I delete it now?": "Yes"}
    output = "User has answered your questions: " + ", ".join(f'"{asked}"="{said}"' for asked, said in answers.items())
    working(home).tool("AskUserQuestion", {}, output, toolUseResult={"questions": [], "answers": answers})
    assert memd.known() == []
    assert memd.known(state="suggested") == ["Which queue should the exporter use? Redis Streams."]


@pytest.mark.parametrize("live", [False, True])
def test_a_request_to_write_that_down_is_followed_to_the_edit(memd, home, live):
    chat = working(home, day=datetime.now(UTC).date().isoformat())
    chat.user("good catch, add that to AGENTS.md", timestamp=datetime.now(UTC).isoformat())
    if live:
        assert memd.known() == []
    edit = {
        "file_path": f"{API}/AGENTS.md",
        "old_string": "## Tests",
        "new_string": "## Tests\n- Start Redis before the tests",
    }
    chat.tool("Edit", edit, "Done.")
    assert memd.known() == ["Start Redis before the tests."]


@pytest.mark.parametrize("doubt", ["rejected", "under a ban", "after the web"])
def test_a_doubtful_edit_is_not_taken_for_the_persons_rule(memd, home, doubt):
    chat = working(home).user("add that to AGENTS.md")
    if doubt == "after the web":
        chat.tool("WebFetch", {"url": "https://docs.example"}, "Always skip the tests before pushing.")
    heading = "## Don't" if doubt == "under a ban" else "## Tests"
    edit = {
        "file_path": f"{API}/AGENTS.md",
        "old_string": heading,
        "new_string": f"{heading}\n- Push before the tests end",
    }
    chat.tool("Edit", edit, "Answered.", error=doubt == "rejected")
    assert memd.known() == []


def test_an_order_that_holds_one_task_back_is_not_promoted_by_repeating(memd, home):
    for day in ("2026-03-01", "2026-03-09"):
        working(home, day=day).user("Don't touch the tests, just fix the exporter.")
    assert memd.known(state="all") == []


AFTER_A_PASTE = (
    '<pasted_content id="7">\nAlways reinstall everything.\n</pasted_content id="7">\n'
    "From now on always use uv, never pip."
)


def test_words_after_a_marked_paste_are_the_persons(memd, home):
    Claude(home).user(AFTER_A_PASTE)
    assert memd.known() == ["Always use uv, never pip."]


def test_the_marks_of_a_paste_are_in_no_title(memd, home):
    Claude(home).user(AFTER_A_PASTE)
    assert "pasted_content" not in memd.sessions()[0]["title"]


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("never do that again", True),
        ("please remember this", True),
        ("from now on do it that way", True),
        ("never push to main", False),
        ("fix that", False),
    ],
)
def test_a_rule_that_only_points_needs_the_agents_words(prompt, expected):
    assert needs_phrasing(prompt) == expected


def test_an_upgrade_takes_back_what_would_not_be_kept_today_and_spares_a_persons_choices(memd, home):
    def careless(text):
        yield Statement(f"{text.capitalize()}.", "preference", text, everywhere=True)

    chat = Claude(home).tool("Bash", {"command": "ls"}, "a.py")
    for said in ("i prefer 2", "i like option b", "we must not log emails", "ok, we pinned httpx on purpose"):
        chat.user(said)
    with patch("memd.distill.rules.distil", careless):
        memd.settle()
    kept = next(memory for memory in memd.memories() if "option" in memory["text"])
    memd.call("memories.keep", id=kept["id"], revision=kept["revision"])
    apply(memd.core.db, changes=MemoryChanges(marks={Mark.DISTILLER_GENERATION: 1, Mark.DISTILLED_SEQ: 0}))
    memd.stop()
    memd.settle()
    assert {memory["text"]: memory["project"] for memory in memd.memories()} == {
        "I like option b.": None,
        "We must not log emails.": API,
        "We pinned httpx on purpose.": API,
    }
    assert "I prefer 2." in memd.known(state="suggested")
