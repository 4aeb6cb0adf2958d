"""Listing and searching memories through the API."""

import pytest

from tests.support.homes import API


@pytest.fixture
def filled(memd):
    """A store with eight memories, seven of them about invoices."""
    for number in range(5):
        memd.call("memories.add", text=f"Shard {number} holds invoices.", project=API)
    memd.call("memories.add", text="Tabs, please.", kind="preference")
    memd.call("memories.add", text="Invoices are in euros.", project="/home/dev/web")
    memd.call("memories.add", text="Invoices go to the gate.", actor="guest")
    return memd


def paged_ids(memd, query):
    ids = []
    cursor = None
    while True:
        page = memd.call("memories.list", query=query, limit=3, cursor=cursor)
        ids += [memory["id"] for memory in page["memories"]]
        cursor = page["next"]
        if not cursor:
            return ids


def test_a_list_is_filtered_by_its_fields(filled):
    assert len(filled.known()) == 8
    assert len(filled.known(project=API, actor="owner")) == 6
    assert len(filled.known(kind="preference")) == 1


def test_a_list_is_searched_by_words_or_a_phrase(filled):
    assert filled.memories(query="invoice euro")[0]["text"] == "Invoices are in euros."
    assert filled.known(query='"in euros"') == ["Invoices are in euros."]


def test_a_search_finds_an_actors_memories(filled):
    found = filled.call("search", query="gate", actor="guest")["memories"]
    assert [memory["text"] for memory in found] == ["Invoices go to the gate."]


@pytest.mark.parametrize(("query", "count"), [(None, 8), ("invoices", 7)])
def test_pages_give_each_memory_once(filled, query, count):
    ids = paged_ids(filled, query)
    assert len(ids) == count
    assert len(set(ids)) == count


def test_a_memory_is_found_by_the_meaning_of_its_present_text(with_model, memd):
    memory = memd.call("memories.add", text="The cat eats only salmon.")
    memd.call("memories.add", text="Invoices go out on the 3rd.")
    assert memd.known(query="what does my kitten like for dinner") == ["The cat eats only salmon."]
    memd.edit(memory, text="The server room floods in spring.")
    memd.stop()
    assert memd.known(query="what does my kitten like for dinner") == []
    assert memd.known(query="water damage in the data centre") == ["The server room floods in spring."]
