"""The handlers that tell what was done: episodes, the commands that work, and lessons."""

from memd import protocol
from memd.api.pipeline import Pipeline
from memd.api.registry import handles
from memd.recall.advice import Advisor
from memd.recall.episodes import EpisodeReader
from memd.recall.fixes import FixFinder


@handles("episodes")
def episodes(params: protocol.EpisodesParams, pipeline: Pipeline, reader: EpisodeReader) -> protocol.EpisodePage:
    """Return a page of requests, each with what came of it."""
    pipeline.await_saved(params.get("actor"))
    return reader.page(params)


@handles("episodes.get")
def get_episode(params: protocol.GetEpisodeParams, reader: EpisodeReader) -> protocol.EpisodeDetails:
    """Return an episode's request, its outcome and its edits."""
    return reader.details(params)


@handles("commands")
def commands(params: protocol.CommandsParams, pipeline: Pipeline, advisor: Advisor) -> protocol.Commands:
    """Return what has worked in a project to build, test, lint and run it."""
    pipeline.await_saved(params.get("actor"))
    return advisor.commands(params)


@handles("lessons")
def lessons(params: protocol.LessonsParams, pipeline: Pipeline, advisor: Advisor) -> protocol.Lessons:
    """Return the mistakes that may be made again in a project, each with what worked instead."""
    pipeline.await_saved(params.get("actor"))
    return advisor.lessons(params)


@handles("advice")
def advice(params: protocol.AdviceParams, pipeline: Pipeline, advisor: Advisor) -> protocol.Advice:
    """Return what worked instead, if a command or an error is a known mistake."""
    pipeline.await_saved(params.get("actor"))
    return advisor.advice(params)


@handles("fix")
def fix(params: protocol.FixParams, pipeline: Pipeline, finder: FixFinder) -> protocol.Fix:
    """Return how often an error was seen, and what ended it."""
    pipeline.await_saved(params.get("actor"))
    return finder.find(params)
