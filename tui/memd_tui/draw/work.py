"""Draw the work that was done: episodes as rows and in full, and a session's summary.

An *episode* is one request and all that came of it. A row's second argument to `Block` is its key.
"""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import partial
from itertools import groupby

from rich.text import Text

from memd.display.labels import format_date, project_name, short_id
from memd.display.text import pluralize
from memd.protocol import Commit, Episode, EpisodeDetails, FileEdit, Message, Session
from memd.text import work_facts
from memd_tui.draw import rows
from memd_tui.draw.blocks import Block, Subject, paragraph, section
from memd_tui.draw.edits import diff_of, draw_counts, draw_diff
from memd_tui.draw.messages import draw_text
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.snippets import without_markup
from memd_tui.draw.text import cut_from_start, one_line

_SHORT_SHA = 7
_SUMMARY_LINES = 3  # Of a session's goal, and of its outcome.
_REQUEST_LINES = 8
_OUTCOME_LINES = 14
_LINES_ABOVE_DIFF = 5  # Of the request and of the outcome, where one file's edits are what is asked for.
_DIFF_LINES = 30
_SHOWN_CHARS = 3000  # How much of a message is drawn in order to show its first lines.
_TOOLS_NAMED = 4
_PLAN_START = re.compile(r"\AImplement the following plan:\s{1,9}# .*")  # The episode's title already says this.


def rows_by_day(episodes: Sequence[Episode]) -> list[Block]:
    """Return a row for each episode, in the given order, under a heading for each day."""
    names_projects = _spans_projects(episodes)
    blocks = []
    for _, of_day in groupby(episodes, key=lambda episode: format_date(episode["time"])):
        in_order = list(of_day)
        blocks.append(Block(partial(_draw_day, in_order[0]["time"]), gap=True))
        blocks += [_episode_row(each, partial(_clock, each), names_project=names_projects) for each in in_order]
    return blocks


def dated_rows(episodes: Sequence[Episode]) -> list[Block]:
    """Return a row for each episode, with its day in a column at the left unless the row above has the same."""
    names_projects = _spans_projects(episodes)
    one_of_each_day = {format_date(episode["time"]): episode["time"] for episode in episodes}.values()

    def label(index: int, renderer: Renderer) -> str:
        day = renderer.format_day(episodes[index]["time"])
        is_repeated = index > 0 and day == renderer.format_day(episodes[index - 1]["time"])
        width = max(len(renderer.format_day(time)) for time in one_of_each_day)
        return ("" if is_repeated else day).ljust(width)

    return [
        _episode_row(episode, partial(label, index), names_project=names_projects)
        for index, episode in enumerate(episodes)
    ]


def earlier_work_row(subject: Subject) -> Block:
    """Return the row that stands below the latest episodes about a subject, and leads to all."""
    return Block(lambda renderer: [Text("▸ earlier work", renderer.palette.secondary)], "earlier", subject=subject)


def open_item_rows(episodes: Iterable[Episode]) -> list[Block]:
    """Return a one-line row for each thing that the episodes left open."""
    return [
        Block(partial(_draw_open_item, text), f"open {episode['message']} {text}", episode=episode, open_item=text)
        for episode in episodes
        for text in episode["open_items"]
    ]


def episode_blocks(episode: Episode, details: EpisodeDetails, file: str | None = None) -> list[Block]:
    """Return an episode in full. If it is shown for one *file*, that file's edits are shown, and before all files."""
    request = details["request"]
    outcome = details["outcome"]
    blocks = [Block(partial(_draw_heading, episode, details["tool_calls"]), "heading", episode=episode)]
    if request["role"] != "tool" and one_line(request["text"]) != episode["title"]:
        blocks += section("Asked", [_message_block(request, _LINES_ABOVE_DIFF if file else _REQUEST_LINES)])
    if outcome:
        blocks += section("Outcome", [_message_block(outcome, _LINES_ABOVE_DIFF if file else _OUTCOME_LINES)])
    blocks += section("Left open", [Block(partial(_draw_bullet, text)) for text in episode["open_items"]])
    blocks += _commit_section([episode])
    if file:
        edits = [edit for edit in details["edits"] if any(_is_meant(path, file) for path in edit["files"])]
        return blocks + _edit_section(edits) + _file_section([episode])
    return blocks + _file_section([episode]) + _edit_section(details["edits"])


def session_blocks(session: Session, episodes: Sequence[Episode]) -> list[Block]:
    """Return a session's goal and outcome, and then its outline. The *episodes* are its own, the earliest first."""
    return [*_summary_blocks(session, episodes), *outline_blocks(episodes)]


def outline_blocks(episodes: Sequence[Episode]) -> list[Block]:
    """Return a row for each of a session's episodes, and then for each of their commits and files."""
    if len({format_date(episode["time"]) for episode in episodes}) > 1:
        episode_rows = dated_rows(episodes)
    else:
        episode_rows = [_episode_row(episode, partial(_clock, episode)) for episode in episodes]
    return (
        section("Episodes", episode_rows, _count_note(episodes)) + _commit_section(episodes) + _file_section(episodes)
    )


def _title_of(episode: Episode) -> str:
    """Return what to call an episode."""
    return one_line(episode["title"] or ", ".join(episode["files"])) or "(no request)"


def _episode_row(episode: Episode, label: Callable[[Renderer], str], *, names_project: bool = False) -> Block:
    """Return a one-line row with a *label*, such as a time, the episode's title, and what came of it."""

    def draw(renderer: Renderer) -> list[Text]:
        palette = renderer.palette
        title = without_markup(Text(_title_of(episode)), palette)
        left = Text.assemble((f"{label(renderer)}  ", palette.dim), title)
        if names_project:
            return [renderer.fit_line(left, project_name(episode["project"]) if episode["project"] else "")]
        return [renderer.fit_line(left, _draw_result(renderer, episode))]

    return Block(draw, f"episode {episode['session']} {episode['message']}", episode=episode)


def _summary_blocks(session: Session, episodes: Sequence[Episode]) -> list[Block]:
    """Return a session's title and facts, what it set out to do, and how it ended."""
    blocks = [Block(partial(_draw_session_heading, session, episodes), "heading", session=session)]
    if not episodes:
        return [*blocks, paragraph("Nothing was asked in it.")]
    first = episodes[0]
    goal = dict(work_facts.episode_facts(first)).get("Asked", "")
    if goal.startswith("…") or (not goal and first["title"] != session["title"]):
        goal = first["request"]
    if goal:
        blocks += section("Goal", [Block(partial(_draw_summary, goal), "goal", episode=first)])
    ended = [episode for episode in episodes if episode["outcome"]]
    if ended:
        last = ended[-1]
        blocks += section("Outcome", [Block(partial(_draw_summary, last["outcome"]), "outcome", episode=last)])
    return blocks + section("Left open", open_item_rows(episodes[-1:]))


def _commit_section(episodes: Sequence[Episode]) -> list[Block]:
    commit_rows = {}
    for episode in episodes:
        for commit in episode["commits"]:
            key = f"commit {commit['sha']} {commit['subject']}"
            draw = partial(_draw_commit, commit)
            if len(commit["sha"]) >= _SHORT_SHA:
                commit_rows[key] = Block(draw, key, subject=Subject(episode["project"], commit=commit["sha"]))
            else:
                commit_rows[key] = Block(draw, key, episode=episode)
    addresses = dict.fromkeys(address for episode in episodes for address in episode["pull_requests"])
    pull_requests = [Block(partial(_draw_bullet, address)) for address in addresses]
    return section("Commits", [*commit_rows.values(), *pull_requests])


def _file_section(episodes: Sequence[Episode]) -> list[Block]:
    subjects = {path: Subject(episode["project"], file=path) for episode in episodes for path in episode["files"]}
    file_rows = [Block(partial(_draw_path, path), f"file {path}", subject=subjects[path]) for path in subjects]
    return section("Files", file_rows, _count_note(file_rows))


def _edit_section(edits: Sequence[FileEdit]) -> list[Block]:
    blocks = [
        Block(partial(_draw_edit, edit), f"edit {edit['call']['id']}", gap=True, message=edit["call"]) for edit in edits
    ]
    return section("Edits", blocks, _count_note(edits))


def _spans_projects(episodes: Sequence[Episode]) -> bool:
    return len({episode["project"] for episode in episodes}) > 1


def _count_note(items: Sequence[object]) -> str:
    return f"{len(items):,}" if len(items) > 1 else ""


def _is_meant(path: str, typed: str) -> bool:
    """Return whether a path within a project is the one that was typed, ends in it, or lies in that folder."""
    return f"/{typed.strip('/')}/" in f"/{path}/" or typed.endswith(f"/{path}")


def _message_block(message: Message, max_lines: int) -> Block:
    def draw(renderer: Renderer) -> list[Text]:
        text = _PLAN_START.sub("", message["text"][:_SHOWN_CHARS], count=1)
        lines = [line for line in draw_text(renderer, text) if line.plain.strip()]
        if len(lines) <= max_lines and len(message["text"]) <= _SHOWN_CHARS:
            return lines
        return [*lines[: max_lines - 1], Text("▸ Enter shows the rest", renderer.palette.dim)]

    return Block(draw, f"message {message['id']}", message=message)


def _draw_path(path: str, renderer: Renderer) -> list[Text]:
    """Return a path on one line, with its folder dim. If it is too long, its start is cut."""
    folder, slash, name = cut_from_start(one_line(path), renderer.width).rpartition("/")
    return [renderer.fit_line(Text.assemble((folder + slash, renderer.palette.dim), name))]


def _draw_edit(edit: FileEdit, renderer: Renderer) -> list[Text]:
    call = edit["call"]
    diff = diff_of(call["tool"] or "", call["text"])
    counts = draw_counts(renderer, diff.added, diff.removed) if diff else Text()
    (path,) = _draw_path(", ".join(edit["files"]), renderer.narrow(len(counts) + 2))
    shown = draw_diff(renderer, diff.lines[:_DIFF_LINES]) if diff else []
    if not diff or len(diff.lines) > _DIFF_LINES:
        shown.append(Text("▸ Enter shows all of it", renderer.palette.dim))
    return [renderer.fit_line(path, counts), *shown]


def _draw_heading(episode: Episode, tool_calls: dict[str, int], renderer: Renderer) -> list[Text]:
    facts = renderer.join(
        renderer.agent_name(episode["agent"]),
        renderer.format_time(episode["time"]),
        episode["project"] and project_name(episode["project"]),
        episode["branch"],
    )
    title = without_markup(Text(_title_of(episode)), renderer.palette)
    title.stylize_before(renderer.palette.strong)
    is_cut_request = title.plain.endswith("…")  # The whole request follows.
    lines = [*renderer.wrap_styled(title, 1 if is_cut_request else _SUMMARY_LINES), renderer.fit_line(facts)]
    if tool_calls:
        named = ", ".join(f"{tool} {count:,}" for tool, count in list(tool_calls.items())[:_TOOLS_NAMED])
        calls = one_line(f"▸ {pluralize(sum(tool_calls.values()), 'tool call')}: {named}")
        lines.append(renderer.fit_line(Text(calls, renderer.palette.dim)))
    return lines


def _draw_session_heading(session: Session, episodes: Sequence[Episode], renderer: Renderer) -> list[Text]:
    facts = renderer.join(
        renderer.agent_name(session["agent"]),
        renderer.format_time(session["started"]),
        pluralize(session["messages"], "message"),
        episodes[-1]["branch"] if episodes else None,
        short_id(session["id"]),
    )
    return [*renderer.wrap(rows.session_title(session), renderer.palette.strong), renderer.fit_line(facts)]


def _draw_summary(text: str, renderer: Renderer) -> list[Text]:
    return renderer.wrap_styled(without_markup(Text(one_line(text)), renderer.palette), _SUMMARY_LINES)


def _draw_result(renderer: Renderer, episode: Episode) -> Text:
    """Return the hash of an episode's last commit, or else how many files it edited."""
    if episode["commits"]:
        return Text(one_line(episode["commits"][-1]["sha"][:_SHORT_SHA]) or "commit", renderer.palette.warning)
    return Text(pluralize(len(episode["files"]), "file") if episode["files"] else "", renderer.palette.dim)


def _draw_commit(commit: Commit, renderer: Renderer) -> list[Text]:
    sha = (one_line(commit["sha"][:_SHORT_SHA]).ljust(_SHORT_SHA), renderer.palette.warning)
    line = Text.assemble(sha, " ", one_line(commit["subject"]))
    return [renderer.fit_line(line, "by hand" if commit["by_hand"] else "")]


def _draw_open_item(text: str, renderer: Renderer) -> list[Text]:
    return [renderer.fit_line(without_markup(Text(one_line(text)), renderer.palette))]


def _draw_bullet(text: str, renderer: Renderer) -> list[Text]:
    return renderer.wrap(one_line(text), prefix="• ")


def _draw_day(iso_time: str, renderer: Renderer) -> list[Text]:
    return [renderer.rule(renderer.format_day(iso_time), f"{datetime.fromisoformat(iso_time).astimezone():%A}")]


def _clock(episode: Episode, _: Renderer) -> str:
    return f"{datetime.fromisoformat(episode['time']).astimezone():%H:%M}"
