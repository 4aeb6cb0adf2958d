"""Clones of one repository are one project, whatever their folders are called on each machine."""

import pytest

from tests.support.machines import only, sync
from tests.support.writers import Claude

RULE = "We decided to use Postgres for the queue."


def clones(a, b):
    """Return a repository of *a*'s, *b*'s clone of it under another name, and an unrelated one under the same name."""
    for store in (a, b):
        store.home.git(store.home / "api", "init")
        store.home.git(store.home / "api", "commit", "--allow-empty", "-m", f"First on {store.name}")
    b.home.git(b.home.path, "clone", a.home / "api", "work")
    return str(a.home / "api"), str(b.home / "work"), str(b.home / "api")


def test_clones_of_a_repository_are_one_project_also_one_that_is_made_later(stores):
    def repository(store, name, source=None, remote=None):
        if source:
            store.home.git(store.home.path, "clone", source, name)
        else:
            store.home.git(store.home / name, "init")
            store.home.git(store.home / name, "commit", "--allow-empty", "-m", store.name + name)
        if remote:
            store.home.git(store.home / name, "config", "remote.origin.url", remote)
        return str(store.home / name)

    a, b, c = stores
    first = repository(a, "api", remote="git@git.example.org:Shop/api.git")
    clone = repository(b, "work-api", first, "https://git.example.org/shop/api")
    namesake = repository(b, "api")
    from_template = repository(b, "blog", first, "git@git.example.org:me/blog")
    for folder in (clone, namesake, from_template):
        b.save("Hello.", session=folder, project=folder)
    a.tell(RULE, 1, project=first)
    sync(a, b)
    sync(b, c)
    assert [b.known(project=folder) for folder in (clone, namesake, from_template)] == [[RULE], [], []]
    assert len(a.sessions(project=first)) == 2
    later = repository(c, "checkout", first)
    c.home.git(c.home / "checkout", "config", "remote.origin.url", "ssh://git@git.example.org:22/shop/api.git/")
    c.core.peers.replica.projects.refresh_fingerprints([later])
    assert c.known(project=later) == [RULE]
    c.call("forget", project=later)
    sync(b, c)
    assert sorted(session["project"] for session in b.sessions()) == [namesake, from_template]


def test_a_folder_that_becomes_a_repository_after_a_sync_is_one_project_with_its_clone(stores):
    a, b, _ = stores
    first = a.home / "api"
    first.mkdir()
    a.tell(RULE, 1, project=str(first))
    sync(a, b)
    a.home.git(first, "init")
    a.home.git(first, "commit", "--allow-empty", "-m", "First")
    b.home.git(b.home.path, "clone", first, "work")
    clone = str(b.home / "work")
    b.save("Hello.", project=clone)
    a.save("Pushed.", project=str(first))
    sync(a, b)
    sync(a, b)
    assert b.known(project=clone) == [RULE]
    assert {session["project"] for session in a.sessions()} == {str(first)}
    assert {session["project"] for session in b.sessions()} == {clone}


def test_a_project_that_was_forgotten_before_the_pairing_is_found_in_its_clone(stores):
    a, b, _ = stores
    first, clone, namesake = clones(a, b)
    for store, project in ((a, first), (b, clone), (b, namesake)):
        store.tell("Hello.", 1, session=project, project=project)
    a.call("forget", project=first)
    sync(a, b)
    assert [session["project"] for session in b.sessions()] == [namesake]


@pytest.mark.parametrize("heard", ["before the sync", "after it", "after it, in a clone that was not known"])
@pytest.mark.long_cases
def test_a_forgotten_rule_leaves_a_clone_of_another_name_and_no_other_project(stores, heard):
    a, b, c = stores
    first, clone, namesake = clones(a, b)
    a.tell(RULE, 1, project=first)
    b.tell(RULE, 2, project=namesake)
    if heard == "before the sync":
        Claude(b.home, clone).user(RULE)
    elif heard == "after it":
        Claude(b.home, clone).user("Hello.")
    a.call("forget", memory=only(a)["id"])
    sync(a, c)
    sync(c, b)
    if heard != "before the sync":
        Claude(b.home, clone).user(RULE)
    sync(a, b)
    assert [memory["project"] for memory in b.memories()] == [namesake]
    assert len(a.memories()) == 1
    assert [hit["project"] for hit in b.hits("Postgres")] == [namesake]
    b.save(RULE, session="anew", project=clone)
    assert b.known(project=clone) == [RULE]
