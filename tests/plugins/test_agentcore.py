"""AgentCore Memory's own clients, unchanged, against memd."""

import json
import os
from datetime import UTC, datetime, timedelta
from functools import cache

import boto3
import pytest
from bedrock_agentcore.memory import MemoryClient, MemorySessionManager
from bedrock_agentcore.memory.constants import ConversationalMessage, MessageRole
from bedrock_agentcore.memory.integrations.strands.config import AgentCoreMemoryConfig, RetrievalConfig
from bedrock_agentcore.memory.integrations.strands.converters import OpenAIConverseConverter
from bedrock_agentcore.memory.integrations.strands.session_manager import AgentCoreMemorySessionManager
from botocore.config import Config
from botocore.exceptions import ClientError
from botocore.loaders import create_loader
from strands import Agent

from tests.support.scripted_model import REDACT, ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

NOW = datetime(2026, 3, 1, 12, 0, 0, 250000, UTC)
PREFERENCE = "I prefer my parcels delivered to the side door."
STRATEGIES = [
    {"semanticMemoryStrategy": {"name": "facts", "namespaces": ["/facts/{actorId}/"]}},
    {"userPreferenceMemoryStrategy": {"name": "likes", "namespaces": ["/likes/{actorId}/"]}},
    {"summaryMemoryStrategy": {"name": "sums", "namespaces": ["/sums/{actorId}/{sessionId}/"]}},
]
cached_create_loader = cache(create_loader)


def point_clients_at(running, url):
    """Point AWS clients at memd, which is all that a program has to change."""
    os.environ.update(AWS_ENDPOINT_URL_BEDROCK_AGENTCORE=url, AWS_ENDPOINT_URL_BEDROCK_AGENTCORE_CONTROL=url)
    token = running.token("*", permissions=["read", "write", "forget", "admin"])
    os.environ.update(AWS_ACCESS_KEY_ID=token, AWS_SECRET_ACCESS_KEY="unused", AWS_DEFAULT_REGION="us-east-1")
    boto3.setup_default_session()


def said(text, role="USER"):
    return [{"conversational": {"role": role, "content": {"text": text}}}]


def error_of(call, **params):
    """Return the code and the message of the error that a call must raise."""
    with pytest.raises(ClientError) as raised:
        call(**params)
    return raised.value.response["Error"]["Code"], raised.value.response["Error"]["Message"]


class Shop:
    """One memory, through bare boto3, whose own checks are off so that memd's are reached."""

    def __init__(self, memd, name="shop"):
        config = Config(parameter_validation=False, retries={"total_max_attempts": 1})
        self.data = boto3.client("bedrock-agentcore", config=config)
        self.control = boto3.client("bedrock-agentcore-control", config=config)
        self.memd = memd
        created = self.control.create_memory(name=name, eventExpiryDuration=30, memoryStrategies=STRATEGIES)
        self.memory = created["memory"]
        self.id = self.memory["id"]
        self.chat = {"memoryId": self.id, "actorId": "ann", "sessionId": "one"}

    def say(self, text, **fields):
        return self.data.create_event(**self.chat | {"eventTimestamp": NOW, "payload": said(text)} | fields)["event"]

    def events(self, **fields):
        found = self.data.list_events(**self.chat, **fields)["events"]
        return [event["payload"][0]["conversational"]["content"]["text"] for event in found]

    def records(self, **where):
        self.memd.settle()
        return self.data.list_memory_records(memoryId=self.id, **where)["memoryRecordSummaries"]

    def texts(self, **where):
        return sorted(record["content"]["text"] for record in self.records(**where))


@pytest.fixture(autouse=True)
def _shared_loader(monkeypatch):
    """Read the services' descriptions once, where each new AWS session would read them again."""
    monkeypatch.setattr("botocore.session.create_loader", cached_create_loader)


@pytest.fixture
def shop(memd, web):
    point_clients_at(memd, web)
    return Shop(memd)


def test_a_customers_preference_reaches_their_next_session_after_a_restart_and_no_one_else(daemon, home):
    def sent(actor, session, prompt):
        recall = {"/likes/{actorId}/": RetrievalConfig()}
        config = AgentCoreMemoryConfig(memory_id=memory, actor_id=actor, session_id=session, retrieval_config=recall)
        manager = AgentCoreMemorySessionManager(config)
        Agent(model=ScriptedModel(), callback_handler=None, session_manager=manager)(prompt)
        return json.dumps(ScriptedModel.requests[-1])

    home.configure("[http]\nenabled = true\nport = 0")
    point_clients_at(daemon, daemon.call("status")["http"])
    memory = MemoryClient().create_memory_and_wait("shop", STRATEGIES, poll_interval=0)["id"]
    sent("ann", "monday", PREFERENCE)
    daemon.stop(kill=True)
    point_clients_at(daemon, daemon.settle()["http"])
    assert "side door" in sent("ann", "tuesday", "Where will my parcel be left?")
    assert "side door" not in sent("bob", "tuesday", "Where will my parcel be left?")
    assert PREFERENCE in sent("ann", "monday", "Thank you.")
    assert daemon.known(actor="ann") == [PREFERENCE]
    assert daemon.known(actor="owner") == []
    assert [hit["role"] for hit in daemon.hits('"side door"')] == ["user"]


def test_what_a_guardrail_redacts_leaves_the_search(shop, memd):
    manager = AgentCoreMemorySessionManager(AgentCoreMemoryConfig(memory_id=shop.id, actor_id="ann", session_id="s"))
    Agent(model=ScriptedModel(REDACT), callback_handler=None, session_manager=manager)("My locker phrase is okapi.")
    assert memd.said() == [("user", "[withheld]"), ("assistant", "Blocked.")]
    assert memd.known() == []


def test_the_session_manager_works_with_a_narrow_token_and_in_openais_format(shop, memd):
    os.environ["AWS_ACCESS_KEY_ID"] = memd.token("ann")
    config = AgentCoreMemoryConfig(memory_id=shop.id, actor_id="ann", session_id="s")
    manager = AgentCoreMemorySessionManager(config, converter=OpenAIConverseConverter)
    model = ScriptedModel(("track", {"parcel": 7}), "Done.", REDACT)
    agent = Agent(model=model, callback_handler=None, session_manager=manager)
    agent(PREFERENCE)
    agent("I live in Lyon.")
    assert memd.said()[:2] == [("user", PREFERENCE), ("tool", "track\nparcel: 7")]
    assert memd.known() == [PREFERENCE]
    assert memd.hits("Lyon") == []


def test_the_sdks_clients_save_and_retrieve(shop, memd):
    client = MemoryClient()
    assert client.create_or_get_memory("shop")["id"] == shop.id
    assert [strategy["type"] for strategy in client.get_memory_strategies(shop.id)][:2] == [
        "SEMANTIC",
        "USER_PREFERENCE",
    ]
    client.create_event(shop.id, "ann", "one", [("I live in Lyon.", "USER"), ("Noted.", "ASSISTANT")])
    (turn,) = client.get_last_k_turns(shop.id, "ann", "one")
    assert [message["content"]["text"] for message in turn] == ["I live in Lyon.", "Noted."]
    session = MemorySessionManager(shop.id).create_memory_session("ann", "two")
    session.add_turns([ConversationalMessage(PREFERENCE, MessageRole.USER)])
    memd.settle()
    best, other = client.retrieve_memories(shop.id, namespace="/facts/ann/", query="parcels")
    assert best["content"]["text"] == PREFERENCE
    assert 1 >= best["score"] > other["score"] >= 0.2
    assert len(session.search_long_term_memories("parcels", namespace_path="/facts/", top_k=1)) == 1


def test_events_come_back_untouched_newest_first_and_in_pages(shop, memd):
    where = shop.chat | {"actorId": "org/team:ann"}
    payload = [*said("key ghp_" + "a1" * 18 + " \x1b é"), {"blob": {"draft": [True, 1.5, None]}}]
    first = shop.say("", **where, payload=payload, metadata={"kind": {"stringValue": "a"}})
    assert (first["payload"], first["eventTimestamp"], first["actorId"]) == (payload, NOW, "org/team:ann")
    assert shop.data.get_event(**where, eventId=first["eventId"])["event"] == first
    assert "ghp_" not in memd.said()[0][1]
    later = [shop.say(f"n{number}", **where, eventTimestamp=NOW + timedelta(number // 2)) for number in range(22)]
    pages = list(shop.data.get_paginator("list_events").paginate(**where))
    assert [len(page["events"]) for page in pages] == [20, 3]
    assert [event for page in pages for event in page["events"]] == [*reversed(later), first]
    assert shop.data.list_events(**where, includePayloads=False)["events"][0]["payload"] == []
    assert shop.data.list_actors(memoryId=shop.memory["arn"])["actorSummaries"] == [{"actorId": "org/team:ann"}]
    sessions = shop.data.list_sessions(memoryId=shop.id, actorId="org/team:ann")["sessionSummaries"]
    assert sessions == [{"sessionId": "one", "actorId": "org/team:ann", "createdAt": NOW}]
    shop.data.delete_event(**where, eventId=first["eventId"])
    assert error_of(shop.data.get_event, **where, eventId=first["eventId"])[0] == "ResourceNotFoundException"


def test_a_repeated_client_token_adds_nothing(shop):
    assert shop.say("first", clientToken="t") == shop.say("second", clientToken="t")
    assert shop.events() == ["first"]
    record = {"requestIdentifier": "r", "namespaces": ["/facts/ann/"], "content": {"text": "x"}, "timestamp": NOW}
    made = [shop.data.batch_create_memory_records(memoryId=shop.id, records=[record], clientToken="t") for _ in "12"]
    assert made[0]["successfulRecords"] == made[1]["successfulRecords"]
    assert shop.texts(namespace="/facts/ann/") == ["x"]
    again = [shop.control.create_memory(name="b", eventExpiryDuration=7, clientToken="t")["memory"] for _ in "12"]
    assert again[0] == again[1]


def test_events_are_filtered_by_metadata_and_branch(shop):
    def having(operator, value=None):
        right = {"right": {"metadataValue": {"stringValue": value}}} if value else {}
        return shop.events(filter={"eventMetadata": [{"left": {"metadataKey": "kind"}, "operator": operator, **right}]})

    root = shop.say("root", metadata={"kind": {"stringValue": "a"}})
    shop.say("after", metadata={"kind": {"stringValue": "b"}})
    shop.say("aside", branch={"name": "alt", "rootEventId": root["eventId"]})
    assert having("EQUALS_TO", "a") == ["root"]
    assert having("EXISTS") == ["after", "root"]
    assert having("NOT_EXISTS") == ["aside"]
    assert shop.events(filter={"branch": {"name": "alt"}}) == ["aside"]
    assert shop.events(filter={"branch": {"name": "alt", "includeParentBranches": True}}) == ["aside", "root"]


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
    assert [record["memoryRecordId"] for record in shop.records(namespace="/notes/", metadataFilters=[above])] == [
        three
    ]
    batch("update", {"memoryRecordId": one, "timestamp": NOW, "content": {"text": "Mondays."}, "namespaces": ["/b/"]})
    shop.data.delete_memory_record(memoryId=shop.id, memoryRecordId=two)
    gone = batch("delete", {"memoryRecordId": two}, {"memoryRecordId": three})
    assert [record["errorCode"] for record in gone["failedRecords"]] == [404]
    assert shop.texts(namespace="/notes/") == []
    assert shop.texts(namespace="/b/") == ["Mondays."]
    assert shop.data.get_memory_record(memoryId=shop.id, memoryRecordId=one)["memoryRecord"]["namespaces"] == ["/b/"]


def test_a_batch_does_all_of_its_records(shop):
    new = {"requestIdentifier": "r", "namespaces": ["/notes/"], "timestamp": NOW}
    shop.data.batch_create_memory_records(memoryId=shop.id, records=[new | {"content": {"text": t}} for t in "ab"])
    assert shop.texts(namespace="/notes/") == ["a", "b"]
    shop.say(PREFERENCE)
    every = [{"memoryRecordId": record["memoryRecordId"]} for record in shop.records(namespacePath="/")]
    assert shop.data.batch_delete_memory_records(memoryId=shop.id, records=every)["failedRecords"] == []
    assert shop.records(namespacePath="/") == []


def test_a_token_files_records_below_its_own_actors_namespaces_only(shop, memd):
    data = boto3.client("bedrock-agentcore", aws_access_key_id=memd.token("ann"), aws_secret_access_key="unused")
    places = ["/facts/ann/more/", "/sums/ann/", "/facts/bob/more/", "/sums/bob/"]
    new = {"requestIdentifier": "r", "timestamp": NOW}
    records = [new | {"namespaces": [place], "content": {"text": place}} for place in places]
    data.batch_create_memory_records(memoryId=shop.id, records=records)
    assert shop.texts(namespacePath="/") == sorted(memd.known(actor="ann")) == places[:2]


def test_a_memory_is_no_way_into_a_project_or_to_an_actor_that_the_token_does_not_reach(shop, memd):
    def control(**grant):
        token = memd.token("ann", permissions=["admin", "forget"], **grant)
        return boto3.client("bedrock-agentcore-control", aws_access_key_id=token, aws_secret_access_key="unused")

    for project in ("/srv/website-production", shop.id):
        memd.save("Hello.", session=project, project=project)
    tagged = {"name": "mine", "eventExpiryDuration": 7, "tags": {"memd:id": "website-production"}}
    assert error_of(control(projects=["mine"]).create_memory, **tagged)[0] == "AccessDeniedException"
    assert error_of(control().create_memory, **tagged)[0] == "ValidationException"
    assert error_of(control().delete_memory, memoryId=shop.id)[0] == "AccessDeniedException"


def test_nothing_is_distilled_into_a_self_managed_strategy(shop):
    own = {"name": "own", "configuration": {"selfManagedConfiguration": {}}}
    made = shop.control.create_memory(name="b", eventExpiryDuration=7, memoryStrategies=[{"customMemoryStrategy": own}])
    shop.id = made["memory"]["id"]
    shop.say(PREFERENCE, memoryId=shop.id)
    assert shop.records(namespacePath="/") == []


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


def test_forget_reaches_events_and_their_records(shop, memd):
    shop.say("I live in Ouagadougou.")
    memd.call("forget", text="Ouagadougou")
    assert "Ouagadougou" not in json.dumps([shop.events(), shop.texts(namespacePath="/")])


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
        (shop.control.update_memory, {"memoryId": shop.id}, "not support UpdateMemory"),
    ]
    for call, params, cause in cases:
        code, message = error_of(call, **params)
        assert code == "ValidationException", message
        assert cause in message
    assert error_of(shop.say, text="x", memoryId="none-0123456789")[0] == "ResourceNotFoundException"
    assert error_of(shop.say, text="x", actorId="owner")[0] == "AccessDeniedException"
    assert "does not support" in error_of(shop.control.list_tags_for_resource, resourceArn=shop.memory["arn"])[1]
    assert shop.events() == []
