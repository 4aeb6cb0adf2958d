"""The Context tab: the very text that an agent would be given for a prompt, or at the start of a session.

What a session is told at its start is its *brief*. The text depends on the project (a repository or folder) and the
actor (the person talking to the agent; `OWNER` is the machine's user).
"""

import os
from collections.abc import Sequence

from rich.text import Text

from memd.display.labels import other_actor, project_name
from memd.display.text import pluralize
from memd.protocol import OWNER, Context
from memd_tui.draw.blocks import Block, empty_state
from memd_tui.draw.renderer import Renderer
from memd_tui.draw.text import one_line
from memd_tui.draw.told import told_blocks
from memd_tui.edits import Draft
from memd_tui.knowledge import Knowledge, fetch_knowledge
from memd_tui.screens.browser import Browser
from memd_tui.screens.picker import ALL_PROJECTS, Picker, project_options


class ContextTab(Browser):
    """Its box holds a prompt, in which nothing is a filter. Each line that cites a memory or a message is a row."""

    placeholder = "Type a prompt. With none, this is the brief that a new session gets."

    def __init__(self) -> None:
        super().__init__()
        self._scope = {"project": ALL_PROJECTS, "actor": OWNER}
        self._agent_context = Context(text="", lines=[], memories=[], hits=[])

    def on_mount(self) -> None:
        """Start in the box, and in the project that holds the current folder."""
        here = os.path.realpath(".") if os.path.isdir(".") else ""
        enclosing = [project for project in self.services.names["projects"] if f"{here}/".startswith(f"{project}/")]
        self._scope["project"] = max(enclosing, key=len, default=ALL_PROJECTS)
        self.call_next(self.set_focus, self.box)

    def current_request(self) -> object:
        """Return the prompt, the project and the actor."""
        return self.box.value, *self._scope.values()

    def blank_draft(self) -> Draft:
        """Start a new memory as one about the chosen actor, in the chosen project."""
        return Draft(project=self._scope["project"] or None, actor=self._scope["actor"])

    async def fetch_rows(self) -> Sequence[Block]:
        """Return a block for each line of the context."""
        prompt = self.box.value.strip()
        self.box.border_title = Text(one_line(self._describe_scope()))
        self._agent_context = await self.services.client.call(
            "context", query=prompt, project=self._scope["project"] or None, actor=self._scope["actor"]
        )
        self.list.border_title = "What is added to the prompt" if prompt else "The brief for a new session"
        known = Knowledge(None)
        if not prompt and self._scope["project"] and self._scope["actor"] == OWNER:
            known = await fetch_knowledge(self.services.client, self._scope["project"])
        if blocks := told_blocks(
            self._agent_context, commands=known.commands, lessons=known.lessons, episodes=known.episodes
        ):
            return blocks
        advice = "`Ctrl+F` picks another project."
        if prompt:
            return empty_state("Nothing would be added.", f"No memory or message bears on this prompt. {advice}")
        return empty_state("A new session would be told nothing.", advice)

    def draw_summary(self, renderer: Renderer) -> Text:
        """Count the characters, memories and messages in the context."""
        context = self._agent_context
        quoted_hits = [hit for hit in context["hits"] if hit["id"] in context["lines"]]
        return renderer.join(
            pluralize(len(context["text"]), "character"),
            pluralize(len(context["memories"]), "memory"),
            pluralize(len(quoted_hits), "message"),
        )

    def action_enter(self) -> None:
        """Open where the selected line came from, without stopping at a memory's preview."""
        if self.target.memory:
            self.action_source()
        else:
            super().action_enter()

    def can_filter(self, name: str | None = None) -> bool:
        """Return whether *name* is the project or the actor. None stands for the project."""
        return name in (None, "project", "actor")

    def action_filter(self, name: str = "project") -> None:
        """Let the person choose the project or the actor that the context is for."""

        def choose(value: str) -> None:
            self._scope[name] = value
            self.load_first_page()

        names = self.services.names
        if name == "project":
            options = project_options(names["projects"])
        else:
            options = {actor: actor for actor in (OWNER, *names["actors"])}
        self.app.push_screen(Picker(name.title(), options, choose, current=self._scope[name]))

    def can_copy_context(self) -> bool:
        """Return whether the context holds any text."""
        return bool(self._agent_context["text"])

    def action_copy_context(self) -> None:
        """Copy the whole context."""
        self.copy_text(self._agent_context["text"], "the context")

    def _describe_scope(self) -> str:
        project = self._scope["project"]
        description = f"A prompt in {project_name(project) if project else 'any project'}"
        if actor := other_actor(self._scope["actor"]):
            description += f", from {actor}"
        return description
