"""Score a language model as memd's distiller on labelled histories, or only count what it would be sent.

Run it with: uv run python tests/bench/llm.py LABELS HOME [HOME ...] [--url URL --model NAME [--key-variable NAME]]

Each HOME is a folder that holds `.claude/projects`, and is read into a store of its own. LABELS is a JSON file with an
entry for each HOME's name:

    {"shop": {"lasting": {"PROMPT-UUID": "pattern of its point"}, "arguable": ["PROMPT-UUID"]}}

A memory is right if it cites a lasting prompt and has its point, or cites an arguable one. With --url, the histories
are sent there. Without it, nothing is sent.
"""

import argparse
import json
import os
import re
import shutil
import tempfile
from collections import Counter
from pathlib import Path

from memd.system.paths import Paths
from tests.support.homes import DaemonProcess, Home, isolate


def prompts_by_uuid(daemon):
    """Return each stored prompt, by the id that its transcript has for it."""
    prompts = {}
    for session in daemon.sessions():
        cursor = None
        while page := daemon.call("sessions.get", id=session["id"], limit=1000, cursor=cursor):
            prompts |= {(each["native_id"] or "")[:36]: each for each in page["messages"] if each["role"] != "tool"}
            if not (cursor := page["next"]):
                break
    return prompts


def is_sent(prompt, point, sent):
    """Whether an excerpt of a prompt is among those *sent*, with the prompt's point if that can be seen in it."""
    excerpts = [text for text in sent if text[:80] == prompt["text"][:80]]
    shows_point = re.search(point, prompt["text"], re.IGNORECASE)
    return any(not shows_point or re.search(point, text, re.IGNORECASE) for text in excerpts)


def count_plan(plan, labels, prompts):
    requests = [json.loads(text.splitlines()[1]) for text in plan["texts"]]
    sent = [message["text"] for request in requests for message in request["messages"]]
    lasting = labels["lasting"]
    missed = [uuid for uuid in lasting if uuid not in prompts or not is_sent(prompts[uuid], lasting[uuid], sent)]
    for uuid in missed:
        print(f"  not sent: {uuid}")
    return Counter(
        tokens=plan["tokens"], requests=plan["requests"], lasting=len(lasting), sent=len(lasting) - len(missed)
    )


def count_memories(daemon, labels, prompts):
    uuids = {prompt["id"]: uuid for uuid, prompt in prompts.items()}
    counts = Counter()
    remembered = set()
    for memory in daemon.memories():
        cited = {uuids.get(message) for message in memory["evidence"]}
        points = {
            uuid
            for uuid in cited & labels["lasting"].keys()
            if re.search(f"(?i){labels['lasting'][uuid]}", memory["text"])
        }
        remembered |= points
        if memory["model"]:
            is_right = bool(points or cited & set(labels.get("arguable", ())))
            counts.update(written=1, right=is_right)
            print(f"  {'right' if is_right else 'wrong'}: {memory['text']}")
    return counts + Counter(remembered=len(remembered))


def score(home, history, labels, options):
    shutil.copytree(history / ".claude/projects", home / ".claude/projects")
    settings = {
        "url": options.url or "http://127.0.0.1:9/v1",
        "model": options.model,
        "key_variable": options.key_variable,
    }
    home.configure(
        "[llm]\ndaily_tokens = 0\n" + "".join(f"{key} = {json.dumps(value)}\n" for key, value in settings.items())
    )
    daemon = DaemonProcess(home)
    try:
        counts = Counter(sessions=daemon.settle()["sessions"])
        prompts = prompts_by_uuid(daemon)
        plan = daemon.call("distill.plan", texts=True)
        counts += count_plan(plan, labels, prompts)
        if options.url:
            for session in plan["sessions"]:
                while (result := daemon.call("distill.next", session=session, destination=plan["destination"]))[
                    "requests"
                ]:
                    counts["dropped"] += result["dropped"]
                counts["failed"] += bool(result["failure"])
            counts += count_memories(daemon, labels, prompts)
        return counts
    finally:
        daemon.stop()


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("labels", type=Path)
    parser.add_argument("homes", type=Path, nargs="+")
    parser.add_argument("--url")
    parser.add_argument("--model", default="none")
    parser.add_argument("--key-variable", default="")
    options = parser.parse_args()
    labels = json.loads(options.labels.read_text())
    key = {options.key_variable: os.environ[options.key_variable]} if options.key_variable else {}
    total = Counter()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        first = Home(Path(root).resolve())
        isolate(first, Paths().models)
        os.environ.update(key)
        for history in options.homes:
            print(history.name)
            total += score(first.another(history.name), history, labels[history.name], options)

    average = total["tokens"] / total["sessions"]
    print(f"{total['tokens']:,} tokens in {total['requests']:,} requests: {average:,.0f} a session")
    print(f"Sent: {total['sent']} of {total['lasting']} lasting statements")
    if options.url:
        print(f"Remembered, with the rules' memories: {total['remembered']} of {total['lasting']}")
        print(f"The model's active memories that are right: {total['right']} of {total['written']}")
        print(f"Claims that were dropped: {total['dropped']}. Sessions with a failed request: {total['failed']}")


if __name__ == "__main__":
    main()
