"""The settings in config.toml."""

import os
import re
import tomllib
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, Struct

from memd.errors import Invalid, suggest
from memd.model.ids import make_id
from memd.runtime import folder_patterns
from memd.system.paths import Paths
from memd.system.saved_text import decode_saved

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"


class Located(Protocol):
    """A session, stored or not."""

    agent: str
    cwd: str | None
    project: str | None
    folder_hint: str | None


class Exclude(Struct, frozen=True):
    agents: tuple[str, ...] = ()
    projects: tuple[str, ...] = ()

    @property
    def fingerprint(self) -> int:
        return make_id(*self.agents, "", *self.projects)

    def covers(self, agent: str, *folders: str | None) -> bool:
        """Whether a session of *agent* that ran in any of *folders* is kept out."""
        return agent in self.agents or _any_matches(self.projects, folders)

    def covers_session(self, session: Located) -> bool:
        """Whether a whole session is kept out. One whose folder is not known is, unless that can be ruled out."""
        return session.agent in self.agents or _may_be_in(self.projects, session)

    def covers_turn(self, folders: str | None) -> bool:
        """Whether a message is kept out for one of its `folders`."""
        return _any_matches(self.projects, (folders or "").split("\n"))


class Embeddings(Struct, frozen=True):
    enabled: bool = True
    model: str = DEFAULT_MODEL


class Memories(Struct, frozen=True):
    distillers: tuple[str, ...] = ("rules",)


class Http(Struct, frozen=True):
    enabled: bool = False
    port: Annotated[int, Meta(ge=0, le=65535)] = 7433
    hosts: tuple[str, ...] = ()


class S3(Struct, frozen=True):
    poll_seconds: Annotated[int, Meta(ge=1)] = 60


class Retention(Struct, frozen=True):
    tool_days: Annotated[int, Meta(ge=0, le=100_000)] = 0
    conversation_days: Annotated[int, Meta(ge=0, le=100_000)] = 0


class Sync(Struct, frozen=True):
    share: Literal["all", "memories"] = "all"
    local_projects: tuple[str, ...] = ()
    name: str = ""
    port: Annotated[int, Meta(ge=0, le=65535)] = 0
    discover: bool = True


class Config(Struct, frozen=True):
    exclude: Exclude = Exclude()
    embeddings: Embeddings = Embeddings()
    memories: Memories = Memories()
    http: Http = Http()
    s3: S3 = S3()
    sync: Sync = Sync()
    retention: Retention = Retention()


def load(paths: Paths) -> Config:
    """Read the settings, with the environment applied. Raise Invalid, naming the cause, if they cannot be used."""
    try:
        table = tomllib.loads(decode_saved(Path(paths.config).read_bytes()))
        _check_keys(table)
        config = msgspec.convert(table, Config)
    except FileNotFoundError:
        config = Config()
    except OSError as error:
        raise Invalid(f"{paths.config}: {error.strerror}") from None
    except RecursionError:
        raise Invalid(f"{paths.config}: it is nested too deeply") from None
    except (Invalid, ValueError, msgspec.ValidationError) as error:
        raise Invalid(f"{paths.config}: {str(error).replace('`$.', '`')}") from None
    model = config.embeddings.model.strip()
    if model.startswith(("/", "~", ".")):
        model = paths.absolute(model if model[0] == "~" else os.path.join(os.path.dirname(paths.config), model))
    switched_off = paths.env.get("MEMD_EMBEDDINGS", "").lower() in ("off", "0", "false", "no")
    return Config(
        Exclude(
            tuple(agent.strip().lower() for agent in config.exclude.agents),
            _patterns("exclude.projects", config.exclude.projects, paths),
        ),
        Embeddings(config.embeddings.enabled and not switched_off, model),
        config.memories,
        Http(config.http.enabled, config.http.port, tuple(_host(name, paths) for name in config.http.hosts)),
        config.s3,
        msgspec.structs.replace(
            config.sync, local_projects=_patterns("sync.local_projects", config.sync.local_projects, paths)
        ),
        config.retention,
    )


class Settings:
    """The config as it is now. A file that is edited into something unusable leaves the last good one in force."""

    def __init__(self, paths: Paths) -> None:
        self.problem: str | None = None
        self._paths = paths
        self._seen = self._signature()
        self._config = self.at_start = load(paths)

    def current(self) -> Config:
        if (signature := self._signature()) != self._seen:
            try:
                self._config = load(self._paths)
                changed = self._config.embeddings != self.at_start.embeddings
                self.problem = "[embeddings] has changed. To apply it: memd stop; memd start" if changed else None
            except Invalid as error:
                self.problem = f"{str(error).removeprefix(self._paths.config + ': ')} The earlier settings still hold."
            self._seen = signature
        return self._config

    def _signature(self) -> tuple[int, int, int] | None:
        try:
            info = os.stat(self._paths.config)
        except OSError:
            return None
        return info.st_ino, info.st_size, info.st_mtime_ns


def keys() -> list[str]:
    """Every setting, as `table.key`."""
    return [f"{table.name}.{key}" for table in msgspec.structs.fields(Config) for key in table.type.__struct_fields__]


def _check_keys(table: dict[str, Any]) -> None:
    known, tables = keys(), list(Config.__struct_fields__)
    for name, values in table.items():
        if name in tables and not isinstance(values, dict):
            raise ValueError(f"{name} is a table. Write [{name}] on a line of its own, and its settings below that.")
        if name not in tables and isinstance(values, dict):
            raise ValueError(f"there is no table [{name}]. {suggest(name.lower(), tables)}")
        for key in [f"{name}.{key}" for key in values] if isinstance(values, dict) else [name]:
            if key not in known:
                misplaced = [each for each in known if each.endswith("." + key.rpartition(".")[2].lower())]
                hint = (
                    f"Did you mean {' or '.join(map(repr, misplaced))}?" if misplaced else suggest(key.lower(), known)
                )
                raise ValueError(f"there is no setting {key!r}. {hint}")


def _host(name: str, paths: Paths) -> str:
    """A whole URL stands for its host."""
    if not (found := re.fullmatch(r"(?:https?://)?([a-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d+)?/?", name.strip().lower())):
        raise Invalid(f"{paths.config}: http.hosts holds {name!r}, which is not one host's name.")
    return found[1].rstrip(".")


def _patterns(key: str, names: tuple[str, ...], paths: Paths) -> tuple[str, ...]:
    try:
        return tuple(sorted({pattern for name in names for pattern in folder_patterns.parse(name, paths)}))
    except ValueError as error:
        raise Invalid(f"{paths.config}: {key} {error}") from None


def _any_matches(patterns: tuple[str, ...], folders: Iterable[str | None]) -> bool:
    return bool(patterns) and any(folder_patterns.matches(patterns, folder) for folder in folders if folder)


def _may_be_in(patterns: tuple[str, ...], session: Located) -> bool:
    if session.folder_hint and not session.cwd:
        return folder_patterns.may_match(patterns, session.folder_hint)
    return _any_matches(patterns, (session.cwd, session.project))
