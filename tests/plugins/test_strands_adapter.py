"""memd inside real Strands agents."""

import asyncio
import json
import signal
from itertools import chain
from typing import NamedTuple

import pytest
from strands import Agent, tool
from strands.memory import MemoryManager
from strands.multiagent import GraphBuilder, Swarm
from strands.session import FileSessionManager, SnapshotSessionManager
from strands.storage import LocalFileStorage
from strands.types.exceptions import StorageError

from memd.errors import Invalid
from memd.sdk.remote import Remote
from memd_plugins.strands_agents import MemdStorage, MemdStore, memory
from tests.support.scripted_model import REDACT, ScriptedModel


def agent(*script, **options):
    return Agent(model=ScriptedModel(*script), callback_handler=None, **options)


def sent():
    """Return what any model was last sent."""
    return json.dumps(ScriptedModel.requests[-1])


class ToolResult(NamedTuple):
    status: str
    content: str


def tool_results(agent):
    blocks = chain.from_iterable(message["content"] for message in agent.messages)
    results = [block["toolResult"] for block in blocks if "toolResult" in block]
    return [ToolResult(result["status"], json.dumps(result["content"])) for result in results]


def test_every_turn_sync_or_async_is_one_hit_though_its_file_is_watched_too(daemon, project):
    daemon.start()
    one = agent("Reply a", "Reply b", memory_manager=memory("guest"), session_manager=FileSessionManager("default"))
    one("First walrus")
    asyncio.run(one.invoke_async("Second walrus"))
    assert len(daemon.hits("walrus")) == 2
    one.state.set("colour", "walrus grey")
    one("Third")
    assert {(session["actor"], session["project"]) for session in daemon.sessions()} == {("guest", None)}
    assert sorted(hit["role"] for hit in daemon.hits("walrus")) == ["other", "user", "user"]


def test_a_customers_files_are_never_the_owners(daemon, project):
    def fail():
        raise RuntimeError("throttled")

    daemon.call("memories.add", text="Peanuts are dangerous.", actor="guest")
    agent(memory_manager=memory("guest", writable=False), session_manager=FileSessionManager("a"))("I live in Lyon.")
    assert "Peanuts" in sent()
    given = [{"role": role, "content": [{"text": "I live in Turin."}]} for role in ("user", "assistant")]
    agent(messages=given, memory_manager=memory("guest"), session_manager=FileSessionManager("b"))("Hello")
    failing = Agent(model=ScriptedModel(meanwhile=fail), callback_handler=None, memory_manager=memory("guest"))
    Swarm([failing], session_manager=FileSessionManager("c"))("I live in Dakar.")
    assert {session["actor"] for session in daemon.sessions()} == {"guest"}
    assert len(daemon.hits("Lyon Turin Dakar", role="user")) == 3
    assert daemon.hits("actor") == []


SESSIONS = {
    "none": lambda name: None,
    "files": FileSessionManager,
    "snapshots": lambda name: SnapshotSessionManager(name, storage=LocalFileStorage(".strands")),
    "in memd": lambda name: SnapshotSessionManager(name, storage=MemdStorage(name)),
}


def handbook(actor="kb", **options):
    return MemdStore(actor, name="kb", **(options or {"writable": False}))


def holders(daemon, word):
    """Return the actors who have the word in a message or a memory."""
    in_memories = {memory["actor"] for memory in daemon.memories() if word in memory["text"]}
    return in_memories | {hit["actor"] for hit in daemon.hits(word)}


@pytest.mark.parametrize("sessions", SESSIONS)
@pytest.mark.parametrize(("shared_actor", "order"), [("kb", 1), ("kb", -1), ("owner", 1), ("owner", -1)])
@pytest.mark.long_cases
def test_a_customers_words_never_reach_a_shared_store(daemon, project, sessions, shared_actor, order):
    shared = handbook(shared_actor)

    def serving(customer, *script, **options):
        manager = MemoryManager(stores=[MemdStore(customer), shared][::order])
        return agent(*script, memory_manager=manager, session_manager=SESSIONS[sessions](customer), **options)

    daemon.call("memories.add", text="Refunds take five days.", actor=shared_actor)
    given = [{"role": role, "content": [{"text": "The walrus is mine."}]} for role in ("user", "assistant")]
    script = [(name, {"text": "Has a walrus."}) for name in ("kb_remember", "memd_remember")]
    serving("erin", *script, messages=given)("I live at 7 Walrus Lane.")
    serving("erin")("I work as a walrus keeper.")
    assert holders(daemon, "walrus") == {"erin"}
    serving("fred")("Where do I live?")
    assert "walrus" not in sent().lower()
    assert "five days" in sent()


@pytest.mark.parametrize("writable", [True, False])
def test_an_agent_is_refused_if_two_stores_could_be_the_speakers(daemon, project, writable):
    stores = [MemdStore("erin", writable=writable), handbook(writable=writable)]
    given = [{"role": "user", "content": [{"text": "I live at 7 Walrus Lane."}]}]
    with pytest.raises(Invalid, match=r"'erin' and 'kb'.*shared=True"):
        agent(messages=given, memory_manager=MemoryManager(stores), session_manager=FileSessionManager("a"))
    daemon.start()
    assert holders(daemon, "walrus") == set()


def test_a_store_that_is_called_shared_is_never_the_speakers(daemon, project):
    daemon.start()
    stores = [handbook(shared=True), MemdStore("erin", writable=False)]
    serving = agent(memory_manager=MemoryManager(stores), session_manager=FileSessionManager("a"))
    serving("I live at 7 Walrus Lane.")
    assert holders(daemon, "walrus") == {"erin"}
    assert "kb_remember" not in serving.tool_names
    agent(memory_manager=MemoryManager(stores[:1]), session_manager=FileSessionManager("b"))("I keep an otter.")
    assert "kb" not in holders(daemon, "otter")


def test_stores_in_separate_managers_agree_on_the_speaker(daemon, project):
    class Handbooks(MemoryManager):
        name = "handbooks"

    daemon.start()
    handbooks = Handbooks([handbook()], search_tool_config=False)
    agent(plugins=[memory("erin"), handbooks], session_manager=FileSessionManager("a"))("I live at 7 Walrus Lane.")
    assert holders(daemon, "walrus") == {"erin"}


def test_a_snapshot_that_bears_the_shared_stores_mark_goes_on_as_the_customers(daemon, project):
    def resumed(*stores):
        return agent(memory_manager=MemoryManager(list(stores)), session_manager=SESSIONS["snapshots"]("ticket"))

    daemon.start()
    resumed(handbook())("Hello")
    resumed(MemdStore("erin"), handbook())("I live at 7 Walrus Lane.")
    assert holders(daemon, "walrus") == {"erin"}


def test_a_forgotten_memory_or_text_stays_out_of_the_snapshots_of_a_running_agent(daemon):
    def sessions():
        return SnapshotSessionManager("ticket", storage=MemdStorage("guest"))

    daemon.start()
    script = [("memd_remember", {"text": text}) for text in ("Has diabetes.", "Works at Initech.")]
    running = agent(*script, session_manager=sessions(), memory_manager=memory("guest"))
    running("Hello")
    daemon.call("forget", memory=daemon.memories(query="diabetes")[0]["id"])
    daemon.call("forget", text="Initech")
    running("More")
    held = json.dumps(agent(session_manager=sessions()).messages)
    assert "diabetes" not in held
    assert "Initech" not in held
    assert "More" in held


def test_a_prompt_that_a_guardrail_redacts_is_never_saved(daemon):
    daemon.start()
    agent(REDACT, memory_manager=memory())("I live in Graz.")
    assert daemon.said() == [("user", "[withheld]"), ("assistant", "Blocked.")]


@pytest.mark.long
def test_the_model_stores_retrieves_and_lists_by_tool_within_its_scope(daemon):
    daemon.call("memories.add", text="Parcels go to the roof.", actor="guest", project="other")
    script = [
        ("add_memory", {"entries": ["Parcels go to the side door."]}),
        ("memd_remember", {"text": "Calls after six."}),
    ]
    script += [("search_memory", {"query": "parcels"}), ("memd_list_memories", {})]
    script += [("memd_remember", {"text": "x", "all_projects": True})]
    one = agent(*script, memory_manager=MemoryManager([MemdStore("guest", "support")], add_tool_config=True))
    one("Hello")
    _, _, found, listed, refused = tool_results(one)
    assert "side door" in found.content
    assert "after six" not in found.content
    assert "after six" in listed.content
    assert refused.status == "error"
    assert "roof" not in found.content + listed.content
    saved = daemon.memories(project="support")
    assert {(record["origin"], record["actor"]) for record in saved} == {("agent", "guest")}
    agent(memory_manager=memory("guest", "support"))("Hello again")
    assert "side door" in sent()
    agent(memory_manager=memory("guest", "support", brief=False, writable=False))("Good morning")
    assert "side door" not in sent()
    assert daemon.hits("morning") == []


def test_what_one_agent_tells_another_is_not_taken_for_the_persons_words(daemon):
    daemon.start()
    helper = agent(name="helper", memory_manager=memory())
    caller = agent(("helper", {"input": "I live in Oslo."}), tools=[helper.as_tool()], memory_manager=memory())
    caller("I work as a vet.")

    @tool
    def ask(question: str) -> str:
        """Ask the helper."""
        return str(helper(question)) + str(helper("I live in Riga."))

    agent(("ask", {"question": "I live in Hanoi."}), tools=[ask], memory_manager=memory())("Help me")
    graph = GraphBuilder()
    first, second = (graph.add_node(agent("I live in Bern.", memory_manager=memory()), name) for name in "ab")
    graph.add_edge(first, second)
    graph.build()("I hate jargon.")
    assert daemon.known() == ["I hate jargon.", "I work as a vet."]
    assert [hit["role"] for hit in daemon.hits("Oslo")] == ["other", "tool"]


def test_without_the_daemon_the_agent_goes_on_and_its_turns_are_saved_later(daemon, caplog):
    one = agent(("memd_remember", {"text": "Kept?"}), "Reply", memory_manager=memory(start=False))
    assert str(one("First walrus")).strip() == "Reply"
    agent(memory_manager=memory("guest", start=False))("Second walrus")
    assert [result.status for result in tool_results(one)] == ["error"]
    assert len([record for record in caplog.records if record.levelname == "WARNING"]) == 1
    daemon.start()
    one("Third walrus")
    assert len(daemon.hits("walrus")) == 3
    assert daemon.known() == []


def test_a_daemon_that_hangs_is_waited_for_once(daemon, monkeypatch):
    monkeypatch.setattr("memd.sdk.remote.RECALL_SECONDS", 0.5)
    daemon.start().process.send_signal(signal.SIGSTOP)
    try:
        assert Remote().try_call("status") is None
        second = Remote("guest")
        calls = []
        monkeypatch.setattr(second, "call", calls.append)
        assert second.try_call("status") is None
        assert calls == []
    finally:
        daemon.process.send_signal(signal.SIGCONT)


@pytest.mark.parametrize("actor", [None, "", " ", "a\nb"])
def test_a_missing_actor_is_not_taken_for_the_owner(actor):
    with pytest.raises(Invalid, match="actor must name a person"):
        MemdStore(actor)


def test_a_session_that_lives_in_memd_resumes_without_what_is_forgotten(daemon):
    def resumed(actor="guest"):
        sessions = SnapshotSessionManager("ticket", storage=MemdStorage(actor))
        return agent(session_manager=sessions, memory_manager=memory(actor))

    daemon.start()
    running = resumed()
    running("Ma maison est à Orléans.")
    running("Second turn")
    assert resumed().messages == running.messages
    assert resumed("other").messages == []
    (hit,) = daemon.hits("Orléans")
    daemon.call("forget", message=hit["id"])
    running("It goes on, and writes all that it has again")
    texts = [message["content"][0]["text"] for message in resumed().messages[:3]]
    assert texts == ["[forgotten]", "Noted.", "Second turn"]
    daemon.call("forget", session=hit["session"])
    assert resumed().messages == []


@pytest.mark.anyio
async def test_the_storage_raises_without_the_daemon():
    with pytest.raises(StorageError, match="not running"):
        await MemdStorage(start=False).write("a", b"lost")


@pytest.mark.anyio
async def test_the_storage_gives_back_any_bytes(daemon):
    daemon.start()
    storage = MemdStorage()
    values = {"a/1": b"", "a/2": bytes(range(256)) * 999, "b/%_": "é otter".encode()}
    for key, value in values.items():
        await storage.write(key, b"earlier")
        await storage.write(f"/{key}/", value)
    assert {key: await storage.read(key) for key in await storage.list("")} == values
    assert [found.key for found in await storage.search("otter")] == ["b/%_"]
    await storage.delete("a/1")
    assert await storage.list("a/") == ["a/2"]
    assert await storage.read("a/1") is None


@pytest.mark.anyio
async def test_the_storage_raises_for_a_value_that_is_too_large(daemon):
    daemon.start()
    with pytest.raises(StorageError, match="Nothing was saved"):
        await MemdStorage().write("big", b"x" * 12_000_001)
