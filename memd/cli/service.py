"""`memd service install` and `uninstall`, and the daemon as the service runs it.

The *service* is a systemd user unit or a launchd agent, which starts the daemon at each login.
"""

import traceback
from argparse import Namespace

from memd.cli.output import remark, stylize
from memd.display.labels import shorten_home
from memd.errors import MemdError
from memd.system import launch, login_service
from memd.system.paths import Paths


def install(_: Namespace) -> None:
    """Install the service, and have it take over from any daemon that is running."""
    from memd.connect import connections, plan
    from memd.ingest.registry import SourceRegistry

    paths = Paths()
    registry = SourceRegistry()
    file = login_service.install(paths, plan.own_command(), connections.agent_variables(registry, paths))
    print(stylize(f"memd will start at each login, by {shorten_home(str(file))}"))
    if not launch.hand_over_to_service(paths):
        remark("The service manager did not start it now. Until it does, any command that needs memd starts it.")


def uninstall(_: Namespace) -> None:
    """Stop the service's daemon, and remove the service."""
    paths = Paths()
    service = login_service.find_installed(paths)
    if not service:
        print("The service is not installed.")
        return
    launch.stop(Paths({**paths.env, "MEMD_HOME": service.data}))
    login_service.uninstall(paths)
    print(stylize(f"Removed {shorten_home(str(service.file))}, and stopped memd. Any command that needs it starts it."))


def run_daemon(_: Namespace) -> None:
    """Run the daemon for the service manager.

    A start that fails exits 0, since the manager would only repeat it. The next client is told the cause.
    """
    from memd.daemon.main import run

    try:
        paths = Paths()
        if login_service.record_start_and_check_failing(paths):
            remark(f"memd: it keeps failing, and is not started again. See {paths.log}")
        else:
            run(paths, detached=False)
    except MemdError as error:
        remark(f"memd: {error}")
    except Exception:
        traceback.print_exc()
