"""Experience follows the store: through growth, restarts, forgetting and exclusion."""

import zstandard

from tests.experience.work import brief, commands, episodes, on_day, remedies, stumble
from tests.support.homes import API, eventually


def cached(home):
    path = home.data / "experience.cache"
    return zstandard.decompress(path.read_bytes()) if path.exists() else b""


def test_a_running_session_is_followed(memd, home):
    session = on_day(home, 1).user("sort the invoices").edited("a.py")
    assert episodes(memd)[0]["files"] == ["a.py"]
    session.edited("b.py")
    assert episodes(memd)[0]["files"] == ["a.py", "b.py"]


def test_experience_outlives_a_restart_and_its_transcripts(memd, home):
    session = stumble(home, 1).edited("a.py")
    before = episodes(memd)
    memd.stop()
    session.path.unlink()
    assert b"a.py" in cached(home)
    assert episodes(memd) == before
    memd.call("reindex")
    assert episodes(memd) == before


def test_a_damaged_cache_is_made_anew(memd, home):
    stumble(home, 1)
    before = episodes(memd)
    memd.stop()
    (home.data / "experience.cache").write_bytes(b"\x28\xb5\x2f\xfd broken")
    assert episodes(memd) == before


def test_an_outdated_cache_brings_back_nothing_that_was_forgotten(memd, home):
    stumble(home, 1).edited("walrus.py")
    (episode,) = episodes(memd)
    memd.stop()
    old = (home.data / "experience.cache").read_bytes()
    memd.call("forget", session=episode["session"])
    assert b"walrus" not in cached(home)
    assert not memd.call("advice", project=API, command="gh run list --since 1d")["lessons"]
    memd.stop()
    (home.data / "experience.cache").write_bytes(old)
    assert not episodes(memd)
    assert b"walrus" not in cached(home)


def test_a_forgotten_text_leaves_the_commands_and_files(memd, home):
    on_day(home, 1).user("check it").ran("make test-walrus").ran("make lint").edited("walrus.py").edited("seal.py")
    memd.settle()
    memd.call("forget", text="walrus")
    assert "walrus" not in f"{episodes(memd)} {commands(memd)} {brief(memd)}"
    assert "make lint" in commands(memd)
    memd.stop()
    assert b"walrus" not in cached(home)


def test_an_excluded_project_teaches_nothing(memd, home):
    stumble(home, 1, "/home/dev/client").edited("a.py")
    assert remedies(memd, command="gh run list --since 1d")
    home.configure('[exclude]\nprojects = ["/home/dev/client"]')
    assert not remedies(memd, command="gh run list --since 1d")
    assert not episodes(memd, project=None)


def test_an_episode_that_went_into_an_excluded_folder_is_hidden(memd, home):
    session = on_day(home, 1).user("sort the invoices").assistant("They are sorted by date.")
    session.cwd = "/home/dev/client"
    session.user("draft the merger memo").edited("memo.md")
    assert len(episodes(memd)) == 2
    home.configure('[exclude]\nprojects = ["/home/dev/client"]')
    assert [episode["request"] for episode in episodes(memd)] == ["sort the invoices"]


def test_what_is_past_the_age_limit_leaves_the_lessons_and_the_cache(memd, home):
    stumble(home, 1).edited("walrus.py")
    memd.settle()
    memd.stop()
    home.configure("[retention]\ntool_days = 1")
    eventually(lambda: not remedies(memd, command="gh run list --since 1d"))
    assert episodes(memd)[0]["files"] == []
    assert b"walrus" not in cached(home)
