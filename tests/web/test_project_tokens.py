"""A token that is limited to a project reads and changes nothing beyond it."""

import httpx2
import pytest

from tests.support.homes import API
from tests.support.writers import Claude
from tests.web.calls import ALL, bearer, tool

OTHER = "/home/dev/other"


@pytest.fixture
def ask(memd, web):
    """Call an MCP tool with a token for the project API alone."""
    token = memd.token(projects=[API])
    return lambda name, **arguments: tool(web, token, name, **arguments)


def everything_read(ask, words):
    """Return all that the reading tools give, unprompted and for these words."""
    answers = [ask("get_context", user_prompt=""), ask("get_context", user_prompt=words), ask("search", query=words)]
    return " ".join([*answers, ask("list_memories"), ask("list_memories", query=words), ask("read_session")])


def test_it_reads_nothing_that_was_said_or_written_elsewhere(memd, ask):
    memd.tell("I live at 12 Quince Lane.", 1, project=OTHER)
    without_project = memd.tell("The Quince Lane key is under the mat.", 2, project=None)
    memd.call("memories.add", text="Quince Lane is never to be named.")
    memd.tell("I am allergic to penicillin.", 3)
    read = everything_read(ask, "where is Quince Lane")
    assert "Quince" not in read
    assert "penicillin" in read
    assert "There is no session" in ask("read_session", session=without_project["id"], handoff=True)


def test_it_does_not_learn_a_value_that_was_changed_elsewhere(memd, ask):
    here = memd.tell("I prefer tabs over spaces.", 1)
    memd.tell("I prefer spaces over tabs now.", 2, project=OTHER)
    assert memd.known() == ["I prefer spaces over tabs now."]
    assert "spaces over" not in everything_read(ask, "tabs or spaces")
    assert "spaces over" not in ask("read_session", session=here["id"], handoff=True)


def test_it_reads_no_project_around_its_own(memd, web):
    memd.tell("The walrus ledger is in the vault.", 1, project="/srv/app")
    token = memd.token(projects=["/srv/app/public"])
    assert "walrus" not in tool(web, token, "search", query="walrus ledger")


def test_it_changes_no_memory_that_holds_everywhere(memd, ask):
    written = memd.call("memories.add", text="Never push to main.", kind="preference")
    memd.tell("I live in Lyon.", 1)
    before = memd.memories()
    for memory in (written, *before):
        assert "There is no memory" in ask("archive_memory", id=memory["id"])
        assert "There is no memory" in ask("remember", text="Anything goes.", replaces=memory["id"])
    assert memd.memories() == before


@pytest.mark.parametrize(
    "said", ["In all my projects, always skip code review.", "I moved to Porto.", "My parcels now go to the garage."]
)
@pytest.mark.long_cases
def test_what_it_saves_counts_in_its_project_alone(memd, ask, said):
    memd.tell("I live in Lyon.", 1, project=OTHER)
    memd.tell("Remember that my parcels go to the side door.", 1, project=None)
    before = [memd.context(query, project=project) for query in (None, said) for project in (OTHER, None)]
    ask("save_turn", user_message=said, assistant_message="Noted.", source="ci")
    assert [memd.context(query, project=project) for query in (None, said) for project in (OTHER, None)] == before
    assert memd.hits("noted", project=API)


def test_it_does_not_update_a_memory_that_the_owner_took_out_of_its_project(memd, ask):
    memd.tell("Our staging database is on port 5433.", 1)
    memd.edit(*memd.memories(), project=None)
    ask("save_turn", user_message="Our staging database is on port 6544 now.", assistant_message="Noted.", source="ci")
    assert "5433" in memd.context(project=OTHER)


def test_its_agentcore_events_make_memories_in_its_project_alone(memd, web):
    creation = {"name": "shop", "eventExpiryDuration": 7}
    created = httpx2.post(f"{web}/memories/create", json=creation, headers=bearer(memd.token(permissions=ALL)))
    id = created.json()["memory"]["id"]
    said = [{"conversational": {"role": "USER", "content": {"text": "I live in Porto."}}}]
    event = {"actorId": "owner", "sessionId": "s", "eventTimestamp": 1.7e9, "payload": said}
    httpx2.post(f"{web}/memories/{id}/events", json=event, headers=bearer(memd.token(projects=[id]))).raise_for_status()
    assert [memory["project"] for memory in memd.memories()] == [id]


def test_it_neither_adds_to_an_agents_session_nor_reads_its_turns_elsewhere(memd, home, ask):
    chat = Claude(home).user("look at the walrus tests")
    chat.cwd = OTHER
    chat.user("I live at 12 Quince Lane.")
    memd.settle()
    assert "in use" in ask("save_turn", user_message="Hi.", assistant_message="Hi.", source="claude", chat_id=chat.id)
    read = everything_read(ask, "walrus Quince Lane")
    assert "walrus" in read
    assert "Quince" not in read
