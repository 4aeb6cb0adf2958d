"""The operating system: paths, files, time, projects, and starting the daemon.

An agent (an AI tool) runs `memd hook` before every prompt and waits for it, and most of that time goes to imports. So
`paths` and `launch`, like the other modules that the hook and the client load, keep their imports cheap in three ways:

- They use `os.path`, not `pathlib`.
- They set `TYPE_CHECKING = False` themselves. Type checkers honour the name, and `typing` is never loaded.
- They import a module that only a rare branch needs inside that branch.
"""
