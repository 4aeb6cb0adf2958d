"""The keys that change what agents are told: review, mute, correct, and copy to a project's AGENTS.md.

To *mute* a lesson, a command, a message or an open item is to keep it from agents. A memory is archived instead. A
*lesson* is a command that was wrong in itself, with the one that worked.
"""

from typing import cast

from memd.protocol import OWNER, AddMuteParams, Hit
from memd_tui.draw.blocks import Block
from memd_tui.edits import Draft
from memd_tui.screens.copy_to_file import CopyToFile
from memd_tui.screens.memory_actions import MemoryActions
from memd_tui.screens.muted import MutedList
from memd_tui.screens.picker import Picker, project_options
from memd_tui.screens.review import Review
from memd_tui.undo import Muted, Undoable


class ToldActions(MemoryActions):
    """A page with the keys of `keys.TOLD`. Its lessons and commands are of the project that a new memory starts in."""

    def can_mute(self) -> bool:
        """Return whether something that agents are told is chosen."""
        return bool(self._mutable_rows())

    def can_correct(self) -> bool:
        """Return whether a lesson or a command is selected."""
        return bool(self.target.lesson or self.target.command)

    def can_copy_to_file(self) -> bool:
        """Return whether an active memory is chosen."""
        return any(memory["state"] == "active" for memory in self.chosen_memories)

    def action_review(self) -> None:
        """Go through the suggestions of the project that is shown, or else through all."""
        draft = self.blank_draft()
        actor = draft.actor if draft.project or draft.actor != OWNER else None
        self.app.push_screen(Review(draft.project, actor))

    def action_show_muted(self) -> None:
        """List what is muted."""
        self.app.push_screen(MutedList())

    def action_mute(self) -> None:
        """Keep what is chosen from agents."""
        rows = self._mutable_rows()
        verb = "Archived" if all(row.memory for row in rows) else "Muted"
        self.change_each(verb, rows, self._mute, describe=_text_of, noun="item")

    def action_correct(self) -> None:
        """Open the editor on a rule that is to take the place of the selected lesson or command."""
        row = self.target
        if row.lesson:
            text = f"Instead of `{row.lesson['failed']}`, run `{row.lesson['worked']}`"
        else:
            assert row.command
            text = f"The {row.command['purpose']} command is `{row.command['command']}`"
        blank = self.blank_draft()
        self.services.open_editor(
            Draft(text, kind="preference", project=blank.project, actor=blank.actor, corrects=self._mute_params(row))
        )

    def action_copy_to_file(self) -> None:
        """Show what copying the chosen memories would change. If they hold in all projects, ask for which one."""
        memories = [memory for memory in self.chosen_memories if memory["state"] == "active"]

        def show(project: str) -> None:
            self.app.push_screen(CopyToFile([memory["id"] for memory in memories], project, self.clear_marks))

        projects = [memory["project"] for memory in memories] + [self.blank_draft().project]
        if project := next(filter(None, projects), None):
            show(project)
        else:
            options = project_options(self.services.names["projects"])
            folders = {name: label for name, label in options.items() if name.startswith("/")}
            self.app.push_screen(Picker("Copy to which project?", folders, show, accepts_typed=True))

    def _mutable_rows(self) -> list[Block]:
        """Return the chosen rows that can be muted. One that is not marked must not be a plain row of another list."""
        rows = self.marked_rows or [self.target]
        found = {}
        for row in rows:
            if row.memory and row.memory["state"] != "archived" and (row.told or self.marked_rows):
                found[row.memory["id"]] = row
            elif params := self._mute_params(row):
                found[repr(params)] = row
        return list(found.values())

    def _mute_params(self, row: Block) -> AddMuteParams | None:
        blank = self.blank_draft()
        if row.lesson:
            return {"lesson": row.lesson["failed"], "project": blank.project, "actor": blank.actor}
        if row.command:
            return {"command": row.command["command"], "project": blank.project, "actor": blank.actor}
        if row.episode and (row.told or row.open_item):
            return {"message": row.episode["message"], "open_item": row.open_item, "actor": blank.actor}
        if row.message and row.told:
            return {"message": row.message["id"], "actor": cast(Hit, row.message)["actor"]}
        return None

    async def _mute(self, row: Block) -> Undoable:
        if row.memory:
            return await self.archive_as_it_is_now(row.memory["id"])
        params = self._mute_params(row)
        assert params
        return Muted((await self.services.client.call("mutes.add", **params))["id"])


def _text_of(row: Block) -> str:
    if row.memory:
        return row.memory["text"]
    if row.lesson:
        return f"the lesson on {row.lesson['failed']}"
    if row.command:
        return row.command["command"]
    if row.episode:
        return row.open_item or row.episode["title"]
    return cast(Hit, row.message)["snippet"]
