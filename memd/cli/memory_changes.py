"""The commands that write or change a memory: `memd remember`, and the actions of `memd memory`, such as `edit`.

A memory is a lasting statement that agents (AI tools) are given. A *suggested* one is given to none until the person
keeps it. A change names the *revision* (version) that it is based on, so that the daemon can detect a conflict.
"""

from __future__ import annotations

import os
import sys
from argparse import Namespace

from memd.cli.memory_output import print_change
from memd.cli.options import given_params
from memd.cli.output import print_json
from memd.client import Client
from memd.errors import MemdError

TYPE_CHECKING = False  # As `typing`'s, without its import time: see memd/cli/__init__.py.
if TYPE_CHECKING:
    from typing import Any

    from memd.protocol import Memory


def remember(options: Namespace) -> None:
    """Write a memory from the arguments, or from stdin if they are `-`."""
    text = sys.stdin.read() if options.text == ["-"] else " ".join(options.text)
    fields = given_params(options, "kind", "project", "actor")
    memory = Client().remember(text, replaces=options.replaces, written_in=os.getcwd(), **fields)
    print_change(memory, "Remembered", as_json=options.json)


def edit(options: Namespace) -> None:
    """Set the fields of a memory that the options give. If they give none, edit its text in the person's editor."""
    fields = given_params(options, "text", "kind", "project")
    if options.everywhere:
        fields["project"] = None  # A memory with no project applies in all of them.
    if fields:
        _set_fields(options, "Saved", **fields)
    else:
        _edit_text(options)


def pin(options: Namespace) -> None:
    """Pin a memory, which puts it first in what each new session is told."""
    _set_fields(options, "Pinned", pinned=True)


def unpin(options: Namespace) -> None:
    """Unpin a memory."""
    _set_fields(options, "Unpinned", pinned=False)


def mark_done(options: Namespace) -> None:
    """Mark a memory as done."""
    _set_fields(options, "Done with", state="done")


def archive(options: Namespace) -> None:
    """Archive a memory, which keeps it from agents until it is restored."""
    _set_fields(options, "Archived", state="archived")


def restore(options: Namespace) -> None:
    """Make a memory that is archived or done active again."""
    _set_fields(options, "Restored", state="active")


def keep(options: Namespace) -> None:
    """Approve memories, so that agents get them. One that is archived or done becomes active again."""
    client = Client()
    kept = []
    for memory in _look_up_all(client, options.ids):
        if memory["state"] in ("done", "archived"):
            kept.append(_update(client, memory, state="active"))
        else:
            kept.append(client.call("memories.keep", id=memory["id"], revision=memory["revision"]))
    _print_changes(kept, "Kept", as_json=options.json)


def reject(options: Namespace) -> None:
    """Reject suggested memories by archiving them, so that they are not suggested again."""
    client = Client()
    rejected = [_update(client, memory, state="archived") for memory in _look_up_all(client, options.ids)]
    _print_changes(rejected, "Rejected", as_json=options.json)


def _update(client: Client, memory: Memory, **fields: Any) -> Memory:
    return client.update_memory(memory["id"], memory["revision"], **fields)


def _set_fields(options: Namespace, verb: str, **fields: Any) -> None:
    client = Client()
    memory = client.memory(options.id)["memory"]
    print_change(_update(client, memory, **fields), verb, as_json=options.json)


def _look_up_all(client: Client, ids: list[str]) -> list[Memory]:
    """Return each named memory once. All are looked up before any is changed, so a mistyped id changes nothing."""
    memories = [client.memory(memory_id)["memory"] for memory_id in ids]
    return list({memory["id"]: memory for memory in memories}.values())


def _print_changes(memories: list[Memory], verb: str, *, as_json: bool) -> None:
    if as_json:
        print_json({"memories": memories})
        return
    for memory in memories:
        print_change(memory, verb, as_json=False)


def _edit_text(options: Namespace) -> None:
    """Save a memory's text as the editor leaves it. If the daemon refuses the text, its file is kept and named."""
    from memd.cli.editor import edit_in_editor  # Its imports are slow, and only this command needs them.

    client = Client()
    memory = client.memory(options.id)["memory"]
    text, draft_path = edit_in_editor(memory["text"])
    try:
        changed = _update(client, memory, text=text)
    except MemdError as error:
        if error.code != "conflict" and text.strip():  # In a conflict the daemon has saved the text all the same.
            raise type(error)(f"{error} Your text is in {draft_path}") from None
        os.unlink(draft_path)
        raise
    os.unlink(draft_path)
    verb = "Unchanged" if changed["revision"] == memory["revision"] else "Saved"
    print_change(changed, verb, as_json=options.json)
