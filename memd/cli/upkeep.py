"""The commands that check, back up, restore and pause."""

from argparse import Namespace

from memd.cli.output import counted, place, print_json, remark, styled
from memd.client import Client
from memd.errors import Unavailable
from memd.protocol import Checkup
from memd.system import launch
from memd.system.paths import Paths

_MARKS = {"ok": ("ok", "dim"), "note": ("note", "bold"), "fault": ("FAULT", "warning")}


def doctor(options: Namespace) -> None:
    """Starting the daemon would change things, so without one the files are looked at from here."""
    found: Checkup
    if launch.is_running(paths := Paths()):
        found = Client(start=False, timeout=600).call("doctor")
    else:
        from memd.doctor import checks

        found = Checkup(findings=checks.examine(paths))
    if options.json:
        print_json(found)
    for each in [] if options.json else found["findings"]:
        mark, style = _MARKS[each["level"]]
        print(styled(f"{mark:<6}", style), styled(f"{each['check']:<12}", "dim"), styled(each["detail"]))
        if each["fix"]:
            print(" " * 19, styled(each["fix"], "id"))
    if faults := sum(each["level"] == "fault" for each in found["findings"]):
        raise Unavailable(f"{counted(faults, 'fault')} found. Nothing was changed.")


def backup(options: Namespace) -> None:
    client = Client()
    made = client.call("backup", path=options.file and client.paths.absolute(options.file))
    if options.json:
        return print_json(made)
    print(styled(f"Backed up to {place(made['path'])} ({made['bytes'] / 1e6:,.1f} MB)."))
    if options.file:
        return remark("It is not encrypted, and `memd forget` does not reach it.")
    return remark("That is on the same disk. For a copy elsewhere: memd backup FILE")


def restore(options: Namespace) -> None:
    client = Client()
    done = client.call("restore", path=options.file and client.paths.absolute(options.file))
    if options.json:
        return print_json(done)
    amount = f"{counted(done['messages'], 'message')} and {counted(done['memories'], 'memory')}"
    print(styled(f"Restored {amount} from {place(done['path'])}. What was here is kept."))
    return remark(f"{counted(done['unreadable'], 'row')} could not be read.") if done["unreadable"] else None


def pause(options: Namespace) -> None:
    status = Client().call("pause")
    print_json(status) if options.json else print("Paused. Nothing that is said is recorded until: memd unpause")


def unpause(options: Namespace) -> None:
    status = Client().call("unpause")
    print_json(status) if options.json else print("Recording. What was said during the pause stays out.")
