"""The parameters of the methods that tell what was done. params.py explains the names that all methods share."""

from typing import Annotated

from memd.protocol.annotations import FreeText
from memd.protocol.limits import MAX_COMMAND_CHARS
from memd.protocol.params import CommandText, Confinable, OptionalQueryText, PageSize, Paging, Scope


class EpisodesParams(Scope, Confinable, Paging, total=False):
    """For `episodes`. An episode must meet every condition that is given.

    The episodes come newest first, or best first for a query. The default `limit` is 20.
    """

    file: str | None
    """An edited file or a folder: absolute, relative to the project, or the end of its path."""
    line: int
    """A line of `file` as it is now, counted from 1."""
    commit: str | None
    """Seven or more digits of a commit's hash."""
    branch: str | None
    query: OptionalQueryText
    session: str | None
    since: str | None
    until: str | None
    unfinished: bool
    """Only episodes that left something open."""


class GetEpisodeParams(Scope, Confinable):
    """For `episodes.get`. An episode goes by the ids of its session and its request."""

    session: str
    message: str


class InProject(Confinable, total=False):
    """The person whose work in a project is meant. By default it is the owner."""

    actor: str | None


class LessonsParams(InProject):
    """For `lessons`. The project's own come first, by frequency, and then other projects' that may recur in it."""

    project: str


class CommandsOptions(InProject, total=False):
    """For `commands`, besides its project."""

    query: OptionalQueryText


class CommandsParams(CommandsOptions):
    """For `commands`."""

    project: str


class AdviceOptions(InProject, total=False):
    """For `advice`, besides its project. It needs a command, an error, or a command with its error."""

    command: CommandText
    error: CommandText


class AdviceParams(AdviceOptions):
    """For `advice`. It takes a command that is about to be run, an error that was just seen, or both."""

    project: str


class FixOptions(InProject, total=False):
    """For `fix`, besides its error. Without a project, it looks in all of the actor's."""

    project: str | None
    since: str | None
    until: str | None
    limit: PageSize


class FixParams(FixOptions):
    """For `fix`. By default it looks in all of the owner's projects, and returns up to three endings."""

    error: Annotated[str, FreeText(MAX_COMMAND_CHARS)]
