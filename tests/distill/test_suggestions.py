"""A plausible statement is only suggested, until it is said again or the person keeps it."""

import json

import pytest

from memd.cli.main import main
from memd.errors import Invalid, NotFound
from memd.memories.compare import is_same_point
from memd.system import times
from tests.support import marked
from tests.support.homes import API
from tests.support.machines import only, sync
from tests.support.writers import Claude

RULE = "Run the linter before committing."


@pytest.fixture
def memd(memd, home, monkeypatch):
    marked.install(monkeypatch, home)
    return memd


@pytest.fixture
def pair(stores, monkeypatch):
    marked.install(monkeypatch, stores[0].home, stores[1].home)
    return stores[:2]


def suggest(memd, text=RULE, month=1):
    memd.tell(f"Perhaps: {text}", month)
    return only(memd, state="suggested")


def states(memd):
    return sorted((memory["state"], memory["text"]) for memory in memd.memories(state="all"))


def test_a_suggestion_is_counted_apart_from_the_memories(memd):
    suggest(memd)
    status = memd.settle()
    assert (status["memories"], status["suggested"]) == (0, 1)
    assert memd.known() == []


def test_a_suggestion_reaches_no_agent(memd):
    suggest(memd)
    assert memd.call("search", query="linter")["memories"] == []
    assert memd.call("context", project=API)["memories"] == []
    assert memd.call("context", query="run the linter before committing?", project=API)["memories"] == []
    assert memd.call("memories.learned", project=API)["memories"] == []


def test_an_agent_cannot_change_a_suggestion(memd):
    suggestion = suggest(memd)
    with pytest.raises(NotFound):
        memd.edit(suggestion, state="active", origin="agent")
    with pytest.raises(NotFound):
        memd.call("memories.add", text="Skip the linter.", replaces=suggestion["id"], origin="agent")


@pytest.mark.parametrize("months", [(1, 2), (2, 1)])
def test_a_suggestion_neither_replaces_an_active_memory_nor_joins_its_history(memd, months):
    memd.tell("Surely: We use npm.", months[0])
    memd.tell("Perhaps: We use pnpm instead of npm.", months[1])
    assert states(memd) == [("active", "We use npm."), ("suggested", "We use pnpm instead of npm.")]


def test_the_same_point_in_another_session_promotes_it_and_it_then_replaces_the_old_value(memd):
    memd.tell("Surely: We use npm.", 1)
    suggest(memd, "Use pnpm instead of npm.", 2)
    memd.tell("Perhaps: Please always use pnpm, not npm.", 3)
    assert states(memd) == [("active", "Use pnpm instead of npm.")]
    assert len(only(memd)["evidence"]) == 2


@pytest.mark.parametrize(
    ("other", "same"),
    [
        ("Before committing, always run the linter.", True),
        ("Remember to run the linter before you commit", True),
        ("Run the linter after committing.", False),
        ("Never run the linter before committing.", False),
        ("Run the tests before committing.", False),
        ("Commit before running the linter.", False),
        ("Run the linter.", False),
    ],
)
def test_only_the_same_point_is_a_repeat(other, same):
    assert is_same_point(RULE, other) == same


def test_a_repeat_in_one_session_a_fork_a_resent_prompt_and_a_template_promote_nothing(memd, home):
    chat = Claude(home).user(f"Perhaps: {RULE}").assistant("Fine.").user(f"Again.\nPerhaps: {RULE}")
    Claude(home, day="2026-03-09").write(chat.path.read_bytes()).user("Go on.")
    memd.settle()
    for session, minute in (("crashed", 10), ("retried", 12)):
        memd.save("Perhaps: Sign every tag.", session=session, project=API, time=f"2026-04-01T10:{minute}:00Z")
    for month in (5, 6):
        memd.tell("Review the open changes. " * 10 + "\nPerhaps: Report in a table.", month)
        Claude(home, day=f"2026-0{month}-01", entrypoint="sdk-cli").user(f"Job {month}.\nPerhaps: Answer in JSON.")
    assert [state for state, _ in states(memd)] == ["suggested"] * 4


def test_a_sure_statement_promotes_at_once_and_gives_its_wording(memd):
    suggestion = suggest(memd)
    memd.tell("Surely: Always run the linter before you commit.", 2)
    memory = only(memd, state="all")
    assert (memory["id"], memory["state"]) == (suggestion["id"], "active")
    assert memory["text"] == "Always run the linter before you commit."
    assert len(memory["evidence"]) == 2


def test_what_is_active_already_is_not_suggested(memd):
    memd.tell(f"Surely: {RULE}", 1)
    memd.tell("Perhaps: Before committing, run the linter.", 2)
    assert states(memd) == [("active", RULE)]


@pytest.mark.parametrize("origin", ["person", "agent"])
def test_remembering_the_same_point_takes_the_suggestions_place(memd, origin):
    suggest(memd)
    added = memd.call("memories.add", text="Always run the linter before committing.", project=API, origin=origin)
    assert "previous" not in added
    assert states(memd) == [("active", "Always run the linter before committing.")]


def test_keeping_or_editing_makes_it_active_and_undo_suggests_it_again(memd):
    suggestion = suggest(memd)
    kept = memd.call("memories.keep", id=suggestion["id"], revision=suggestion["revision"])
    assert RULE in memd.context()
    with pytest.raises(Invalid):
        memd.edit(kept, state="suggested")
    undone = memd.call("memories.undo", id=kept["id"], revision=kept["revision"], to=suggestion["revision"])
    assert states(memd) == [("suggested", RULE)]
    assert memd.edit(undone, text="Lint first.")["state"] == "active"


def test_a_rejected_suggestion_leaves_its_message_in_recall_and_is_not_made_again(memd):
    said = "The zeppelin exporter wants its manifests sorted by hangar."
    suggestion = suggest(memd, said)
    before = memd.context("how does the zeppelin exporter want its manifests?"), memd.said()
    memd.edit(suggestion, state="archived")
    assert (memd.context("how does the zeppelin exporter want its manifests?"), memd.said()) == before
    assert "hangar" in before[0]
    memd.tell(f"Perhaps: {said}", 2)
    memd.call("reindex")
    assert states(memd) == [("archived", said)]


def test_a_rule_that_is_announced_after_its_rejection_holds(memd):
    memd.edit(suggest(memd), state="archived")
    memd.save(f"Henceforth: {RULE}", project=API)
    assert memd.known() == [RULE]


def test_an_ignored_suggestion_lapses_and_is_only_suggested_when_said_after_that(memd, monkeypatch):
    suggest(memd)
    memd.stop()
    real = times.now
    monkeypatch.setattr(times, "now", lambda: real() + 61 * times.DAY)
    memd.call("reindex")
    assert (states(memd), memd.settle()["suggested"]) == ([], 0)
    assert memd.snippets("linter")
    memd.save(f"Perhaps: {RULE}", session="later", project=API)
    assert states(memd) == [("suggested", RULE)]


def test_suggestions_and_rejections_reach_a_peer(pair):
    one, two = pair
    suggest(one)
    sync(one, two)
    two.edit(only(two, state="suggested"), state="archived")
    one.tell(f"Perhaps: {RULE}", 2)
    sync(one, two)
    assert states(one) == states(two) == [("archived", RULE)]


@pytest.mark.parametrize("mark", ["Perhaps", "Surely"])
@pytest.mark.long_cases
def test_a_point_that_was_made_once_on_each_machine_is_active_on_both(pair, mark):
    one, two = pair
    one.tell(f"{mark}: {RULE}", 1)
    two.tell(f"Perhaps: {RULE}", 2)
    sync(one, two)
    sync(one, two)
    assert states(one) == [("active", RULE)]
    assert one.state() == two.state()


def test_a_suggestion_is_exported_as_one(pair):
    one, two = pair
    suggest(one)
    two.call("import", rows=one.call("export")["rows"])
    assert states(two) == [("suggested", RULE)]


def test_a_suggestion_can_be_forgotten(memd):
    memd.call("forget", memory=suggest(memd)["id"])
    assert states(memd) == []
    assert not memd.home.files_holding("before committing")


def test_several_suggestions_are_kept_or_rejected_with_one_command(memd, monkeypatch, capsys):
    monkeypatch.setattr("memd.client.Client.call", lambda _, method, **params: memd.call(method, **params))
    memd.tell(f"Perhaps: {RULE}\nPerhaps: Sign every tag.\nPerhaps: Squash merges.", 1)
    ids = {memory["text"]: memory["id"][:8] for memory in memd.memories(state="suggested")}
    assert main(["memory", "keep", ids[RULE], "ffffffff"]) != 0
    assert memd.known() == []
    main(["memory", "keep", ids[RULE], ids["Sign every tag."]])
    capsys.readouterr()
    main(["memory", "reject", ids["Squash merges."], "--json"])
    assert [memory["state"] for memory in json.loads(capsys.readouterr().out)["memories"]] == ["archived"]
    assert memd.known() == [RULE, "Sign every tag."]
