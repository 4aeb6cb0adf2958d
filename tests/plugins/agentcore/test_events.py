"""Events, and the actors and sessions that have any."""

import json
from datetime import timedelta

import pytest

from tests.plugins.agentcore.shop import (
    NOW,
    error_of,
    said,
)

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


ACTOR = "org/team:ann"


def test_an_event_comes_back_untouched_though_its_message_is_redacted(shop, memd):
    where = shop.chat | {"actorId": ACTOR}
    payload = [*said("key ghp_" + "a1" * 18 + " \x1b é"), {"blob": {"draft": [True, 1.5, None]}}]
    event = shop.say("", **where, payload=payload, metadata={"kind": {"stringValue": "a"}})
    assert (event["payload"], event["eventTimestamp"], event["actorId"]) == (payload, NOW, ACTOR)
    assert shop.data.get_event(**where, eventId=event["eventId"])["event"] == event
    assert shop.data.list_events(**where)["events"] == [event]
    assert shop.data.list_events(**where, includePayloads=False)["events"][0]["payload"] == []
    assert "ghp_" not in memd.said()[0][1]


def test_events_are_paged_newest_first(shop):
    events = [shop.say(f"n{number}", eventTimestamp=NOW + timedelta(number // 2)) for number in range(23)]
    pages = list(shop.data.get_paginator("list_events").paginate(**shop.chat))
    assert [len(page["events"]) for page in pages] == [20, 3]
    assert pages[0]["events"] + pages[1]["events"] == events[::-1]


def test_whoever_has_events_is_listed_with_their_sessions(shop):
    shop.say("first", actorId=ACTOR)
    shop.say("later", actorId=ACTOR, eventTimestamp=NOW + timedelta(1))
    assert shop.data.list_actors(memoryId=shop.memory["arn"])["actorSummaries"] == [{"actorId": ACTOR}]
    sessions = shop.data.list_sessions(memoryId=shop.id, actorId=ACTOR)["sessionSummaries"]
    assert sessions == [{"sessionId": "one", "actorId": ACTOR, "createdAt": NOW}]


def test_a_deleted_event_is_not_found(shop):
    where = shop.chat | {"actorId": ACTOR, "eventId": shop.say("Hello.", actorId=ACTOR)["eventId"]}
    shop.data.delete_event(**where)
    assert error_of(shop.data.get_event, **where)[0] == "ResourceNotFoundException"


def test_a_repeated_client_token_adds_no_event(shop):
    assert shop.say("first", clientToken="t") == shop.say("second", clientToken="t")
    assert shop.events() == ["first"]


def test_events_are_filtered_by_metadata_or_branch(shop):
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


def test_forget_reaches_events_and_their_records(shop, memd):
    shop.say("I live in Ouagadougou.")
    memd.call("forget", text="Ouagadougou")
    assert "Ouagadougou" not in json.dumps([shop.events(), shop.texts(namespacePath="/")])
