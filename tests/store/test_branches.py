"""The git branch that an agent recorded at each message."""

import zstandard

from tests.store.typed import stored_messages
from tests.support.machines import sync
from tests.support.writers import Claude, Codex, append


def branches(memd):
    return [message.branch for message in stored_messages(memd)]


def test_each_message_has_the_branch_of_its_time_and_a_detached_head_is_none(memd, home):
    Claude(home).user("one", gitBranch="main").user("two", gitBranch="HEAD").user("three", gitBranch="fix/cap")
    assert branches(memd) == ["main", None, "fix/cap"]


def test_codexs_header_gives_the_branch_of_later_passes_and_of_a_compressed_file(memd, home):
    chat = Codex(home, git={"branch": "fix/cap"})
    memd.settle()
    chat.user("one")
    other = Codex(home, git={"branch": "main"}).user("two")
    other.path.with_suffix(".jsonl.zst").write_bytes(zstandard.compress(other.path.read_bytes()))
    other.path.unlink()
    assert sorted(branches(memd)) == ["fix/cap", "main"]


def test_copilots_branch_follows_its_context(memd, home):
    log = home / ".copilot/session-state/00000000-0000-4000-8000-000000000001/events.jsonl"
    for kind, data in [
        ("session.start", {"context": {"cwd": "/srv", "branch": "main"}}),
        ("user.message", {"content": "one"}),
        ("session.context_changed", {"cwd": "/srv", "branch": "fix/cap"}),
        ("user.message", {"content": "two"}),
    ]:
        append(log, {"type": kind, "data": data})
        memd.settle()
    assert branches(memd) == ["main", "fix/cap"]


def test_a_secret_in_a_branchs_name_is_redacted(memd, home):
    Claude(home).user("one", gitBranch="try/ghp_" + "a1B2c3" * 6)
    assert branches(memd) == ["try/[REDACTED]"]


def test_a_forgotten_word_leaves_the_branches_and_the_files_for_good(memd, home):
    chat = Codex(home, git={"branch": "fix/walrus-cap"}).user("cap uploads")
    memd.settle()
    memd.call("forget", text="walrus")
    chat.user("and avatars")
    assert branches(memd) == [None, None]
    memd.stop()
    assert not [path for path in home.data.rglob("*") if path.is_file() and b"walrus" in path.read_bytes()]


def test_a_peer_gets_the_branch_and_loses_it_when_it_is_forgotten(stores):
    one, two, _ = stores
    Claude(one.home).user("cap uploads", gitBranch="fix/walrus-cap")
    sync(one, two)
    assert branches(two) == ["fix/walrus-cap"]
    two.call("forget", text="walrus")
    sync(one, two)
    assert branches(one) == branches(two) == [None]


def test_an_export_carries_the_branch(stores):
    one, two, _ = stores
    Claude(one.home).user("cap uploads", gitBranch="fix/cap")
    one.settle()
    two.call("import", rows=one.call("export")["rows"])
    assert branches(two) == ["fix/cap"]
