"""What holds for every agent of `samples`."""

import json
import shutil

import pytest

from tests.experience.work import episodes, remedies
from tests.plugins.sources import samples
from tests.plugins.sources.samples import AGENTS, PROMPT, REPLY, SHOP
from tests.store.typed import work_done
from tests.support.reading import registry
from tests.support.writers import Claude, Codex, Gemini

RESUMED_BY = {
    samples.cline: "cline --id",
    samples.continue_cli: "cn --fork",
    samples.droid: "droid --resume",
    samples.goose: "goose session --resume --session-id",
    samples.kilo: "kilo -s",
    samples.kimi: "kimi --session",
    samples.kimi_cli: "kimi --session",
    samples.qwen: "qwen --resume",
}
WITH_SUBAGENT = (samples.cline, samples.kimi, samples.qwen)
LAST_REPLY = {samples.droid: "The spelling is right.", samples.continue_cli: "I will run it."}

each_sample = pytest.mark.parametrize("sample", AGENTS, ids=lambda sample: sample.__name__)


@each_sample
def test_an_agents_work_is_understood(memd, home, sample):
    sample(home)
    session, *subagents = sorted(memd.sessions(), key=lambda session: bool(session["parent"]))
    assert (session["agent"], session["project"]) == (AGENTS[sample], SHOP)
    said = memd.said(session)
    assert [words for role, words in said if role == "user"] == [PROMPT]
    assert said[0] == ("user", PROMPT)
    assert [words for role, words in said if role == "assistant"][-1] == LAST_REPLY.get(sample, REPLY)
    assert "(cut)" not in str(said)
    assert memd.known() == ["We deploy on Fridays."]

    mistyped, ran, edited, *_ = work_done(memd)
    assert mistyped[:3] == ("pyton3 app.py", "failed", 127)
    assert mistyped[3].removeprefix("/bin/") == samples.NOT_FOUND
    assert (ran[0], ran[1], ran[3]) == ("python3 app.py", "ok", "helo")
    assert edited[:2] in ((("app.py",), "ok"), ((f"{SHOP}/app.py",), "ok"))
    assert remedies(memd, project=SHOP, command="pyton3 app.py")[0].startswith("python3")
    assert len(episodes(memd, project=SHOP, file=f"{SHOP}/app.py")) == 1

    checked = [("other", "Check the spelling in app.py."), ("assistant", "The spelling is right.")]
    assert list(map(memd.said, subagents)) == ([checked] if sample in WITH_SUBAGENT else [])
    assert [subagent["parent"] for subagent in subagents] == [session["id"]] * len(subagents)
    command = registry().sources[session["agent"]].resume(session["native_id"])
    assert command == ([*RESUMED_BY[sample].split(), session["native_id"]] if sample in RESUMED_BY else None)
    assert memd.settle()["problems"] == []


def test_a_copy_of_the_files_is_told_apart_by_agent_and_adds_nothing(memd, home):
    for sample in AGENTS:
        sample(home)
    before = {session["id"]: memd.said(session) for session in memd.sessions()}
    backup = shutil.copytree(home.path, home.root / "backup")
    added = memd.call("sources.add", path=str(backup))
    assert {session["id"]: memd.said(session) for session in memd.sessions()} == before
    files = {source["path"]: source["files"] for source in memd.call("sources.list")["sources"]}
    assert files.pop(added["path"]) == sum(files.values())


def empty(path):
    path.write_bytes(b"")


def truncate(path):
    content = path.read_bytes()
    path.write_bytes(content[: len(content) // 2].rstrip(b"}\n"))


def make_newer(path):
    is_list = path.read_bytes().startswith(b"[")
    record = {"schema": 99, "entries": [{"speaker": "person", "words": "hello"}]}
    path.unlink()
    if path.suffix == ".db":
        samples.run_sql(path, "CREATE TABLE conversations_v9 (id, body);")
    else:
        path.write_text(json.dumps([record] if is_list else record) + "\n")


@pytest.mark.parametrize("damage", [empty, truncate, make_newer])
def test_a_damaged_or_newer_file_costs_only_itself_and_is_reported_until_it_is_whole(memd, home, damage):
    paths = [sample(home) for sample in AGENTS]
    contents = [path.read_bytes() for path in paths]
    for path in paths:
        damage(path)
    Claude(home).user("untouched")
    assert {problem["path"] for problem in memd.settle()["problems"]} == set(map(str, paths))
    assert memd.snippets("untouched") == ["untouched"]
    assert len(memd.hits("spelling right", role="assistant", limit=50)) >= 1  # From the subagents' own files
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    assert memd.settle()["problems"] == []
    assert len([session for session in memd.sessions() if not session["parent"]]) == len(AGENTS) + 1


def test_the_files_of_other_agents_and_of_logins_are_not_claimed(home):
    claude = Claude(home)
    subagents = claude.path.with_suffix("") / "subagents"
    owners = {
        claude.path: "claude",
        subagents / "agent-a1.jsonl": "claude",
        subagents / "workflows/wf_1/agent-a1.jsonl": "claude",
        Codex(home).path: "codex",
        Gemini(home).path: "gemini",
        home / ".local/share/opencode/opencode.db": "opencode",
        home / f"app/sessions/{samples.ID}.json": None,
        home / "app/data/sessions/sessions.db": None,
        home / ".continue/sessions/sessions.json": None,
        home / ".cline/data/secrets.json": None,
        home / ".cline/data/settings/providers.json": None,
        home / ".factory/auth.json": None,
        home / ".qwen/oauth_creds.json": None,
        home / ".local/share/kilo/auth.json": None,
        home / f"{samples.CODE}/workspaceStorage/a1/state.vscdb": None,
        home / f"{samples.CODE}/globalStorage/state.vscdb": None,
    }
    assert {path: registry().agent_for_path(str(path)) for path in owners} == owners
