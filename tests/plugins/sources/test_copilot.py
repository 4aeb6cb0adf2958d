"""The source plugin for GitHub Copilot CLI."""

import pytest

from tests.plugins.sources.resuming import resume_command
from tests.support.reading import read_file, said_in
from tests.support.writers import append

ID = "00000000-0000-4000-8000-000000000001"


@pytest.fixture
def log(home):
    events = [
        ("session.start", {"sessionId": ID, "context": {"cwd": "/home/dev/shop"}}),
        ("user.message", {"content": "price it", "transformedContent": "<reminder>price it</reminder>"}),
        ("user.message", {"content": "", "transformedContent": "You have not finished"}),
        ("user.message", {"content": "How to price things", "source": "skill-pricing"}),
        ("tool.execution_start", {"toolCallId": "1", "toolName": "memd-search", "arguments": {"query": "price"}}),
        ("tool.execution_complete", {"toolCallId": "1", "success": True, "result": {"content": "an old note"}}),
        ("assistant.message", {"content": "Exploring.", "parentToolCallId": "2"}),
        ("assistant.message", {"content": "Nine."}),
    ]
    lines = ({"type": kind, "data": data, "id": f"e{number}"} for number, (kind, data) in enumerate(events))
    return append(home / f".copilot/session-state/{ID}/events.jsonl", *lines)


def test_only_the_conversation_is_read(log):
    said = [("user", "price it"), ("tool", "memd-search"), ("tool", "(recalled)"), ("assistant", "Nine.")]
    assert said_in(log) == said


def test_a_subagents_events_make_a_session_of_their_own(log):
    main, subagent = read_file(log).sessions
    assert subagent.parent == main.id
    assert [message.text for message in subagent.messages] == ["Exploring."]


def test_a_subagent_is_one_session_however_its_events_name_it(log):
    events = [
        ("subagent.started", {"toolCallId": "3"}),
        ("user.message", {"content": "Count them."}),
        ("assistant.message", {"content": "Four.", "parentToolCallId": "3"}),
    ]
    append(log, *({"type": kind, "data": data, "id": kind, "agentId": "a7"} for kind, data in events))
    assert [message.text for message in read_file(log).sessions[-1].messages] == ["Count them.", "Four."]


def test_a_session_is_resumed_in_its_project(memd, log):
    (session,) = [listed for listed in memd.sessions() if not listed["parent"]]
    assert (session["project"], resume_command(memd, session)) == ("/home/dev/shop", f"copilot --resume {ID}")


def test_a_subagents_words_can_be_searched(memd, log):
    memd.settle()
    assert memd.hits("exploring")
