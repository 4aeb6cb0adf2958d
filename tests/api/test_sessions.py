"""Saving, listing and reading sessions."""

import pytest

from memd.errors import Invalid, NotFound
from tests.support import demo
from tests.support.homes import API


def all_items(memd, method, field, **params):
    """Return the items in *field* of every page of a method, in order."""
    page = memd.call(method, **params)
    items = page[field]
    while page["next"]:
        page = memd.call(method, **params, cursor=page["next"])
        items += page[field]
    return items


def test_sessions_are_paged_newest_first_without_gaps(memd):
    for number in range(7):
        memd.save("hello", session=f"s{number}", time=f"2026-01-0{1 + number // 3}T00:00:00Z")
    listed = all_items(memd, "sessions.list", "sessions", limit=2)
    assert [session["native_id"] for session in listed] == [f"s{n}" for n in range(6, -1, -1)]
    assert len(memd.sessions(since="2026-01-02", until="2026-01-02")) == 3


def test_messages_are_paged_in_order(memd):
    session = memd.save(*[f"n{number}" for number in range(450)])
    listed = all_items(memd, "sessions.get", "messages", id=session["id"])
    assert [message["text"] for message in listed] == [f"n{number}" for number in range(450)]


def test_a_page_around_a_message_has_it_in_the_middle_where_it_can(memd):
    session = memd.save(*[f"n{number}" for number in range(7)])
    listed = memd.call("sessions.get", id=session["id"])["messages"]
    for middle, expected in ((0, "n0 n1 n2"), (3, "n2 n3 n4"), (6, "n4 n5 n6")):
        page = memd.call("sessions.get", id=session["id"][:6], around=listed[middle]["id"][:8], limit=3)
        assert " ".join(message["text"] for message in page["messages"]) == expected


def test_a_native_id_adds_no_copy_in_its_session_but_is_free_in_others(memd):
    def save(session, text, **scope):
        turn = {"role": "user", "text": text, "native_id": "m1"}
        return memd.call("turns.save", session=session, messages=[turn], **scope)["session"]

    saved = [
        save("a", "draft"),
        save("a", "draft"),
        save("a", "final"),
        save("b", "other"),
        save("a", "theirs", actor="guest"),
    ]
    assert [memd.said(session) for session in saved[2:]] == [[("user", text)] for text in ("final", "other", "theirs")]
    assert memd.hits("draft") == []


def test_a_repeat_without_an_id_is_a_new_message(memd):
    memd.save("yes", "yes")
    assert memd.said(memd.save("yes")) == [("user", "yes")] * 3


@pytest.mark.parametrize(
    ("turn", "cause"),
    [
        ({"role": "system", "text": "x"}, "role"),
        ({"role": "user"}, "text"),
        ({"role": "user", "text": "x", "time": "soon"}, "time"),
    ],
)
def test_one_bad_turn_saves_nothing(memd, turn, cause):
    with pytest.raises(Invalid, match=cause):
        memd.call("turns.save", session="s", messages=[{"role": "user", "text": "fine"}, turn])
    assert memd.sessions() == []


def test_a_name_that_fits_several_sessions_is_refused_with_their_ids(memd):
    one = memd.save("a", session="review-1")
    two = memd.save("b", session="review-2")
    with pytest.raises(Invalid, match=f"{one['id']}, {two['id']}"):
        memd.call("sessions.get", id="review")


def test_an_unknown_session_is_not_found(memd):
    memd.save("a")
    with pytest.raises(NotFound):
        memd.call("sessions.get", id="missing")


def test_a_page_around_another_sessions_message_is_not_found(memd):
    one = memd.save("a", session="one")
    two = memd.save("b", session="two")
    (message,) = memd.call("sessions.get", id=two["id"])["messages"]
    with pytest.raises(NotFound):
        memd.call("sessions.get", id=one["id"], around=message["id"])


def test_a_cursor_that_no_page_gave_is_refused(memd):
    with pytest.raises(Invalid, match="cursor"):
        memd.call("sessions.list", cursor="1 OR 1")


def test_a_tree_puts_subagents_after_their_parent_and_keeps_orphans(home, memd):
    demo.write(home)
    orphan = home / ".claude/projects/-x/00000009-0000-4000-8000-000000000000/subagents/agent-b.jsonl"
    demo.Chat(home, 9, API, 1, path=orphan, isSidechain=True).user("An orphan's task", agentId="b")
    memd.settle()
    listed = memd.call("sessions.list", tree=True, limit=3)["sessions"]
    assert [session["title"][:10] for session in listed] == ["An orphan'", "Our stagin", "The job qu", "Find every"]
    assert memd.sessions(parent=listed[2]["id"]) == listed[3:]
    assert memd.sessions(title="REDIS job") == memd.sessions(title=listed[2]["id"][:8]) == listed[2:3]
    assert memd.sessions(title="%' OR '") == []


def test_a_page_starts_at_any_index_from_either_end(memd):
    session = memd.save(*"abcde")
    pages = [memd.call("sessions.get", id=session["id"], start=start, limit=2) for start in (1, -1, -9, 9)]
    assert [(page["start"], "".join(message["text"] for message in page["messages"])) for page in pages] == [
        (1, "bc"),
        (4, "e"),
        (0, "ab"),
        (5, ""),
    ]
