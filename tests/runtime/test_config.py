import pytest

from memd.errors import Invalid
from memd.runtime import config
from memd.system import times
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
    assert done.returncode == 1 and "config.toml" in done.stderr and "Traceback" not in done.stderr


def test_a_config_broken_while_running_is_reported_and_the_old_one_holds(memd, home):
    home.configure("[exclude]\nagents = ['claud']")
    assert "Did you mean 'claude'" in memd.settle()["problems"][0]["reason"]
    home.configure("[exclude")
    assert "earlier settings" in memd.settle()["problems"][0]["reason"]
    assert memd.core.settings.current().exclude.agents == ("claud",)


@pytest.mark.parametrize(
    "value",
    [
        "2026-03-01T10:00:00Z",
        "2026-03-01 12:00:00+02:00",
        "2026-03-01T10:00",
        1772359200,
        1772359200000,
        "1772359200.0",
    ],
)
def test_recorded_times_are_read_in_any_usual_form(value):
    assert times.iso(times.parse_timestamp(value)) == "2026-03-01T10:00:00+00:00"


@pytest.mark.parametrize("value", [None, True, "", "soon", float("nan"), 1e400, -5, [], "99999-01-01", "²"])
def test_what_is_no_time_is_none(value):
    assert times.parse_timestamp(value) is None


@pytest.mark.parametrize(("typed", "days"), [("7d", 7), ("2 weeks ago", 14), ("48h", 2), ("1mo", 30), ("1 month", 30)])
def test_an_age_counts_back_from_now(typed, days):
    assert round((times.now() - times.parse_user_time(typed)) / 86_400_000_000, 3) == days
