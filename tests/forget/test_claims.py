"""A forgotten actor's name leaves their claims, by whatever route they were forgotten."""

import pytest

from memd import claims
from memd.errors import Unavailable
from tests.support.homes import eventually
from tests.support.machines import sync
from tests.support.writers import Claude

NAME = "carla.ruiz"


def claimed_chat(store, **details):
    chat = Claude(store.home, **details)
    assert claims.claim(claims.folder(str(store.home.data)), "claude", chat.id, NAME)
    return chat


def claimant(store, chat):
    return claims.claimant(claims.folder(str(store.home.data)), "claude", chat.id)


@pytest.mark.parametrize("route", ["import", "restore", "sync"])
@pytest.mark.long_cases
def test_an_actor_who_was_forgotten_elsewhere_leaves_no_name(stores, route):
    laptop, here, _ = stores
    here.settle()
    silent = claimed_chat(here)
    laptop.call("forget", actor=NAME)
    chat = claimed_chat(here).user("where is my parcel")
    here.settle()
    if route == "import":
        here.call("import", rows=laptop.call("export")["rows"], forget=True)
    elif route == "restore":
        here.call("restore", path=laptop.call("backup")["path"])
    else:
        sync(laptop, here)
    here.core.forgetter.purge.wait()
    assert claims.is_sealed(claimant(here, chat))
    assert claims.is_sealed(claimant(here, silent))
    assert here.sessions() == []


def test_a_name_that_a_failed_purge_left_goes_at_the_next_start(memd, monkeypatch):
    def full(*_):
        raise Unavailable("No space left on device")

    memd.settle()
    chat = claimed_chat(memd).user("where is my parcel")
    with monkeypatch.context() as patch:
        patch.setattr(claims, "seal", full)
        with pytest.raises(Unavailable, match="No space"):
            memd.call("forget", actor=NAME)
        memd.stop()
    assert claimant(memd, chat) == NAME
    memd.settle()
    eventually(lambda: not memd.home.files_holding(NAME))


def test_an_actor_who_has_come_back_keeps_their_claims(stores):
    laptop, here, _ = stores
    here.settle()
    gone = claimed_chat(here).user("where is my parcel")
    going_on = claimed_chat(here, day="2099-01-01").user("and my refund")
    laptop.call("forget", actor=NAME)
    here.settle()
    sync(laptop, here)
    unread = claimed_chat(here)
    here.call("forget", actor="another")
    here.stop()
    here.call("forget", text="anything")
    assert claims.is_sealed(claimant(here, gone))
    assert claimant(here, going_on) == claimant(here, unread) == NAME
