"""Work out which project an agent's note is about, from the sessions that have run on this machine.

A notebook is a folder or a file in which an agent keeps notes of its own. The owner is the machine's user.
"""

import os
from collections.abc import Callable

from memd.ingest.note_files import real_path
from memd.ingest.notebook import Notebook
from memd.protocol import OWNER
from memd.store.followed_notes import SessionFolder


class NoteProjects:
    """Places notes by the *sessions* that are stored now. *project_of* returns the project of any other folder."""

    def __init__(self, sessions: list[SessionFolder], project_of: Callable[[str], str | None]) -> None:
        self._sessions = sessions
        self._project_of = project_of
        self._projects = {session.project: session.project for session in sessions}
        self._projects |= {session.cwd: session.project for session in sessions if session.cwd}

    def of_folder(self, folder: str) -> str | None:
        """Return the project of a folder that a note names."""
        if not os.path.isabs(folder):
            return None
        return self._projects.get(folder) or self._project_of(folder)

    def of_notebook(self, notebook: Notebook) -> str | None:
        """Return a notebook's project, or None if there could be none or several, or it may concern another person."""
        beside = self._sessions_beside(notebook)
        if any(session.actor != OWNER for session in beside):
            return None
        projects = set()
        if notebook.is_about:
            projects = {project for folder, project in self._projects.items() if notebook.is_about(folder)}
        projects = projects or {session.project for session in beside}
        return projects.pop() if len(projects) == 1 else None

    def _sessions_beside(self, notebook: Notebook) -> list[SessionFolder]:
        """Return the sessions whose transcripts are in the notebook's `sessions_in` folder."""
        if not notebook.sessions_in:
            return []
        folder = f"{real_path(notebook, notebook.sessions_in)}/"
        return [session for session in self._sessions if session.transcripts.startswith(folder)]
