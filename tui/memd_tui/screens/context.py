"""The Context tab: the very text that an agent would be given."""

import os
from collections.abc import Sequence
from functools import partial

from rich.text import Text

from memd.display.labels import project_name
from memd.display.text import pluralize
from memd.protocol import Context
from memd_tui.draw.pen import Block, Pen, flat
from memd_tui.edits import Draft
from memd_tui.screens.browser import Browser
from memd_tui.screens.filtered import empty
from memd_tui.screens.picker import Picker, project_options


class ContextTab(Browser):
    """Its box holds a prompt, in which nothing is a filter."""

    placeholder = "Type a prompt. With none, this is the brief that a new session gets."

    def __init__(self) -> None:
        super().__init__()
        self.scope = {"project": "", "actor": "owner"}
        self.context = Context(text="", lines=[], memories=[], hits=[])

    def on_mount(self) -> None:
        here = os.path.realpath(".") if os.path.isdir(".") else ""
        inside = (each for each in self.memd.names["projects"] if f"{here}/".startswith(f"{each}/"))
        self.scope["project"] = max(inside, key=len, default="")
        self.call_next(self.set_focus, self.box)

    def question(self) -> object:
        return self.box.value, *self.scope.values()

    def blank_draft(self) -> Draft:
        return Draft(actor=self.scope["actor"])

    async def rows(self) -> Sequence[Block]:
        prompt, (project, actor) = self.box.value.strip(), self.scope.values()
        where = f"in {project_name(project)}" if project else "in any project"
        self.box.border_title = Text(flat(f"A prompt {where}" + ("" if actor == "owner" else f", from {actor}")))
        self.context = found = await self.memd.link.call("context", query=prompt, project=project or None, actor=actor)
        self.list.border_title = "What is added to the prompt" if prompt else "The brief for a new session"
        memories, hits = ({each["id"]: each for each in found[field]} for field in ("memories", "hits"))
        blocks = []
        for line, id in zip(found["text"].split("\n"), found["lines"], strict=False):
            key = id and f"{'memory' if id in memories else 'message'} {id}"
            blocks.append(Block(partial(_line, line), key, memory=memories.get(id), message=hits.get(id)))
        if not blocks and prompt:
            return empty(
                "Nothing would be added.", "No memory or message bears on this prompt. `Ctrl+F` picks another project."
            )
        return blocks or empty("A new session would be told nothing.", "`Ctrl+F` picks another project.")

    def summary(self, pen: Pen) -> Text:
        found = self.context
        amounts = {
            "character": len(found["text"]),
            "memory": len(found["memories"]),
            "message": sum(hit["id"] in found["lines"] for hit in found["hits"]),
        }
        return pen.joined(*(pluralize(number, noun) for noun, number in amounts.items()))

    def action_enter(self) -> None:
        self.action_source() if self.subject.memory else super().action_enter()

    def can_filter(self, name: str | None = None) -> bool:
        return name in (None, "project", "actor")

    def action_filter(self, name: str = "project") -> None:
        def choose(value: str) -> None:
            self.scope[name] = value
            self.ask_again()

        names = self.memd.names
        options = (
            project_options(names["projects"])
            if name == "project"
            else {each: each for each in ("owner", *names["actors"])}
        )
        self.app.push_screen(Picker(name.title(), options, choose, self.scope[name]))

    def can_copy_context(self, name: str | None = None) -> bool:
        return bool(self.context["text"])

    def action_copy_context(self) -> None:
        self.copy(self.context["text"], "the context")


def _line(line: str, pen: Pen) -> list[Text]:
    if not line.startswith("- ["):
        return pen.wrap(
            line, pen.inks.primary + pen.inks.strong.without_color if line.startswith("## ") else pen.inks.dim
        )
    lines, label = pen.wrap(line[2:], first="- "), line.find("] ") + 1
    for each in lines:
        each.stylize(pen.inks.dim, 0, max(0, label))
        label -= len(each) - 1
    return lines
