"""AgentCore serves what an actor's other agents have learned, and nothing of other actors or AgentCore memories."""

import pytest
from strands import Agent

from memd_plugins.strands_agents import memory
from tests.plugins.agentcore.shop import NOW, PREFERENCE, Shop, client_with, error_of
from tests.support.scripted_model import ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def texts_for(shop, token, namespace):
    found = client_with(token).list_memory_records(memoryId=shop.id, namespacePath=namespace)
    return sorted(record["content"]["text"] for record in found["memoryRecordSummaries"])


def test_what_strands_heard_is_a_record_of_that_actor_alone(shop, memd, web):
    for actor, project in {"cy": "shop", "di": shop.id, "ed": None}.items():
        manager = memory(actor, project=project, url=web, token=memd.token(actor))
        Agent(model=ScriptedModel(), callback_handler=None, memory_manager=manager)(PREFERENCE)
        assert shop.texts(namespace=f"/likes/{actor}/") == [PREFERENCE]
    assert shop.texts(namespacePath="/likes/c") == []
    assert texts_for(shop, memd.token("ann"), "/likes/cy/") == []


def test_another_agents_memory_is_scored_fetched_and_deleted_like_any_record(shop, memd):
    for text in ("Cy's printer is a Zebra.", "Cy lives in Lyon."):
        memd.call("memories.add", text=text, actor="cy")
    asked = {"memoryId": shop.id, "namespace": "/facts/cy/", "searchCriteria": {"searchQuery": "printer"}}
    best, other = shop.data.retrieve_memory_records(**asked)["memoryRecordSummaries"]
    assert best["score"] > other["score"]
    named = {"memoryId": shop.id, "memoryRecordId": best["memoryRecordId"]}
    assert shop.data.get_memory_record(**named)["memoryRecord"]["content"] == {"text": "Cy's printer is a Zebra."}
    assert error_of(client_with(memd.token("ann")).get_memory_record, **named)[0] == "ResourceNotFoundException"
    shop.data.delete_memory_record(**named)
    assert memd.known(actor="cy") == ["Cy lives in Lyon."]


def test_a_token_gets_only_the_other_memories_that_its_projects_may_read(shop, memd):
    for project in (None, "shop", shop.id, "bank", "/srv/shop"):
        memd.call("memories.add", text=f"Kept in {project}.", actor="cy", project=project, distinct=True)
    by_id, by_name = f"Kept in {shop.id}.", "Kept in shop."
    assert texts_for(shop, memd.token("cy"), "/facts/cy/") == ["Kept in None.", by_id, by_name]
    assert texts_for(shop, memd.token("cy", projects=[shop.id, "bank"]), "/facts/cy/") == [by_id]
    assert texts_for(shop, memd.token("cy", projects=["shop"]), "/facts/cy/") == [by_id, by_name]


def test_what_was_said_in_another_agentcore_memory_stays_there_also_past_the_age_limit(shop, memd, home):
    other = Shop(memd, "other")
    other.say(PREFERENCE, eventTimestamp=NOW.replace(year=2020))
    assert other.texts(namespace="/likes/ann/") == [PREFERENCE]
    assert [learned["project"] for learned in memd.memories(actor="ann")] == [None]
    assert shop.texts(namespace="/likes/ann/") == []
    assert texts_for(shop, memd.token("ann", projects=[shop.id, other.id]), "/likes/ann/") == []
    home.configure("[retention]\nconversation_days = 30")
    memd.settle()
    assert (memd.sessions(), memd.known(actor="ann")) == ([], [PREFERENCE])
    assert shop.texts(namespace="/likes/ann/") == []


def test_a_namespace_that_actors_share_gets_nobodys_other_memories(shop, memd):
    shared = {"semanticMemoryStrategy": {"name": "shared", "namespaces": ["/shared/"]}}
    shop.control.update_memory(memoryId=shop.id, memoryStrategies={"addMemoryStrategies": [shared]})
    shop.say("I live in Lyon.")
    memd.call("memories.add", text="Ann has asthma.", actor="ann")
    assert shop.texts(namespace="/shared/") == ["I live in Lyon."]


def test_a_record_that_a_caller_filed_is_in_no_other_namespace(shop):
    record = {"requestIdentifier": "r", "namespaces": ["/likes/ann/"], "content": {"text": "Tea."}, "timestamp": NOW}
    shop.data.batch_create_memory_records(memoryId=shop.id, records=[record])
    assert shop.texts(namespace="/facts/ann/") == []
