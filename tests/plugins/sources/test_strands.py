"""The source plugin for Strands Agents. The sessions here are written by Strands itself."""

import pytest
from strands import Agent, tool
from strands.agent.conversation_manager import SlidingWindowConversationManager, SummarizingConversationManager
from strands.multiagent import GraphBuilder, Swarm
from strands.session import FileSessionManager, SnapshotSessionManager
from strands.storage import LocalFileStorage
from strands.types.exceptions import ContextWindowOverflowException

from tests.support.scripted_model import REDACT, ScriptedModel
from tests.support.writers import Claude

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning", "ignore:graph has no")


@pytest.fixture(params=["files", "snapshots"])
def manager(request, memd, home):
    (home / "app").mkdir()
    memd.call("sources.add", path=str(home / "app"))
    if request.param == "files":
        return lambda name="chat": FileSessionManager(name, storage_dir=str(home / "app/.sessions"))
    return lambda name="chat": SnapshotSessionManager(
        name, storage=LocalFileStorage(str(home / "app/.agent/sessions")), save_latest_on="message"
    )


def agent(*replies, meanwhile=lambda: None, **options):
    return Agent(model=ScriptedModel(*replies, meanwhile=meanwhile), callback_handler=None, **options)


@tool
def weather(city: str) -> str:
    """Tell the weather."""
    return f"rain in {city}"


def test_a_conversation_is_read_in_order_across_a_restart(memd, home, manager):
    agent(("weather", {"city": "Oslo"}), "Take a coat.", tools=[weather], session_manager=manager())("Is it wet?")
    again = agent(*"ABCDE", session_manager=manager())
    for prompt in "abcde":
        again(prompt)
    first = [
        ("user", "Is it wet?"),
        ("tool", "weather\ncity: Oslo"),
        ("tool", "rain in Oslo"),
        ("assistant", "Take a coat."),
    ]
    later = []
    for prompt in "abcde":
        later += [("user", prompt), ("assistant", prompt.upper())]
    assert memd.said() == first + later
    assert [(s["native_id"], s["agent"], s["project"]) for s in memd.sessions()] == [
        ("chat", "strands", str(home / "app"))
    ]


def test_a_prompt_that_is_redacted_in_place_is_replaced_everywhere(memd, manager):
    def seen_meanwhile():
        memd.settle()
        assert memd.hits("locker")

    agent(REDACT, meanwhile=seen_meanwhile, session_manager=manager())("my locker opens with tulip")
    assert memd.said() == [("user", "[withheld]"), ("assistant", "Blocked.")]
    assert (memd.hits("locker"), memd.sessions()[0]["title"]) == ([], "[withheld]")


def test_messages_that_slide_out_of_the_window_are_kept(memd, manager):
    chat = agent(
        *"ABCD", session_manager=manager(), conversation_manager=SlidingWindowConversationManager(window_size=2)
    )
    for prompt in "abcd":
        chat(prompt)
        memd.settle()
    assert "".join(text for _, text in memd.said()) == "aAbBcCdD"


def test_a_summary_is_not_the_users(memd, manager):
    summarizer = SummarizingConversationManager(summary_ratio=0.5, preserve_recent_messages=2)
    chat = agent("A", "B", "C", "The gist.", "D", session_manager=manager(), conversation_manager=summarizer)
    for prompt in "abc":
        chat(prompt)
    summarizer.reduce_context(chat)
    chat("d")
    memd.settle()
    assert [hit["role"] for hit in memd.hits("gist")] == ["other"]


@pytest.mark.long_cases
def test_a_team_gives_its_task_with_each_nodes_reply(memd, manager):
    graph = GraphBuilder()
    graph.add_node(agent("Found it.", name="find"), "find")
    graph.add_node(agent("Wrote it.", name="write"), "write")
    graph.add_edge("find", "write")
    graph.set_session_manager(manager("graph"))
    graph.build()("Report on it.")
    Swarm([agent("Sorted.", name="solo")], session_manager=manager("swarm"))("Sort it.")
    assert {session["native_id"]: memd.said(session) for session in memd.sessions()} == {
        "graph": [("user", "Report on it."), ("assistant", "Found it."), ("assistant", "Wrote it.")],
        "swarm": [("user", "Sort it."), ("assistant", "Sorted.")],
    }


def test_a_prompt_from_another_agent_is_not_the_users(memd, manager):
    @tool
    def analyst(question: str) -> str:
        """Ask the analyst."""
        return str(agent("Twelve.", agent_id="analyst", session_manager=manager())(question))

    desk = agent(("analyst", {"question": "Count the crates."}), "A dozen.", tools=[analyst], session_manager=manager())
    desk("How many?")
    (child,) = [session for session in memd.sessions() if session["parent"]]
    assert memd.said(child) == [("other", "Count the crates."), ("assistant", "Twelve.")]


def test_equal_ids_in_the_default_folders_stay_apart(memd, home):
    agent("One.", session_manager=FileSessionManager("default"))("at home")
    agent("Two.", session_manager=FileSessionManager("default", storage_dir=str(home.tmp / "strands/sessions")))(
        "in tmp"
    )
    assert sorted((s["title"], s["project"]) for s in memd.sessions()) == [("at home", None), ("in tmp", None)]


@pytest.mark.parametrize("tracked", [False, True])
def test_a_projects_own_folder_is_found_unless_git_tracks_it(memd, home, tracked):
    home.git(home / "app", "init")
    agent("Hello.", session_manager=FileSessionManager("one", storage_dir=str(home / "app/.sessions")))("shipped words")
    if tracked:
        home.git(home / "app", "add", ".sessions")
    Claude(home, home / "app").user("working here")
    assert len(memd.sessions(agent="strands")) == (not tracked)


def test_a_watched_folder_can_belong_to_another_actor(memd, home):
    agent("Noted.", session_manager=FileSessionManager("one", storage_dir=str(home / "shop/data")))(
        "leave it at the gate"
    )
    memd.call("sources.add", path=str(home / "shop"), actor="customer-7")
    assert [session["actor"] for session in memd.sessions()] == ["customer-7"]
    assert (len(memd.hits("gate", actor="customer-7")), memd.hits("gate", actor="owner")) == (1, [])


def test_a_reused_id_does_not_overwrite_the_session_of_a_moved_project(memd, home):
    def talk(prompt):
        agent("Fine.", session_manager=FileSessionManager("one", storage_dir=str(home / "code/bot/sessions")))(prompt)

    talk("first run")
    memd.call("sources.add", path=str(home / "code"))
    memd.settle()
    (home / "code/bot").rename(home / "code/moved")
    assert [session["project"] for session in memd.sessions()] == [str(home / "code/moved")]
    talk("second run")
    assert [memd.said(session)[0][1] for session in memd.sessions()] == ["second run", "first run"]


def test_an_excluded_project_inside_a_watched_folder_stays_out(memd, home):
    home.configure('[exclude]\nprojects = ["~/code/clients/*"]')
    for place in ("clients/acme", "own"):
        agent("Fine.", session_manager=FileSessionManager("one", storage_dir=str(home / f"code/{place}/sessions")))(
            place
        )
    memd.call("sources.add", path=str(home / "code"))
    assert [session["title"] for session in memd.sessions()] == ["own"]


def test_a_result_that_the_window_shortens_is_kept_whole(memd, manager):
    window = SlidingWindowConversationManager(window_size=50, should_truncate_results=True)
    city = "far " * 500 + "Tromso " + "north " * 500
    chat = agent(
        ("weather", {"city": city}),
        "Cold.",
        "Yes.",
        tools=[weather],
        session_manager=manager(),
        conversation_manager=window,
    )
    chat("Is it cold?")
    memd.settle()
    window.reduce_context(chat, e=ContextWindowOverflowException("full"))
    assert "truncated" in str(chat.messages[2])
    chat("Sure?")
    memd.settle()
    assert len(memd.hits("tromso")) == 2
