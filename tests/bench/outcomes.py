"""Measure what a support agent or a scheduled job is told on a later visit, through the real Strands adapter.

Run it with: uv run python tests/bench/outcomes.py [FILE ...] [--show] [--no-model]

A FILE, by default tests/data/support-conversations.json, has `conversations`. Each has a `name`, its `visits`, and two
questions for a later visit: one about what the `customer` said, and one about what the `agent` did.

- A visit is a list of turns, each `{"user": TEXT, "agent": [STEP, ..., REPLY]}`.
- A step is `{"tool": NAME, "input": {...}, "result": ANY}`, with any text that goes ahead of the call under `say`.
- A question is `{"ask": TEXT, "right": PATTERN}`, and can have an `outdated` pattern. Case is ignored.

The judge reads the recalled lines in the request that the model got. A question is *answered* if `right` matches them.
For a question about the agent, only the lines that are labelled as the agent's count. It is also *clean* unless a line
matches `outdated` and not `right`.
"""

import argparse
import html
import json
import os
import re
import tempfile
from pathlib import Path

from strands import Agent
from strands.tools import PythonAgentTool

from memd_plugins.strands_agents import memory
from tests.support.homes import DaemonProcess, Home, isolate
from tests.support.scripted_model import ScriptedModel

CONVERSATIONS = Path(__file__).parent.parent / "data/support-conversations.json"
KINDS = ("customer", "agent")


def play(actor, visit):
    """Run one visit with a new agent, whose tools give the prepared results."""
    script = []
    results = []
    for turn in visit:
        for step in turn["agent"]:
            if isinstance(step, str):
                script.append(step)
            else:
                script.append((step["tool"], step.get("input", {}), *filter(None, [step.get("say")])))
                results.append(step.get("result", "ok"))

    def run(use, **_):
        result = results.pop(0)
        content = {"text": result} if isinstance(result, str) else {"json": result}
        return {"toolUseId": use["toolUseId"], "status": "success", "content": [content]}

    names = {step[0] for step in script if isinstance(step, tuple)}
    specs = [{"name": name, "description": name, "inputSchema": {"json": {"type": "object"}}} for name in names]
    tools = [PythonAgentTool(spec["name"], spec, run) for spec in specs]
    agent = Agent(model=ScriptedModel(*script), tools=tools, memory_manager=memory(actor), callback_handler=None)
    for turn in visit:
        agent(turn["user"])


def recalled(actor, prompt, **options):
    """Return the recalled lines that the model gets with a prompt. Nothing is saved, so no question helps another."""
    Agent(model=ScriptedModel(), memory_manager=memory(actor, writable=False, **options), callback_handler=None)(prompt)
    sent = json.dumps(ScriptedModel.requests[-1], ensure_ascii=False)
    envelopes = re.findall(r"memd-recall&gt;(.*?)&lt;/memd-recall", sent)
    text = html.unescape(json.loads(f'"{"".join(envelopes)}"'))
    return [line for line in text.splitlines() if line.startswith(("- [", "## "))]


def judge(question, lines, *, only_agents):
    """Return whether a question is answered, and the lines that are out of date."""
    texts = [line.partition("] ")[2] for line in lines if not only_agents or "agent" in line.partition("] ")[0]]
    is_answered = bool(re.search(question["right"], "\n".join(texts), re.IGNORECASE))
    outdated = question.get("outdated")
    stale = [line for line in lines if outdated and re.search(outdated, line.partition("] ")[2], re.IGNORECASE)]
    return is_answered, [line for line in stale if not re.search(question["right"], line, re.IGNORECASE)]


def measure(daemon, path, *, show):
    """Print each miss of a file's conversations, and then the totals."""
    conversations = json.loads(path.read_text())["conversations"]
    answered = dict.fromkeys(KINDS, 0)
    clean = dict.fromkeys(KINDS, 0)
    chars = 0
    for conversation in conversations:
        actor = f"{path.stem}: {conversation['name']}"
        for visit in conversation["visits"]:
            play(actor, visit)
        daemon.settle()
        for kind in KINDS:
            question = conversation[kind]
            lines = recalled(actor, question["ask"])
            is_answered, stale = judge(question, lines, only_agents=kind == "agent")
            answered[kind] += is_answered
            clean[kind] += is_answered and not stale
            chars += sum(map(len, lines))
            verdict = "MISSED" if not is_answered else "OUTDATED LINE" if stale else "right"
            if show or verdict != "right":
                print(f"\n{verdict}: {conversation['name']}, {kind}: {question['ask']}", *lines, sep="\n    ")
    print(f"\n{path.name}: {len(conversations)} conversations, {chars // (2 * len(conversations))} characters a prompt")
    for kind in KINDS:
        print(f"  about the {kind}: {answered[kind]} answered, {clean[kind]} of them with no outdated line")


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("files", nargs="*", type=Path, default=[CONVERSATIONS], metavar="FILE")
    parser.add_argument("--show", action="store_true", help="print what was recalled for every question")
    parser.add_argument("--no-model", action="store_true", help="go by keywords alone")
    options = parser.parse_args()
    models = os.environ.get("FASTEMBED_CACHE_PATH") or str(Path.home() / ".cache/memd/models")
    with tempfile.TemporaryDirectory(prefix="memd-") as folder:
        home = Home(Path(folder).resolve())
        isolate(home, models)
        if not options.no_model:
            del os.environ["MEMD_EMBEDDINGS"]
        daemon = DaemonProcess(home).start()
        try:
            daemon.save("This loads the model.")
            assert options.no_model or daemon.settle()["semantic"], "the embedding model is not in use"
            for path in options.files:
                measure(daemon, path, show=options.show)
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
