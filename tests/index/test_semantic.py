"""Search by meaning, with the real model."""

import http.server
import os
import signal
import socket
import threading
from contextlib import closing
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
import pytest

from memd.client import decode, encode
from memd.index import embedder_process, embedding
from memd.index.embedder import Embedder
from memd.ingest.ingester import Ingester
from memd.runtime.config import DEFAULT_MODEL, Embeddings
from memd.server.listener import Listener
from memd.system.paths import Paths
from tests.support.homes import eventually, is_alive
from tests.support.hook_runner import run_hook
from tests.support.mock_hub import Hub
from tests.support.writers import Claude

pytestmark = pytest.mark.usefixtures("with_model")

VECTOR_BYTES = 384

SAID = {
    "login is sluggish": "Signing in takes almost a minute",
    "storage ran out": "The disk on the build machine is completely full",
    "feline nutrition": "What should I feed my cat?",
}
"""Each query, and a text that means much the same in other words."""


def best(memd, query, mode="hybrid"):
    """Return a list with the first hit's snippet, or an empty one."""
    return memd.snippets(query, mode=mode)[:1]


def test_a_query_finds_only_what_is_close_in_meaning(memd):
    for number, text in enumerate(SAID.values()):
        memd.save(text, session=str(number))
    status = memd.settle()
    assert status["semantic"]
    assert status["pending"] == {"files": 0, "keywords": 0, "distilling": 0, "embeddings": 0}
    for query, text in SAID.items():
        assert best(memd, query) == best(memd, query, "semantic") == [text]
        assert memd.hits(query) == []
    assert best(memd, "medieval Portuguese poetry") == []


def test_an_exact_word_in_tool_output_beats_what_is_merely_close(memd, home):
    Claude(home).user("the compiler crashed with an error").tool("Bash", {}, "fatal: E4471X at step 9")
    memd.settle()
    assert best(memd, "E4471X") == ["fatal: E4471X at step 9"]


def test_the_snippet_is_the_passage_that_is_close_in_meaning(memd):
    memd.save("The invoice totals were summed per quarter. " * 50 + "\n\n" + "My kitten eats salmon and tuna. " * 25)
    memd.settle()
    assert "kitten" in best(memd, "what fish do cats like")[0]


def test_of_an_agents_work_the_request_and_the_outcome_are_found_by_meaning_and_narration_by_its_words(memd, home):
    request, narration, outcome = SAID.values()
    Claude(home).user(request).assistant(narration).tool("Bash", {}, "...").assistant(outcome)
    status = memd.settle()
    assert (status["embedded"], status["pending"]["embeddings"]) == (2, 0)
    assert best(memd, "login is sluggish", "semantic") == [request]
    assert best(memd, "feline nutrition", "semantic") == [outcome]
    assert narration not in memd.snippets("storage ran out", mode="semantic")
    assert best(memd, "full disk") == [narration]


def test_every_reply_of_a_conversation_is_found_by_meaning(memd):
    memd.save(*SAID.values(), role="assistant")
    assert memd.settle()["embedded"] == len(SAID)


def test_of_an_agents_work_only_the_start_of_a_long_message_is_embedded_and_all_of_it_is_found(memd, home):
    long_text = "The invoice totals were summed per quarter. " * 120
    Claude(home).user(long_text).tool("Bash", {}, "...").assistant(long_text + "The gasket leaks.")
    memd.settle()
    (values,) = home.data.glob("vectors/*/values.bin")
    assert values.stat().st_size == (3 + 1) * VECTOR_BYTES
    assert "gasket" in best(memd, "gasket")[0]


def test_a_reply_that_turns_out_to_be_narration_leaves_no_backlog(memd, home):
    chat = Claude(home).user("why is the importer stalling?").assistant("Let me look.").tool("Bash", {}, "...")
    assert memd.settle()["embedded"] == 2
    chat.assistant("A lock was never released.")
    memd.settle()
    memd.stop()
    status = memd.settle()
    assert (status["embedded"], status["pending"]["embeddings"]) == (2, 0)


def test_a_message_has_one_current_vector_through_restarts_edits_and_reindexing(memd, home):
    def save(text):
        memd.call("turns.save", session="s", messages=[{"role": "user", "text": text, "native_id": "1"}])
        memd.settle()

    save(SAID["feline nutrition"])
    (values,) = home.data.glob("vectors/*/values.bin")
    memd.stop()
    memd.settle()
    assert best(memd, "feline nutrition")
    assert values.stat().st_size == VECTOR_BYTES
    save(SAID["storage ran out"])
    assert best(memd, "storage ran out")
    assert not best(memd, "feline nutrition")
    memd.call("reindex", embeddings=True)
    memd.settle()
    assert best(memd, "storage ran out")
    assert values.stat().st_size == VECTOR_BYTES


def test_a_model_in_a_folder_embeds_everything_again(memd, home):
    memd.save(SAID["feline nutrition"])
    memd.settle()
    memd.stop()
    before = set(home.data.glob("vectors/*"))
    folder = next(Path(os.environ["FASTEMBED_CACHE_PATH"]).glob("*all-MiniLM-L6-v2/snapshots/*"))
    home.configure(f'[embeddings]\nmodel = "{folder}"')
    assert memd.settle()["model"] == {"name": str(folder), "state": "ready", "detail": None}
    assert best(memd, "feline nutrition")
    assert not before & set(home.data.glob("vectors/*"))


def test_a_model_that_fastembed_lacks_is_named(memd, home):
    home.configure('[embeddings]\nmodel = "no/such-model"')
    assert "no model named 'no/such-model'" in memd.settle()["model"]["detail"]


@pytest.mark.long
def test_without_the_model_keywords_work_until_a_retry_loads_it(home, monkeypatch, memd):
    class Refusing(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_error(404)

    memd.settle()  # This fills the real cache.
    memd.stop()
    models = os.environ["FASTEMBED_CACHE_PATH"]
    with http.server.HTTPServer(("127.0.0.1", 0), Refusing) as hub:
        threading.Thread(target=hub.serve_forever, daemon=True).start()
        monkeypatch.setenv("HF_ENDPOINT", f"http://127.0.0.1:{hub.server_port}")
        monkeypatch.setenv("FASTEMBED_CACHE_PATH", str(home.tmp / "models"))
        Claude(home).user(SAID["feline nutrition"])
        done = home.cli("search", "cat")
        assert "feed my cat" in done.stdout
        assert "keyword alone" in done.stderr
        home.cli("stop")
        status = memd.settle()
        assert (status["semantic"], status["model"]["state"]) == (False, "unavailable")
        for cached in Path(models).glob("models--*"):
            (home.tmp / "models" / cached.name).symlink_to(cached)
        assert memd.settle()["semantic"]
        assert best(memd, "feline nutrition")
        hub.shutdown()


def test_an_idle_model_is_let_go_until_a_query_wakes_it(memd, monkeypatch):
    monkeypatch.setattr(embedding, "IDLE_SECONDS", 0.3)
    memd.save(SAID["feline nutrition"])
    memd.settle()
    eventually(lambda: not memd.core.embedding.embedder.is_running)
    assert memd.call("status")["semantic"]
    assert eventually(lambda: best(memd, "feline nutrition"))


def test_the_first_prompt_after_a_rest_is_matched_by_meaning(memd, home, monkeypatch):
    question = "is the car ready for snow and ice?"
    memd.settle()
    with closing(Listener(Paths().socket, memd.core.dispatch, memd.core.changes.subscribe)):
        assert run_hook(home, "SessionStart") == ""
        memd.call("memories.add", text="Our automobile needs new tyres before winter.")
        memd.settle()
        memd.core.embedding.embedder.stop_process()
        assert "tyres" in run_hook(home, prompt=question)


@pytest.mark.no_shortcuts
@pytest.mark.long
def test_a_daemon_has_one_embedder_for_as_long_as_it_lives(daemon):
    daemon.settle()
    (first,) = daemon.children()
    assert psutil.Process(first).environ()["ORT_DISABLE_TELEMETRY"] == "1"
    os.kill(first, signal.SIGKILL)
    eventually(lambda: not is_alive(first))
    daemon.save(SAID["feline nutrition"])
    daemon.settle()
    assert best(daemon, "feline nutrition")
    (second,) = daemon.children()
    daemon.save(*SAID.values())
    assert daemon.settle()["embedded"] == 4
    assert daemon.children() == [second]
    daemon.stop(kill=True)
    eventually(lambda: not is_alive(second))


def test_a_backlog_waits_on_a_low_battery_unless_someone_waits_for_it(memd, monkeypatch):
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(percent=5, power_plugged=False))
    memd.save(*(f"Line {number}" for number in range(100)))
    eventually(lambda: memd.core.embedding._throttle.pause() > 60)
    assert memd.call("status")["embedded"] == 32
    assert memd.settle()["embedded"] == 100


def test_the_hurry_ends_when_the_one_who_waits_hangs_up(memd, monkeypatch):
    def passages(texts, cores):
        batches.acquire(timeout=60)
        return np.repeat(embed(texts[:1], cores), len(texts), axis=0)  # The model has the lowest priority, and is slow.

    memd.settle()
    monkeypatch.setattr(psutil, "sensors_battery", lambda: SimpleNamespace(percent=5, power_plugged=False))
    worker = memd.core.embedding
    batches = threading.Semaphore(0)
    path = memd.core.paths.socket
    embed = worker.embedder.embed_passages
    monkeypatch.setattr(worker.embedder, "embed_passages", passages)
    memd.save(*(f"Line {number}" for number in range(100)))
    with closing(Listener(path, memd.core.dispatch)):
        with socket.socket(socket.AF_UNIX) as link:
            link.connect(path)
            link.sendall(encode("settle", {}))
            eventually(lambda: worker._waiters)
        batches.release()
        eventually(lambda: not worker._waiters)
        batches.release(100)
        with socket.socket(socket.AF_UNIX) as link, link.makefile("rb") as stream:
            link.connect(path)
            link.sendall(encode("settle", {}))
            link.shutdown(socket.SHUT_WR)  # As `nc` does, which still waits for the answer.
            assert decode(stream.readline())["embedded"] == 100


def test_several_cores_give_the_same_vectors():
    texts = [f"{text}, number {number}" for number in range(4) for text in SAID.values()]
    with closing(Embedder(Embeddings(), Paths())) as embedder:
        assert embedder.load()
        assert np.array_equal(embedder.embed_passages(texts, 3), embedder.embed_passages(texts))


@pytest.mark.long
def test_a_download_that_breaks_off_or_is_damaged_later_is_made_again(home, monkeypatch):
    def loads():
        embedder = Embedder(Embeddings(), Paths())
        with closing(embedder):
            return embedder.load()

    snapshots = "*all-MiniLM-L6-v2/snapshots/*"
    assert any(Path(Paths().models).glob(snapshots)) or loads()
    with Hub(next(Path(Paths().models).glob(snapshots))) as hub:
        monkeypatch.setenv("HF_ENDPOINT", hub.url)
        monkeypatch.setenv("FASTEMBED_CACHE_PATH", str(home.tmp / "models"))
        hub.breaks_off = True
        assert not loads()
        hub.breaks_off = False
        assert loads()
        os.truncate(next(home.tmp.glob(f"models/{snapshots}/onnx/*.onnx")), 1000)
        assert loads()


def test_behind_a_backlog_only_a_search_by_meaning_waits_for_the_model(memd, monkeypatch):
    def slow_load(self, load=Embedder.load):
        loading.wait(20)
        return load(self)

    loading = threading.Event()
    monkeypatch.setattr(Ingester, "backlog", lambda _: 100)
    monkeypatch.setattr(Embedder, "load", slow_load)
    monkeypatch.setattr(embedding.EmbeddingWorker.embed_query, "__defaults__", (60,))
    memd.save(SAID["feline nutrition"])
    assert not memd.call("search", query="feline nutrition")["semantic"]
    loading.set()
    assert memd.call("search", query="feline nutrition", mode="semantic")["semantic"]


def test_the_default_model_gives_the_vectors_that_fastembed_does(memd, monkeypatch):
    monkeypatch.setenv("ORT_DISABLE_TELEMETRY", "1")
    from memd.index import default_model  # Only now, since onnxruntime reads that as it is loaded.

    memd.settle()  # This downloads the model.
    texts = ["", "Wie spät ist es? 東京 [SEP] 🙂", SAID["feline nutrition"], "x1 " * 600]
    ours = default_model.DefaultModel(DEFAULT_MODEL, Paths().models)
    theirs = embedder_process._load_with_fastembed(DEFAULT_MODEL, Paths().models, None)
    vectors = [embedder_process._embed(model, texts, as_query=False) for model in (ours, theirs)]
    assert np.allclose(*vectors, atol=1e-5)
