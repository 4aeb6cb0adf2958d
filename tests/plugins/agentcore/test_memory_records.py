"""Memory records: those that strategies give, and those that a caller creates."""

from datetime import timedelta
from itertools import cycle
from unittest import mock

import pytest

from memd.store.database import Database
from memd.text.exchanges import Utterance
from memd_plugins.agentcore.summaries import summary_of
from tests.plugins.agentcore.shop import NOW, PREFERENCE, client_with, said

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_statements_and_summaries_go_to_their_strategies_namespaces(shop):
    shop.say(PREFERENCE)
    shop.say("I live in Lyon.")
    shop.say("", payload=said("I live in the cloud.", "ASSISTANT"))
    shop.say("I live in Oslo.", actorId="anna")
    shop.say("I work at the post office.", extractionMode="SKIP")
    assert shop.texts(namespace="/facts/ann/") == ["I live in Lyon."]
    assert shop.texts(namespacePath="/facts/ann") == ["I live in Lyon."]
    assert shop.texts(namespace="/facts/") == []
    assert len(shop.texts(namespacePath="/facts/")) == 2
    assert shop.texts(namespace="/likes/ann/") == [PREFERENCE]
    summary = f"User: {PREFERENCE}\nUser: I live in Lyon.\nAssistant: I live in the cloud."
    assert shop.texts(namespace="/sums/ann/one/") == [summary]
    assert shop.texts(namespacePath="/", memoryStrategyId=shop.memory["strategies"][1]["strategyId"]) == [PREFERENCE]
    shop.say("I moved to Porto.", sessionId="two", eventTimestamp=NOW + timedelta(1))
    assert shop.texts(namespace="/facts/ann/") == ["I moved to Porto."]


def test_a_summary_has_the_fix_and_not_the_goodbye(shop):
    chat = ["The kettle leaks.", "From the lid?", "From the base.", "Tighten the gauge nut.", "Thanks!", "My pleasure."]
    for number, text in enumerate(chat):
        shop.say("", payload=said(text, "ASSISTANT" if number % 2 else "USER"))
    summary = "User: The kettle leaks.\nUser: From the base.\nAssistant: Tighten the gauge nut."
    assert shop.texts(namespace="/sums/ann/one/") == [summary]


@pytest.mark.parametrize(
    ("chat", "kept", "dropped"),
    [
        (
            "My kettle leaks.|Descale it.|It still leaks.|Tighten the gauge nut.|That did it, thanks.|Glad to help.",
            ["My kettle leaks.", "Tighten the gauge nut."],
            ["Descale", "Glad"],
        ),
        (
            "The lamp came broken.|So sorry to hear that! I've refunded it, reference RF-2210. Anything else?|No.|Bye!",
            ["The lamp came broken.", "RF-2210"],
            ["sorry", "Anything else", "Bye"],
        ),
        (
            "Book a table, on Monday.|I've booked Monday.|Actually, make it Sunday instead.|I've moved it to Sunday.",
            ["Book a table", "I've moved it to Sunday."],
            ["Monday"],
        ),
    ],
    ids=["fix", "reference", "change of mind"],
)
def test_a_summary_has_the_problem_and_what_holds_in_the_end(chat, kept, dropped):
    summary = summary_of([Utterance(*turn) for turn in zip(cycle(["user", "assistant"]), chat.split("|"))])
    assert [text for text in kept + dropped if text in summary] == kept


def test_records_are_created_changed_filtered_and_deleted(shop):
    def batch(verb, *records):
        return getattr(shop.data, f"batch_{verb}_memory_records")(memoryId=shop.id, records=list(records))

    new = {"namespaces": ["/notes/"], "content": {"text": "Ships on Fridays."}, "timestamp": NOW}
    made = batch(
        "create", *({"requestIdentifier": f"r{n}", "metadata": {"n": {"numberValue": n}}} | new for n in range(3))
    )
    one, two, three = (record["memoryRecordId"] for record in made["successfulRecords"])
    above = {"left": {"metadataKey": "n"}, "operator": "GREATER_THAN", "right": {"metadataValue": {"numberValue": 1}}}
    filtered = shop.records(namespace="/notes/", metadataFilters=[above])
    assert [record["memoryRecordId"] for record in filtered] == [three]
    batch("update", {"memoryRecordId": one, "timestamp": NOW, "content": {"text": "Mondays."}, "namespaces": ["/b/"]})
    shop.data.delete_memory_record(memoryId=shop.id, memoryRecordId=two)
    gone = batch("delete", {"memoryRecordId": two}, {"memoryRecordId": three})
    assert [record["errorCode"] for record in gone["failedRecords"]] == [404]
    assert shop.texts(namespace="/notes/") == []
    assert shop.texts(namespace="/b/") == ["Mondays."]
    assert shop.data.get_memory_record(memoryId=shop.id, memoryRecordId=one)["memoryRecord"]["namespaces"] == ["/b/"]


def test_a_batch_does_all_of_its_records(shop):
    new = {"requestIdentifier": "r", "namespaces": ["/notes/"], "timestamp": NOW}
    shop.data.batch_create_memory_records(
        memoryId=shop.id, records=[new | {"content": {"text": text}} for text in "ab"]
    )
    assert shop.texts(namespace="/notes/") == ["a", "b"]
    shop.say(PREFERENCE)
    every = [{"memoryRecordId": record["memoryRecordId"]} for record in shop.records(namespacePath="/")]
    assert shop.data.batch_delete_memory_records(memoryId=shop.id, records=every)["failedRecords"] == []
    assert shop.records(namespacePath="/") == []


@pytest.mark.parametrize("actors", [1, 100])
def test_a_batch_of_a_hundred_takes_no_transaction_for_each_record_or_actor(shop, memd, actors):
    def batch(verb, records):
        with mock.patch.object(Database, "write", autospec=True, side_effect=Database.write) as write:
            result = getattr(shop.data, f"batch_{verb}_memory_records")(memoryId=shop.id, records=records)
        assert len(result["successfulRecords"]) == 100
        assert write.call_count < 10  # Background jobs may write meanwhile.
        return [{"memoryRecordId": record["memoryRecordId"]} for record in result["successfulRecords"]]

    new = {"requestIdentifier": "r", "timestamp": NOW, "content": {"text": "Ordered."}}
    named = batch("create", [new | {"namespaces": [f"/facts/c{number % actors}/"]} for number in range(100)])
    batch("update", [name | {"timestamp": NOW, "content": {"text": "Shipped."}} for name in named])
    assert shop.texts(namespace="/facts/c0/", maxResults=100) == ["Shipped."] * (100 // actors)
    assert len({memory["actor"] for memory in memd.memories() if memory["text"] == "Shipped."}) == actors
    batch("delete", named)
    assert shop.texts(namespace="/facts/c0/") == []
    assert memd.memories() == []


def test_a_batch_for_several_actors_fails_only_beyond_the_token_and_may_be_repeated(shop, memd):
    client = client_with(memd.token("ann", "bob"))
    new = {"requestIdentifier": "r", "timestamp": NOW}
    records = [new | {"namespaces": [f"/facts/{name}/"], "content": {"text": name}} for name in ("ann", "eve", "bob")]
    first, repeat = (
        client.batch_create_memory_records(memoryId=shop.id, records=records, clientToken="t") for _ in "ab"
    )
    assert [record["errorCode"] for record in first["failedRecords"]] == [403]
    assert repeat["successfulRecords"] == first["successfulRecords"]
    assert sorted((memory["actor"], memory["text"]) for memory in memd.memories()) == [("ann", "ann"), ("bob", "bob")]
    assert shop.texts(namespacePath="/") == ["ann", "bob"]


def test_a_batch_applies_its_records_in_order_and_leaves_a_refused_one_as_it_was(shop, memd):
    new = {"requestIdentifier": "r", "namespaces": ["/notes/"], "timestamp": NOW}
    records = [new | {"content": {"text": text}} for text in ("Pinned.", " ", "Loose.")]
    made = shop.data.batch_create_memory_records(memoryId=shop.id, records=records)
    assert [record["errorCode"] for record in made["failedRecords"]] == [400]
    pinned, loose = ({"memoryRecordId": made["memoryRecordId"], "timestamp": NOW} for made in made["successfulRecords"])
    memd.edit(next(memory for memory in memd.memories(actor=shop.id) if memory["text"] == "Pinned."), pinned=True)
    moved = {"namespaces": ["/b/"]}
    reworded = {"content": {"text": "New."}}
    updates = [loose | moved, pinned | moved | reworded, loose | reworded]
    result = shop.data.batch_update_memory_records(memoryId=shop.id, records=updates)
    assert [record["errorCode"] for record in result["failedRecords"]] == [403]
    assert (shop.texts(namespace="/notes/"), shop.texts(namespace="/b/")) == (["Pinned."], ["New."])


def test_a_repeated_client_token_adds_no_record(shop):
    record = {"requestIdentifier": "r", "namespaces": ["/facts/ann/"], "content": {"text": "x"}, "timestamp": NOW}
    first = shop.data.batch_create_memory_records(memoryId=shop.id, records=[record], clientToken="t")
    repeat = shop.data.batch_create_memory_records(memoryId=shop.id, records=[record], clientToken="t")
    assert repeat["successfulRecords"] == first["successfulRecords"]
    assert shop.texts(namespace="/facts/ann/") == ["x"]


def test_nothing_is_distilled_into_a_self_managed_strategy(shop):
    own = {"name": "own", "configuration": {"selfManagedConfiguration": {}}}
    made = shop.control.create_memory(name="b", eventExpiryDuration=7, memoryStrategies=[{"customMemoryStrategy": own}])
    shop.id = made["memory"]["id"]
    shop.say(PREFERENCE, memoryId=shop.id)
    assert shop.records(namespacePath="/") == []
