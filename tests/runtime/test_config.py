"""Reading and checking config.toml."""

import pytest

from memd.errors import Invalid
from memd.runtime import config
from memd.system.paths import Paths

GOOD = '# Café\n[exclude]\nagents = ["Codex"]\n'


@pytest.mark.parametrize(
    "raw", [GOOD.encode("utf-8-sig"), GOOD.replace("\n", "\r\n").encode("utf-16"), GOOD.encode("cp1252")]
)
def test_a_resaved_config_reads_like_the_clean_one(home, raw):
    home.configure(raw)
    assert config.load(Paths()).exclude.agents == ("codex",)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("[exclude]\nprojets = []", "Did you mean 'exclude.projects'"),
        ("[embedding]\nmodel = 'x'", r"no table \[embedding\]. Did you mean 'embeddings'"),
        ("[EXCLUDE]", "Did you mean 'exclude'"),
        ("port = 1", "Did you mean 'http.port' or 'sync.port'"),
        ("[sync]\nprojects = []", "Did you mean 'exclude.projects'"),
        ("[sync]\nlocal-projects = []", "Did you mean 'sync.local_projects'"),
        ("embeddings = false", r"Write \[embeddings\]"),
        pytest.param("a = " + "[" * 2000, "nested too deeply", id="deep"),
        ("[exclude]\nagents = 'codex'", "exclude.agents"),
        ("[exclude]\nprojects = ['']", "empty"),
        ("[exclude]\n\nagents = [codex]", "line 3"),
    ],
)
def test_a_mistake_is_named(home, text, cause):
    home.configure(text)
    with pytest.raises(Invalid, match=cause):
        config.load(Paths())


def test_a_broken_config_stops_a_start_since_exclusions_would_be_lost(home):
    home.configure("[exclude]\nprojets = []")
    done = home.cli("search", "anything")
    assert done.returncode == 1
    assert "config.toml" in done.stderr
    assert "Traceback" not in done.stderr


def test_an_invisible_character_in_the_config_is_named(home):
    home.configure("[exclude]\nprojects\u00a0= []")
    assert "line 2, column 9): there is a no-break space" in home.cli("search", "anything").stderr


def test_a_config_broken_while_running_leaves_the_old_one_in_force(memd, home):
    home.configure("[exclude]\nagents = ['claud']")
    assert "Did you mean 'claude'" in memd.settle()["problems"][0]["reason"]
    home.configure("[exclude")
    assert "earlier settings" in memd.settle()["problems"][0]["reason"]
    assert memd.core.settings.current().exclude.agents == ("claud",)
