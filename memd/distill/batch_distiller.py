"""Run the built-in distiller over a large batch of prompts in a child process, without the daemon's GIL.

The child, which runs this module, has no store. It leaves to the daemon the few prompts that need their conversation.
"""

from collections.abc import Iterator, Mapping
from typing import NamedTuple

from memd.distill.distillers import checked
from memd.distill.turn import MessageText, Surroundings
from memd.memories.statement import Statement
from memd.runtime.batch_process import BatchProcess, serve

_MIN_PROMPTS_TO_START = 1000
"""A smaller batch takes less time than the child's start."""


class BatchPrompt(NamedTuple):
    """A prompt, with what is known of its conversation without reading the store."""

    text: str
    is_mid_task: bool
    follows_result: bool


class BatchDistiller(BatchProcess[list[BatchPrompt], list[list[Statement] | None]]):
    """Distils batches of prompts. Only one thread may use it."""

    def __init__(self, env: Mapping[str, str]) -> None:
        super().__init__(__name__, env)

    def is_worthwhile(self, prompts: int) -> bool:
        """Whether a batch of so many prompts is read sooner with the child."""
        return self.is_running or prompts >= _MIN_PROMPTS_TO_START


class _UnreadSurroundings(Surroundings):
    """Surroundings whose texts are not at hand. `was_asked` tells whether a distiller has missed one."""

    def __init__(self, prompt: BatchPrompt) -> None:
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


def distil_batch(prompts: list[BatchPrompt]) -> list[list[Statement] | None]:
    """Return each prompt's statements, or None if they depend on other messages of its conversation."""
    from memd.distill.rules import distil  # It is slow to load, and the daemon's start need not wait.

    results: list[list[Statement] | None] = []
    for prompt in prompts:
        surroundings = _UnreadSurroundings(prompt)
        statements = [checked(statement, prompt.text) for statement in distil(MessageText(prompt.text, surroundings))]
        results.append(None if surroundings.was_asked else statements)
    return results


if __name__ == "__main__":
    serve(distil_batch)
