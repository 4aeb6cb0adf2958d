"""The settings that keep Codex from running memd's hook. Above all, it runs only what the user has trusted."""

import json
import re
from collections.abc import Iterator
from hashlib import sha256
from pathlib import Path
from typing import Any

from memd.ingest.source import InstalledHook, Obstacle, Setup, Switches, switched_off

SYSTEM_FOLDER = Path("/etc/codex")
_REVIEW = "codex  # and there, type /hooks"
_DEFAULT_TIMEOUT_SECONDS = 600
_WORD_START = re.compile(r"(?<=[a-z])(?=[A-Z])")  # As before the second S of SessionStart


class CodexSwitches(Switches):
    """Reads the user's, the project's and the administrator's `config.toml`."""

    def obstacles(self, setup: Setup) -> Iterator[Obstacle]:
        """Yield the switches that hold, and then the hooks that are switched off or not trusted."""
        requirements = SYSTEM_FOLDER / "requirements.toml"
        files = [SYSTEM_FOLDER / "config.toml", setup.home / "config.toml", *_project_files(setup)]
        files += [SYSTEM_FOLDER / "managed_config.toml", requirements]
        if file := setup.file_that_sets(files, "features", "hooks", to=False):
            yield switched_off("features.hooks", file)
        if setup.get(requirements, "allow_managed_hooks_only") is True:
            yield switched_off("allow_managed_hooks_only", requirements)
        if disabled := [hook.event for hook in setup.hooks if _state(setup, hook, "enabled") is False]:
            yield Obstacle(f"The hook is switched off for {', '.join(disabled)}.", _REVIEW, (*disabled,))
        if untrusted := [hook.event for hook in setup.hooks if _state(setup, hook, "trusted_hash") != trust_hash(hook)]:
            reason = f"It skips a new or changed hook until you trust it: {', '.join(untrusted)}."
            yield Obstacle(reason, _REVIEW, (*untrusted,))


def trust_hash(hook: InstalledHook) -> str:
    """Return the hash that Codex stores when the user trusts a hook. Any change to the hook changes it."""
    handler = {"timeout": _DEFAULT_TIMEOUT_SECONDS, "async": False}
    for key in ("type", "command", "timeout", "async", "statusMessage", "additionalContextLimit"):
        if hook.entry.get(key) is not None:
            handler[key] = hook.entry[key]
    identity = {"event_name": _snake_case(hook.event), "hooks": [handler]}
    if hook.matcher is not None and hook.event != "UserPromptSubmit":  # That event has nothing to match.
        identity["matcher"] = hook.matcher
    text = json.dumps(identity, sort_keys=True, separators=(",", ":"), ensure_ascii=False)
    return "sha256:" + sha256(text.encode(errors="replace")).hexdigest()


def _project_files(setup: Setup) -> list[Path]:
    """Return the project's own settings file, which counts only in a trusted project."""
    trust = setup.get(setup.home / "config.toml", "projects", str(setup.project), "trust_level")
    return setup.in_project(".codex/config.toml") if trust == "trusted" else []


def _state(setup: Setup, hook: InstalledHook, field: str) -> Any:
    """Return a field of what Codex has noted of a hook. It resolves links in its folder only if CODEX_HOME names it."""
    folder = setup.home.resolve() if setup.env.get("CODEX_HOME") else setup.home
    key = ":".join(map(str, [folder / "hooks.json", _snake_case(hook.event), *hook.position]))
    return setup.get(setup.home / "config.toml", "hooks", "state", key, field)


def _snake_case(event: str) -> str:
    return _WORD_START.sub("_", event).lower()
