"""`memd pause` and `memd unpause`: stop and resume the recording of what is said to agents."""

from argparse import Namespace

from memd.cli.output import print_json
from memd.client import Client


def pause(options: Namespace) -> None:
    """Record nothing that is said from now on."""
    status = Client().call("pause")
    if options.json:
        print_json(status)
    else:
        print("Paused. Nothing that is said is recorded until: memd unpause")


def unpause(options: Namespace) -> None:
    """Record again. What was said during the pause is never read."""
    status = Client().call("unpause")
    if options.json:
        print_json(status)
    else:
        print("Recording. What was said during the pause stays out.")
