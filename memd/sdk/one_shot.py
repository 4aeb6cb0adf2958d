"""The interface of a plugin that runs a coding agent's program for one answer, with no tools, hooks or transcript."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True, kw_only=True)
class OneShot:
    """What a program is to be run with. The text to be read comes on its standard input."""

    instructions: str
    schema: str
    """The JSON Schema of the answer."""
    model: str
    """Empty for the program's own default."""
    folder: Path
    """An empty folder in which it runs, and which is deleted afterwards."""
    env: Mapping[str, str]


class Program(Protocol):
    """An entry point of the group `memd.programs`, named as `llm.agent` names it."""

    overhead_tokens: int
    """About how many tokens the program adds to each request."""
    variables: Mapping[str, str]
    """What is added to its environment."""

    def command(self, run: OneShot) -> list[str]:
        """Return the command line. Files that it names are written to the run's folder."""

    def answer(self, output: str) -> str:
        """Return the model's answer in the program's standard output. Raise Unavailable if that reports a failure."""
