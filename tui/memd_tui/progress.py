"""The progress bar that a command shows while it waits for indexing."""

from typing import Self

from rich.console import Console
from rich.progress import BarColumn, Progress, TextColumn

from memd.protocol import Status


class IndexingBar:
    """Drawn on stderr, and erased when done. With *embeddings* it follows the model, and otherwise the files."""

    def __init__(self, *, embeddings: bool) -> None:
        self._embeddings = embeddings
        self._most = 0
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
        pending, model = status["pending"], status["model"]
        left = pending["embeddings" if self._embeddings else "files"]
        self._most = max(self._most, left)
        label, detail = "Indexing", f"{status['sessions']:,} sessions, {status['messages']:,} messages"
        if self._embeddings:
            label, detail = "Embedding", f"{left:,} messages to go"
        if self._embeddings and model["state"] == "downloading":
            label, detail = "Downloading the model", model["detail"] or ""
        self._progress.update(
            self._task, description=label, total=self._most + 1, completed=self._most - left, detail=detail
        )
