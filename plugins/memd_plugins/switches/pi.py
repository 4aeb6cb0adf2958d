"""The setting that keeps Pi from loading memd's extension."""

from collections.abc import Iterator
from fnmatch import fnmatchcase

from memd.ingest.source import Obstacle, Setup, Switches, switched_off

_EXTENSION = "extensions/memd.js"


class PiSwitches(Switches):
    """Reads the list `extensions`, in which `!` excludes by a pattern, and `+` and `-` include and exclude a path."""

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        """Yield the list if it excludes memd's extension."""
        file = setup.home / "settings.json"
        listed = setup.get(file, "extensions")
        rules = [str(rule) for rule in listed] if isinstance(listed, list) else []
        paths = [_EXTENSION, f"./{_EXTENSION}", str(setup.home / _EXTENSION)]
        signs = {rule[0] for rule in rules if rule[1:] in paths}
        patterns = [rule[1:] for rule in rules if rule.startswith("!")]
        is_matched = any(fnmatchcase(name, pattern) for pattern in patterns for name in ["memd.js", *paths])
        if "-" in signs or (is_matched and "+" not in signs):
            yield switched_off("extensions", file)
