"""The setting that keeps Copilot CLI from running memd's hook."""

from collections.abc import Iterator

from memd.ingest.source import Obstacle, Setup, Switches, switched_off


class CopilotSwitches(Switches):
    """Reads the user's and the repository's settings."""

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        """Yield `disableAllHooks`, if the settings have it or the file that holds memd's hooks does."""
        settings = [setup.home / "config.json", setup.home / "settings.json"]
        settings += setup.in_project(".github/copilot/settings.json", ".github/copilot/settings.local.json")
        for files in (settings, [setup.home / "hooks/memd.json"]):
            if file := setup.file_that_sets(files, "disableAllHooks", to=True):
                yield switched_off("disableAllHooks", file)
