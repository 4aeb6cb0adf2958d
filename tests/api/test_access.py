"""`dispatch` keeps every call within its grant, whichever surface the call comes from."""

import pytest

from memd.api.validation import parameters_of
from memd.errors import Denied, Invalid, NotFound
from memd.protocol import OPERATIONS
from memd.protocol.annotations import Mark
from memd.protocol.grants import Grant
from memd.protocol.operations import Reach
from tests.support import demo
from tests.support.homes import API

ALL = ("read", "write", "forget", "admin")
ANN = Grant(("ann",), (), ALL)
ANN_IN_SHOP = Grant(("ann",), ("shop",), ALL)
ANN_WRITING = Grant(("ann",), (), ("write",))
CUSTOMERS = Grant(("ann", "amy"), (), ALL)
REQUIRED = {
    "destination": "a model",
    "error": "disk full",
    "into": "shop",
    "query": "parcel",
    "session": "chat",
    "message": "0123456789abcdef",
    "messages": [{"role": "user", "text": "hello"}],
    "text": "A new note.",
    "agent": "claude",
    "occasion": "start",
    "space": "shop",
    "key": "log",
    "entries": [{"data": "{}"}],
    "project": "shop",
    "path": "/nowhere",
    "rows": [],
    "changes": [],
    "muted": False,
    "ids": [],
    "folder": "/nowhere",
    "file": "AGENTS.md",
} | dict.fromkeys(["id", "revision", "to", "name", "invite", "peer", "offer"], "0" * 16)


def least_params(method):
    """Return a value for each parameter that a method requires."""
    return {name: REQUIRED[name] for name in OPERATIONS[method].params.__required_keys__}


def methods(test):
    """Return the methods for which `test(access, parameters)` is true."""
    return [method for method, operation in OPERATIONS.items() if test(operation.access, parameters_of(method))]


def note(memd, actor, project=None):
    """Write a memory about a parcel, as the owner, and return it."""
    return memd.call("memories.add", text=f"A parcel for {actor} in {project}.", actor=actor, project=project)


def test_a_method_needs_its_permission(memd):
    for method in methods(lambda access, _: access.permission):
        others = tuple(set(ALL) - {OPERATIONS[method].access.permission})
        with pytest.raises(Denied, match="lacks the permission"):
            memd.call_with(Grant(("owner", "*"), (), others), method, **least_params(method))


def test_no_method_takes_an_actor_beyond_the_grant(memd):
    for method in methods(lambda _, parameters: "actor" in parameters):
        with pytest.raises(Denied):
            memd.call_with(ANN, method, **least_params(method) | {"actor": "bob"})


def test_no_method_takes_a_project_beyond_the_grant(memd):
    own = note(memd, "ann", "shop")
    for method in methods(lambda _, parameters: "project" in parameters):
        params = least_params(method) | {"project": "bank"}
        if "id" in params:
            params["id"] = own["id"]
        with pytest.raises(Denied):
            memd.call_with(ANN_IN_SHOP, method, **params)


def test_a_method_that_tells_of_the_whole_machine_is_refused_to_a_customer(memd):
    for method in methods(lambda access, _: access.reach in (Reach.OWNER, Reach.EVERYTHING)):
        with pytest.raises(Denied):
            memd.call_with(ANN, method, **least_params(method))


def test_a_method_open_to_a_customer_has_a_parameter_that_keeps_it_to_them():
    unbounded = methods(
        lambda access, parameters: (
            access.reach in (Reach.PROJECT, Reach.ACTOR)
            and "actor" not in parameters
            and Mark.MEMORY_ID not in parameters.get("id", ())
        )
    )
    # An offer's id is a secret, and the results of the other two are trimmed.
    assert sorted(unbounded) == ["projects.find", "recall.confirm", "records.actors"]


def test_a_method_open_to_one_project_has_a_parameter_that_keeps_it_there():
    unbounded = methods(
        lambda access, parameters: (
            access.reach is Reach.PROJECT
            and not {"project", "space"} & parameters.keys()
            and Mark.MEMORY_ID not in parameters.get("id", ())
        )
    )
    assert unbounded == ["recall.confirm"]  # An offer's id is a secret.


@pytest.mark.parametrize(
    ("grant", "actor", "project"), [(ANN, "bob", None), (ANN_IN_SHOP, "ann", "bank"), (ANN_IN_SHOP, "ann", None)]
)
def test_a_memory_beyond_the_grant_is_not_found_by_any_method(memd, grant, actor, project):
    other = note(memd, actor, project)
    for method in OPERATIONS:
        for name, marks in parameters_of(method).items():
            if Mark.MEMORY_ID in marks:
                with pytest.raises(NotFound, match="There is no memory"):
                    memd.call_with(grant, method, **least_params(method) | {name: other["id"]})


def test_a_call_that_names_no_actor_is_for_the_grants_only_one(memd):
    note(memd, "bob")
    note(memd, "owner")
    own = note(memd, "ann")
    assert [memory["id"] for memory in memd.call_with(ANN, "memories.list")["memories"]] == [own["id"]]


def test_a_call_that_names_no_project_is_for_the_grants_only_one(memd):
    assert memd.call_with(ANN_IN_SHOP, "memories.add", text="Ship on Fridays.")["project"] == "shop"


def test_a_grant_for_several_actors_must_name_one(memd):
    with pytest.raises(Invalid, match="several actors"):
        memd.call_with(CUSTOMERS, "search", query="parcel")


def test_a_writer_who_may_not_read_learns_no_memorys_text(memd):
    own = note(memd, "ann")
    found = memd.call_with(ANN_WRITING, "memories.get", id=own["id"])["memory"]
    assert (found["revision"], found["text"]) == (own["revision"], "")


def test_the_actors_of_a_space_are_those_that_the_grant_reaches(memd):
    for actor in ("ann", "bob"):
        memd.call("records.put", **least_params("records.put"), actor=actor)
    assert memd.call_with(CUSTOMERS, "records.actors", agent="claude", space="shop") == {"actors": ["ann"]}


def test_a_customers_token_forgets_their_own_session(memd):
    session = memd.save("my parcel is late", actor="ann")
    assert memd.call_with(ANN, "forget", session=session["id"])["messages"] == 1


def test_a_customers_token_does_not_find_anothers_session_to_forget(memd):
    session = memd.save("my parcel is late", actor="bob")
    with pytest.raises(NotFound):
        memd.call_with(CUSTOMERS, "forget", session=session["id"])


@pytest.mark.parametrize("target", [{"text": "parcel"}, {"project": "shop"}, {"message": "0" * 16}, {"excluded": True}])
def test_a_customers_token_forgets_nothing_that_spans_actors(memd, target):
    with pytest.raises(Denied):
        memd.call_with(ANN, "forget", **target)


def test_a_grant_for_several_actors_gets_one_of_their_sessions_by_its_id_alone(memd):
    session = memd.save("my parcel is late", actor="amy")
    assert memd.call_with(CUSTOMERS, "sessions.get", id=session["id"])["session"] == session


def test_a_grant_for_several_actors_does_not_find_anothers_session(memd):
    session = memd.save("my parcel is late", actor="bob")
    with pytest.raises(NotFound):
        memd.call_with(CUSTOMERS, "sessions.get", id=session["id"])


def test_no_edit_shows_a_memorys_text_to_a_writer_who_may_not_read(memd):
    own = note(memd, "ann")
    target = {"id": own["id"], "revision": own["revision"]}
    results = [
        memd.call_with(ANN_WRITING, "memories.update", **target),
        memd.call_with(ANN_WRITING, "memories.keep", **target),
        memd.call_with(ANN_WRITING, "memories.undo", **target, to=own["revision"]),
        memd.call_with(ANN_WRITING, "memories.add", text="Another value.", replaces=own["id"]),
    ]
    assert "parcel" not in str(results)


def test_saving_a_turn_shows_no_earlier_one_to_a_writer_who_may_not_read(memd):
    memd.save("my parcel is late", actor="ann")
    assert "parcel" not in str(memd.call_with(ANN_WRITING, "turns.save", **least_params("turns.save")))


def test_a_preview_of_forgetting_shows_no_text_to_a_token_that_may_not_read(memd):
    session = memd.save("my parcel is late", actor="ann")
    preview = memd.call_with(Grant(("ann",), (), ("forget",)), "forget", session=session["id"], preview=True)
    assert (preview["messages"], preview["examples"]) == (1, [])


@pytest.fixture
def moved(memd):
    """A memory's revision from when it held in all projects, and the later one that moved it into the shop."""
    first = memd.call("memories.add", text="The vault code is 7.", actor="ann")
    return first, memd.edit(first, text="Ask for the code.", project="shop")


def test_a_projects_token_sees_no_revision_from_outside_its_project(memd, moved):
    _, current = moved
    assert memd.call_with(ANN_IN_SHOP, "memories.history", id=current["id"]) == {"revisions": [current]}


def test_a_projects_token_keeps_no_revision_from_outside_its_project(memd, moved):
    first, _ = moved
    with pytest.raises(Denied):
        memd.call_with(ANN_IN_SHOP, "memories.keep", id=first["id"], revision=first["revision"])


def test_a_projects_token_undoes_no_move_into_its_project(memd, moved):
    first, current = moved
    with pytest.raises(Denied):
        memd.call_with(ANN_IN_SHOP, "memories.undo", id=first["id"], revision=current["revision"], to=first["revision"])


def test_a_projects_token_learns_nothing_of_the_project_around_its_own(memd):
    note(memd, "ann", "/srv/app")
    grant = Grant(("ann",), ("/srv/app/public",), ALL)
    assert memd.call_with(grant, "memories.learned", project="/srv/app/public") == {"memories": []}


@pytest.mark.parametrize("text", ["I live in Lyon.", "I live in Porto."])
def test_what_a_projects_token_adds_leaves_a_memory_for_all_projects_alone(memd, text):
    memd.tell("I live in Lyon.", 1, actor="ann", project="bank")
    assert memd.call_with(ANN_IN_SHOP, "memories.add", text=text, origin="agent")["project"] == "shop"


def test_a_projects_token_lists_no_subagent_that_worked_elsewhere(home, memd):
    parent = demo.Chat(home, 9, API, 1)
    parent.user("Tidy the tests")
    path = parent.path.with_suffix("") / "subagents/agent-b.jsonl"
    demo.Chat(home, 9, "/home/dev/bank", 1, path=path, isSidechain=True).user("Open the vault", agentId="b")
    assert len(memd.sessions(project=API, tree=True)) == 2
    listed = memd.call_with(Grant(("owner",), (API,), ALL), "sessions.list", tree=True)["sessions"]
    assert [session["title"] for session in listed] == ["Tidy the tests"]


def test_a_name_that_fits_several_projects_shows_a_customer_none_of_them(memd):
    note(memd, "owner", "/work/osprey/api")
    note(memd, "owner", "/work/heron/api")
    with pytest.raises(Invalid, match="several projects") as refusal:
        memd.call_with(ANN, "search", query="parcel", project="api")
    assert "osprey" not in str(refusal.value)


def test_a_batch_edits_no_memory_beyond_the_grant(memd):
    notes = [note(memd, "ann", "shop"), note(memd, "ann", "bank"), note(memd, "ann"), note(memd, "bob", "shop")]
    changes = [{"id": memory["id"], "state": "archived"} for memory in notes]
    results = memd.call_with(ANN_IN_SHOP, "memories.batch", project="shop", changes=changes)["results"]
    assert [result.get("code") for result in results] == [None, "not_found", "not_found", "not_found"]
    assert len(memd.memories()) == 3
