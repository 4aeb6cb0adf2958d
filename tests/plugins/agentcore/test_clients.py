"""AgentCore's SDK and Strands' session manager, unchanged, against memd."""

import json
import os

import pytest
from bedrock_agentcore.memory import MemoryClient, MemorySessionManager
from bedrock_agentcore.memory.constants import ConversationalMessage, MessageRole
from bedrock_agentcore.memory.integrations.strands.config import AgentCoreMemoryConfig, RetrievalConfig
from bedrock_agentcore.memory.integrations.strands.converters import OpenAIConverseConverter
from bedrock_agentcore.memory.integrations.strands.session_manager import AgentCoreMemorySessionManager
from strands import Agent

from tests.plugins.agentcore.shop import (
    PREFERENCE,
    STRATEGIES,
    point_clients_at,
)
from tests.support.scripted_model import REDACT, ScriptedModel

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")


def test_a_customers_preference_reaches_only_their_own_sessions_also_after_a_restart(daemon, home):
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


def test_the_session_manager_works_in_openais_format_with_a_narrow_token(shop, memd):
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
    session.add_turns([ConversationalMessage("I work at a warehouse.", MessageRole.USER)])
    memd.settle()
    best, other = client.retrieve_memories(shop.id, namespace="/facts/ann/", query="warehouse")
    assert best["content"]["text"] == "I work at a warehouse."
    assert 1 >= best["score"] > other["score"] >= 0.2
    assert len(session.search_long_term_memories("warehouse", namespace_path="/facts/", top_k=1)) == 1


def test_strands_manager_injects_a_preference_once(shop, memd):
    shop.say(PREFERENCE)
    shop.say("I live in Lyon.")
    memd.settle()
    recall = {"/facts/{actorId}/": RetrievalConfig(), "/likes/{actorId}/": RetrievalConfig()}
    config = AgentCoreMemoryConfig(memory_id=shop.id, actor_id="ann", session_id="two", retrieval_config=recall)
    agent = Agent(model=ScriptedModel(), callback_handler=None, session_manager=AgentCoreMemorySessionManager(config))
    agent("Where will my parcel be left?")
    sent = json.dumps(ScriptedModel.requests[-1])
    assert (sent.count(PREFERENCE), sent.count("I live in Lyon.")) == (1, 1)


def test_the_sdk_adds_changes_and_deletes_strategies(shop):
    client = MemoryClient()
    shop.id = client.create_memory_and_wait("bare", [], poll_interval=0)["id"]
    shop.say(PREFERENCE, memoryId=shop.id)
    assert shop.texts(namespacePath="/") == []
    client.add_semantic_strategy_and_wait(shop.id, "facts", namespace_templates=["/f/{actorId}/"], poll_interval=0)
    assert shop.texts(namespace="/f/ann/") == [PREFERENCE]
    client.add_user_preference_strategy(shop.id, "likes")
    client.add_summary_strategy(shop.id, "sums")
    client.add_episodic_strategy(shop.id, "episodes", reflection_namespace_templates=["/e/{actorId}/"])
    prompt = {"prompt": "Be brief.", "modelId": "scripted"}
    client.add_custom_semantic_strategy(shop.id, "custom", prompt, prompt)
    facts, likes, *others = (strategy["strategyId"] for strategy in client.get_memory_strategies(shop.id))
    assert len(others) == 3
    client.modify_strategy(shop.id, likes, description="Tastes", namespace_templates=["/l/{actorId}/"])
    client.update_memory_strategies(shop.id, delete_strategy_ids=[facts, *others])
    assert [strategy["description"] for strategy in client.get_memory_strategies(shop.id)] == ["Tastes"]
    assert [record["namespaces"] for record in shop.records(namespacePath="/")] == [["/l/ann/"]]
