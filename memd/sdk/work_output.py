"""Format the results of the tools that tell of past work. An *episode* is one request and all that came of it."""

import os

from memd.protocol import Commands, Episode, EpisodePage, Fix, Memory
from memd.sdk.tool_output import lines_that_fit, memory_line, more_note, short_id
from memd.text import envelope, work_facts
from memd.text.work_facts import Fact, local_day

_LINE_CHARS = 2500


def episode_lines(episodes: list[Episode], *, is_brief: bool) -> list[str]:
    """Return a line for each of the first episodes that fit into one result."""
    return lines_that_fit(
        _episode_line(episode, work_facts.episode_facts(episode, is_brief=is_brief)) for episode in episodes
    )


def episode_page(page: EpisodePage, lines: list[str], memories: list[Memory]) -> str:
    """Return the *lines* of a page's episodes, as many *memories* as fit after them, and how to get more."""
    note = [f"## {work_facts.line_note(page['line'])}"] if "line" in page and lines else []
    text = envelope.wrap([*note, *lines_that_fit([*lines, *map(memory_line, memories)])])
    return text + more_note(page["next"])


def command_list(found: Commands) -> str:
    """Return the commands that have worked, a line each."""
    lines = []
    for command in found["commands"]:
        label = f"{command['purpose']}, {work_facts.count(command['sessions'], 'session')}"
        lines.append(envelope.format_item(f"{label}, last {local_day(command['last'])}", f"`{command['command']}`"))
    return envelope.wrap(lines_that_fit(lines))


def fix_report(fix: Fix) -> str:
    """Return how often an error was seen and what ended it, or "" if it is unknown."""
    lines = []
    if seen := fix["seen"]:
        label = f"session {short_id(seen['session'])}, message {short_id(seen['message'])}"
        lines.append(envelope.format_item(label, f"{work_facts.sightings_summary(seen)}: {seen['text']}"))
    lines += [envelope.format_item("remedy", work_facts.lesson_text(lesson)) for lesson in fix["lessons"]]
    lines += [_episode_line(ending["episode"], work_facts.ending_facts(ending)) for ending in fix["endings"]]
    text = envelope.wrap(lines_that_fit(lines))
    if text and not fix["lessons"] and not fix["endings"]:
        text += "\n" + (work_facts.BLOCKED if fix["was_blocked"] else "Nothing is known to have ended it.")
    return text


def _episode_line(episode: Episode, facts: list[Fact]) -> str:
    labels = [local_day(episode["time"]), episode["agent"], os.path.basename(episode["project"] or "")]
    if episode["branch"]:
        labels.append(f"branch {episode['branch']}")
    labels += [f"session {short_id(episode['session'])}", f"message {short_id(episode['message'])}"]
    parts = [episode["title"], *(f"{label}: {text}" for label, text in facts)]
    return envelope.format_item(", ".join(filter(None, labels)), " | ".join(filter(None, parts)))[:_LINE_CHARS]
