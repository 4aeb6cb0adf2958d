"""Changes are found without being asked for."""

import os
import shutil
import sys

from memd.ingest import watcher
from tests.support.homes import eventually
from tests.support.writers import Claude


def test_new_lines_are_found_unasked_even_after_the_root_is_replaced(memd, home):
    memd.settle()
    chat = Claude(home).user("first sighting")
    eventually(lambda: memd.hits("sighting"))
    chat.assistant("A later remark.")
    eventually(lambda: memd.hits("remark"))
    shutil.rmtree(home / ".claude")
    Claude(home).user("risen again")
    eventually(lambda: memd.hits("risen"))


def test_sweeps_stand_in_when_there_are_no_file_events(memd, home, monkeypatch):
    def at_the_limit(*_, **__):
        raise OSError("OS file watch limit reached")

    monkeypatch.setattr(watcher, "watch", at_the_limit)
    chat = Claude(home).user("hello")
    eventually(lambda: "watch limit" in str(memd.settle()["problems"]))
    chat.user("swept up")
    eventually(lambda: memd.hits("swept"))


def test_odd_files_do_no_harm(memd, home):
    chat = Claude(home).user("plain")
    os.mkfifo(chat.path.with_name("pipe.jsonl"))
    chat.path.with_name("loop").symlink_to(chat.path.parent.parent)
    chat.path.with_name("self.jsonl").symlink_to("self.jsonl")
    expected_sessions = 1
    if sys.platform == "linux":
        expected_sessions = 2
        Claude(home, path=chat.path.with_name(os.fsdecode(b"caf\xe9.jsonl"))).user("odd")
    assert len(memd.sessions()) == expected_sessions
    chat.user("still watching")
    eventually(lambda: memd.hits("watching"))
