"""What holds on every tab: live updates, the lost daemon, hostile text, the mouse, help, themes and the looks."""

import os
import re
import signal
from pathlib import Path

import pytest
from textual import events

from memd.client import Client
from tests.support import demo
from tests.support.homes import MEMD, eventually
from tests.support.pty_session import Pty
from tests.support.terminal import NARROW, WIDE, opened
from tests.support.writers import Claude

SNAPSHOTS = Path(__file__).parent / "snapshots"
UPDATE = bool(os.environ.get("UPDATE_SNAPSHOTS"))
SCENES = {
    "search": ["redis qu", "down", "down", "down", "down"],
    "memories": ["2"],
    "sessions": ["3", "j"],
    "reader": ["enter", "g"],
    "context": ["4", "escape"],
    "editor": ["2", "e"],
}
HOSTILE = (
    "[/] [bold red]x[/nope] [@click=app.quit]q[/] \x1b]0;title\x07\x1b[2J &#27;[1m \u202e <b>tag</b> {0} :smile: `$x`"
)


@pytest.mark.anyio
@pytest.mark.parametrize("size", [WIDE, NARROW])
async def test_the_screens_look_as_they_did(home, daemon, size):
    """After a change that is meant, run it with UPDATE_SNAPSHOTS=1 and read the diff."""
    demo.write(home)
    daemon.settle()
    async with opened(size, clock=lambda: demo.NOW) as ui:
        for name, keys in SCENES.items():
            await ui.press(*keys)
            path = SNAPSHOTS / f"{name}-{size[0]}x{size[1]}.txt"
            if UPDATE:
                await ui.pilot.pause(1)
                path.write_text(ui.text + "\n")
            await ui.until(lambda path=path: ui.text + "\n" == path.read_text(), 10)


@pytest.mark.anyio
async def test_live_updates_keep_the_selection_and_the_draft(daemon):
    for text in ("Alpha holds.", "Beta holds.", "Gamma holds."):
        daemon.call("memories.add", text=text)
    async with opened() as ui:
        await ui.press("escape", "2", "j")
        daemon.call("memories.add", text="Delta holds.")
        await ui.sees("Delta holds.")
        assert "Beta" in ui.selected
        await ui.press("e", " Still")
        daemon.call("memories.add", text="Epsilon holds.")
        await ui.press(" typing.", "ctrl+s")
        await ui.sees("5 memories")
        assert "Beta holds. Still typing." in ui.selected


@pytest.mark.anyio
async def test_the_draft_survives_a_daemon_that_is_stopped_and_one_that_is_killed(daemon):
    daemon.settle()
    async with opened() as ui:
        await ui.press("escape", "n", "Half a")
        daemon.stop()
        await ui.sees("memd has stopped.", "Half a")
        daemon.start()
        await ui.misses("memd has stopped.")
        daemon.stop(kill=True)
        await ui.until(lambda: ui.app.subscription.outage)
        await ui.until(lambda: not ui.app.subscription.outage)
        await ui.press(" thought.", "ctrl+s")
        daemon.home.stop_daemon()
        await ui.sees("memd has stopped.")
        await ui.press("p")
        await ui.sees("nothing was done")
        await ui.press("ctrl+r")
        await ui.until(lambda: not ui.app.subscription.outage)
        daemon.home.stop_daemon()
        await ui.press("n", "Saved while away.", "ctrl+s")
    with Client(start=False) as client:
        assert [each["text"] for each in client.memories()["memories"]] == ["Saved while away.", "Half a thought."]


@pytest.mark.anyio
async def test_no_key_acts_on_the_old_rows_while_the_daemon_hangs(daemon):
    for text in ("Never on Friday.", "Alpha holds."):
        daemon.call("memories.add", text=text)
    async with opened() as ui:
        await ui.press("escape", "2")
        daemon.process.send_signal(signal.SIGSTOP)
        try:
            await ui.pilot.press("i", *"friday", "escape", "a")
            await ui.sees("Waiting for memd to answer…")
        finally:
            daemon.process.send_signal(signal.SIGCONT)
        await ui.misses("Waiting for memd")
        await ui.rest()
    assert "Alpha holds." in daemon.known()


@pytest.mark.anyio
async def test_a_live_session_stays_selected_and_followed_through_a_resize(home, daemon):
    demo.write(home)
    chat = demo.Chat(home, 50, demo.API, 5)
    for number in range(20):
        chat.user(f"step {number}")
    daemon.settle()
    async with opened() as ui:
        await ui.press("down", "j", "j", "j", "j")
        assert "step 19" in ui.selected
        chat.assistant("just written")
        await ui.until(lambda: "just written" in ui.selected)
        await ui.pilot.resize_terminal(120, 20)
        chat.assistant("written later")
        await ui.until(lambda: all("written later" in ui.within(pane) for pane in ("#list", "#transcript")))
        ui.app.page.list.show([])
        assert ui.app.page.list.render_line(3).text.strip() == ""  # As a click asks for it, before the next paint.


@pytest.mark.anyio
async def test_a_daemon_that_cannot_start_is_explained(home):
    home.configure("[embedings]\nenabled = true")
    async with opened(connect=False) as ui:
        await ui.sees("The daemon did not start", "no table [embedings]")
        home.configure("")
        await ui.press("ctrl+r")
        await ui.sees("No sessions yet.")


@pytest.mark.anyio
async def test_markup_and_escapes_in_any_text_do_nothing(home, daemon):
    chat = (
        Claude(home, "/home/dev/[red]x[/]\x1b[2J")
        .user(HOSTILE)
        .assistant(f"# {HOSTILE}\n\n```{HOSTILE}\n{HOSTILE}\n```")
    )
    chat.tool("[/]", {"[/]": HOSTILE}, HOSTILE)
    daemon.save(HOSTILE, agent="[/]", actor="[/b]", project="[/i]")
    daemon.call("memories.add", text=HOSTILE, project="[/i]")
    daemon.settle()
    steps = [["[/] tag", "down"], ["j", "enter"], ["2", "p"], ["h"], ["escape", "e"], ["escape", "s"], ["escape", "x"]]
    steps += [["escape", "3", "G"], ["enter", "g"], ["4", "escape"], ["5"], ["1", "1", "A"]]
    async with opened() as ui:
        for keys in steps:
            await ui.press(*keys)
            assert "[/" in ui.text, keys
            assert not re.search("[\x00-\x09\x0b-\x1f\u202e]", ui.text)
        await ui.press("escape", "3")
        await ui.sees("[bold red]x[/nope]", "<b>tag</b>", "&#27;[1m", ":smile:")
        await ui.press("/")
        ui.app.post_message(events.Paste("two\nlines\x1b[2J"))
        await ui.until(lambda: ui.app.page.box.value == "two lines\ufffd[2J")


@pytest.mark.anyio
async def test_the_mouse_picks_tabs_rows_keys_and_folds(home, daemon):
    demo.write(home)
    daemon.settle()
    async with opened() as ui:
        await ui.click("3 Sessions")
        await ui.click("The job queue is slow")
        await ui.click("p95 enqueue")
        await ui.sees("│ 900 jobs a minute")
        before = ui.within("#list").splitlines()
        await ui.wheel_down(5, 10)
        await ui.misses("Our staging database is now")
        assert "The job queue is slow" in before[4] and "The job queue is slow" in ui.within("#list").splitlines()[1]
        await ui.click("The cart badge lags", times=2)
        await ui.sees("Esc Back", "The badge now reads it")
        await ui.click("2 Memories")
        await ui.click("p Pin")
        await ui.sees("★ pinned")
        await ui.click("you · codex")
        await ui.sees("Esc Back", "I changed the deploy script")


@pytest.mark.anyio
async def test_help_the_palette_and_the_theme(daemon):
    daemon.call("memories.add", text="Alpha holds.")
    async with opened() as ui:
        await ui.press("f1")
        await ui.sees("Pin or unpin the memory", "agent:codex")
        await ui.press("escape", "escape", "ctrl+p")
        await ui.sees("Edit the memory")
        await ui.press("resume")
        await ui.sees("Nothing fits.")
        await ui.press("ctrl+u", "pin mem", "enter")
        assert daemon.memories()[0]["pinned"]
        await ui.press("ctrl+p", "go to sess", "enter", "T", "nord", "enter")
        assert (ui.app.current_mode, ui.app.theme) == ("sessions", "nord")
        await ui.press("t")
    async with opened() as ui:
        assert not ui.app.current_theme.dark


def test_memd_opens_the_tui_on_a_terminal_and_prints_its_help_without_one(home):
    assert home.cli().stdout.startswith("usage: memd")
    (folder := home / "api").mkdir()
    chat = Claude(home, folder).user("Port the worker")
    (agent := home / "claude").write_text('#!/bin/sh\necho "resumed $2 in $PWD"\n')
    agent.chmod(0o755)
    with Pty([MEMD], PATH=f"{home.path}:{os.environ['PATH']}") as pty:
        pty.wait_for("Port the worker")
        pty.send("\x1b2nTyped in one burst.\x13")
        eventually(lambda: pty.read() is not None and "Typed in one burst." in home.cli("memories").stdout)
        pty.send("nNever saved\x1b3r")
        pty.wait_for(f"resumed {chat.id} in {folder}")
        assert "This text was not saved:\r\nNever saved" in pty.output
