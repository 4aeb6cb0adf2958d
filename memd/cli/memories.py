"""The commands that write, list, correct and forget memories, and print what an agent would be given."""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from memd.cli import output as out
from memd.cli import progress
from memd.cli.options import filters, project
from memd.cli.output import SHORT_ID, remark, styled
from memd.client import Client
from memd.display import forgetting
from memd.errors import Invalid, MemdError, NotFound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memd.protocol import Memory

_ORIGINS = {"person": "written by hand", "agent": "noted by an agent", "distilled": "distilled"}
_FORGETTABLE = ("memory", "message", "session", "project", "actor", "text", "excluded")


def remember(options: Namespace) -> None:
    text = sys.stdin.read() if options.text == ["-"] else " ".join(options.text)
    given = filters(options, ("kind", "project", "actor"))
    memory = Client().remember(text, replaces=options.replaces, written_in=os.getcwd(), **given)
    _report(options, memory, "Remembered")


def list_memories(options: Namespace) -> None:
    client, given = progress.caught_up(Client()), filters(options, ("kind", "project", "actor"))

    def ask() -> Any:
        return client.memories(
            query=options.query or None, state=options.state, limit=options.limit, cursor=options.cursor, **given
        )

    page = progress.unless_empty(client, ask, "memories")
    if options.json:
        return out.print_json(page)
    if not page["memories"]:
        narrowed = given or options.query or options.state != "active"
        return remark(
            "No memory fits."
            if narrowed
            else "No memories yet. Tell an agent something that lasts, or: memd remember TEXT"
        )
    head = [(name, "dim") for name in ("MEMORY", "SAID", "KIND", "PROJECT", "TEXT")]
    out.table([head, *map(row, page["memories"])])
    if options.state == "suggested":
        remark("No agent gets these until you decide: memd memory keep ID... or memd memory reject ID...")
    return remark("There are more: raise --limit, or narrow the list.") if page["next"] else None


def show(options: Namespace) -> None:
    found = Client().memory(options.id)
    if options.json:
        return out.print_json(found["memory"])
    _print_memory(found["memory"], found["memory"]["id"])
    for message in found["messages"]:
        ids = f"memd show {message['session'][:SHORT_ID]} {message['id'][:SHORT_ID]}"
        print(f"\n{styled('Said ' + out.when(message['time']), 'dim')}  {styled(ids, 'id')}")
        print(out.wrapped(out.fitted(message["text"][:2000], 400), [], "    "))
    return (
        remark(f"\nAnother version is saved beside it. See: memd memory history {options.id}")
        if found["memory"]["conflict"]
        else None
    )


def history(options: Namespace) -> None:
    revisions = Client().history(options.id)
    if options.json:
        return out.print_json({"revisions": revisions})
    for number, revision in enumerate(revisions, 1):
        print(end="\n" if number > 1 else "")
        _print_memory(revision, revision["revision"], "shown now" if number == len(revisions) else "")
    if revisions[-1]["conflict"]:
        remark(f"\nTo settle the conflict, save the text that you want: memd memory edit {options.id}")
    return None


def edit(options: Namespace) -> None:
    client = Client()
    memory, fields = client.memory(options.id)["memory"], filters(options, ("text", "kind", "project"))
    if options.everywhere:
        fields["project"] = None
    if fields:
        return _report(options, client.update_memory(memory["id"], memory["revision"], **fields), "Saved")
    text, draft = _edited(memory["text"])
    try:
        changed = client.update_memory(memory["id"], memory["revision"], text=text)
    except MemdError as error:
        if error.code != "conflict" and text.strip():
            raise type(error)(f"{error} Your text is in {draft}") from None
        os.unlink(draft)
        raise
    os.unlink(draft)
    return _report(options, changed, "Unchanged" if changed["revision"] == memory["revision"] else "Saved")


def setter(done: str, **fields: Any) -> Callable[[Namespace], None]:
    """Return the command that sets some fields of a memory, and says *done*."""

    def run(options: Namespace) -> None:
        client = Client()
        memory = client.memory(options.id)["memory"]
        _report(options, client.update_memory(memory["id"], memory["revision"], **fields), done)

    return run


def keep(options: Namespace) -> None:
    client = Client()

    def approve(memory: Memory) -> Memory:
        if memory["state"] in ("done", "archived"):
            return client.update_memory(memory["id"], memory["revision"], state="active")
        kept: Memory = client.call("memories.keep", id=memory["id"], revision=memory["revision"])
        return kept

    _report_all(options, [approve(memory) for memory in _named(client, options.ids)], "Kept")


def reject(options: Namespace) -> None:
    client = Client()
    named = _named(client, options.ids)
    rejected = [client.update_memory(memory["id"], memory["revision"], state="archived") for memory in named]
    _report_all(options, rejected, "Rejected")


def _named(client: Client, ids: list[str]) -> list[Memory]:
    """Look every memory up before any is changed, so that a mistyped id changes nothing."""
    found = [client.memory(id)["memory"] for id in ids]
    return list({memory["id"]: memory for memory in found}.values())


def _report_all(options: Namespace, memories: list[Memory], done: str) -> None:
    if options.json:
        out.print_json({"memories": memories})
        return
    for memory in memories:
        _report(options, memory, done)


def context(options: Namespace) -> None:
    client = Client()
    client.connect()
    progress.for_files(client)
    if options.query and client.started_daemon:
        progress.for_model(client)
    where = None if options.all_projects else project(options.project or ".")
    found = client.context(
        options.query or None, project=where, budget=options.budget, **filters(options, ("actor", "session"))
    )
    if options.json:
        out.print_json(found)
    elif found["text"]:
        print(out.inert(found["text"]))
    else:
        remark(
            "Nothing bears on that, so an agent would be given nothing."
            if options.query
            else "There is nothing to brief a session on here."
        )


def handoff(options: Namespace) -> None:
    client = Client()
    progress.for_files(client)
    if not (session := options.session):
        if not (latest := client.sessions(project=project("."), subagents=False, limit=1)["sessions"]):
            raise NotFound("No session ran in this project. Name one from: memd sessions")
        session = latest[0]["id"]
    found = client.handoff(session)
    out.print_json(found) if options.json else print(out.inert(found["text"]))


def forget(options: Namespace) -> None:
    client, what = Client(), filters(options, _FORGETTABLE)
    if what.get("text") == "-":
        what["text"] = sys.stdin.read().rstrip("\r\n")
    if options.preview or not options.yes:
        preview = client.forget(preview=True, **what)
        if options.preview and options.json:
            return out.print_json(preview)
        say = print if options.preview else remark
        for line in forgetting.preview_lines(preview):
            say(line)
        if options.preview:
            return None
        if not sys.stdin.isatty():
            raise Invalid("Nothing was erased. To go ahead without a terminal, add --yes.")
        if not forgetting.is_agreed("Forget it?"):
            raise Invalid("Nothing was erased.")
    result = client.forget(**what)
    if options.json:
        return out.print_json(result)
    print(f"Forgot {forgetting.amount(result)}.")
    for line in forgetting.shared_lines(result):
        print(line)
    if peers := client.status()["peers"]:
        remark(f"It leaves {', '.join(each['name'] for each in peers)} once reached. To see when: memd peers")
    return remark("The agents' own transcripts and any exports are as they were.")


def row(memory: Memory) -> list[tuple[str, str]]:
    return [
        (memory["id"][:SHORT_ID], "id"),
        (out.when(memory["time"])[:10], "dim"),
        (memory["kind"].replace("_", " "), ""),
        (out.project_name(memory["project"]) if memory["project"] else "(all)", "bold" if memory["project"] else "dim"),
        ("".join(f"[{mark}] " for mark in _marks(memory)) + memory["text"], ""),
    ]


def _marks(memory: Memory) -> list[str]:
    marks = [name for name, on in (("pinned", memory["pinned"]), ("conflict", memory["conflict"])) if on]
    return marks + [each for each in (memory["state"], memory["actor"]) if each not in ("active", "owner")]


def _print_memory(memory: Memory, id: str, note: str = "") -> None:
    where = out.place(memory["project"]) if memory["project"] else "all projects"
    facts = [
        out.when(memory["time"]),
        memory["kind"].replace("_", " "),
        where,
        _ORIGINS[memory["origin"]],
        *_marks(memory),
    ]
    print(
        styled(id[:SHORT_ID], "id"), styled(" · ".join(facts), "dim"), *([styled(f"({note})", "bold")] if note else [])
    )
    print("\n".join(out.wrapped(line, [], "    ") for line in memory["text"].split("\n")))


def _report(options: Namespace, memory: Memory, done: str) -> None:
    if options.json:
        return out.print_json(memory)
    where = f"in {out.place(memory['project'])}" if memory["project"] else "in all projects"
    return print(done, styled(memory["id"][:SHORT_ID], "id"), styled(f"{where}: {out.fitted(memory['text'], 200)}"))


def _edited(text: str) -> tuple[str, str]:
    """Return the text as the person's editor leaves it, and the private file that holds it."""
    import subprocess
    import tempfile

    from memd.text.decode import decode_file

    descriptor, path = tempfile.mkstemp(prefix="memd-", suffix=".txt")
    with open(descriptor, "w", encoding="utf-8") as file:
        file.write(text + "\n")
    editor = os.environ.get("VISUAL") or os.environ.get("EDITOR") or "vi"
    if code := subprocess.run(["/bin/sh", "-c", f'{editor} "$1"', "sh", path]).returncode:  # As git runs it.
        os.unlink(path)
        raise Invalid(f"{editor} exited with {code}, so nothing was changed. Set $EDITOR, or use --text.")
    with open(path, "rb") as edited:
        return decode_file(edited.read()), path
