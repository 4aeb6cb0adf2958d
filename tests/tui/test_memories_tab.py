"""The Memories tab: reviewing, filtering and changing memories with single keys."""

import os
import sys

import pytest

from tests.support import marked
from tests.support.homes import API
from tests.support.terminal import NARROW, WIDE, opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio
PORT = "Our staging database is on port 5433."


def only_memory(daemon):
    (memory,) = daemon.memories(state="all")
    return memory


def fields_of(daemon, *names):
    memory = only_memory(daemon)
    return [memory[name] for name in names]


async def test_each_key_changes_its_field_of_the_selected_memory(daemon):
    daemon.tell(PORT, 1)
    async with opened() as ui:
        await ui.press("escape", "2", "p", "c", "open", "enter", "s", "all", "enter", "y")
        assert fields_of(daemon, "pinned", "kind", "project") == [True, "open_item", None]
        assert ui.app.clipboard == PORT
        await ui.press("d")
        assert only_memory(daemon)["state"] == "done"
        await ui.press("S", "all", "enter", "a")
        assert only_memory(daemon)["state"] == "archived"
        await ui.press(
            "a", "p", "e", "tab", "enter", "down", "up", "up", "enter", "tab", "enter", "down", "enter", "ctrl+s"
        )
        assert fields_of(daemon, "state", "pinned", "kind", "project") == ["active", False, "decision", API]


async def test_new_memories_are_kept_or_rejected_with_one_key_each(daemon):
    for month, text in enumerate(["I live in Graz.", "I work as a vet.", PORT], 1):
        daemon.tell(text, month)
    async with opened() as ui:
        await ui.sees("Memories ●3")
        await ui.press("escape", "2", "+", "-")
        states = {memory["text"]: (memory["state"], memory["reviewed"]) for memory in daemon.memories(state="all")}
        assert states == {
            PORT: ("active", True),
            "I work as a vet.": ("archived", True),
            "I live in Graz.": ("active", False),
        }
        await ui.press("u", "S", "new", "enter")
        await ui.sees("Memories ●2", "2 memories · state:new")
        daemon.tell("Our staging database is now on port 6543.", 5)
        await ui.sees("Memories ●3", "6543")


@pytest.mark.parametrize("size", [WIDE, NARROW])
@pytest.mark.long_cases
async def test_keeping_or_rejecting_a_suggestion_takes_one_key_that_can_be_undone(daemon, home, monkeypatch, size):
    marked.install(monkeypatch, home)
    monkeypatch.setenv("PYTHONPATH", os.pathsep.join([sys.path[0], os.path.dirname(marked.__file__)]))
    daemon.tell(f"Surely: {PORT}", 1)
    for month, text in enumerate(["Squash merges.", "Wrap lines at 100.", "Sign every tag.", "Lint before a push."], 2):
        daemon.tell(f"Perhaps: {text}", month)
    async with opened(size) as ui:
        await ui.press("escape", "2")
        await ui.sees("Memories ●5", "Suggested", "3 of 4", "? suggested", "Active")
        await ui.press("+", "-")
        await ui.sees("Squash merges.")
        assert daemon.known() == ["Lint before a push.", PORT]
        assert daemon.known(state="archived") == ["Sign every tag."]
        await ui.press("u", "u")
        assert len(daemon.known(state="suggested")) == 4


async def test_a_new_memory_lands_in_the_filtered_list_in_view(daemon):
    daemon.call("memories.add", text="Parcels go to the side door.", actor="customer-7", kind="preference")
    daemon.call("memories.add", text="We use NATS.", project=API, kind="decision")
    daemon.call("memories.add", text="We use Kafka.", project="/home/dev/shop", kind="decision")
    async with opened() as ui:
        await ui.press("escape", "2", "K", "dec", "enter", "P", "api", "enter")
        await ui.sees("1 memory · kind:decision · project:api", "We use NATS.")
        await ui.press("n", "Logs are JSON.", "ctrl+s")
        assert "Logs are JSON." in ui.selected
        assert daemon.known(kind="decision", project="/home/dev/shop") == ["We use Kafka."]
        await ui.press("F", "W", "cust", "enter")
        await ui.sees("1 memory · actor:customer-7")
        await ui.press("F", "i", "kaf")
        await ui.sees("1 memory", "We use Kafka.")


async def test_history_is_a_diff_from_which_an_old_value_is_restored(daemon):
    daemon.tell(PORT, 1)
    daemon.tell("Our staging database is now on port 6543.", 2)
    async with opened(NARROW) as ui:
        await ui.press("escape", "2", "h")
        await ui.sees("#2 · distilled · shown now", f"- {PORT}", "+ Our staging database is now on port 6543.")
        assert ui.highlighted == {"now", "5433.", "6543."}
        await ui.press("j", "enter")
        assert daemon.known() == [PORT]


async def test_keys_lead_from_a_memory_to_its_source_and_from_a_message_to_a_new_memory(home, daemon):
    Claude(home).user("Hello there").user(PORT).assistant("Backups run at 02:00 UTC.")
    daemon.settle()
    async with opened(NARROW) as ui:
        await ui.press("escape", "2", "enter")
        await ui.sees("Evidence", "you · claude")
        await ui.press("enter")
        await ui.sees("Esc Back", "2/3")
        await ui.press("j", "m", "ctrl+s", "escape", "escape", "g", "o")
        await ui.sees("Esc Back", "3/3")
    made = daemon.memories()[0]
    assert (made["text"], made["project"], made["origin"]) == ("Backups run at 02:00 UTC.", API, "person")
