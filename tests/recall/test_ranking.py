"""One test for each signal. Of equal matches the later comes first, so the one that should win is saved first."""

import math

import numpy as np
import pytest

from memd.recall import ranking
from tests.support.writers import Claude


def explained(memd, query, **params):
    return {hit["snippet"]: hit["explanation"] for hit in memd.hits(query, explain=True, **params)}


def test_a_named_speaker_goes_before_one_who_only_names_them(memd):
    memd.save("Zoë: my kayak is red", "Bo: Zoë, my kayak is blue", session="a", actor="club")
    memd.save(*["Zoë: hello", "Bo: hello"] * 3, session="b", actor="club")
    assert memd.snippets("what colour is zoe's kayak?")[0] == "Zoë: my kayak is red"
    assert memd.snippets("what colour is Bo's kayak?")[0] == "Bo: Zoë, my kayak is blue"


def test_a_speakers_name_is_an_ordinary_word_in_a_scope_where_they_do_not_speak(memd):
    memd.save("Zoë: my kayak is red", "Bo: Zoë, my kayak is blue", *["Zoë: hello", "Bo: hello"] * 3, actor="club")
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
    wanted = "tuned cache once more"
    memd.save(wanted, session="then", time="2025-03-10T12:00:00Z")
    memd.save(*(f"tuned cache {n}" for n in range(500)), session="later", time="2025-09-10T12:00:00Z", role="tool")
    memd.save("we tuned the cache", session="theirs", time="2025-03-11T12:00:00Z", actor="guest")
    assert wanted not in memd.snippets("tuned cache")
    assert memd.snippets("tuned cache in March 2025", actor="owner")[0] == wanted
    assert len(memd.hits("tuned cache in March 1999")) == 10


def test_the_reply_that_ends_a_turn_comes_with_its_prompt(memd, home):
    chat = Claude(home).user("why is the importer stalling?").assistant("Let me look.").tool("Bash", {}, "...")
    chat.assistant("Still reading.").assistant("A lock was never released.").user("thanks")
    memd.settle()
    why = explained(memd, "importer stalling", mode="hybrid")
    assert list(why) == ["why is the importer stalling?", "A lock was never released.", "Let me look."]
    assert "prompt" in why["A lock was never released."]["parts"]
    assert why["Let me look."]["factors"]["role"] < 1


def test_a_plan_or_summary_counts_in_full_and_tool_output_for_less(memd):
    memd.save("replace the gasket", session="a", role="other")
    memd.save("gasket not found", session="b", role="tool")
    why = explained(memd, "gasket")
    assert "role" not in why["replace the gasket"]["factors"]
    assert why["gasket not found"]["factors"]["role"] < 1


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
    assert (candidates @ query).argmax() != 0
    assert ranking.centred_cosines(candidates, query).argmax() == 0


def test_a_hit_is_explained_only_on_request(memd):
    memd.save("the gasket leaks")
    assert "explanation" not in memd.hits("gasket")[0]


def test_an_explanation_accounts_for_the_score(memd):
    memd.save("the gasket leaks", "a new gasket")
    hits = memd.hits("my gasket", explain=True)
    assert len(hits) == 2
    for hit in hits:
        total = sum(hit["explanation"]["parts"].values()) * math.prod(hit["explanation"]["factors"].values())
        assert hit["score"] == pytest.approx(math.tanh(total / 3), abs=0.002)


def test_the_command_prints_the_explanation(daemon, home):
    daemon.save("the gasket leaks", "a new gasket")
    daemon.settle()
    assert " from (words 1.00 + " in home.cli("search", "gasket", "--explain").stdout
