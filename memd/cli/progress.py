"""Wait for indexing before answering, so that a first run never says that there is nothing."""

from __future__ import annotations

import sys
import time

from memd.cli.output import remark
from memd.client import Client
from memd.errors import NotFound

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable
    from typing import Any

    from memd.protocol import Status

_QUIET_SECONDS = 0.3
MODEL_SECONDS = 10


def for_files(client: Client) -> None:
    """Return once all that is in the agents' files can be found by keyword."""
    _with_progress(client, lambda: _call_apart(client, "settle", embeddings=False))


def caught_up(client: Client) -> Client:
    """Wait for whatever the daemon knows to be waiting."""
    pending = client.status()["pending"]
    if pending["files"] or pending["keywords"] or pending["distilling"]:
        for_files(client)
    return client


def unless_empty(client: Client, ask: Callable[[], Any], field: str) -> Any:
    """Return a listing. An empty one is asked for again after a look at the files, whose events may be on their way."""
    if (page := ask())[field]:
        return page
    for_files(client)
    return ask()


def for_session(client: Client, name: str) -> None:
    try:
        caught_up(client).session(name, limit=1)
    except NotFound:
        for_files(client)


def for_reindex(client: Client, *, embeddings: bool) -> Status:
    _with_progress(client, lambda: _call_apart(client, "reindex", embeddings=embeddings))
    return client.status()


def for_model(client: Client, seconds: float = MODEL_SECONDS) -> None:
    """Give the model a few seconds, if they look enough to load it and embed what is waiting."""

    def wait() -> None:
        deadline = time.monotonic() + seconds
        with Client(env=client.paths.env) as other:
            while time.monotonic() < deadline:
                status = other.status()
                if (
                    status["model"]["state"] in ("off", "unavailable")
                    or not 0 < status["pending"]["embeddings"] < 100 * seconds
                ):
                    return
                time.sleep(0.1)

    _with_progress(client, wait, embeddings=True)


def _call_apart(client: Client, method: str, **params: object) -> None:
    with Client(env=client.paths.env) as other:
        other.call(method, **params)


def _with_progress(client: Client, wait: Callable[[], None], *, embeddings: bool = False) -> None:
    import threading

    failures: list[Exception] = []

    def run() -> None:
        try:
            wait()
        except Exception as error:
            failures.append(error)

    client.status()  # Start the daemon here, where a failure to start is reported once.
    thread = threading.Thread(target=run, daemon=True)
    thread.start()
    thread.join(_QUIET_SECONDS)
    if thread.is_alive() and sys.stderr.isatty():
        from memd_tui.progress import IndexingBar

        with IndexingBar(embeddings=embeddings) as bar:
            while thread.is_alive():
                bar.show(client.status())
                thread.join(0.15)
    thread.join(2)
    if thread.is_alive():
        remark("Waiting for the model…" if embeddings else "Indexing sessions…")
        thread.join()
    if failures:
        raise failures[0]
