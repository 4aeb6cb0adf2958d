"""`memd http on` and `memd http off`: switch the daemon's HTTP server, by editing config.toml."""

from argparse import Namespace
from pathlib import Path

from memd.client import Client
from memd.connect.settings import SettingsFile
from memd.errors import Invalid, Unavailable

_HIGHEST_PORT = 65535


def run(options: Namespace) -> None:
    """Write the setting, and check that the daemon has taken it. Raise `Unavailable`, with its reason, if not."""
    client = Client()
    enabled = options.state == "on"
    if not 0 <= (options.port or 0) <= _HIGHEST_PORT:
        raise Invalid(f"--port is a number up to {_HIGHEST_PORT}.")
    _write_setting(Path(client.paths.config), enabled=enabled, port=options.port)
    status = client.status()
    if bool(status["http"]) != enabled:
        reasons = [problem["reason"] for problem in status["problems"] if problem["path"] == client.paths.config]
        raise Unavailable(" ".join(reasons) or "The daemon has not taken the setting. See: memd status")
    if enabled:
        print(f"memd serves {status['http']}. Each program needs a token: memd token create NAME")
    else:
        print("HTTP is off.")


def _write_setting(config: Path, *, enabled: bool, port: int | None) -> None:
    settings = SettingsFile(config)
    settings.get(["http"], dict)  # This raises if `http` is there and is not a table.
    settings.put(["http", "enabled"], enabled)
    if port is not None:
        settings.put(["http", "port"], port)
    settings.check_writable()
    settings.save()
