"""`forget --text` takes what a phrase search finds, however the forget arrives."""

import json

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from memd.model.tombstones import Tombstone
from memd.store.fingerprint import fingerprint, holds
from memd.store.tombstones import TombstoneSet, for_phrase
from memd.text.phrases import Phrase, normal_form
from tests.support.machines import held, put, sync
from tests.support.writers import Claude

SPELLINGS = [
    "Project Osprey buys.",
    "PROJECT OSPREY closes.",
    "The price of project\n  osprey is set.",
    'It logged "Project\\nOsprey" twice.',
    "See docs/project-ósprey.md",
]
OTHERS = ["The project ospreys nest.", "An osprey project.", "A subproject osprey."]


@pytest.mark.parametrize(
    ("text", "plain", "signed"),
    [
        ("Project\r\n\tOSPREY!", " project osprey ", " project osprey "),
        ("Łódź, Straße, cafe\u0301, İZMİR", " lodz strasse cafe izmir ", " lodz strasse cafe izmir "),
        ("ＡＢＣ™ ﬁn ΟΔΟΣ—Привет", " abc fin οδοσ привет ", " abc fin οδοσ привет "),
        ("東京がタワー 한국 किताब", " 東 京 が タ ワ ー 한 국 किताब ", " 東 京 が タ ワ ー 한 국 किताब "),
        ("C++17, c#; a+b snake_case", " c 17 c a b snake case ", " c ++ 17 c # a b snake case "),
        ("--dry-run .env me@a.io $5 #7", " dry run env me a io 5 7 ", " -- dry run . env me @ a io $ 5 # 7 "),
    ],
)
def test_the_normal_form_never_changes(text, plain, signed):
    assert normal_form(text).decode() == plain
    assert normal_form(text, signed=True).decode() == signed


PHRASES = [
    ("Ann", ["ask ANN.", "ann's", "Annual", "x\\tann"], ["planning", "annual"]),
    ("C++", ["in c++17", "C++"], ["plan c", "C#", "a+c"]),
    ("C++ jobs", ["c++\nJobs"], ["C# jobs", "c jobs"]),
    ("--force", ["git push --FORCE"], ["brute force"]),
    (".env", ["cat ./.ENV"], ["the env var"]),
    ("@acme.com", ["bob@ACME.com"], ["acme com"]),
    ("José Núñez", ["jose nunez", "Jos\\u00e9 N\\u00fa\\u00f1ez"], ["josef nunez"]),
    ("new folder", ["C:\\New Folder", "C:\\new_folder"], ["renew-folder"]),
    ("東京タワー", ["東京 タワー"], ["東京のタワー"]),
    ("a = ", ["data = 1"], ["a cat"]),
]


@pytest.mark.parametrize(("phrase", "found", "spared"), PHRASES)
def test_a_phrase_finds_only_its_spellings(phrase, found, spared):
    assert [text for text in found + spared if Phrase(phrase).is_in(text)] == found


@pytest.mark.parametrize(("phrase", "found", "spared"), PHRASES)
def test_a_phrases_fingerprints_find_only_its_spellings(phrase, found, spared):
    forgotten = TombstoneSet(for_phrase(Phrase(phrase), 1))
    assert [text for text in found + spared if forgotten.covers_text(text, 0)] == found


@settings(max_examples=20)
@given(st.lists(st.text("abÉ東", min_size=3, max_size=5), min_size=1, max_size=3), st.text(" \n,-_", min_size=1))
def test_a_phrase_is_covered_in_any_case_with_any_gap_between_its_words(words, gap):
    forgotten = TombstoneSet(for_phrase(Phrase(" ".join(words)), 1))
    text = f"before {gap.join(words).swapcase()}."
    assert forgotten.covers_text(text, 0)
    assert forgotten.covers_text(json.dumps(text), 0)
    assert not forgotten.covers_text(text, 2)


def test_a_text_that_an_earlier_release_forgot_is_still_found_only_letter_for_letter():
    rolling, length, proof = fingerprint("Osprey")
    forgotten = TombstoneSet([Tombstone("text", rolling, 1, length, proof)])
    assert forgotten.covers_text("Ospreys", 0)
    assert not forgotten.covers_text("osprey", 0)


def test_every_spelling_goes_from_every_kind_of_text_also_on_a_peer(stores):
    a, b, _ = stores
    for store in (a, b):
        chat = Claude(store.home).write({"type": "custom-title", "customTitle": "project OSPREY"})
        for text in SPELLINGS + OTHERS:
            chat.assistant(text)
        store.call("memories.add", text="Ask about project_osprey.")
        put(store, json.dumps({"state": {"PROJECT OSPREY": 1, "note": "on Project\nosprey"}}), key=store.name)
    preview = a.call("forget", text="Project Osprey", preview=True)
    assert (preview["messages"], preview["memories"]) == (len(SPELLINGS), 1)
    a.call("forget", text="Project Osprey")
    assert json.loads(held(a, "a")[0]) == {"state": {"[forgotten]": 1, "note": "on [forgotten]"}}
    sync(a, b)
    Claude(b.home, day="2025-01-01").assistant("An old word on PROJECT\nOSPREY.")
    for store in (a, b):
        left = set()
        for session in store.sessions():
            left.update(text for _, text in store.said(session))
        assert left == set(OTHERS)
        assert {session["title"] for session in store.sessions()} == {OTHERS[0]}
        assert store.known() == []
        assert "osprey" not in str(held(store, "b")).lower()


@settings(max_examples=25)
@given(st.text("abé", min_size=1, max_size=4), st.text("abé", max_size=30), st.sampled_from([0, 196_600, 262_140]))
def test_a_fingerprint_finds_exactly_the_texts_that_hold_its_string(string, text, padding):
    assert holds(("-" * padding + text).encode(), [fingerprint(string)]) == (string in text)
