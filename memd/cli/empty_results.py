"""Explain why a search or a list of sessions came back empty."""

from memd.cli.output import remark
from memd.client import Client
from memd.display.labels import shorten_home
from memd.display.text import pluralize


def explain_empty_result(client: Client, sentence: str, filters: dict[str, str]) -> None:
    """Print *sentence* to stderr with the filters in force, and name each filter value that no session has.

    If memd holds no session at all, say instead where it looked for them.
    """
    if not client.url and not client.status()["sessions"]:
        _say_where_memd_looked(client)
        return
    if filters:
        sentence += " with " + " ".join(f"--{name} {value}" for name, value in filters.items())
    remark(f"{sentence}.")
    for name in ("agent", "project", "actor"):
        if name in filters and not client.call("sessions.list", limit=1, **{name: filters[name]})["sessions"]:
            remark(f"No session has the {name} {filters[name]!r}. To see what there is: memd sessions")


def _say_where_memd_looked(client: Client) -> None:
    remark("No sessions found yet. memd looked in:")
    for source in client.sources():
        note = "" if source["exists"] else "  (not there)"
        remark(f"  {shorten_home(source['path'])}{note}")
    if problems := client.status()["problems"]:
        remark(f"It met {pluralize(len(problems), 'problem')}. See: memd status")
    remark("These are read as soon as an agent writes there. For another folder: memd watch DIR")
