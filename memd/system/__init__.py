"""The operating system: paths, files, time, projects, and starting the daemon.

An agent waits for memd's hook before every prompt, and most of the hook's run time goes to imports. So `paths` and
`launch`, like the other modules that the hook and the client load, keep their imports cheap in three ways:

- They use `os.path`, not `pathlib`.
- They set `TYPE_CHECKING = False` themselves. Type checkers honour the name, and `typing` is never loaded.
- They import a module that only a rare branch needs inside that branch.
"""
