"""Draw the Project tab: a one-line row for each thing that is known, in sections that share the height.

A *lesson* is a command that was wrong in itself, with the one that worked instead. A row's second argument to `Block`
is its key.
"""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

from rich.text import Text

from memd.display.labels import project_name, shorten_home
from memd.display.text import pluralize
from memd.protocol import Command, Lesson, Memory, ProjectSummary
from memd_tui.draw import rows, work
from memd_tui.draw.blocks import Block, Subject, paragraph, section
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.snippets import without_markup
from memd_tui.draw.text import cut_from_start, one_line
from memd_tui.knowledge import Knowledge

PROJECTS = "Projects"
"""The title of the section that lists the projects."""
_PURPOSE_WIDTH = 9
_COUNT_WIDTH = len("  " + "  999 sessions")
_MIN_ROWS_FOR_GAPS = 2.5  # Sections are set apart by empty lines only if that leaves each so many rows, on average.
_CORRECT_OR_MUTE = "If it is wrong, `e` corrects it and `-` mutes it."


@dataclass(frozen=True)
class Section:
    """Rows under a title, of which only the first may fit."""

    title: str
    rows: list[Block]
    weight: int = 1
    """How many rows it gets for each that a plain section gets."""
    subject: Subject | None = None
    """What lists more of the same, if the rows are only the latest."""


def sections_of(knowledge: Knowledge, projects: Sequence[ProjectSummary] = ()) -> list[Section]:
    """Return the sections that have any rows, with one for the *projects* first."""
    work_rows = work.dated_rows(knowledge.recent_work)
    open_rows = list(map(_memory_row, knowledge.open_memories))
    if knowledge.project:
        open_rows += work.open_item_rows(knowledge.unfinished)
    name_width = max((len(project_name(summary["project"])) for summary in projects), default=0)
    sections = [
        Section(PROJECTS, [_project_row(summary, name_width) for summary in projects], weight=4),
        Section("Recent work", work_rows, weight=2, subject=Subject(knowledge.project)),
        Section("Rules and facts", list(map(_memory_row, knowledge.rules))),
        Section("Commands that work", list(map(_command_row, knowledge.varied_commands))),
        Section("Lessons", list(map(_lesson_row, knowledge.lessons))),
        Section("Open items", open_rows),
    ]
    return [each for each in sections if each.rows]


def fit_sections(sections: Sequence[Section], height: int, unfolded: Collection[str] = ()) -> list[Block]:
    """Return the sections, each with as many rows as lets all be seen in *height* lines, and with at least one.

    A section whose title is among the *unfolded* has all its rows. The heading of one that has more is selectable.
    """
    room = height - len(sections)
    wanted = min(sum(len(each.rows) for each in sections), _MIN_ROWS_FOR_GAPS * len(sections))
    has_gaps = room - len(sections) >= wanted
    counts = _share_rows(sections, room - len(sections) if has_gaps else room)
    blocks = []
    for each, count in zip(sections, counts, strict=True):
        shown = each.rows if each.title in unfolded else each.rows[:count]
        blocks += [replace(_heading(each, len(shown), can_fold=count < len(each.rows)), gap=has_gaps), *shown]
    return blocks


def notice_row(sign: str, text: str, *, action: str, is_urgent: bool = False) -> Block:
    """Return a row that tells of something to look at, and whose *action* goes there."""

    def draw(renderer: Renderer) -> list[Text]:
        style = renderer.palette.warning if is_urgent else renderer.palette.accent
        return [renderer.fit_line(Text.assemble((f"{sign} ", style), one_line(text)))]

    return Block(draw, f"action {action}", action=action)


def command_blocks(command: Command) -> list[Block]:
    """Return the preview of a command."""

    def draw(renderer: Renderer) -> list[Text]:
        sessions = pluralize(command["sessions"], "session")
        facts = renderer.join(command["purpose"], f"worked in {sessions}", _last(renderer, command["last"]))
        return [*renderer.wrap(command["command"], renderer.palette.strong, prefix="$ "), renderer.fit_line(facts)]

    note = "It is given as it is run from the project's top folder, and its variants count with it."
    return [
        Block(draw),
        paragraph(note),
        paragraph("`Enter` finds where it was run, and `y` copies it."),
        paragraph(_CORRECT_OR_MUTE),
    ]


def lesson_blocks(lesson: Lesson) -> list[Block]:
    """Return the preview of a lesson."""

    def draw_mistake(renderer: Renderer) -> list[Text]:
        facts = renderer.join(f"in {pluralize(lesson['sessions'], 'session')}", _last(renderer, lesson["last"]))
        return [
            *renderer.wrap(lesson["failed"], renderer.palette.strong, prefix="$ "),
            *renderer.wrap(lesson["error"], renderer.palette.error),
            renderer.fit_line(facts),
        ]

    def draw_remedy(renderer: Renderer) -> list[Text]:
        return renderer.wrap(lesson["worked"], renderer.palette.strong, prefix="$ ")

    return [
        *section("Failed", [Block(draw_mistake)]),
        *section("Worked instead", [Block(draw_remedy)]),
        paragraph("A connected agent is told this when it makes the mistake, and at its start if it is made often."),
        paragraph("`Enter` finds where it failed, and `y` copies what worked."),
        paragraph(_CORRECT_OR_MUTE),
    ]


def _share_rows(sections: Sequence[Section], room: int) -> list[int]:
    """Return how many rows each section shows. After one each, they take turns by their weights."""
    counts = [1] * len(sections)
    for _ in range(room - len(sections)):
        wanting = [index for index, each in enumerate(sections) if counts[index] < len(each.rows)]
        if not wanting:
            break
        counts[min(wanting, key=lambda index: counts[index] / sections[index].weight)] += 1
    return counts


def _heading(of: Section, shown: int, *, can_fold: bool) -> Block:
    key = f"section {of.title}"
    if of.subject:
        return Block(lambda renderer: [renderer.rule(of.title, "▸ all")], key, subject=of.subject)
    if not can_fold:
        return Block(lambda renderer: [renderer.rule(of.title)])
    note = f"▸ {shown:,} of {len(of.rows):,}" if shown < len(of.rows) else f"▾ {shown:,}"
    return Block(lambda renderer: [renderer.rule(of.title, note)], key, action=f"fold_section({of.title!r})")


def _project_row(summary: ProjectSummary, name_width: int) -> Block:
    project = summary["project"]

    def draw(renderer: Renderer) -> list[Text]:
        folder = one_line(shorten_home(project).rpartition("/")[0])
        name = (project_name(project).ljust(name_width), renderer.palette.strong)
        shortened = cut_from_start(folder, renderer.width - name_width - _COUNT_WIDTH)
        line = Text.assemble(name, "  ", (shortened, renderer.palette.dim))
        return [renderer.fit_line(line, pluralize(summary["sessions"], "session"))]

    return Block(draw, f"project {project}", project=project, action="open_project")


def _memory_row(memory: Memory) -> Block:
    def draw(renderer: Renderer) -> list[Text]:
        text = without_markup(Text(one_line(memory["text"])), renderer.palette)
        return [renderer.fit_line(text, renderer.join(*rows.draw_badges(renderer, memory)))]

    return Block(draw, f"memory {memory['id']}", memory=memory)


def _command_row(command: Command) -> Block:
    def draw(renderer: Renderer) -> list[Text]:
        purpose = (command["purpose"].ljust(_PURPOSE_WIDTH), renderer.palette.dim)
        return [renderer.fit_line(Text.assemble(purpose, one_line(command["command"])), f"{command['sessions']:,}×")]

    return Block(draw, f"command {command['command']}", command=command, action="find_evidence")


def _lesson_row(lesson: Lesson) -> Block:
    def draw(renderer: Renderer) -> list[Text]:
        palette = renderer.palette
        count = f"{lesson['sessions']:,}×"
        room = renderer.width - len(count) - len("✗  → ") - 2
        worked = Text(one_line(lesson["worked"]))
        failed = Text(one_line(lesson["failed"]), palette.dim)
        failed.truncate(max(room // 2, room - worked.cell_len, 1), overflow="ellipsis")
        line = Text.assemble(("✗ ", palette.error), failed, (" → ", palette.success), worked)
        return [renderer.fit_line(line, count)]

    return Block(draw, f"lesson {lesson['failed']} {lesson['error']}", lesson=lesson, action="find_evidence")


def _last(renderer: Renderer, iso_time: str) -> str:
    return f"last {renderer.format_age(iso_time)}"
