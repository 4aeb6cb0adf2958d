"""The checkouts of one repository are one project, and joining them shows nothing to anyone new."""

import shlex
import shutil

import pytest

from memd.errors import Conflict, Invalid, NotFound
from tests.support.machines import sync
from tests.support.writers import Claude, Codex

SHOP = "/home/dev/code/shop"
CLONE = "/home/dev/tmp/spare"
WORKSPACES = "/home/dev/conductor/workspaces"
PORT = "Remember that the cart service uses port 7100."


def pushed(home, cwd, repository="acme/shop", command="git push", **options):
    output = f"To git.example.com:{repository}.git\n   1a2b3c4..5d6e7f8  work -> work"
    return Claude(home.path, cwd, **options).user("push it").tool("Bash", {"command": command}, output)


def two_clones(home):
    """Write two sessions in SHOP, and return one in CLONE that has a memory."""
    pushed(home, SHOP)
    pushed(home, SHOP).user("Remember that invoices are sent on Mondays.")
    return pushed(home, CLONE).user(PORT)


def make_repository(home, folder, remote=None):
    folder.mkdir(parents=True)
    home.git(folder, "init")
    if remote:
        home.git(folder, "remote", "add", "origin", f"git@git.example.com:{remote}")
    return folder


def projects(memd):
    memd.call("settle")
    listed = memd.call("projects.list")["projects"]
    return {project["project"]: [folder["path"] for folder in project["folders"][1:]] for project in listed}


def remembered(memd, project):
    return " ".join(memory["text"] for memory in memd.call("memories.list", project=str(project))["memories"])


def test_clones_that_pushed_to_one_remote_share_sessions_and_memories(home, memd):
    two_clones(home)
    pushed(home, "/home/dev/hobby/shop", "ann/shop")
    assert projects(memd) == {SHOP: [CLONE], "/home/dev/hobby/shop": []}
    for name in (SHOP, CLONE, f"{CLONE}/src", "spare", "code/shop"):
        assert "7100" in remembered(memd, name)
        assert len(memd.call("sessions.list", project=name)["sessions"]) == 3
    assert memd.call("search", query="cart", project=SHOP)["hits"]
    assert not remembered(memd, "hobby/shop")


def test_a_result_that_is_read_after_its_call_counts(home, memd):
    pushed(home, SHOP)
    late = pushed(home, CLONE)
    *before, result = late.path.read_text().splitlines(keepends=True)
    late.path.write_text("".join(before))
    assert len(projects(memd)) == 2
    late.path.write_text("".join([*before, result]))
    assert len(projects(memd)) == 1


def test_the_header_of_a_codex_session_shows_its_remote(home, memd):
    pushed(home, SHOP)
    worktree = "/home/dev/.codex/worktrees/8b11/shop"
    Codex(home.path, worktree, git={"repository_url": "https://git.example.com/acme/shop"}).user("hello")
    assert projects(memd) == {SHOP: [worktree]}


def test_a_name_or_another_folders_push_joins_nothing(home, memd):
    pushed(home, SHOP)
    Claude(home.path, f"{WORKSPACES}/shop/oslo").user("we push to git.example.com:acme/shop.git")
    pushed(home, "/home/dev/a", command="cd ../code/shop && git push")
    output = "To git.example.com:acme/shop.git\n   1a2b3c4..5d6e7f8  work -> work"
    stayed = Claude(home.path, "/home/dev/b").user("look").tool("Bash", {"command": "cd ../code/shop"}, "ok")
    stayed.user("push").tool("Bash", {"command": "git push"}, output)
    assert not any(projects(memd).values())


def test_a_folder_that_turns_out_to_have_had_two_remotes_is_parted(home, memd):
    two_clones(home)
    assert len(projects(memd)) == 1
    pushed(home, CLONE, "acme/other")
    assert projects(memd) == {SHOP: [], CLONE: []}
    assert "7100" not in remembered(memd, SHOP)


def test_workspaces_go_together_unless_two_repositories_have_their_name(home, memd):
    pushed(home, SHOP)
    pushed(home, f"{WORKSPACES}/shop/lima")
    Claude(home.path, f"{WORKSPACES}/shop/oslo").user(PORT)
    assert projects(memd) == {SHOP: [f"{WORKSPACES}/shop/lima", f"{WORKSPACES}/shop/oslo"]}
    pushed(home, "/home/dev/hobby/shop", "ann/shop")
    assert projects(memd)[SHOP] == [f"{WORKSPACES}/shop/lima"]


def test_a_workspace_that_git_knows_places_those_that_are_gone(home, memd):
    main = make_repository(home, home.path / "code/shop")
    live = home.path / "conductor/workspaces/shop/lima"
    live.mkdir(parents=True)
    (live / ".git").write_text(f"gitdir: {main}/.git/worktrees/lima\n")
    Claude(home.path, str(live)).user("hello")
    Claude(home.path, str(live.with_name("oslo"))).user(PORT)
    assert projects(memd) == {str(main): [str(live.with_name("oslo"))]}


@pytest.mark.parametrize("remote", [None, "acme/shop"])
def test_a_moved_repository_has_its_memories_before_its_first_session(home, memd, remote):
    old = make_repository(home, home.path / "old", remote)
    Claude(home.path, str(old)).user(PORT)
    memd.call("settle")
    new = old.rename(home.path / "new")
    assert "7100" in remembered(memd, new)
    Claude(home.path, str(new)).user("hello")
    assert projects(memd) == {str(new): [str(old)]}
    assert "7100" in remembered(memd, new)


def test_a_copy_of_a_repository_with_no_remote_is_another_project(home, memd):
    template = make_repository(home, home.path / "template")
    for folder in (template, shutil.copytree(template, home.path / "copy")):
        Claude(home.path, str(folder)).user("hello")
    assert len(projects(memd)) == 2


def test_a_split_lasts_and_gives_back_what_came_before_and_after_the_join(home, memd):
    two_clones(home)
    memd.call("settle")
    Claude(home.path, CLONE, day="2026-03-02").user("Remember that the feed is built hourly.")
    memd.call("memories.add", text="Staging is behind the VPN.", project=CLONE)
    memd.call("settle")
    memd.call("projects.split", project=CLONE)
    memd.stop()
    pushed(home, CLONE)
    assert projects(memd) == {SHOP: [], CLONE: []}
    assert len(memd.call("sessions.list", project=CLONE)["sessions"]) == 3
    assert all(word in remembered(memd, CLONE) for word in ("7100", "hourly", "VPN"))
    assert remembered(memd, SHOP) == "Invoices are sent on Mondays."


def test_the_later_value_holds_after_a_merge_and_each_gets_its_own_back(home, memd):
    Claude(home.path, SHOP).user(PORT)
    Claude(home.path, CLONE, day="2026-03-05").user("Remember that the cart service uses port 7200.")
    memd.call("settle")
    memd.call("projects.merge", project="spare", into="shop")
    assert remembered(memd, SHOP) == "The cart service uses port 7200."
    memd.call("projects.split", project="spare")
    assert remembered(memd, SHOP) == "The cart service uses port 7100."
    assert remembered(memd, CLONE) == "The cart service uses port 7200."
    memd.call("projects.merge", project="spare", into="shop")
    assert remembered(memd, SHOP) == "The cart service uses port 7200."
    memd.call("projects.split", project="spare")
    memd.call("forget", project=CLONE)
    assert remembered(memd, SHOP) == "The cart service uses port 7100."


def test_an_agents_note_follows_its_folder_in_and_out(home, memd):
    note = two_clones(home).path.parent / "memory/MEMORY.md"
    memd.call("settle")
    note.parent.mkdir()
    note.write_text("- The ledger is rebuilt every night at two.\n")
    memd.call("settle")
    note.write_text("- The ledger is rebuilt every night at three.\n")
    memd.call("settle")
    assert "three" in remembered(memd, SHOP)
    memd.call("projects.split", project=CLONE)
    assert "three" in remembered(memd, CLONE)
    assert "ledger" not in remembered(memd, SHOP)


def test_a_plain_folder_can_be_merged_into_its_new_place(home, memd):
    Claude(home.path, SHOP).user(PORT)
    new = home.path / "notes"
    new.mkdir()
    memd.call("settle")
    memd.call("projects.merge", project=SHOP, into=str(new))
    assert projects(memd) == {str(new): [SHOP]}
    with pytest.raises(Invalid, match="already"):
        memd.call("projects.merge", project=SHOP, into=str(new))
    with pytest.raises(NotFound):
        memd.call("projects.merge", project=SHOP, into="misspelt")


def test_a_folder_that_is_excluded_later_takes_its_memories_with_it(home, memd):
    two_clones(home)
    memd.call("settle")
    memd.call("memories.add", text="Staging is behind the VPN.", project=CLONE)
    home.configure(f'[exclude]\nprojects = ["{CLONE}"]')
    assert remembered(memd, SHOP) == "Invoices are sent on Mondays."
    memd.call("forget", excluded=True)
    assert projects(memd) == {SHOP: []}
    assert "Mondays" in remembered(memd, SHOP)


def test_a_folder_that_is_made_local_sends_nothing_under_the_projects_name(stores):
    one, two, _ = stores
    two_clones(one.home)
    assert len(projects(one)) == 1
    one.call("memories.add", text="Staging is behind the VPN.", project=CLONE)
    one.home.configure(f'[sync]\nlocal_projects = ["{CLONE}"]')
    sync(one, two)
    assert [memory["text"] for memory in two.call("memories.list")["memories"]] == ["Invoices are sent on Mondays."]
    with pytest.raises(Conflict, match="local_projects"):
        one.call("projects.merge", project=CLONE, into=SHOP)


@pytest.mark.parametrize("granted", [SHOP, CLONE])
@pytest.mark.long_cases
def test_a_project_with_a_token_gains_no_folder(home, memd, granted):
    memd.call("tokens.create", name="ci", projects=[granted])
    two_clones(home)
    assert projects(memd) == {SHOP: [], CLONE: []}
    with pytest.raises(Conflict, match="token"):
        memd.call("projects.merge", project=CLONE, into=SHOP)
    memd.call("tokens.revoke", name="ci")
    assert projects(memd) == {SHOP: [CLONE]}


def test_another_actors_session_joins_nothing(home, memd, tmp_path):
    pushed(home, SHOP)
    pushed(home, CLONE, path=tmp_path / "guest/one.jsonl")
    memd.call("sources.add", path=str(tmp_path / "guest"), actor="guest")
    assert projects(memd) == {SHOP: [], CLONE: []}


def test_a_forgotten_project_stays_gone_in_all_its_folders(home, memd):
    two_clones(home)
    memd.call("settle")
    memd.call("forget", project="shop")
    Claude(home.path, CLONE).user("an old transcript that turns up late")
    assert projects(memd) == {}


@pytest.mark.parametrize(("gone", "left"), [(SHOP, CLONE), (CLONE, SHOP)])
@pytest.mark.long_cases
def test_a_folder_whose_sessions_are_forgotten_leaves_no_path(home, memd, gone, left):
    forgotten = pushed(home, gone, name="00000000-0000-4000-8000-000000000001").user(PORT)
    pushed(home, left).user("Remember that invoices are sent on Mondays.")
    assert len(projects(memd)) == 1
    forgotten.path.unlink()
    memd.call("forget", session="00000000-0000-4000-8000-000000000001")
    assert not home.files_holding(gone)
    assert projects(memd) == {left: []}


def test_the_command_lists_splits_and_merges(home, daemon):
    two_clones(home)
    daemon.call("settle")
    assert f"+ {CLONE} (same remote, not there)" in home.cli("projects").stdout
    assert f'"{CLONE}"' in home.cli("projects", "split", "spare", "--json").stdout
    assert "merged by you" in home.cli("projects", "merge", "spare", "shop").stdout


def test_the_list_shows_a_command_that_merges_two_projects_of_one_name(home, daemon):
    Claude(home, SHOP).user("Add a cart")
    Claude(home, "/home/dev/old work/shop").user("Add a basket")
    daemon.call("settle")
    notice, _, command = home.cli("projects").stderr.partition(": memd ")
    assert notice.startswith("2 projects are named shop.")
    assert "merged by you" in home.cli(*shlex.split(command)).stdout
    assert not home.cli("projects").stderr


def test_a_peer_that_saw_the_merge_does_not_undo_the_split(stores):
    one, two, _ = stores
    Claude(one.home.path, SHOP).user(PORT)
    Claude(one.home.path, CLONE, day="2026-03-05").user("Remember that the cart service uses port 7200.")
    one.call("settle")
    one.call("projects.merge", project=CLONE, into=SHOP)
    sync(one, two)
    one.call("projects.split", project=CLONE)
    for _ in range(3):
        sync(one, two)
        one.call("settle")
    seq = one.core.db.seq
    sync(one, two)
    one.call("settle")
    assert one.core.db.seq == seq
    assert remembered(one, CLONE) == "The cart service uses port 7200."
    assert "7200" not in remembered(one, SHOP)


@pytest.mark.parametrize("target", ["memory", "project"])
@pytest.mark.long_cases
def test_a_value_that_a_split_gave_back_is_forgotten_everywhere(home, memd, target):
    Claude(home.path, SHOP).user(PORT)
    Claude(home.path, CLONE, day="2026-03-05").user("Remember that the cart service uses port 7200.")
    memd.call("settle")
    memd.call("projects.merge", project=CLONE, into=SHOP)
    memd.call("projects.split", project=CLONE)
    (given_back,) = memd.call("memories.list", project=SHOP)["memories"]
    memd.call("forget", **{target: given_back["id"] if target == "memory" else SHOP})
    assert not home.files_holding("port 7100")
    assert "7200" in remembered(memd, CLONE)
