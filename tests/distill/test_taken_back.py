"""A prompt that the person undoes in their agent leaves no memory."""

import pytest

from tests.support.machines import only, sync
from tests.support.writers import Claude, Codex, Gemini, append

OLD = "Remember that the staging database is on port 5433."
NEW = "Remember that the staging database is on port 6544."
OTHER = "Remember that the nightly build starts at 02:00."


def in_codex(home):
    chat = Codex(home).user(OLD).assistant("Noted.").user(NEW).assistant("Noted.").user(OTHER)
    return lambda: chat.write("event_msg", {"type": "thread_rolled_back", "num_turns": 2})


def in_claude(home):
    chat = Claude(home).user(OLD, parentUuid=None).user(NEW, parentUuid="reply-1").user(OTHER, parentUuid="reply-2")
    return lambda: chat.user("list the ports first", parentUuid="reply-1")


def in_gemini(home):
    chat = Gemini(home).say("user", OLD).say("user", NEW).say("gemini", "Noted.").say("user", OTHER)
    return lambda: append(chat.path, {"$rewindTo": chat.messages[1]["id"]})


@pytest.mark.parametrize("read_between", [True, False])
@pytest.mark.parametrize("begin", [in_codex, in_claude, in_gemini])
@pytest.mark.long_cases
def test_the_value_before_it_holds_again_and_the_prompt_can_still_be_searched(memd, home, begin, read_between):
    take_back = begin(home)
    if read_between:
        assert "6544" in " ".join(memd.known())
    take_back()
    assert memd.known() == ["The staging database is on port 5433."]
    memd.call("reindex")
    assert memd.known(state="all") == ["The staging database is on port 5433."]
    assert memd.hits("6544", role="user")


def test_a_memory_that_the_person_has_kept_stays(memd, home):
    take_back = in_codex(home)
    memd.edit(only(memd, query="nightly"), pinned=True)
    take_back()
    assert "The nightly build starts at 02:00." in memd.known()


def test_the_memory_of_an_undone_prompt_also_goes_from_a_peer(stores):
    one, two, _ = stores
    take_back = in_codex(one.home)
    sync(one, two)
    take_back()
    sync(one, two)
    assert two.known() == ["The staging database is on port 5433."]
