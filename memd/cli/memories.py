"""The commands that read memories: `memd memories`, `memd memory show` and `memd memory history`.

A memory is a lasting statement, and a *revision* is one version of it. Its *evidence* is the messages in which it was
said. It is in *conflict* if two edits crossed and both were saved.
"""

from argparse import Namespace

from memd.cli import progress
from memd.cli.memory_output import INDENT, MEMORY_HEADINGS, memory_row, print_memory
from memd.cli.options import given_params
from memd.cli.output import print_json, print_table, remark, stylize, wrap_line
from memd.client import Client
from memd.display.labels import format_time, short_id
from memd.display.text import fit_on_line

_EVIDENCE_CHARS_READ = 2000
_EVIDENCE_COLUMNS = 400  # The length of a message's excerpt, in terminal columns, before it is wrapped.


def list_memories(options: Namespace) -> None:
    """List a page of memories, or with a query those that match it, the best first."""
    client = Client()
    filters = given_params(options, "kind", "project", "actor")

    def fetch() -> object:
        query = options.query or None
        return client.memories(query=query, state=options.state, limit=options.limit, cursor=options.cursor, **filters)

    page = progress.fetch_listing(client, fetch, "memories")
    if options.json:
        print_json(page)
    elif page["memories"]:
        print_table(map(memory_row, page["memories"]), MEMORY_HEADINGS)
        if options.state == "suggested":
            remark("No agent gets these until you decide: memd memory keep ID... or memd memory reject ID...")
        if page["next"]:
            remark("There are more: raise --limit, or narrow the list.")
    elif filters or options.query or options.state != "active":
        remark("No memory fits.")
    else:
        remark("No memories yet. Tell an agent something that lasts, or: memd remember TEXT")


def show(options: Namespace) -> None:
    """Print a memory, and the start of each message that it cites as evidence."""
    found = Client().memory(options.id)
    memory = found["memory"]
    if options.json:
        print_json(memory)
        return
    print_memory(memory, memory["id"])
    for message in found["messages"]:
        said = stylize(f"Said {format_time(message['time'])}", "dim")
        command = stylize(f"memd show {short_id(message['session'])} {short_id(message['id'])}", "id")
        excerpt = fit_on_line(message["text"][:_EVIDENCE_CHARS_READ], _EVIDENCE_COLUMNS)
        print(f"\n{said}  {command}")
        print(wrap_line(excerpt, INDENT))
    if memory["conflict"]:
        remark(f"\nAnother version is saved beside it. See: memd memory history {options.id}")


def history(options: Namespace) -> None:
    """Print every revision of a memory, ending with the current one."""
    revisions = Client().history(options.id)
    if options.json:
        print_json({"revisions": revisions})
        return
    *earlier, current = revisions
    for revision in earlier:
        print_memory(revision, revision["revision"])
        print()
    print_memory(current, current["revision"], "shown now")
    if current["conflict"]:
        remark(f"\nTo settle the conflict, save the text that you want: memd memory edit {options.id}")
