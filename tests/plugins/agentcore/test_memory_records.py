"""Memory records: those that strategies give, and those that a caller creates."""

from datetime import timedelta

import pytest

from tests.plugins.agentcore.shop import NOW, PREFERENCE, said

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_statements_and_summaries_go_to_their_strategies_namespaces(shop):
    shop.say(PREFERENCE)
    shop.say("I live in Lyon.")
    shop.say("", payload=said("I live in the cloud.", "ASSISTANT"))
    shop.say("I live in Oslo.", actorId="anna")
    shop.say("I work at the post office.", extractionMode="SKIP")
    assert shop.texts(namespace="/facts/ann/") == ["I live in Lyon.", PREFERENCE]
    assert shop.texts(namespacePath="/facts/ann") == ["I live in Lyon.", PREFERENCE]
    assert shop.texts(namespace="/facts/") == []
    assert len(shop.texts(namespacePath="/facts/")) == 3
    assert shop.texts(namespace="/likes/ann/") == [PREFERENCE]
    summary = f"User: {PREFERENCE}\nUser: I live in Lyon.\nAssistant: I live in the cloud."
    assert shop.texts(namespace="/sums/ann/one/") == [summary]
    assert shop.texts(namespacePath="/", memoryStrategyId=shop.memory["strategies"][1]["strategyId"]) == [PREFERENCE]
    shop.say("I moved to Porto.", sessionId="two", eventTimestamp=NOW + timedelta(1))
    assert shop.texts(namespace="/facts/ann/") == ["I moved to Porto.", PREFERENCE]


def test_a_summary_has_the_fix_and_not_the_goodbye(shop):
    chat = ["The kettle leaks.", "From the lid?", "From the base.", "Tighten the gauge nut.", "Thanks!", "My pleasure."]
    for number, text in enumerate(chat):
        shop.say("", payload=said(text, "ASSISTANT" if number % 2 else "USER"))
    summary = "User: The kettle leaks.\nUser: From the base.\nAssistant: Tighten the gauge nut."
    assert shop.texts(namespace="/sums/ann/one/") == [summary]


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
