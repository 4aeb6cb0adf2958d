import pytest

from memd.errors import Invalid, NotFound


def pages(memd, method, field, **params):
    page = memd.call(method, **params)
    return [page[field], *(pages(memd, method, field, **params | {"cursor": page["next"]}) if page["next"] else [])]


def test_sessions_are_paged_newest_first_without_gaps(memd):
    for number in range(7):
        memd.save("hello", session=f"s{number}", time=f"2026-01-0{1 + number // 3}T00:00:00Z")
    listed = pages(memd, "sessions.list", "sessions", limit=2)
    assert [session["native_id"] for page in listed for session in page] == [f"s{n}" for n in range(6, -1, -1)]
    assert len(memd.sessions(since="2026-01-02", until="2026-01-02")) == 3


def test_messages_are_paged_in_order_and_around_one(memd):
    session = memd.save(*[f"n{number}" for number in range(450)])
    listed = [message for page in pages(memd, "sessions.get", "messages", id=session["id"]) for message in page]
    assert [message["text"] for message in listed] == [f"n{number}" for number in range(450)]
    for middle, expected in ((0, "n0 n1 n2"), (99, "n98 n99 n100"), (449, "n447 n448 n449")):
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


def test_unknown_and_ambiguous_names_are_told_apart(memd):
    one, two = memd.save("a", session="review-1"), memd.save("b", session="review-2")
    with pytest.raises(Invalid, match=f"{one['id']}, {two['id']}"):
        memd.call("sessions.get", id="review")
    with pytest.raises(NotFound):
        memd.call("sessions.get", id="missing")
    with pytest.raises(NotFound):
        memd.call("sessions.get", id=one["id"], around=memd.call("sessions.get", id=two["id"])["messages"][0]["id"])
    with pytest.raises(Invalid, match="cursor"):
        memd.call("sessions.list", cursor="1 OR 1")
