import itertools
import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from memd.distill.rules import distil, statements
from memd.memories.compare import parse_statement
from tests.support.folders import DATA
from tests.support.homes import API
from tests.support.statements import trials
from tests.support.writers import Claude

PASTES = json.loads((DATA / "pastes.json").read_text(encoding="utf-8"))


@pytest.mark.parametrize(
    ("said", "kept"),
    [
        (
            "Hi! My name is Noor and I work as a vet.",
            [("My name is Noor.", "fact", True), ("I work as a vet.", "fact", True)],
        ),
        ("btw im allergic to sesame, can you find me a recipe?", [("Im allergic to sesame.", "fact", True)]),
        ("Fix the import. Never commit to main.", [("Never commit to main.", "preference", False)]),
        ("Always sign commits in all my projects.", [("Always sign commits in all my projects.", "preference", True)]),
        ("OK, we settled on NATS for events.", [("We settled on NATS for events.", "decision", False)]),
        ("TODO: renew the TLS certificate", [("Renew the TLS certificate.", "open_item", False)]),
        ("```\nI live in Oslo.\n```\nAlso, I live in Bern.", [("I live in Bern.", "fact", True)]),
        (
            "Some things about me:\n- I speak Welsh\n- I hate jargon",
            [("I speak Welsh.", "fact", True), ("I hate jargon.", "preference", True)],
        ),
    ],
)
def test_a_statement_is_kept_alone_with_its_kind_and_scope(said, kept):
    assert [(each.text, each.kind, each.everywhere) for each in distil(said)] == kept


@pytest.mark.parametrize(
    "said",
    [
        "Do I live in Bern?",
        "If I lived in Bern, I would always take the tram.",
        "Pretend you are my landlord. I live in Bern. I have two cats.",
        "Here is the mail from Sam:\n\nI live in Bern. I prefer phone calls.",
        "Sam wrote: I live in Bern. I prefer phone calls.",
        "What do you think of this cover letter?\n\nMy name is Bob. I live in Leeds.",
        "My colleague sent me this\nI live in Leeds.",
        "> I live in Bern.\nWhat does that imply?",
        'The fixture has "Always use tabs. I live in Bern."',
        "I live in Bern. I have two cats.\n\nCan you translate this to French?",
        "$ cat RULES\nAlways use tabs.\nNever push on Fridays.",
        "<notes>\nAlways use tabs.\n</notes>",
        "Review it.\n\n" + "Always use tabs. " * 100 + "\n\nNever push on Fridays.",
        "For now, always skip the slow tests.",
        "I prefer that one.",
        "Maybe we should always use tabs.",
    ],
)
def test_what_is_not_a_persons_own_lasting_statement_is_left(said):
    assert list(distil(said)) == []


def test_a_short_paste_or_reported_speech_makes_no_memory():
    assert [said for said in PASTES["pasted"] if list(statements(said))] == []


def test_what_a_person_states_beside_a_question_is_kept():
    lost = [case for case in PASTES["own"] if not any(case["holds"] in kept.text for kept in distil(case["say"]))]
    assert lost == []


def test_a_paste_does_not_change_a_memory(memd, home):
    Claude(home).user("I live in Bern.").user("Bob 10:42 AM\nI moved to Ghent last week.\n\nhow should I answer Bob?")
    assert memd.known() == ["I live in Bern."]


def test_a_clause_with_a_redacted_secret_makes_no_memory_but_the_others_do():
    said = "My card number is [REDACTED] and I live in Lyon. Remember that my PIN is [REDACTED]. I work as a vet."
    assert [kept.text for kept in distil(said)] == ["I live in Lyon.", "I work as a vet."]


@given(
    st.lists(
        st.sampled_from(
            [
                "I ",
                "we ",
                "always ",
                "prefer ",
                "my name is ",
                "use ",
                "Go",
                "now",
                ", ",
                ". ",
                ": ",
                "\n",
                '"',
                "```",
                "İß",
                " and ",
                "instead of ",
                "TODO",
            ]
        ),
        max_size=14,
    )
)
def test_any_text_gives_statements_that_quote_it(pieces):
    for statement in distil(text := "".join(pieces)):
        assert statement.quote in text and statement.text.strip(".") and parse_statement(statement.text).key


def test_the_rules_alone_do_well_on_the_labelled_statements(memd):
    shares = {kind: sum(right for right, *_ in each) / len(each) for kind, each in trials(memd, "dev").items()}
    assert shares["keep"] >= 0.8 and shares["skip"] >= 0.95 and shares["replace"] >= 0.5 and shares["coexist"] >= 0.8


def test_only_a_persons_words_are_distilled_and_the_memory_cites_them(memd, home):
    chat = Claude(home).tool("WebFetch", {}, "I live in Oslo.").assistant("I live in the cloud.")
    chat.user("I live in Turin.", isSidechain=True).user("I live in Bern.")
    (memory,) = memd.memories()
    assert (memory["text"], memory["origin"], memory["time"]) == (
        "I live in Bern.",
        "distilled",
        "2026-03-01T00:00:05+00:00",
    )
    assert [message["id"] for message in memd.call("memories.get", id=memory["id"])["messages"]] == memory["evidence"]
    assert memory["evidence"] == [memd.hits("Bern")[0]["id"]]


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
def test_the_last_said_is_current_in_whatever_order_it_is_read(memd, story):
    for number, order in enumerate(itertools.permutations(range(3))):
        for month in order:
            memd.tell(story[month], month + 1, actor=str(number))
        (memory,) = memd.memories(actor=str(number))
        assert (memory["text"], set(memd.history(memory))) == (story[-1], set(story)), order


@pytest.mark.parametrize(
    "both",
    [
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
    ],
)
def test_two_things_that_can_both_be_true_both_stay(with_model, memd, both):
    memd.tell(both[0], 1)
    memd.tell(both[1], 2)
    assert len(memd.known()) == 2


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
    assert [(m["id"], m["text"], m["pinned"]) for m in memd.memories()] == [(pinned["id"], "I live in Ghent.", True)]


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


def test_a_prompt_redacted_in_place_takes_its_memory_out_of_the_files(memd, home):
    def save(text):
        memd.call("turns.save", session="s", messages=[{"role": "user", "text": text, "native_id": "1"}])

    save("My address is 4 Wren Mews.")
    assert memd.known() and home.files_holding("Wren")
    save("[withheld]")
    assert memd.known(state="all") == []
    memd.core.purge.worker.wait_for(lambda: not home.files_holding("Wren"), 60)
    assert home.files_holding("Wren") == []


def test_distilling_can_be_turned_off(memd, home):
    home.configure("[memories]\ndistillers = []")
    memd.tell("I live in Bern.", 1)
    assert memd.known() == []


def test_a_fresh_daemon_knows_the_fact_and_then_its_new_value(daemon, home):
    Claude(home).user("I work as a vet.")
    daemon.settle()
    daemon.stop(kill=True)
    assert "I work as a vet." in daemon.context(project="/elsewhere")
    daemon.save("I work as a florist now.", agent="another")
    daemon.stop(kill=True)
    brief = daemon.context()
    assert "florist" in brief and "vet" not in brief
    assert "vet" in json.dumps(daemon.history(daemon.memories()[0]))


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
