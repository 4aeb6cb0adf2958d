"""`memd forget`: erase something for good, after showing what would go and asking.

An *actor* is a person whose data memd holds. `--excluded` names what was stored before the `[exclude]` settings covered
it. *Peers* are the machines that this one syncs with.
"""

import sys
from argparse import Namespace

from memd.cli.options import given_params
from memd.cli.output import confirm, print_json, remark
from memd.client import Client
from memd.display import forgetting
from memd.errors import Invalid
from memd.protocol import Forgotten

_TARGET_OPTIONS = ("memory", "message", "session", "project", "actor", "text", "excluded")


def run(options: Namespace) -> None:
    """Erase what the options name. `--preview` only says what would go, and `--yes` skips the question.

    Raises:
        Invalid: The person did not agree, or there is no terminal to ask on.
    """
    client = Client()
    target = given_params(options, *_TARGET_OPTIONS)
    if target.get("text") == "-":
        target["text"] = sys.stdin.read().rstrip("\r\n")
    if options.preview:
        _print_preview(client.forget(preview=True, **target), as_json=options.json)
        return
    if not options.yes:
        _require_agreement(client.forget(preview=True, **target))
    forgotten = client.forget(**target)
    if options.json:
        print_json(forgotten)
    else:
        _print_outcome(client, forgotten)


def _print_preview(preview: Forgotten, *, as_json: bool) -> None:
    if as_json:
        print_json(preview)
    else:
        print("\n".join(forgetting.preview_lines(preview)))


def _require_agreement(preview: Forgotten) -> None:
    remark("\n".join(forgetting.preview_lines(preview)))
    if not sys.stdin.isatty():
        raise Invalid("Nothing was erased. To go ahead without a terminal, add --yes.")
    if not confirm("Forget it?"):
        raise Invalid("Nothing was erased.")


def _print_outcome(client: Client, forgotten: Forgotten) -> None:
    print(f"Forgot {forgetting.describe_amount(forgotten)}.")
    for line in forgetting.shared_lines(forgotten):
        print(line)
    if not client.url and (peers := client.status()["peers"]):
        names = ", ".join(peer["name"] for peer in peers)
        remark(f"It leaves {names} once reached. To see when: memd peers")
    remark("The agents' own transcripts and any exports are as they were.")
