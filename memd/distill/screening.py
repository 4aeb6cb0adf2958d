"""Find the prompts of a large batch in which the built-in distiller finds nothing, so that the daemon can skip them.

That is nine prompts in ten. A child process, which runs this module, reads them without the store or the daemon's GIL.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memd.distill.turn import MessageText, Surroundings
from memd.runtime.batch_process import BatchProcess, serve

_MIN_PROMPTS_TO_START = 1000
"""A smaller batch takes less time than the child's start."""


class Screened(NamedTuple):
    """A prompt, with what is known of its conversation without reading the store."""

    text: str
    is_mid_task: bool
    follows_result: bool


class Screener(BatchProcess[list[Screened], list[bool]]):
    """Screens batches of prompts. Only one thread may use it."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(__name__, env)

    def is_worthwhile(self, prompts: int) -> bool:
        """Whether a batch of so many prompts is read sooner with the child."""
        return self.is_running or prompts >= _MIN_PROMPTS_TO_START


class _UnreadSurroundings(Surroundings):
    """Surroundings whose texts are not at hand. `was_asked` tells whether a distiller has missed one."""

    def __init__(self, prompt: Screened) -> None:
        self.was_asked = False
        self._prompt = prompt

    @property
    def is_mid_task(self) -> bool:
        return self._prompt.is_mid_task

    @property
    def follows_result(self) -> bool:
        return self._prompt.follows_result

    def last_reply(self) -> str:
        self.was_asked = True
        return ""

    def last_result(self) -> str:
        self.was_asked |= self.follows_result
        return ""

    def next_calls(self) -> Iterator[str]:
        self.was_asked = True
        return iter(())


def say_nothing(prompts: list[Screened]) -> list[bool]:
    """Return, for each prompt, whether the built-in distiller surely finds nothing in it."""
    from memd.distill.rules import distil  # It is slow to load, and the daemon's start need not wait.

    verdicts = []
    for prompt in prompts:
        surroundings = _UnreadSurroundings(prompt)
        statements = distil(MessageText(prompt.text, surroundings))
        verdicts.append(not statements and not surroundings.was_asked)
    return verdicts


if __name__ == "__main__":
    serve(say_nothing)
