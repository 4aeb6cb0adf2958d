"""Seeing and correcting memories in the TUI, against a real daemon."""

import os
import sys

import pytest

from tests.support import marked
from tests.support.homes import API
from tests.support.terminal import NARROW, WIDE, opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio
PORT = "Our staging database is on port 5433."


def only(daemon):
    (memory,) = daemon.memories(state="all")
    return memory


async def test_n_starts_a_memory_from_any_tab_with_no_key_lost(daemon):
    daemon.settle()
    async with opened() as ui:
        for tab in "12345":
            await ui.press("escape", tab, "escape", "n", f"Quoll {tab}: a/b + c?", "ctrl+s")
        assert daemon.known() == [f"Quoll {tab}: a/b + c?" for tab in "12345"]
        await ui.press("u", "/", "quoll")
        await ui.sees("4 memories, 0 messages")


async def test_a_hit_is_edited_archived_and_undone_and_agents_get_each_state(daemon):
    daemon.tell(PORT, 1)
    original = only(daemon)
    async with opened() as ui:
        await ui.press("staging", "down", "e", *["backspace"] * 5, "6543.", "ctrl+s")
        assert "6543" in daemon.context("staging port") and "5433" not in daemon.context("staging port")
        await ui.sees("- Our staging database is on port 5433.", "+ Our staging database is on port 6543.")
        await ui.press("a")
        assert daemon.context("staging port") == ""
        await ui.press("u")
        assert "6543" in daemon.context("staging port")
        await ui.press("u")
        assert only(daemon) | {name: original[name] for name in ("revision", "written")} == original
        assert "Undo" not in ui.lines[-1]


async def test_pin_kind_scope_done_restore_and_copy(daemon):
    daemon.tell(PORT, 1)
    async with opened() as ui:
        await ui.press("escape", "2", "p", "c", "open", "enter", "s", "all", "enter", "y")
        assert [only(daemon)[field] for field in ("pinned", "kind", "project")] == [True, "open_item", None]
        assert ui.app.clipboard == PORT
        await ui.press("d")
        assert only(daemon)["state"] == "done"
        await ui.press("S", "all", "enter", "a")
        assert only(daemon)["state"] == "archived"
        await ui.press(
            "a", "p", "e", "tab", "enter", "down", "up", "up", "enter", "tab", "enter", "down", "enter", "ctrl+s"
        )
        assert [only(daemon)[field] for field in ("state", "pinned", "kind", "project")] == [
            "active",
            False,
            "decision",
            API,
        ]


async def test_new_memories_are_kept_or_rejected_with_one_key_each(daemon):
    for month, text in enumerate(["I live in Graz.", "I work as a vet.", PORT], 1):
        daemon.tell(text, month)
    async with opened() as ui:
        await ui.sees("Memories ●3")
        await ui.press("escape", "2", "+", "-")
        states = {each["text"]: (each["state"], each["reviewed"]) for each in daemon.memories(state="all")}
        assert states == {
            PORT: ("active", True),
            "I work as a vet.": ("archived", True),
            "I live in Graz.": ("active", False),
        }
        await ui.press("u", "S", "new", "enter")
        await ui.sees("Memories ●2", "2 memories · state:new")
        daemon.tell("Our staging database is now on port 6543.", 5)
        await ui.sees("Memories ●3", "6543")


async def test_memories_are_filtered_and_a_new_one_lands_in_the_list_in_view(daemon):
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
        assert ui.marked == {"now", "5433.", "6543."}
        await ui.press("j", "enter")
        assert daemon.known() == [PORT]


async def test_one_key_jumps_to_the_source_and_one_makes_a_memory_of_a_message(home, daemon):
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


async def test_forget_counts_what_goes_and_starts_on_cancel(home, daemon):
    daemon.tell(PORT, 1)
    async with opened() as ui:
        await ui.press("escape", "2", "p", "x")
        await ui.sees("This erases the memory, and its statement in 1 message.")
        await ui.press("enter")
        assert daemon.known() == [PORT]
        await ui.press("x", "tab", "enter")
        await ui.sees("Forgot 1 memory and 1 message.", "No memories yet.")
        assert "Undo" not in ui.lines[-1]
    assert home.files_holding("5433") == []


@pytest.mark.parametrize(("key", "kept"), [("+", "Theirs."), ("-", "Old. Mine.")])
async def test_an_edit_that_crosses_another_shows_both_and_keeps_either(daemon, key, kept):
    memory = daemon.call("memories.add", text="Old.")
    async with opened() as ui:
        await ui.press("escape", "2", "e", " Mine.")
        daemon.edit(memory, text="Theirs.")
        await ui.press("ctrl+s")
        await ui.sees("! conflict", "this  Theirs.", "that  Old. Mine.", "+ keep this   - keep that   e edit")
        await ui.press(key)
        assert (only(daemon)["text"], only(daemon)["conflict"]) == (kept, False)


async def test_a_draft_outlives_esc_a_refusal_and_its_memory(daemon):
    memory = daemon.call("memories.add", text="Old.")
    async with opened() as ui:
        await ui.press("escape", "2", "n", "ctrl+s")
        await ui.sees("Write something first")
        await ui.press("escape", "e", " And new.", "escape", "e")
        await ui.sees("Old. And new.", "Your unsaved draft is back.")
        daemon.call("forget", memory=memory["id"])
        await ui.press("ctrl+s")
        await ui.sees("What this was made from is gone.")
        await ui.press("ctrl+s")
        assert daemon.known() == ["Old. And new."]
        assert ui.app.drafts == {}


@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_suggestions_are_kept_or_rejected_with_one_key_each_and_undone(daemon, home, monkeypatch, size):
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
