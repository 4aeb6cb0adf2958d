"""A distiller plugin that is told how sure to be, so that tests of states do not depend on the built-in one."""

import re

from memd.memories.statement import FROM_NOW_ON, Statement


def distil(text):
    """Read each line that starts with "Perhaps:" as plausible, and with "Surely:" or "Henceforth:" as sure."""
    for mark, said in re.findall(r"^(Perhaps|Surely|Henceforth): (.+)", text, re.MULTILINE):
        change = FROM_NOW_ON if mark == "Henceforth" else 0
        yield Statement(said, "preference", said, change=change, sure=mark != "Perhaps")


def install(monkeypatch, *homes):
    """Make it the only distiller of the memds that run in this process with these homes."""
    info = homes[0].root / "plugins/marked-1.dist-info"
    info.mkdir(parents=True)
    (info / "METADATA").write_text("Name: marked\nVersion: 1\n")
    (info / "entry_points.txt").write_text("[memd.distillers]\nmarked = tests.support.marked:distil\n")
    monkeypatch.syspath_prepend(info.parent)
    for home in homes:
        home.configure('[memories]\ndistillers = ["marked"]')
