"""Text from transcripts is shown, and never acted on."""

import re

import pytest
from textual import events

from tests.support import work
from tests.support.terminal import opened
from tests.support.writers import Claude

pytestmark = pytest.mark.anyio
HOSTILE = (
    "[/] [bold red]x[/nope] [@click=app.quit]q[/] \x1b]0;title\x07\x1b[2J &#27;[1m \u202e <b>tag</b> {0} :smile: `$x`"
)
CONTROL = re.compile("[\x00-\x09\x0b-\x1f\u202e]")
# The keys that lead from each screen or dialog to the next.
TOUR = [
    ["down"],
    ["enter"],
    ["j", "j", "j"],
    ["o"],
    ["tab", "G"],
    ["/", "[/] tag", "down"],
    ["j", "enter"],
    ["2", "p"],
    ["h"],
    ["escape", "e"],
    ["escape", "s"],
    ["escape", "x"],
    ["escape", "3", "G"],
    ["enter", "g"],
    ["4", "escape"],
    ["5"],
    ["1", "1", "A"],
]


async def test_no_markup_or_escape_in_any_text_has_an_effect(home, daemon):
    chat = (
        Claude(home, "/home/dev/[red]x[/]\x1b[2J")
        .user(HOSTILE)
        .assistant(f"# {HOSTILE}\n\n```{HOSTILE}\n{HOSTILE}\n```")
    )
    chat.tool("[/]", {"[/]": HOSTILE}, HOSTILE)
    work.commit(work.edit(chat, "[/]\x1b[2J.py", HOSTILE), "abc1234", HOSTILE)
    daemon.save(HOSTILE, agent="[/]", actor="[/b]", project="[/i]")
    daemon.call("memories.add", text=HOSTILE, project="[/i]")
    daemon.settle()
    async with opened() as ui:
        for keys in TOUR:
            await ui.press(*keys)
            screen = ui.text
            assert "[/" in screen, keys
            assert not CONTROL.search(screen), keys
        await ui.press("escape", "3")
        await ui.sees("[bold red]x[/nope]", "<b>tag</b>", "&#27;[1m", ":smile:")
        await ui.press("/")
        ui.app.post_message(events.Paste("two\nlines\x1b[2J"))
        await ui.until(lambda: ui.app.page.box.value == "two lines\ufffd[2J")
