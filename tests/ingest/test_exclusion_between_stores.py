"""What is excluded, or kept local, does not pass from one store to another."""

import pytest

from tests.ingest.acme import ACME, MERGER, exclude, exported_text, visit_acme, write_cursor_chat
from tests.support.homes import API
from tests.support.machines import sync


@pytest.mark.parametrize("way", ["import", "restore", "sync"])
@pytest.mark.long_cases
def test_an_excluded_turn_does_not_arrive_from_elsewhere(stores, way):
    there, here, _ = stores
    visit_acme(there.home)
    exclude(here.home)
    if way == "import":
        here.call("import", rows=there.call("export")["rows"])
    elif way == "restore":
        here.call("restore", path=there.call("backup")["path"])
    else:
        sync(there, here)
    assert "dotfiles" in exported_text(here)
    assert "Acme" not in exported_text(here)


@pytest.mark.parametrize(("table", "key"), [("sync", "local_projects"), ("exclude", "projects")])
@pytest.mark.long_cases
def test_nothing_that_came_from_a_local_or_excluded_project_is_sent(stores, table, key):
    here, there, _ = stores
    visit_acme(here.home)
    write_cursor_chat(here.home, "home-dev-clients-acme", MERGER)
    here.call("memories.add", text="Acme pays late.", origin="agent", written_in=ACME)
    moved = here.call("memories.add", text="Acme is on Postgres.", origin="agent", project=ACME)
    here.edit(moved, project=None, origin="agent")
    here.call("memories.add", text="Tabs are better.", origin="agent", written_in=API)
    here.settle()
    exclude(here.home, table=table, key=key)
    sync(here, there)
    assert there.known() == ["Tabs are better."]
    assert "Acme" not in exported_text(there)


@pytest.mark.parametrize(("table", "key"), [("sync", "local_projects"), ("exclude", "projects")])
@pytest.mark.long_cases
def test_a_memory_stays_home_after_its_message_has_aged_out(stores, table, key):
    here, there, _ = stores
    here.tell("I work at Acme Holdings.", 1, project=ACME)
    here.home.configure(f'[retention]\nconversation_days = 1\n[{table}]\n{key} = ["{ACME}"]')
    assert here.settle()["messages"] == 0
    sync(here, there)
    assert there.known() == []
    if table == "exclude":
        assert here.known() == []
        assert here.call("forget", excluded=True)["memories"] == 1
