"""Say which commands work when `MEMD_URL` names a memd on another machine. None may quietly use this machine's."""

import os
from argparse import Namespace

from memd.cli.output import remark
from memd.errors import Invalid

# A command is named by its handler's module in `memd.cli`, or by its handler. One that is not listed is refused.
_USE_REMOTE_MEMD = (
    "context",
    "export",
    "fix",
    "forget",
    "how",
    "import_",
    "log",
    "mcp",
    "memories",
    "memory_changes",
    "pause",
    "projects.list_projects",
    "search",
    "sessions",
    "sources.list_sources",
    "status",
    "tokens",
    "why",
)
_USE_NO_MEMD = ("completion", "connect", "daemon.run", "daemon.serve", "service.run_daemon")


def check(options: Namespace) -> None:
    """Raise Invalid if `MEMD_URL` is set, and the command works only on this machine's memd. Warn on `connect`."""
    if not os.environ.get("MEMD_URL"):
        return
    handler = options.run.name
    if handler == "connect.connect":
        remark("MEMD_URL is not written into the settings. An agent started without it uses this machine's memd.")
    if {handler, handler.partition(".")[0]}.isdisjoint((*_USE_REMOTE_MEMD, *_USE_NO_MEMD)):
        command = "The TUI" if handler == "tui.run" else f"`{options.parser.prog}`"
        raise Invalid(f"{command} does not work with MEMD_URL. Run it where that memd is, or unset MEMD_URL.")
