"""`memd backup` and `memd restore`. With no file named, both use the backup in memd's own data folder."""

from argparse import Namespace

from memd.cli.output import print_json, remark, stylize
from memd.client import Client
from memd.display.labels import shorten_home
from memd.display.text import pluralize


def backup(options: Namespace) -> None:
    """Have the daemon write a consistent copy of all that it stores."""
    client = Client()
    result = client.call("backup", path=options.file and client.paths.absolute(options.file))
    if options.json:
        print_json(result)
        return
    megabytes = result["bytes"] / 1e6
    print(stylize(f"Backed up to {shorten_home(result['path'])} ({megabytes:,.1f} MB)."))
    if options.file:
        remark("It is not encrypted, and `memd forget` does not reach it.")
    else:
        remark("That is on the same disk. For a copy elsewhere: memd backup FILE")


def restore(options: Namespace) -> None:
    """Have the daemon add a backup's contents to what it stores, except what `memd forget` has erased."""
    client = Client()
    result = client.call("restore", path=options.file and client.paths.absolute(options.file))
    if options.json:
        print_json(result)
        return
    amount = f"{pluralize(result['messages'], 'message')} and {pluralize(result['memories'], 'memory')}"
    print(stylize(f"Restored {amount} from {shorten_home(result['path'])}. What was here is kept."))
    if result["unreadable"]:
        remark(f"{pluralize(result['unreadable'], 'row')} could not be read.")
