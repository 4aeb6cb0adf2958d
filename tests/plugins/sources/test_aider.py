"""The source plugin for Aider."""

from tests.plugins.sources.resuming import resume_command
from tests.support.writers import Claude, append

HISTORY = """
# aider chat started at 2026-03-01 10:00:00

> Aider v0.86.1··
> Use /help <question> for help··

#### /ask price the basket··

####  price the basket··

#### A heading

> A quote.

```markdown
# aider chat started at 2025-01-01 09:00:00

#### not said by anyone··
```

> Tokens: 2k sent, 90 received.··

#### /clear··

#### /run pytest··
> 1 failed
··

in a.py··

#### fix it,··
#### please··

Fixed.

> Applied edit to a.py··
""".replace("·", " ")
AIDER_SAID = [
    ("user", "price the basket"),
    ("assistant", HISTORY[HISTORY.index("#### A h") : HISTORY.index("\n\n> Tokens")]),
    ("user", "/run pytest"),
    ("tool", "run\ncommand: pytest"),
    ("tool", "1 failed\n\n\nin a.py"),
    ("user", "fix it,\nplease"),
    ("assistant", "Fixed."),
    ("tool", "edit\npath: a.py"),
]


def test_the_history_is_read_once_however_it_grows_moves_or_is_saved(memd, home, project):
    memd.call("sources.add", path=str(home.path))
    path = project / ".aider.chat.history.md"
    cut = HISTORY.index("Fixed.") + 3
    for piece in (HISTORY[:cut], HISTORY[cut:]):
        append(path, piece.encode())
        memd.settle()
    assert memd.said() == AIDER_SAID
    path.write_bytes(HISTORY.replace("\n", "\r\n").encode("utf-16"))
    assert memd.said() == AIDER_SAID
    path.write_text(HISTORY)
    for day in ("02", "03"):
        append(path, f"\n# aider chat started at 2026-03-{day} 10:00:00\n\n#### fix it  \n".encode())
        memd.settle()
    moved = project.rename(home / "store")
    assert sorted((session["messages"], session["project"]) for session in memd.sessions()) == [
        (count, str(moved)) for count in (1, 1, len(AIDER_SAID))
    ]
    assert resume_command(memd, memd.sessions()[0]) == "aider --restore-chat-history"


def test_the_history_is_found_where_a_session_ran_unless_git_tracks_it(memd, home):
    for name in ("mine", "cloned"):
        home.git(home / name, "init")
        append(home / name / ".aider.chat.history.md", HISTORY.replace("price", name).encode())
        Claude(home, home / name).user("hello")
    home.git(home / "cloned", "add", ".")
    assert [session["project"] for session in memd.sessions(agent="aider")] == [str(home / "mine")]
