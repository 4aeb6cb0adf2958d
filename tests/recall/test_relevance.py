"""Which of a search's best messages are relevant enough to go into a prompt. Each text comes with its cosine."""

import pytest

from memd.index import analysis
from memd.index.keywords import KeywordIndex, MessageTerms
from memd.recall.query import parse
from memd.recall.relevance import MessageRelevance

CLOSE_TEXT = "Signing in takes almost a minute"
WORDED_TEXT = "The gateway timeout was doubled"
CLOSE = (CLOSE_TEXT, 0.49)
WORDED = (WORDED_TEXT, 0.25)
FAR = ("Lunch is at noon", 0.05)
WITHOUT_VECTOR = ("Lunch is at noon", None)


def judge_for(prompt, folder, *indexed):
    index = KeywordIndex(folder)
    for key, text in enumerate(indexed, 1):
        index.add([MessageTerms(key, key, "", passages=[" ".join(analysis.terms(text))])])
    index.commit()
    index.close()
    return MessageRelevance(parse(prompt), index.reader()).are_relevant


@pytest.fixture
def judge(home):
    return judge_for("why is login sluggish behind the doubled gateway timeout", home.tmp, CLOSE_TEXT, WORDED_TEXT)


@pytest.mark.parametrize("text", [CLOSE, WORDED])
def test_neither_a_fair_cosine_nor_some_words_are_enough_alone(judge, text):
    assert judge([text]) == [False]


def test_a_subject_is_known_when_one_text_is_close_while_another_holds_its_words(judge):
    assert judge([CLOSE, WORDED, FAR]) == [True, True, False]


def test_only_the_best_ranked_texts_can_show_together_that_a_subject_is_known(judge):
    assert not any(judge([CLOSE, *[FAR] * 4, WORDED]))


def test_texts_without_vectors_take_no_place_among_the_best_ranked(judge):
    assert judge([*[WITHOUT_VECTOR] * 5, CLOSE, WORDED])[5:] == [True, True]


def test_a_very_close_text_is_relevant_however_it_is_ranked(judge):
    assert judge([*[FAR] * 9, (CLOSE_TEXT, 0.8)]) == [False] * 9 + [True]


def test_a_weak_match_is_relevant_only_beside_a_convincing_one(home):
    judge = judge_for("why did the nightly export to the archive bucket fail", home.tmp, "anything")
    weak = ("a key had expired", 0.4)
    strong = ("the nightly export broke", 0.5)
    far = ("lunch", 0.1)
    assert judge([weak, far]) == [False, False]
    assert judge([weak, strong, far]) == [True, True, False]
