"""Creating and deleting AgentCore memories, and the API's errors."""

import pytest

from memd.errors import Conflict
from tests.plugins.agentcore.shop import NOW, Shop, error_of, said

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_a_repeated_client_token_adds_no_memory(shop):
    request = {"name": "b", "eventExpiryDuration": 7, "clientToken": "t"}
    assert shop.control.create_memory(**request)["memory"] == shop.control.create_memory(**request)["memory"]


def test_an_update_is_made_once_and_wholly_or_not_at_all(shop):
    adding = {"addMemoryStrategies": [{"summaryMemoryStrategy": {"name": "more"}}]}
    keys = [{"key": "topic", "type": "STRING"}]
    request = {"memoryId": shop.id, "memoryStrategies": adding, "description": "Shop", "addIndexedKeys": keys}
    unknown = adding | {"deleteMemoryStrategies": [{"memoryStrategyId": "none-0123456789"}]}
    refused = error_of(shop.control.update_memory, **request | {"memoryStrategies": unknown})
    assert refused[0] == "ResourceNotFoundException"
    assert shop.control.get_memory(memoryId=shop.id)["memory"] == shop.memory
    updated = shop.control.update_memory(**request, clientToken="t")["memory"]
    assert (len(updated["strategies"]), updated["description"], updated["indexedKeys"]) == (4, "Shop", keys)
    assert shop.control.update_memory(**request, clientToken="t")["memory"] == updated
    assert "already has a strategy named more" in error_of(shop.control.update_memory, **request)[1]


def test_a_deleted_summary_stays_gone_when_its_strategy_gets_another_namespace(shop):
    shop.say("The kettle leaks.")
    shop.say("The toaster smokes.", sessionId="two")
    (deleted,) = shop.records(namespace="/sums/ann/one/")
    shop.data.delete_memory_record(memoryId=shop.id, memoryRecordId=deleted["memoryRecordId"])
    moved = {"memoryStrategyId": deleted["memoryStrategyId"], "namespaces": ["/chats/{actorId}/"]}
    shop.control.update_memory(memoryId=shop.id, memoryStrategies={"modifyMemoryStrategies": [moved]})
    assert shop.texts(namespace="/chats/ann/") == ["User: The toaster smokes."]


def test_deleting_a_memory_erases_what_was_said_in_it_alone(shop, memd, home):
    other = Shop(memd, "other")
    shop.say("I live in Ouagadougou.")
    other.say("I live in Oslo.")
    assert shop.texts(namespace="/facts/ann/") == ["I live in Ouagadougou."]
    assert other.events() == ["I live in Oslo."]
    shop.control.delete_memory(memoryId=shop.id)
    assert [memory["id"] for memory in shop.control.list_memories()["memories"]] == [other.id]
    assert error_of(shop.control.get_memory, memoryId=shop.id)[0] == "ResourceNotFoundException"
    assert not home.files_holding("Ouagadougou")
    assert memd.known() == other.events() == ["I live in Oslo."]


def test_an_id_from_aws_can_be_kept(shop):
    shop.control.create_memory(name="prod", eventExpiryDuration=7, tags={"memd:id": "prod-AbCdE12345"})
    assert shop.say("Hello.", memoryId="prod-AbCdE12345")["memoryId"] == "prod-AbCdE12345"


def test_what_is_past_a_limit_or_unsupported_gets_the_services_errors(shop):
    retrieve = {"memoryId": shop.id, "namespace": "/", "searchCriteria": {"searchQuery": "x", "topK": 101}}
    cases = [
        (shop.say, {"text": "x" * 100_001}, "payload[0]"),
        (shop.say, {"text": "", "payload": said("x") * 101}, "payload"),
        (shop.say, {"text": "", "payload": said("x", "ROBOT")}, "role"),
        (shop.say, {"text": "x", "sessionId": "a b"}, "sessionId"),
        (shop.say, {"text": "x", "metadata": {f"k{n}": {"stringValue": "v"} for n in range(16)}}, "metadata"),
        (shop.say, {"text": "x", "branch": {"name": "b", "rootEventId": "1#a"}}, "rootEventId"),
        (shop.events, {"maxResults": 101}, "maxResults"),
        (shop.events, {"nextToken": "nonsense"}, "nextToken"),
        (shop.records, {}, "namespace"),
        (shop.data.retrieve_memory_records, retrieve, "topK"),
        (shop.data.list_memory_extraction_jobs, {"memoryId": shop.id}, "not support ListMemoryExtractionJobs"),
        (shop.control.update_memory, {"memoryId": shop.id, "eventExpiryDuration": 2}, "eventExpiryDuration"),
    ]
    for call, params, cause in cases:
        code, message = error_of(call, **params)
        assert code == "ValidationException", message
        assert cause in message
    assert error_of(shop.say, text="x", memoryId="none-0123456789")[0] == "ResourceNotFoundException"
    assert error_of(shop.say, text="x", actorId="owner")[0] == "AccessDeniedException"
    assert "does not support" in error_of(shop.control.list_tags_for_resource, resourceArn=shop.memory["arn"])[1]
    assert shop.events() == []


def test_what_memd_would_ignore_or_aws_would_refuse_is_refused(shop):
    expiry = {"recordExpirySpecification": {"recordExpiryDurationDays": 40}}
    memory = {"name": "b", "eventExpiryDuration": 7}
    record = {"requestIdentifier": "a", "namespaces": ["/facts/ann/"], "content": {"text": "Tea."}, "timestamp": NOW}
    empty_value = record | {"metadata": {"kind": {"stringValue": ""}}}
    strategies = [{"semanticMemoryStrategy": {"name": "facts", **expiry}}]
    for call, params, cause in [
        (shop.control.create_memory, memory | {"memoryStrategies": strategies}, "never expire"),
        (shop.control.create_memory, memory | {"tags": {"team": "x" * 257}}, "tags"),
        (shop.data.batch_create_memory_records, {"memoryId": shop.id, "records": [record], **expiry}, "never expire"),
        (shop.data.batch_update_memory_records, {"memoryId": shop.id, "records": [], **expiry}, "never expire"),
        (shop.data.batch_create_memory_records, {"memoryId": shop.id, "records": [empty_value]}, "empty"),
        (
            shop.data.list_sessions,
            {"memoryId": shop.id, "actorId": "ann", "filter": {"eventFilter": "NO"}},
            "eventFilter",
        ),
    ]:
        code, message = error_of(call, **params)
        assert code == "ValidationException"
        assert cause in message
    removal = {"recordExpirySpecification": {"action": "REMOVE"}}
    assert shop.data.batch_update_memory_records(memoryId=shop.id, records=[], **removal)["failedRecords"] == []


def test_a_conflict_on_the_data_plane_is_one_that_clients_try_again(shop, monkeypatch):
    def conflict(*_, **__):
        raise Conflict("It was changed meanwhile.")

    monkeypatch.setattr("memd_plugins.agentcore.events.entry_name", conflict)
    assert error_of(shop.say, text="hello")[0] == "RetryableConflictException"
