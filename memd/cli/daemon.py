"""`memd daemon`, `serve`, `start` and `stop`: run the daemon, or start and stop it in the background."""

from argparse import Namespace

from memd.cli.output import remark
from memd.client import Client
from memd.display.text import pluralize
from memd.system import launch
from memd.system.paths import Paths


def run(options: Namespace) -> None:
    """Run the daemon in this process, or with the hidden option `--detach` in a process of its own.

    `--detach` starts that process with `--detached`, which makes it let go of the standard streams once it listens.
    A daemon that goes to sleep runs itself with `--asleep`.
    """
    from memd.daemon import main  # It loads the whole engine, which `start` and `stop` do not need.

    if options.detach:
        main.detach()
    elif options.asleep:
        main.run_asleep(Paths(), options.asleep)
    else:
        main.run(Paths(), detached=options.detached)


def serve(options: Namespace) -> None:
    """Run the daemon in this process, for agents on other machines."""
    from memd.daemon import headless, main

    paths = Paths()
    serving = headless.Serving(
        host=options.host,
        port=options.port,
        certificate=options.tls_cert and paths.absolute(options.tls_cert),
        key=options.tls_key and paths.absolute(options.tls_key),
        behind_proxy=options.behind_proxy,
    )
    serving.check()
    main.run(paths, detached=False, serving=serving)


def start(_: Namespace) -> None:
    """Start the daemon unless it is running, and say which was the case."""
    client = Client()
    status = client.status()
    print(f"memd {'started' if client.started_daemon else 'is already running'} (pid {status['pid']}).")
    if status["problems"]:
        remark(f"It has {pluralize(len(status['problems']), 'problem')}. See: memd status")


def stop(_: Namespace) -> None:
    """Stop the daemon, and wait until it is gone."""
    was_running = launch.stop(Paths())
    print("memd stopped." if was_running else "memd is not running.")
