"""How a distilled statement updates, or leaves alone, the memories that are already there."""

import itertools

import pytest

from tests.support.homes import API
from tests.support.writers import Claude

BOTH_TRUE = [
    ("I like jazz.", "I like opera."),
    ("I speak French.", "I also speak German."),
    ("Never use Redis.", "Never use Kafka."),
    ("We use Postgres.", "We use Redis."),
    ("Always indent with tabs.", "Always indent Python with spaces."),
    ("Always run the linter before you push.", "From now on run the tests before you push."),
    ("Our staging server runs on port 81.", "Our demo server runs on port 82 now."),
    ("I live in Bern.", "My brother lives in Ghent now."),
    ("TODO: fix issue 123.", "TODO: fix issue 456."),
    ("Never edit src/generated.", "Never edit vendor/lib."),
    ("We support Python 3.11.", "We support Python 3.12."),
    ("I work at Initech.", "I work at night."),
    ("I have a dog named Rex.", "I now have a cat named Tom."),
    ("Never commit to main.", "Actually, always commit the lockfile."),
    ("I prefer dark mode.", "Actually I prefer short answers now."),
    ("I work at Initech.", "Remember that I joined a running club."),
    (
        "Remember that our penetration test with the outside auditors is booked for 4 March.",
        "Remember that our new billing test environment opens to every sales region on 9 June.",
    ),
    (
        "Always write the migration plan and its rollback steps before you touch the database schema.",
        "Actually I prefer a managed database now.",
    ),
    ("We donate to the animal shelter every year.", "Remember that we raised money for the animal shelter."),
    (
        "Our release train leaves in March.",
        "Our release party is in June, and can you help me now with finding a room that is large enough for it?",
    ),
]


def tell_each(memd, sayings):
    """Have the actors "0", "1" and so on each say one text in its month, and wait until all are distilled."""
    for actor, (text, month) in enumerate(sayings):
        memd.save(text, session=f"month {month}", actor=str(actor), project=API, time=f"2025-{month:02}-01T10:00:00Z")
    memd.settle()


def test_a_repeat_adds_evidence_and_no_revision(memd):
    memd.tell("I prefer aisle seats.", 1)
    (first,) = memd.memories()
    memd.tell("i really prefer aisle seats", 2)
    (again,) = memd.memories()
    assert (again["revision"], len(again["evidence"]), again["time"][:7]) == (first["revision"], 2, "2025-02")


@pytest.mark.parametrize(
    "story",
    [
        ["I live in Bern.", "I moved to Ghent last week.", "I live in Turin now."],
        ["I live in Bern.", "I live in Ghent.", "I live in Bern."],
        ["I work at a gym.", "I work at the Initech Group.", "I joined the Hooli Group last month."],
        ["We use Mocha.", "We switched from Mocha to Jest.", "We switched from Jest to Vitest."],
        [
            "Always keep lines under 80 columns.",
            "Always keep lines under 100 columns.",
            "Always keep lines under 120 columns.",
        ],
    ],
)
@pytest.mark.long_cases
def test_the_last_said_is_current_in_whatever_order_it_is_read(memd, story):
    orders = list(itertools.permutations(range(3)))
    for step in range(3):
        tell_each(memd, [(story[order[step]], order[step] + 1) for order in orders])
    for number, order in enumerate(orders):
        (memory,) = memd.memories(actor=str(number))
        assert (memory["text"], set(memd.history(memory))) == (story[-1], set(story)), order


@pytest.mark.long
def test_two_things_that_can_both_be_true_both_stay(with_model, memd):
    # Each pair has an actor of its own, so that the model is loaded only once.
    for position in (0, 1):
        tell_each(memd, [(pair[position], position + 1) for pair in BOTH_TRUE])
    merged = [pair for actor, pair in enumerate(BOTH_TRUE) if len(memd.known(actor=str(actor))) != 2]
    assert merged == []


def test_the_model_joins_a_change_that_shares_no_word(with_model, memd):
    memd.tell("I prefer paper books.", 1)
    memd.tell("Actually I prefer reading on a Kindle now.", 2)
    (memory,) = memd.memories()
    assert memd.history(memory) == ["I prefer paper books.", "I prefer reading on a Kindle now."]


def test_a_rule_in_one_project_leaves_anothers_alone(memd):
    memd.tell("Always use npm.", 1)
    memd.tell("Always use pnpm.", 2, project="/home/dev/web")
    assert (memd.known(project=API), memd.known(project="/home/dev/web")) == (["Always use npm."], ["Always use pnpm."])


def test_a_pin_carries_over_to_the_new_value(memd):
    memd.tell("I live in Bern.", 1)
    pinned = memd.edit(memd.memories()[0], pinned=True)
    memd.tell("I live in Ghent.", 3)
    memd.tell("I live in Turin.", 2)
    assert [(memory["id"], memory["text"], memory["pinned"]) for memory in memd.memories()] == [
        (pinned["id"], "I live in Ghent.", True)
    ]


def test_an_edit_is_never_undone(memd):
    memd.tell("I live in Bern.", 2)
    memd.edit(memd.memories()[0], text="I live near Bern.")
    memd.tell("I live in Bern.", 3)
    memd.tell("I live in Turin.", 1)
    memd.call("reindex")
    memd.stop()
    assert memd.known() == ["I live near Bern."]


def test_an_archive_is_never_undone_but_a_later_value_is_a_new_memory(memd):
    memd.tell("I live in Bern.", 2)
    memd.edit(memd.memories()[0], state="archived")
    memd.tell("I live in Bern.", 3)
    memd.tell("I live in Turin.", 1)
    assert memd.known() == []
    memd.tell("I live in Ghent.", 4)
    assert (memd.known(), memd.known(state="archived")) == (["I live in Ghent."], ["I live in Bern."])


def test_writing_a_new_value_by_hand_revises_the_distilled_one(memd):
    memd.tell("I live in Bern.", 1)
    assert memd.history(memd.call("memories.add", text="I live in Ghent.")) == ["I live in Bern.", "I live in Ghent."]
    assert "Bern" not in memd.context("where do I live")
    memd.save("I live in Bern now.")
    assert memd.known() == ["I live in Bern now.", "I live in Ghent."]


@pytest.mark.parametrize("typed_first", [True, False])
def test_a_scripts_prompt_never_replaces_what_was_typed(memd, home, typed_first):
    steps = [
        lambda: Claude(home).user("My name is Noor."),
        lambda: Claude(home, day="2026-04-01", entrypoint="sdk-py").user("My name is Test."),
    ]
    for step in steps if typed_first else steps[::-1]:
        step()
        memd.settle()
    assert "My name is Noor." in memd.known()
    Claude(home, day="2026-05-01").user("My name is Nora.")
    assert memd.known() == ["My name is Nora."]


def test_a_change_that_is_no_memory_alone_still_updates_the_one_that_it_restates(memd):
    memd.tell("Remember that my parcels go to the side door.", 1)
    for month, text in enumerate(("My parcels now go to the garage.", "My parcels now look heavy."), 2):
        memd.tell(text, month)
    memd.tell("Maybe my parcels now go to the shed. Do my parcels now go to the roof?", 4)
    assert memd.known() == ["My parcels now go to the garage."]


def test_a_statement_that_differs_in_a_sign_alone_is_a_new_value(memd):
    memd.tell("Remember that the offset is 5.", 1)
    memd.tell("Remember that the offset is -5.", 2)
    assert memd.known() == ["The offset is -5."]
