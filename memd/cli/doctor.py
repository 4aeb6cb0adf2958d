"""`memd doctor`: check the installation, change nothing, and name the fix for each fault."""

from argparse import Namespace
from pathlib import Path

from memd.cli.output import print_json, stylize
from memd.client import Client
from memd.display.projects import current_folder
from memd.display.text import pluralize
from memd.errors import Unavailable
from memd.protocol import Checkup
from memd.system import launch
from memd.system.paths import Paths

# The label and the style for each severity of a finding.
_LEVEL_CELLS = {"ok": ("ok", "dim"), "note": ("note", "bold"), "fault": ("FAULT", "warning")}
_TIMEOUT_SECONDS = 600  # Checking a large store reads all of it.
_FIX_INDENT = " " * 20  # Lines a fix up under the detail, past the columns of the severity and the check's name.


def run(options: Namespace) -> None:
    """Print the result of each check. Raise `Unavailable`, for exit code 1, if any found a fault."""
    checkup = _run_checks()
    if options.json:
        print_json(checkup)
    else:
        _print_findings(checkup)
    faults = [finding for finding in checkup["findings"] if finding["level"] == "fault"]
    if faults:
        raise Unavailable(f"{pluralize(len(faults), 'fault')} found. Nothing was changed.")


def _run_checks() -> Checkup:
    """Ask the daemon if it is running. Starting it would change things, so otherwise check the files from here.

    The agents are always checked from here, since they run with the user's folder and environment.
    """
    from memd.doctor import agent_checks, checks  # They load DuckDB.

    paths = Paths()
    project = Path(current_folder())
    if not launch.is_running(paths):
        return checks.examine(paths, project=project)
    checkup: Checkup = Client(start=False, timeout=_TIMEOUT_SECONDS).call("doctor")
    agents = agent_checks.AgentChecks(paths, checkup.get("last_sessions", {}), project)
    others = [finding for finding in checkup["findings"] if finding["check"] not in agents.agents]
    checkup["findings"] = [*others, *agents.run()]
    return checkup


def _print_findings(checkup: Checkup) -> None:
    for finding in checkup["findings"]:
        label, style = _LEVEL_CELLS[finding["level"]]
        print(stylize(f"{label:<6}", style), stylize(f"{finding['check']:<12}", "dim"), stylize(finding["detail"]))
        if finding["fix"]:
            print(_FIX_INDENT + stylize(finding["fix"], "id"))
