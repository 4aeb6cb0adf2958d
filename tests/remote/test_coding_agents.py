"""The hook and `memd mcp`, on a runner whose memd is in another home."""

import json
import os

import pytest
from mcp import Client, StdioServerParameters

from memd.cli import hook
from tests.support.folders import MEMD
from tests.support.hook_runner import run_hook


def test_the_hook_recalls_and_sends_what_was_said(memd, runner):
    memd.call("memories.add", text="Parcels go to the side door.", actor="customer-7")
    os.environ["MEMD_ACTOR"] = "customer-7"
    assert "side door" in run_hook(runner, prompt="I live in Lyon.")
    assert run_hook(runner, "Stop", last_assistant_message="Noted.") == ""
    assert run_hook(runner, prompt="Check the build.", source="loop_wakeup") == ""
    assert run_hook(runner, prompt="I am another.", env={"MEMD_ACTOR": "customer-8"}) == ""
    assert memd.said() == [("user", "I live in Lyon."), ("assistant", "Noted.")]
    assert "I live in Lyon." in memd.known(actor="customer-7")
    assert not runner.data.exists()


def test_a_hook_whose_token_is_refused_exits_0_with_one_warning(runner):
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "Hello"})
    done = runner.cli("hook", "claude", stdin=event, MEMD_TOKEN="memd_0123", MEMD_HOOK_MS="20000")
    assert (done.returncode, done.stdout) == (0, "")
    (warning,) = done.stderr.splitlines()
    assert "refused the token" in warning
    assert not runner.data.exists()


def test_a_prompt_is_saved_although_its_recall_is_refused(memd, runner):
    event = json.dumps({"hook_event_name": "UserPromptSubmit", "session_id": "s", "prompt": "One walrus"})
    token = memd.token("ann", permissions=["write"])
    done = runner.cli("hook", "claude", stdin=event, MEMD_TOKEN=token, MEMD_HOOK_MS="20000")
    assert "lacks the permission 'read'" in done.stderr
    assert memd.said() == [("user", "One walrus")]


def test_printing_its_reply_leaves_the_hook_the_time_that_it_was_allowed_for_saving(monkeypatch):
    alarms = []
    monkeypatch.setattr(hook.signal, "getitimer", lambda _: (20, 0))
    monkeypatch.setattr(hook.signal, "setitimer", lambda _, seconds: alarms.append(seconds))
    hook._write(None)
    assert alarms == [20]


@pytest.mark.anyio
async def test_memd_mcp_serves_the_tokens_only_actor(memd, runner):
    memd.call("memories.add", text="The owner's parcels go to the shed.")
    env = os.environ | {"MEMD_TOKEN": memd.token("ann")}
    async with Client(StdioServerParameters(command=MEMD, args=["mcp", "--watched"], env=env)) as client:
        assert "After you answer, call save_turn" in client.instructions
        await client.call_tool("remember", {"text": "Parcels go to the side door."})
        listed = (await client.call_tool("list_memories", {})).content[0].text
    assert "side door" in listed
    assert "shed" not in listed
    assert memd.known(actor="ann") == ["Parcels go to the side door."]
    assert not runner.data.exists()
