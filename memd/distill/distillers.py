"""Load the distillers that the settings name, and run them over a text. A distiller finds the lasting statements."""

from dataclasses import replace
from typing import get_args

from memd.errors import suggest
from memd.memories.statement import Distiller, Statement
from memd.protocol import MAX_MEMORY_CHARS, Kind, Problem
from memd.runtime.config import ConfigFile
from memd.runtime.logs import log_failure
from memd.runtime.plugins import installed_names, load_plugins
from memd.text.clean import sanitize

GROUP = "memd.distillers"
_BUILT_IN = "rules"


class Distillers:
    """The distillers in use. One that is missing or fails is reported in `memd status`, and the others go on."""

    def __init__(self, settings: ConfigFile) -> None:
        self.problems: dict[str, Problem] = {}
        """By the distiller's name."""
        self._settings = settings
        self._loaded: dict[str, Distiller | None] = {}
        self._active: dict[str, Distiller] = {}

    @property
    def is_built_in_alone(self) -> bool:
        """Whether memd's own distiller is the only one in use."""
        return list(self._active) == [_BUILT_IN]

    def refresh(self) -> bool:
        """Use the distillers that the settings name now, and return whether there are any."""
        self._active = {}
        for name in self._settings.current().memories.distillers:
            if name not in self._loaded:
                self._loaded[name] = self._load(name)
            if distiller := self._loaded[name]:
                self._active[name] = distiller
        return bool(self._active)

    def statements_in(self, text: str) -> list[Statement]:
        """Return what the distillers find in a person's message."""
        statements: list[Statement] = []
        for name, distil in self._active.items():
            try:
                statements += [checked(statement, text) for statement in distil(text)]
            except Exception as error:
                if name not in self.problems:
                    log_failure(f"The distiller {name}", error)
                self.problems[name] = Problem(path=name, reason=f"This distiller failed with {type(error).__name__}.")
        return statements

    def _load(self, name: str) -> Distiller | None:
        plugins = load_plugins(GROUP, lambda distiller: distiller, only=[name])
        if name in plugins.loaded:
            distiller: Distiller = plugins.loaded[name]
            return distiller
        if plugins.problems:
            reason = plugins.problems[0]["reason"]
        else:
            reason = f"This distiller did not load: it is not installed. {suggest(name, installed_names(GROUP))}"
        self.problems[name] = Problem(path=name, reason=reason)
        return None


def checked(statement: Statement, message: str) -> Statement:
    """Return a statement with plain strings. Raise ValueError if it is malformed, or its quote is invented."""
    text = statement.text if statement.text in message else sanitize(statement.text)
    if not 0 < len(text) <= MAX_MEMORY_CHARS or statement.kind not in get_args(Kind):
        raise ValueError("a statement needs a text and a kind")
    if not statement.quote or statement.quote not in message:
        raise ValueError("a statement must quote its message")
    return replace(statement, text=str(text), quote=str(statement.quote))
