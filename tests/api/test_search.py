"""What a client that browses needs of searching: prefixes, what is recent, and what to filter by."""

from datetime import date

import pytest

from tests.support import demo
from tests.support.homes import API


@pytest.mark.parametrize(
    "word", ["migration", "running", "libraries", "Zürich", "getUserById", "authorization", "happiness", "crème"]
)
@pytest.mark.long_cases
def test_every_start_of_a_word_finds_it_highlighted(memd, word):
    memd.save(f"one {word} here", "nothing of the kind", role="assistant")
    memd.call("memories.add", text=f"Note {word} well.")
    for end in range(2, len(word) + 1):
        found = memd.call("search", query=word[:end], prefix=True)
        (hit,) = found["hits"]
        assert hit["highlights"][0][0] == 4, word[:end]
        assert len(found["memories"]) == memd.call("memories.list", query=word[:end], prefix=True)["total"] == 1


@pytest.fixture
def doors(memd):
    for text in ("a red door", "a redis door", "a reddish door", "a red window"):
        memd.save(text, session=text)


def test_a_whole_word_comes_before_those_that_it_starts(memd, doors):
    assert memd.snippets("door red", prefix=True)[0] == "a red door"


def test_only_an_unfinished_last_word_is_a_prefix(memd, doors):
    assert memd.snippets("redi", prefix=True) == ["a redis door"]
    assert [memd.snippets(query, prefix=True) for query in ("redd ", '"redd"', "redd zebra")] == [[], [], []]
    assert memd.snippets("redd") == []


def test_recent_gives_the_last_words_of_each_session_within_the_filters(home, memd):
    demo.write(home)
    memd.settle()

    def recent(**filters):
        return [hit["snippet"][:16] for hit in memd.call("recent", limit=2, **filters)["hits"]]

    assert recent() == ["I changed the de", "TODO: remove Red"]
    assert recent(agent="codex", role="user") == ["Our staging data", "The cart badge l"]
    assert recent(since="2030") == []


@pytest.fixture
def two_agents(memd):
    memd.save("a", "b", agent="one", project=API, time="2026-03-01T23:59:59Z")
    memd.save("c", agent="two", actor="guest", time="2026-03-02T00:00:00Z")
    memd.save("from a clock that is wrong", agent="two", time=f"{date.today().year + 2}-01-01T00:00:00Z")
    memd.call("memories.add", text="Alpha holds.", project="/home/dev/shop")
    memd.settle()


def test_names_lists_what_can_be_filtered_by(memd, two_agents):
    assert memd.call("names") == {
        "agents": ["two", "one"],
        "projects": [API, "/home/dev/shop"],
        "actors": ["owner", "guest"],
    }


def test_usage_sums_up_the_store(memd, two_agents):
    usage = memd.call("usage")
    assert [tuple(day.values()) for day in usage["activity"]] == [("2026-03-01", "one", 2), ("2026-03-02", "two", 1)]
    assert usage["disk"]["store"] > 0
    assert usage["disk"]["keywords"] > 0
    assert usage["disk"]["vectors"] == 0
