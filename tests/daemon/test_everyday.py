"""What users of other memory tools run into in daily use."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

from memd.system import launch
from memd.system.paths import Paths
from tests.support.homes import API, MEMD, eventually
from tests.support.writers import Claude


def test_clients_that_are_killed_while_starting_leave_a_daemon_and_a_bridge_ends_with_its_input(home):
    clients = [subprocess.Popen([MEMD, "status"], stdout=subprocess.DEVNULL) for _ in range(4)]
    eventually(lambda: launch.is_running(Paths()))
    for client in clients:
        client.kill()
        client.wait()
    assert home.cli("mcp").returncode == 0
    assert home.cli("start").returncode == 0
    assert (home.data / "memd.log").read_text().count("is listening") == 1


def test_sweeps_that_find_nothing_new_read_and_write_nothing(memd, home, monkeypatch):
    def files():
        return {path: path.stat().st_mtime_ns for path in home.data.rglob("*")}

    for _ in range(20):
        Claude(home).user("hello")
    memd.settle()
    memd.settle()
    before = files()
    monkeypatch.setattr("memd.ingest.reader_pool.read", None)
    assert [memd.settle()["problems"] for _ in range(3)] == [[]] * 3 and files() == before


def test_edits_additions_readers_and_a_backfill_together_leave_all_stores_equal(memd, home):
    def work(number):
        memory = memd.call("memories.add", text=f"Shard {number} is quiet.", distinct=True)
        memd.edit(memory, text=f"Shard {number} is busy.")
        memd.save(f"common saved {number}", session=str(number))
        memd.hits("common")

    memd.settle()
    for _ in range(10):
        chat = Claude(home)
        chat.write(*(chat.record("user", f"common line {n}") for n in range(50)))
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(work, range(8)))
    status = memd.settle()
    assert (status["messages"], len(memd.hits("common", limit=1000)), status["problems"]) == (508, 508, [])
    assert memd.known() == [f"Shard {number} is busy." for number in range(8)]


def test_a_subagents_folder_that_appears_later_is_found_unasked(memd, home):
    parent = Claude(home).user("audit it")
    (main,) = memd.sessions()
    Claude(home, name=parent.id, path=parent.path.with_suffix("") / "subagents/agent-a.jsonl").assistant("quagga")
    (hit,) = eventually(lambda: memd.hits("quagga"))
    assert memd.call("sessions.get", id=hit["session"])["session"]["parent"] == main["id"]


def test_unrelated_prompts_get_nothing_and_a_long_session_gives_the_passage_that_answers(memd):
    parts = ["parser", "cache", "login page", "export job", "test suite", "scheduler", "search index"]
    said = [f"Can you explain why the {parts[n % 7]} is slow, and write a fix for case {n}?" for n in range(5000)]
    said[3210] = "Some filler about nothing. " * 80 + "The signing certificate expires in March."
    memd.save(*said, role="assistant", project=API)
    assert "expires in March" in memd.context("when does the signing certificate expire")
    asks = ["explain {}", "write a poem about {}", "why is {} so slow", "can you fix my essay on {}", "what is {}"]
    topics = ["baking", "glacier melt", "jazz", "chess", "tax law", "sailing", "rome", "yoga", "opera", "knitting"]
    given = [memd.call("context", query=ask.format(topic), project=API)["text"] for ask in asks for topic in topics]
    assert sum(map(bool, given)) <= 2
