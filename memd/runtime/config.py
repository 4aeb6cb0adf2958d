"""The settings in config.toml: their types, how they are read and checked, and how edits reach a running daemon.

Each table of the file is a struct here, and each key a field. The table in docs/configuration.md is generated from
the fields' docstrings.
"""

import os
import re
import tomllib
import unicodedata
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated, Any, Literal, Protocol

import msgspec
from msgspec import Meta, Struct
from msgspec.structs import replace

from memd.errors import Invalid, suggest
from memd.model.ids import make_id
from memd.runtime import folder_patterns
from memd.system.endpoint import is_loopback
from memd.system.paths import Paths
from memd.system.saved_text import decode_saved

DEFAULT_MODEL = "Xenova/all-MiniLM-L6-v2"

_NOT_READ = "not read"
"""Stands for a file's signature, and equals none."""
_Port = Annotated[int, Meta(ge=0, le=65535)]
_Days = Annotated[int, Meta(ge=0, le=100_000)]
_HOST_OR_URL = re.compile(
    r"(?:https?://)?"
    r"(?P<host>[a-z0-9_.-]+|\[[0-9a-f:]+\])"  # As in example.org or [::1]
    r"(?::\d+)?/?"
)
_MODEL_URL = re.compile(r"https?://(?P<host>[A-Za-z0-9_.-]+|\[[0-9a-f:]+\])(?::\d{1,5})?(?:/[A-Za-z0-9_./~%@:-]*)?")
_VARIABLE = re.compile(r"[A-Z_][A-Z0-9_]*")


class SessionPlace(Protocol):
    """Where and by which agent a session ran, whether or not it is stored."""

    agent: str
    cwd: str | None
    project: str | None
    folder_hint: str | None
    """What the agent recorded in place of `cwd`, such as the folder's hash."""


class Exclude(Struct, frozen=True):
    """`[exclude]`: the agents, and the patterns of folders, whose sessions memd keeps out."""

    agents: tuple[str, ...] = ()
    """The agents whose sessions are not stored."""
    projects: tuple[str, ...] = ()
    """The folders in or under which sessions are not stored."""

    @property
    def fingerprint(self) -> int:
        """A number that changes whenever these settings do."""
        return make_id(*self.agents, "", *self.projects)

    def covers(self, agent: str, *folders: str | None) -> bool:
        """Return whether a session of *agent* that ran in any of *folders* is kept out."""
        return agent in self.agents or self._covers_any(folders)

    def covers_session(self, session: SessionPlace) -> bool:
        """Return whether a whole session is kept out. With only a hint of its folder, it is if the hint may match."""
        if session.agent in self.agents:
            return True
        if session.folder_hint and not session.cwd:
            return folder_patterns.may_match(self.projects, session.folder_hint)
        return self._covers_any((session.cwd, session.project))

    def covers_turn(self, folders: str | None) -> bool:
        """Return whether a message is kept out by *folders*: where the agent worked in its turn, one to a line."""
        return self._covers_any((folders or "").split("\n"))

    def _covers_any(self, folders: Iterable[str | None]) -> bool:
        if not self.projects:
            return False
        return any(folder_patterns.matches(self.projects, folder) for folder in folders if folder)


class Embeddings(Struct, frozen=True):
    """`[embeddings]`: the model for search by meaning, as a name or a folder."""

    enabled: bool = True
    """With `false`, search is by keyword only, and no model is loaded or downloaded."""
    model: str = DEFAULT_MODEL
    """A model that fastembed lists, or a folder."""


class Memories(Struct, frozen=True):
    """`[memories]`: the plugins that make memories of what people say, and whether agents' own notes are shared."""

    distillers: tuple[str, ...] = ("rules",)
    """The distiller plugins that read new messages. `[]` turns distilling off."""
    agent_notes: bool = True
    """Whether agents' own notes are read and shared. With `false`, this machine's are archived within a minute."""


class Http(Struct, frozen=True):
    """`[http]`: the HTTP server, and the further host names that it answers to."""

    enabled: bool = False
    """Whether HTTP is served."""
    port: _Port = 7433
    """Its port on 127.0.0.1. With `0` the system picks one, which `memd status` shows."""
    hosts: tuple[str, ...] = ()
    """Further names that requests may give as their `Host`."""


class S3(Struct, frozen=True):
    """`[s3]`: how often watched buckets are listed."""

    poll_seconds: Annotated[int, Meta(ge=1)] = 60
    """How often a watched S3 prefix is listed."""


class Retention(Struct, frozen=True):
    """`[retention]`: after how many days messages are deleted. 0 keeps them."""

    tool_days: _Days = 0
    """The age at which tool calls and their output are erased. With `0` they go with the conversation."""
    conversation_days: _Days = 0
    """The age at which messages are erased. `0` keeps them."""


class Sync(Struct, frozen=True):
    """`[sync]`: what paired machines are sent, and how they find this one."""

    share: Literal["all", "memories"] = "all"
    """With `"memories"`, no sessions or raw entries go to or come from paired machines."""
    local_projects: tuple[str, ...] = ()
    """The folders of which nothing is sent, written as in `exclude.projects`."""
    name: str = ""
    """What the peers call this machine, if not by its host's name."""
    port: _Port = 0
    """The port for the peers. With `0`, memd picks one and remembers it."""
    discover: bool = True
    """With `false`, memd announces nothing, and tries only the addresses that it knows."""


class Llm(Struct, frozen=True):
    """`[llm]`: the language model that may write memories, by its address or by the agent's program that reaches it."""

    url: str = ""
    """The base of an OpenAI-compatible API whose model may write memories."""
    model: str = ""
    """The name of that model. With `llm.agent` it is optional."""
    key_variable: str = ""
    """The environment variable that holds the API's key."""
    agent: str = ""
    """`claude` or `codex`, in place of `llm.url`."""
    actors: tuple[str, ...] = ("owner",)
    """Whose sessions are sent to the model."""
    daily_tokens: Annotated[int, Meta(ge=0, le=10**12)] = 50_000
    """The most tokens that new sessions may take in a day. With `0`, only `memd distill` sends."""
    timeout_seconds: Annotated[int, Meta(ge=1, le=3600)] = 180
    """How long an answer may take."""

    @property
    def is_on(self) -> bool:
        """Whether a model is named at all."""
        return bool(self.url or self.agent)

    @property
    def name(self) -> str:
        """What a memory calls the model that wrote it."""
        return self.model or self.agent

    @property
    def destination(self) -> str:
        """The model and the way to it, as a person is told."""
        if self.url:
            return f"{self.model} at {self.url}"
        return f"{self.model} through {self.agent}" if self.model else self.agent


class Sleep(Struct, frozen=True):
    """`[sleep]`: when an idle daemon gives its memory back."""

    after_seconds: Annotated[float, Meta(ge=0)] = 300
    """How long the daemon stays awake with nothing to do. With `0` it never sleeps."""


class Config(Struct, frozen=True):
    """All of config.toml."""

    exclude: Exclude = Exclude()
    embeddings: Embeddings = Embeddings()
    memories: Memories = Memories()
    http: Http = Http()
    s3: S3 = S3()
    sync: Sync = Sync()
    retention: Retention = Retention()
    llm: Llm = Llm()
    sleep: Sleep = Sleep()


class ConfigFile:
    """Follows config.toml while memd runs. An edit that makes it unusable leaves the last good config in force."""

    def __init__(self, paths: Paths, *, is_headless: bool = False, in_force: Config | None = None) -> None:
        """Read the file. Raise Invalid if it cannot be used, unless a config is *in_force* from before a sleep."""
        self.is_headless = is_headless
        """Whether memd only serves agents elsewhere, and looks for neither agents here nor peers on the network."""
        self.problem: str | None = None
        """Why the latest edit is not in force, if it is not."""
        self.has_unusable_edit = False
        self._paths = paths
        self._loaded_signature = _NOT_READ if in_force else self._file_signature()
        self.at_start = in_force or self._load()
        self._config = self.at_start

    def current(self) -> Config:
        """Return the config in force, reading the file again if it has changed."""
        signature = self._file_signature()
        if signature != self._loaded_signature:
            self._reload()
            self._loaded_signature = signature
        return self._config

    def _load(self) -> Config:
        config = load(self._paths)
        if not self.is_headless:
            return config
        memories = replace(config.memories, agent_notes=False)
        return replace(config, memories=memories, sync=replace(config.sync, discover=False))

    def _reload(self) -> None:
        try:
            self._config = self._load()
        except Invalid as error:
            cause = str(error).removeprefix(f"{self._paths.config}: ")
            self.problem = f"{cause} The earlier settings still hold."
            self.has_unusable_edit = True
            return
        self.has_unusable_edit = False
        needs_restart = self._config.embeddings != self.at_start.embeddings
        self.problem = "[embeddings] has changed. To apply it: memd stop; memd start" if needs_restart else None

    def _file_signature(self) -> object:
        try:
            info = os.stat(self._paths.config)
        except OSError:
            return None
        return info.st_ino, info.st_size, info.st_mtime_ns


def load(paths: Paths) -> Config:
    """Read the settings, with the environment applied. Raise Invalid, naming the cause, if they cannot be used."""
    config = _read_file(paths)
    exclude = Exclude(
        agents=tuple(agent.strip().lower() for agent in config.exclude.agents),
        projects=_parse_patterns("exclude.projects", config.exclude.projects, paths),
    )
    is_switched_off = paths.env.get("MEMD_EMBEDDINGS", "").lower() in ("off", "0", "false", "no")
    embeddings = Embeddings(
        enabled=config.embeddings.enabled and not is_switched_off,
        model=_resolve_model(config.embeddings.model.strip(), paths),
    )
    http = replace(config.http, hosts=tuple(_parse_host(name, paths) for name in config.http.hosts))
    local_projects = _parse_patterns("sync.local_projects", config.sync.local_projects, paths)
    sync = replace(config.sync, local_projects=local_projects)
    llm = replace(config.llm, url=config.llm.url.strip().rstrip("/"), agent=config.llm.agent.strip().lower())
    if fault := _llm_fault(llm):
        raise Invalid(f"{paths.config}: {fault}")
    return replace(config, exclude=exclude, embeddings=embeddings, http=http, sync=sync, llm=llm)


def keys() -> list[str]:
    """Return the name of every setting, as `table.key`."""
    names = []
    for table in msgspec.structs.fields(Config):
        names += [f"{table.name}.{key}" for key in table.type.__struct_fields__]
    return names


def _read_file(paths: Paths) -> Config:
    """Return the settings as they are written, or the defaults if there is no file."""
    try:
        document = _parse(decode_saved(Path(paths.config).read_bytes()))
        _check_names(document)
        return msgspec.convert(document, Config)
    except FileNotFoundError:
        return Config()
    except OSError as error:
        raise Invalid(f"{paths.config}: {error.strerror}") from None
    except RecursionError:
        raise Invalid(f"{paths.config}: it is nested too deeply") from None
    except (Invalid, ValueError, msgspec.ValidationError) as error:
        raise Invalid(f"{paths.config}: {str(error).replace('`$.', '`')}") from None


def _parse(text: str) -> dict[str, Any]:
    """Return a TOML text's content. An error names the character at fault if that cannot be seen."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        place = re.search(r"at line (\d+), column (\d+)", str(error))
        character = text.split("\n")[int(place[1]) - 1][int(place[2]) - 1 :][:1] if place else ""
        if character.isascii() or character.isprintable():
            raise
        name = unicodedata.name(character, "control character").lower()
        raise Invalid(f"{error}: there is a {name} (U+{ord(character):04X}). Delete it, or type a space.") from None


def _check_names(document: dict[str, Any]) -> None:
    """Raise ValueError for a table or a key that does not exist, with a guess at what was meant."""
    tables = list(Config.__struct_fields__)
    for name, value in document.items():
        is_table = isinstance(value, dict)
        if is_table and name in tables:
            for key in value:
                _check_key(f"{name}.{key}")
        elif is_table:
            raise ValueError(f"there is no table [{name}]. {suggest(name.lower(), tables)}")
        elif name in tables:
            raise ValueError(f"{name} is a table. Write [{name}] on a line of its own, and its settings below that.")
        else:
            _check_key(name)


def _check_key(key: str) -> None:
    known_keys = keys()
    if key in known_keys:
        return
    last_part = key.rpartition(".")[2].lower()
    in_other_tables = [repr(known) for known in known_keys if known.endswith(f".{last_part}")]
    hint = f"Did you mean {' or '.join(in_other_tables)}?" if in_other_tables else suggest(key.lower(), known_keys)
    raise ValueError(f"there is no setting {key!r}. {hint}")


def _llm_fault(llm: Llm) -> str | None:
    """Return what is wrong with `[llm]`, if anything. It repeats no value, since a key may have been put there."""
    if llm.key_variable and not _VARIABLE.fullmatch(llm.key_variable):
        return "llm.key_variable is the name of an environment variable, such as OPENAI_API_KEY, and not the key."
    if not llm.url:
        return "[llm] needs a url or an agent." if llm.model and not llm.agent else None
    address = _MODEL_URL.fullmatch(llm.url)
    if llm.agent:
        return "[llm] takes either a url or an agent."
    if not address or llm.url.endswith("/chat/completions"):
        return "llm.url is the base of an API with no login or query in it, such as http://localhost:11434/v1."
    if not llm.model:
        return "llm.url needs llm.model."
    if llm.key_variable and llm.url.startswith("http:") and not is_loopback(address["host"].strip("[]")):
        return "llm.url needs https://, or the key would travel in clear."
    return None


def _resolve_model(model: str, paths: Paths) -> str:
    """Return a model's name as it is, and a model's folder as an absolute path, counted from config.toml."""
    if model.startswith("~"):
        return paths.absolute(model)
    if model.startswith(("/", ".")):
        return paths.absolute(os.path.join(os.path.dirname(paths.config), model))
    return model


def _parse_host(written: str, paths: Paths) -> str:
    """Return a host's name. A whole URL stands for its host."""
    match = _HOST_OR_URL.fullmatch(written.strip().lower())
    if not match:
        raise Invalid(f"{paths.config}: http.hosts holds {written!r}, which is not one host's name.")
    return match["host"].rstrip(".")


def _parse_patterns(key: str, entries: tuple[str, ...], paths: Paths) -> folder_patterns.Patterns:
    patterns: set[str] = set()
    for entry in entries:
        try:
            patterns |= folder_patterns.parse(entry, paths)
        except ValueError as error:
            raise Invalid(f"{paths.config}: {key} {error}") from None
    return tuple(sorted(patterns))
