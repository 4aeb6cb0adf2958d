"""One test for each signal. Of equal matches the later comes first, so the one that should win is saved first."""

import math
from datetime import date, timedelta

import numpy as np
import pytest

from memd.recall import dates, ranking
from memd.recall.query import parse
from memd.recall.relevance import MessageRelevance
from tests.support.writers import Claude

TODAY = date(2026, 3, 11)  # A Wednesday.


def explained(memd, query, **params):
    return {hit["snippet"]: hit["explanation"] for hit in memd.hits(query, explain=True, **params)}


def test_a_named_speaker_goes_before_one_who_only_names_them(memd):
    memd.save("Zoë: my kayak is red", "Bo: Zoë, my kayak is blue", session="a", actor="club")
    memd.save(*["Zoë: hello", "Bo: hello"] * 3, session="b", actor="club")
    assert memd.snippets("what colour is zoe's kayak?")[0] == "Zoë: my kayak is red"
    assert memd.snippets("what colour is Bo's kayak?")[0] == "Bo: Zoë, my kayak is blue"
    memd.save("We met Zoë at home", session="c", actor="other")
    memd.save("a kayak", session="d", actor="other")
    assert explained(memd, "Zoë kayak", actor="other")["We met Zoë at home"]["parts"]["words"] > 0.3


def test_a_label_is_not_taken_for_a_speaker(memd):
    memd.save(*[f"Error: disk {n}" for n in range(3)], *[f"an error in step {n}" for n in range(12)])
    assert not any("speaker" in why["factors"] for why in explained(memd, "Error disk").values())


def test_a_question_about_oneself_prefers_ones_own_words(memd):
    memd.save("the ferry leaves at nine", session="a")
    memd.save("the ferry leaves at ten", session="b", role="assistant")
    assert memd.snippets("when did I say the ferry leaves?")[0].endswith("nine")
    assert memd.snippets("when did you tell me the ferry leaves?")[0].endswith("ten")


def test_a_date_in_the_question_prefers_what_was_said_then(memd):
    for month in (3, 6, 9):
        memd.save("we tuned the cache", session=str(month), time=f"2025-0{month}-10T12:00:00Z")
    assert [hit["time"][5:7] for hit in memd.hits("the cache in March 2025")] == ["03", "09", "06"]
    assert memd.hits("the cache on 8 June 2025")[0]["time"][5:7] == "06"


def test_what_was_said_on_the_named_days_is_found_among_hundreds_of_slightly_better_matches(memd):
    assert memd.hits("tuned cache in March 2025") == []
    memd.save(wanted := "tuned cache once more", session="then", time="2025-03-10T12:00:00Z")
    memd.save(*(f"tuned cache {n}" for n in range(500)), session="later", time="2025-09-10T12:00:00Z", role="tool")
    memd.save("we tuned the cache", session="theirs", time="2025-03-11T12:00:00Z", actor="guest")
    assert wanted not in memd.snippets("tuned cache")
    assert memd.snippets("tuned cache in March 2025", actor="owner")[0] == wanted
    assert len(memd.hits("tuned cache in March 1999")) == 10


@pytest.mark.parametrize(
    ("text", "first", "days"),
    [
        ("on July 8th, 2025", "2025-07-08", 1),
        ("the 8th of Jul 2025", "2025-07-08", 1),
        ("2025-12-31", "2025-12-31", 1),
        ("December 2025", "2025-12-01", 31),
        ("in February", "2026-02-01", 28),
        ("on 29 February", "2024-02-29", 1),
        ("in 2024", "2024-01-01", 366),
        ("yesterday", "2026-03-10", 1),
        ("on Wednesday", "2026-03-04", 1),
        ("last week", "2026-03-02", 7),
        ("last month", "2026-02-01", 28),
        ("this year", "2026-01-01", 365),
        ("3 days ago", "2026-03-08", 1),
        ("a couple of weeks ago", "2026-02-22", 7),
    ],
)
def test_dates_are_read_as_people_write_them(text, first, days):
    start = date.fromisoformat(first)
    assert dates.find_periods(f"what broke {text}?", TODAY)[-1] == (start, start + timedelta(days))


def test_what_only_looks_like_a_date_is_none():
    assert dates.find_periods("this may march on port 2024 in decimal, 2025-13-45, 31 June, 999 years ago", TODAY) == []


def test_the_reply_that_ends_a_turn_comes_with_its_prompt(memd, home):
    chat = Claude(home).user("why is the importer stalling?").assistant("Let me look.").tool("Bash", {}, "...")
    chat.assistant("Still reading.").assistant("A lock was never released.").user("thanks")
    memd.settle()
    why = explained(memd, "importer stalling", mode="hybrid")
    assert list(why) == ["why is the importer stalling?", "A lock was never released.", "Let me look."]
    assert "prompt" in why["A lock was never released."]["parts"] and why["Let me look."]["factors"]["role"] < 1


def test_a_match_gains_from_its_neighbours_and_its_session(memd):
    memd.save("harbour tides", "crane one", session="a")
    memd.save("harbour tides", "nothing", "crane two", session="b")
    memd.save("crane six", session="c")
    assert [text[6:] for text in memd.snippets("harbour tides crane") if "crane" in text] == ["one", "two", "six"]


def test_very_short_and_very_long_messages_count_for_less(memd):
    memd.save(*("gasket " + "word " * count for count in (0, 80, 900)))
    hits = memd.hits("gasket", explain=True)
    assert sorted("length" in hit["explanation"]["factors"] for hit in hits) == [False, True, True]
    assert explained(memd, "gasket")["gasket"]["factors"]["length"] < 0.8


def test_what_all_candidates_share_does_not_order_them():
    topic, detail, other = np.eye(3)
    candidates = np.array([0.6 * topic + 0.5 * detail + 0.6 * other, *[topic] * 50])
    query = 0.9 * topic + 0.44 * detail
    assert (candidates @ query).argmax() != ranking.centred_cosines(candidates, query).argmax() == 0


def test_a_mistyped_word_is_mended_unless_the_very_word_is_asked_for(memd):
    memd.save("the migrations ran", session="a")
    memd.save("bought a planet", session="b")
    memd.save("bought a planer", session="c")
    for typed in ("migratoins", "migrtion", "migrattion", "migrasion"):
        assert memd.snippets(typed, mode="hybrid") == ["the migrations ran"]
    assert memd.snippets("planer", mode="hybrid") == ["bought a planer"]
    assert (
        memd.hits("migrtion") == memd.hits('"migrtion"', mode="hybrid") == memd.hits("migrtion.py", mode="hybrid") == []
    )


def test_a_weak_match_is_context_only_beside_a_convincing_one(memd):
    memd.save("anything")
    judge = MessageRelevance(
        parse("why did the nightly export to the archive bucket fail"), memd.core.indexer.snapshot()[0]
    )
    weak, strong, far = ("a key had expired", 0.4), ("the nightly export broke", 0.5), ("lunch", 0.1)
    assert judge.are_relevant([weak, far]) == [False, False]
    assert judge.are_relevant([weak, strong, far]) == [True, True, False]


def test_explain_accounts_for_the_score(daemon, home):
    daemon.save("the gasket leaks", "a new gasket")
    daemon.settle()
    assert "explanation" not in daemon.hits("gasket")[0]
    for hit in daemon.hits("my gasket", explain=True):
        total = sum(hit["explanation"]["parts"].values()) * math.prod(hit["explanation"]["factors"].values())
        assert hit["score"] == pytest.approx(math.tanh(total / 3), abs=0.002)
    assert " from (words 1.00 + " in home.cli("search", "gasket", "--explain").stdout
