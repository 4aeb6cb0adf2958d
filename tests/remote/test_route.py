"""What a token can do over /rpc, and what a runner's folders mean to the daemon."""

import json
import os
from concurrent.futures import ThreadPoolExecutor

import httpx2
import pytest

from memd.api.remote import NEED_NO_ADMIN
from memd.api.validation import parameters_of
from memd.client import Client
from memd.errors import Denied, Invalid, MemdError
from memd.protocol import OPERATIONS
from memd.protocol.operations import Reach
from tests.api.test_access import ALL, least_params
from tests.web.calls import bearer


def outcome(client, method, params):
    """Return the text of a call's result or error."""
    try:
        return json.dumps(client.call(method, **params))
    except MemdError as error:
        assert error.code != "internal", (method, error)
        return f"{error.code}: {error}"


def clone(home, folder, url="git@example.org:acme/shop.git"):
    home.git(folder, "init")
    home.git(folder, "remote", "add", "origin", url)
    return str(folder)


@pytest.mark.parametrize("projects", [[], ["shop"]])
def test_no_method_lets_a_narrow_token_see_or_change_what_is_anothers(memd, web, projects):
    others = [("owner", "shop"), ("bob", "shop"), *([("ann", "bank")] if projects else [])]
    targets = []
    for actor, project in others:
        scope = {"actor": actor, "project": project}
        session = memd.save("The parcel holds a narwhal.", session=f"chat-{actor}", **scope)["id"]
        memory = memd.call("memories.add", text="The parcel is a narwhal.", **scope)
        memd.call("records.put", agent="claude", space=project, key="log", entries=[{"data": "narwhal"}], actor=actor)
        revisions = dict.fromkeys(["revision", "to"], memory["revision"])
        targets += [scope, {"space": project}, {"id": session, "session": session}]
        targets += [{"id": memory["id"], "memory": memory["id"], "replaces": memory["id"], **revisions}]

    def theirs():
        memories = [memory for memory in memd.memories(state="all") if "narwhal" in memory["text"]]
        return memories, sorted(memd.snippets("narwhal"))

    before = theirs()
    client = Client(url=web, token=memd.token("ann", projects=projects, permissions=list(ALL)))
    for method, operation in OPERATIONS.items():
        for target in [{}, *targets]:
            given = {name: value for name, value in target.items() if name in parameters_of(method)}
            if target and not given:
                continue
            answer = outcome(client, method, least_params(method) | given)
            assert "narwhal" not in answer, (method, given)
            if operation.access.reach in (Reach.OWNER, Reach.EVERYTHING):
                assert answer.startswith(("denied", "invalid: subscribe")), method
    assert theirs() == before


def test_a_method_about_the_daemons_own_machine_needs_admin(memd, web):
    client = Client(url=web, token=memd.token("owner", "*", permissions=["read", "write", "forget"]))
    for method, operation in OPERATIONS.items():
        if operation.access.reach in (Reach.OWNER, Reach.EVERYTHING) and method not in (*NEED_NO_ADMIN, "subscribe"):
            with pytest.raises(Denied, match="admin"):
                client.call(method, **least_params(method))
    assert Client(url=web, token=memd.token("owner", "*", permissions=list(ALL))).call("tokens.list")["tokens"]
    with pytest.raises(Invalid, match="socket"):
        client.subscribe()


def test_no_method_looks_in_a_folder_that_a_narrow_token_names(home, memd, web, monkeypatch):
    folder = clone(home, home / "vault")
    token = memd.token("ann", permissions=list(ALL))
    said = {"type": "user", "sessionId": "s", "uuid": "1", "cwd": folder, "message": {"content": "Edit it"}}
    call = {"type": "tool_use", "id": "t", "name": "Edit", "input": {"file_path": f"{folder}/.git/config"}}
    edited = said | {"type": "assistant", "uuid": "2", "cwd": f"{folder}/src", "message": {"content": [call]}}
    entries = [{"data": json.dumps(line)} for line in (said, edited)]
    calls = [("records.put", least_params("records.put") | {"key": ".claude/projects/p/s.jsonl", "entries": entries})]
    calls += [("handoff", {"session": "s"})]
    for method in OPERATIONS:
        for path in (folder, folder.lstrip("/")):
            names = parameters_of(method).keys() & {"project", "written_in", "file", "folder", "path"}
            calls.append((method, least_params(method) | dict.fromkeys(names, path)))

    looked_at = []

    def spy(function):
        return lambda path, *rest, **options: looked_at.append(str(path)) or function(path, *rest, **options)

    for name in ("stat", "lstat", "scandir", "listdir"):
        monkeypatch.setattr(os, name, spy(getattr(os, name)))
    with httpx2.Client(base_url=web, headers=bearer(token)) as caller:  # memd's own client would look at the folder.
        for method, params in calls:
            reply = caller.post("/rpc", json={"jsonrpc": "2.0", "id": 1, "method": method, "params": params})
            assert reply.status_code == 200
    assert len(memd.sessions()) > 1
    assert looked_at
    assert [path for path in looked_at if "vault" in path] == []


def test_clones_on_two_runners_are_one_project_with_the_actors_own_on_the_daemons_machine(home, memd, web):
    client = Client(url=web, token=memd.token("owner", "ann"))
    own = clone(home, home / "shop")
    memd.save("Hello", project=own)
    memd.settle()
    first, second = clone(home, home.root / "1/build"), clone(home, home.root / "2/work")
    assert client.remember("We deploy on Fridays.", project=f"{first}/src", actor="owner")["project"] == own
    assert client.remember("We use tabs.", project=first, actor="ann")["project"] == "example.org/acme/shop"
    assert "tabs" in client.context(project=second, actor="ann")["text"]
    assert "tabs" not in client.context(project=str(home.root / "3"), actor="ann")["text"]


def test_a_label_is_not_taken_for_another_actors_folder(memd, web):
    memd.save("Hello", project="/home/dev/shop")
    client = Client(url=web, token=memd.token("ann"))
    assert "/home/dev" not in client.remember("We use tabs.", project="shop")["project"]
    assert "tabs" in client.context(project="shop")["text"]


def test_a_projects_token_serves_the_hook_and_the_store_in_a_folder_of_that_name(memd, web):
    memd.call("memories.add", text="We use tabs.", actor="ann", project="shop")
    memd.call("memories.add", text="I live in Lyon.", actor="ann")
    client = Client(url=web, token=memd.token("ann", projects=["shop"]))
    asked = {"agent": "claude", "session": "s", "occasion": "start"}
    offer = client.call("recall.offer", project="/builds/7/shop", **asked)
    assert "tabs" in offer["text"]
    assert "Lyon" not in offer["text"]
    client.call("recall.confirm", offer=offer["offer"])
    assert client.call("records.put", **least_params("records.put") | {"space": "default"})["count"] == 1
    with pytest.raises(Denied):
        client.call("recall.offer", project="/builds/7/bank", **asked)


def test_an_excluded_folder_is_refused_from_a_runner_too(home, memd, web):
    clone(home, home / "shop")
    folders = ["/builds/secret", str(home / "shop/contracts")]
    home.configure(f"[exclude]\nprojects = {json.dumps(folders)}")
    client = Client(url=web, token=memd.token("ann"))
    for place in ({name: folder} for name in ("project", "written_in") for folder in folders):
        with pytest.raises(Denied, match="exclude"):
            client.remember("We use tabs.", origin="agent", **place)
        with pytest.raises(Denied, match="exclude"):
            client.save_turns("chat", [{"role": "user", "text": "One walrus"}], **place)


def test_a_runners_clone_of_an_excluded_repository_is_refused(home, memd, web):
    home.configure(f"[exclude]\nprojects = {json.dumps([clone(home, home / 'shop')])}")
    client = Client(url=web, token=memd.token("owner"))
    turns = [{"role": "user", "text": "One walrus"}]
    with pytest.raises(Denied, match="exclude"):
        client.save_turns("chat", turns, project=clone(home, home.root / "1/build"))
    other = clone(home, home.root / "2/build", "git@example.org:acme/blog.git")
    assert client.save_turns("chat", turns, project=other)["project"] == "example.org/acme/blog"


def test_a_runners_folder_that_is_excluded_later_is_hidden(home, memd, web):
    client = Client(url=web, token=memd.token("ann"))
    client.save_turns("chat", [{"role": "user", "text": "One walrus"}], project="/builds/secret")
    assert client.search("walrus")["hits"]
    home.configure('[exclude]\nprojects = ["/builds/secret"]')
    assert not client.search("walrus")["hits"]


def test_a_write_whose_reply_is_lost_is_made_once(memd, link):
    client = Client(url=link.url, token=memd.token("ann"))
    link.replies_to_lose = 1
    client.save_turns("chat", [{"role": "user", "text": "One walrus"}])
    link.replies_to_lose = 1
    client.remember("Parcels go to the side door.", distinct=True)
    link.replies_to_lose = 1
    client.call("records.put", **least_params("records.put"))
    assert memd.said() == [("user", "One walrus")]
    assert memd.known() == ["Parcels go to the side door."]
    assert len(client.call("records.get", **least_params("records.get"))["entries"]) == 1


def test_copies_of_a_write_that_arrive_together_are_made_once(memd, web):
    headers = bearer(memd.token("ann")) | {"Idempotency-Key": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "turns.save", "params": least_params("turns.save")}
    with httpx2.Client(base_url=web, headers=headers) as caller, ThreadPoolExecutor(4) as pool:
        replies = list(pool.map(lambda _: caller.post("/rpc", json=request).json(), range(4)))
    assert all("result" in reply for reply in replies)
    assert memd.said() == [("user", "hello")]


def test_a_write_that_comes_again_after_a_forget_is_neither_made_nor_told_the_text(memd, web):
    headers = bearer(memd.token("ann")) | {"Idempotency-Key": "1"}
    request = {"jsonrpc": "2.0", "id": 1, "method": "memories.add", "params": {"text": "I keep a walrus."}}
    assert "walrus" in httpx2.post(f"{web}/rpc", json=request, headers=headers).text
    memd.call("forget", actor="ann")
    assert "walrus" not in httpx2.post(f"{web}/rpc", json=request, headers=headers).text
    assert memd.known(actor="ann") == []


def test_two_different_writes_with_one_key_are_both_made(memd, web):
    headers = bearer(memd.token("ann")) | {"Idempotency-Key": "1"}
    for text in ("Parcels go to the side door.", "Invoices go by mail."):
        request = {"jsonrpc": "2.0", "id": 1, "method": "memories.add", "params": {"text": text}}
        assert httpx2.post(f"{web}/rpc", headers=headers, json=request).json()["result"]["text"] == text


def test_a_revoked_token_is_refused_on_a_connection_that_is_open(memd, web):
    token = memd.token("ann")
    client = Client(url=web, token=token)
    client.memories()
    memd.call("tokens.revoke", name=token)
    with pytest.raises(Denied, match="refused the token"):
        client.memories()


def test_an_actor_finds_their_own_turn_at_once_and_does_not_wait_for_anothers(memd, web, monkeypatch):
    monkeypatch.setattr("memd.runtime.pacer.BATCH_SECONDS", 3600)
    client = Client(url=web, token=memd.token("ann", "bob"))
    client.save_turns("chat", [{"role": "user", "text": "I live in Lyon."}], actor="ann")
    assert memd.core.intake.awaited_seq("bob") == 0
    assert "Lyon" in client.context(actor="ann")["text"]
