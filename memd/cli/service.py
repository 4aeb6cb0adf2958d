"""`memd service install` and `uninstall`, and the daemon as the service runs it."""

import traceback
from argparse import Namespace

from memd.cli.output import place, remark, styled
from memd.errors import MemdError
from memd.system import launch, login_service
from memd.system.paths import Paths


def install(_: Namespace) -> None:
    from memd.connect import plan, state
    from memd.ingest.registry import SourceRegistry

    paths, registry = Paths(), SourceRegistry()
    file = login_service.install(paths, plan.own_command(), state.variables(registry, paths))
    print(styled(f"memd will start at each login, by {place(str(file))}"))
    if not launch.hand_over(paths):
        remark("The service manager did not start it now. Until it does, any command that needs memd starts it.")


def uninstall(_: Namespace) -> None:
    if not (found := login_service.installed(paths := Paths())):
        print("The service is not installed.")
        return
    launch.stop(Paths({**paths.env, "MEMD_HOME": found.data}))
    login_service.uninstall(paths)
    print(styled(f"Removed {place(str(found.file))}, and stopped memd. Any command that needs it starts it."))


def daemon(_: Namespace) -> None:
    """A start that fails exits 0, since the manager would only repeat it. The next client is told the cause."""
    from memd.daemon.main import run

    try:
        if login_service.is_failing(paths := Paths()):
            remark(f"memd: it keeps failing, and is not started again. See {paths.log}")
        else:
            run(paths, detached=False)
    except MemdError as error:
        remark(f"memd: {error}")
    except Exception:
        traceback.print_exc()
