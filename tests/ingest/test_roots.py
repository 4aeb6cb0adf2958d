"""Which folders are read, and which project a session belongs to."""

import shutil

import pytest

from memd.errors import Denied, Invalid, NotFound
from tests.support.writers import Claude, Codex, append


def test_a_watched_folder_gives_every_kind_of_session_whatever_its_name(memd, home):
    Claude(home, path=home / "backup/deep/chat.jsonl").user("from claude")
    shutil.move(Codex(home).user("from codex").path, home / "backup/renamed.jsonl")
    append(home / "backup/training.jsonl", {"prompt": "not a session"})
    Claude(home, path=home / "backup/node_modules/fixture.jsonl").user("a package's fixture")
    for _ in range(2):
        memd.call("sources.add", path=str(home / "backup"))
    assert sorted(session["agent"] for session in memd.sessions()) == ["claude", "codex"]
    assert memd.settle()["problems"] == []
    memd.call("sources.remove", path=str(home / "backup"))
    Claude(home, path=home / "backup/later.jsonl").user("too late")
    assert len(memd.sessions()) == 2


def test_a_folder_that_cannot_be_watched_is_named(memd, home):
    with pytest.raises(NotFound, match="nowhere"):
        memd.call("sources.add", path=str(home / "nowhere"))
    with pytest.raises(Invalid, match="absolute"):
        memd.call("sources.add", path="here")


def test_a_project_is_its_repository(memd, home):
    job = home / "job/api"
    hobby = home / "hobby/api"
    for folder in (home.path, job, hobby):
        home.git(folder, "init")
    home.git(job, "commit", "--allow-empty", "-m", "start")
    for name in ("api-fix", "api-gone"):
        home.git(job, "worktree", "add", home / "job" / name)
    shutil.rmtree(home / "job/api-gone")
    for cwd in (job, job / "web", home / "job/api-fix", home / "job/api-gone/src", job / ".claude/worktrees/x", hobby):
        Claude(home, cwd).user("the flag")
    Claude(home, home / "notes").user("the flag")
    memd.settle()
    asked = (job / "web", hobby, home / "notes/drafts", "hobby/api")
    assert [len(memd.hits("flag", project=str(folder))) for folder in asked] == [5, 1, 1, 1]
    with pytest.raises(Invalid, match="several projects"):
        memd.hits("flag", project="api")


def test_what_is_excluded_is_never_stored_until_the_setting_goes(memd, home):
    home.configure('[exclude]\nagents = ["codex"]\nprojects = ["~/clients/*", "secret"]')
    Claude(home, home / "clients/acme/src").user("confidential one")
    Claude(home, "/srv/secret").user("confidential two")
    Codex(home).user("confidential three")
    Claude(home, "/srv/secretary").user("public")
    assert (memd.said(), memd.settle()["problems"]) == ([("user", "public")], [])
    with pytest.raises(Denied):
        memd.save("confidential four", project="/srv/secret")
    assert home.files_holding("confidential") == []
    home.configure("")
    assert len(memd.sessions()) == 4
