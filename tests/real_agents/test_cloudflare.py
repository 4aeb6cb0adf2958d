"""The manual's Cloudflare worker, as it is printed, under `wrangler dev`."""

import json
import os
import re
import signal
import subprocess
from contextlib import suppress

import httpx2
import pytest

from tests.support import manual
from tests.support.homes import eventually

MEMD_PORT = 7433  # The network namespace is the tests' own, so these are free.
WORKER_PORT = 8787
PREFERENCE = "I prefer my parcels delivered to the side door."
QUESTION = "Where will my parcel be left?"
MODEL_JS = """
export async function ask(env, memory, prompt) {
  const body = JSON.stringify({ tools: [{}], memory, prompt });
  const response = await fetch(`${env.MODEL_URL}/scripted:generateContent`, { method: "POST", body });
  return (await response.json()).candidates[0].content.parts[0].text;
}
"""


def example(language):
    """Return the manual's block of code in this language."""
    _, section = manual.page("http").split("## A Cloudflare worker")
    return re.search(rf"```{language}\n(.*?)```", section, re.DOTALL)[1]


class Worker:
    """`wrangler dev` in a folder, which keeps the instances' databases from one start to the next."""

    def __init__(self, folder, model):
        self.folder = folder
        self.model = model
        self.process = None

    def start(self, token):
        """Start wrangler with this token, after stopping it if it runs."""
        self.stop()
        variables = f"MEMD_URL=http://127.0.0.1:{MEMD_PORT}\nMEMD_TOKEN={token}\nMODEL_URL={self.model.url}\n"
        (self.folder / ".dev.vars").write_text(variables)
        self.process = subprocess.Popen(
            ["node_modules/.bin/wrangler", "dev", "--ip", "127.0.0.1", "--port", str(WORKER_PORT)],
            cwd=self.folder,
            env=os.environ | {"WRANGLER_SEND_METRICS": "false", "CLOUDFLARE_CF_FETCH_ENABLED": "false"},
            stdin=subprocess.DEVNULL,
            start_new_session=True,
        )
        eventually(self._is_ready, 120)

    def stop(self):
        if self.process:
            with suppress(ProcessLookupError):
                os.killpg(self.process.pid, signal.SIGKILL)
            self.process.wait()
            self.process = None

    def say(self, customer, prompt):
        """Require the model's reply to a prompt, and return the memory that the model was given."""
        url = f"http://127.0.0.1:{WORKER_PORT}/agents/support/{customer}"
        response = httpx2.post(url, content=prompt, timeout=30)
        assert (response.status_code, response.text) == (200, json.dumps({"reply": "Noted."}, separators=",:"))
        return self.model.requests[-1]["memory"]

    def _is_ready(self):
        assert self.process.poll() is None
        with suppress(httpx2.TransportError):
            return httpx2.get(f"http://127.0.0.1:{WORKER_PORT}/").text == "Not found"
        return False


@pytest.fixture
def worker(installed, home, project, model, daemon):
    """The worker, running with the token "first"."""
    home.configure(f"[http]\nenabled = true\nport = {MEMD_PORT}")
    (project / "node_modules").symlink_to(installed)
    (project / "wrangler.json").write_text(example("json"))
    (project / "worker.js").write_text(example("js"))
    (project / "model.js").write_text(MODEL_JS)
    running = Worker(project, model)
    try:
        running.start(new_token(daemon, "first"))
        yield running
    finally:
        running.stop()


def new_token(daemon, name):
    return daemon.call("tokens.create", name=name, actors=["*"])["token"]


def await_saved(daemon, customer, *prompts):
    """Wait until memd has these prompts of a customer's with their replies, each once and in order."""

    def saved():
        sessions = daemon.call("sessions.list", actor=customer, agent="support")["sessions"]
        messages = daemon.call("sessions.get", id=sessions[0]["id"])["messages"] if sessions else []
        return [message["text"] for message in messages]

    expected = []
    for prompt in prompts:
        expected += [prompt, "Noted."]
    eventually(lambda: len(saved()) >= len(expected), 60)
    daemon.settle()
    assert saved() == expected


def test_a_customer_is_remembered_after_a_restart_and_no_other_hears_of_it(worker, daemon):
    worker.say("ann", PREFERENCE)
    await_saved(daemon, "ann", PREFERENCE)
    worker.start(new_token(daemon, "second"))
    assert "side door" in worker.say("ann", QUESTION)
    assert "side door" not in worker.say("bob", QUESTION)
    await_saved(daemon, "ann", PREFERENCE, QUESTION)


def test_what_is_said_while_the_token_is_revoked_is_saved_with_the_next_one(worker, daemon):
    worker.say("ann", PREFERENCE)
    await_saved(daemon, "ann", PREFERENCE)
    daemon.call("tokens.revoke", name="first")
    assert worker.say("ann", "I live in Lyon.") == ""
    worker.start(new_token(daemon, "second"))
    assert "side door" in worker.say("ann", QUESTION)
    await_saved(daemon, "ann", PREFERENCE, "I live in Lyon.", QUESTION)


def test_what_is_said_while_memd_is_down_is_saved_without_another_visit(worker, daemon):
    daemon.stop(kill=True)
    assert worker.say("ann", PREFERENCE) == ""
    daemon.start()
    await_saved(daemon, "ann", PREFERENCE)
    assert "side door" in worker.say("ann", QUESTION)


def test_a_memd_that_hangs_holds_up_no_reply_and_gets_each_message_once(worker, daemon):
    daemon.process.send_signal(signal.SIGSTOP)
    assert worker.say("ann", PREFERENCE) == ""
    assert worker.say("ann", QUESTION) == ""
    daemon.process.send_signal(signal.SIGCONT)
    await_saved(daemon, "ann", PREFERENCE, QUESTION)


def test_what_is_said_during_a_pause_stays_out_and_holds_up_nothing(worker, daemon):
    daemon.call("pause")
    worker.say("ann", "I live in Lyon.")
    daemon.call("unpause")
    worker.say("ann", PREFERENCE)
    await_saved(daemon, "ann", PREFERENCE)
