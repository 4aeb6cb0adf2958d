"""What the settings keep on one machine."""

from hashlib import sha256

import msgspec

from tests.support.homes import API
from tests.support.machines import held, put, sync
from tests.support.writers import Claude, Gemini
from tests.sync.helpers import LYON, add_subagent


def test_settings_keep_a_project_or_all_but_memories_here_until_they_change(stores):
    a, b, c = stores
    a.home.configure('[sync]\nlocal_projects = ["secret"]')
    c.home.configure('[sync]\nshare = "memories"')
    a.tell("I am allergic to shellfish.", 1, project="/home/dev/secret/src")
    a.call("memories.add", text="The shellfish key is blue.", project="/home/dev/secret")
    put(a, "shellfish", project="/home/dev/secret")
    a.tell(LYON, 2)
    c.save("Said on the third.")
    assert b"shellfish" not in msgspec.msgpack.encode(sync(a, b))
    sync(b, c)
    assert b.known() == c.known() == [LYON]
    assert len(b.sessions()) == 1
    assert c.hits("Lyon") == []
    for store in (a, c):
        store.home.configure("")
    for one, two in ((a, b), (b, c), (a, b)):
        sync(one, two)
    assert a.state() == b.state() == c.state()
    assert held(c) == ["shellfish"]


def test_a_local_projects_subagents_and_raw_entries_stay_though_they_name_no_folder(stores):
    a, b, _ = stores
    a.home.configure('[sync]\nlocal_projects = ["secret"]')
    add_subagent(a, a.save("Hello.", agent="app", project="/home/dev/secret"), "I am allergic to shellfish.")
    add_subagent(a, {"id": "7"}, "Look for shellfish.", id=8)
    put(a, "shellfish", session="chat")
    put(a, "shared", key="other", session="another")
    assert b"shellfish" not in msgspec.msgpack.encode(sync(a, b))
    assert a.known()
    assert held(b, "other") == ["shared"]


def test_a_session_whose_project_is_learned_late_is_sent_only_then_whole_or_not_at_all(stores):
    a, b, _ = stores
    a.home.configure('[sync]\nlocal_projects = ["secret"]')
    for name in ("secret", "api"):
        Gemini(a.home, name, sha256(f"/home/dev/{name}".encode()).hexdigest()).say("user", f"The walrus of {name}")
    a.save("First.", project="/home/dev/secret")
    sync(a, b)
    assert b.sessions() == []
    a.save("Second.", project=API)
    for name in ("secret", "api"):
        Claude(a.home, f"/home/dev/{name}").user("Hello.")
    sync(a, b)
    assert b.snippets("walrus") == ["The walrus of api"]
    assert [("user", "First."), ("user", "Second.")] in map(b.said, b.sessions())
