"""Make one project of the checkouts of one repository: its clones, its former places and its worktrees.

A *checkout* is what `system.projects.project_of` gives for a folder. By itself each is a project. When several are
*joined*, the project is named after one of them, and the rows of the others, its *members*, take that name.
"""
