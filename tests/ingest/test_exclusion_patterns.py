"""How the folder patterns of `[exclude]` and `sync.local_projects` may be written."""

import pytest

from memd.errors import Invalid
from memd.runtime import config
from memd.system.paths import Paths
from tests.ingest.acme import exclude


@pytest.mark.parametrize("written", ["$HOME/clients", "${HOME}/clients/*", "~/clients/**", "clients//acme/", "**/acme"])
def test_a_pattern_can_be_written_in_the_usual_ways(home, written):
    exclude(home, written)
    covers = config.load(Paths()).exclude.covers
    assert covers("claude", str(home / "clients/acme/web"))
    assert not covers("claude", str(home / "shop"))


@pytest.mark.parametrize(
    "written",
    ["$WORK/clients", "%USERPROFILE%/clients", "~dev/clients", "~\\clients", "C:/clients", "file:///home/dev/clients",
     "git@example.com:acme/web.git", "~/{acme,globex}", "~/acme, ~/globex", "'~/clients'",
     "^/home/.*$", "!~/own", "../clients", "."],
)  # fmt: skip
@pytest.mark.parametrize(("table", "key"), [("exclude", "projects"), ("sync", "local_projects")])
def test_a_pattern_that_can_never_match_is_an_error(home, written, table, key):
    exclude(home, written, table=table, key=key)
    with pytest.raises(Invalid, match=f"{table}.{key} holds .* can never match"):
        config.load(Paths())


def test_a_folder_can_really_have_an_odd_name(home):
    (home / "$work").mkdir()
    exclude(home, "~/$work", "/srv/[$]data")
    covers = config.load(Paths()).exclude.covers
    assert covers("claude", str(home / "$work/a"))
    assert covers("claude", "/srv/$data")
