"""The progress bar that a command shows while it waits for indexing."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from memd.protocol import Status


class IndexingBar:
    """A progress bar that is drawn on stderr inside a `with` block, and erased at its end.

    With *embeddings* it follows the messages that are left to embed, and otherwise the files that are left to read.
    """

    def __init__(self, *, embeddings: bool) -> None:
        self._embeddings = embeddings
        self._peak_backlog = 0
        self._progress = Progress(
            TextColumn("{task.description}", markup=False),
            BarColumn(bar_width=28),
            TextColumn("{task.fields[detail]}", style="dim", markup=False),
            console=Console(stderr=True),
            transient=True,
        )
        self._task = self._progress.add_task("Indexing", total=None, detail="")

    def __enter__(self) -> Self:
        self._progress.start()
        return self

    def __exit__(self, *_: object) -> None:
        self._progress.stop()

    def show(self, status: Status) -> None:
        """Update the bar from the daemon's status. The largest backlog seen so far stands for the whole task."""
        backlog = status["pending"]["embeddings" if self._embeddings else "files"]
        self._peak_backlog = max(self._peak_backlog, backlog)
        if not self._embeddings:
            label = "Indexing"
            detail = f"{status['sessions']:,} sessions, {status['messages']:,} messages"
        elif status["model"]["state"] == "downloading":
            label = "Downloading the model"
            detail = status["model"]["detail"] or ""
        else:
            label = "Embedding"
            detail = f"{backlog:,} messages to go"
        total = self._peak_backlog + 1  # The bar must not look finished while the command still waits.
        done = self._peak_backlog - backlog
        self._progress.update(self._task, description=label, total=total, completed=done, detail=detail)
