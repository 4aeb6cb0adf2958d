"""Sessions in which an agent runs, edits and commits."""

from tests.support.homes import API
from tests.support.writers import Claude


class Work(Claude):
    def ran(self, command, output="ok"):
        return self.tool("Bash", {"command": command, "description": "A step"}, output)

    def failed(self, command, output):
        return self.tool("Bash", {"command": command}, f"Exit code 1\n{output}", error=True)

    def edited(self, path, new="b"):
        return self.tool("Edit", {"file_path": f"{self.cwd}/{path}", "old_string": "a", "new_string": new}, "Updated.")

    def committed(self, sha, subject, add="-A"):
        return self.ran(f'git add {add} && git commit -m "{subject}"', f"[main {sha}] {subject}\n 1 file changed")


def on_day(home, day, cwd=API, **common):
    """Begin a session on a day of March."""
    return Work(home, cwd=cwd, day=f"2026-03-{day:02}", **common)


def stumble(home, day, cwd=API):
    session = on_day(home, day, cwd).user("look over the open pull request")
    return session.failed("gh run list --since 2d", "unknown flag: --since").ran("gh run list --created 2d")


def ask(memd, method, **params):
    memd.settle()
    return memd.call(method, **{"project": API, **params})


def episodes(memd, **params):
    return ask(memd, "episodes", **params)["episodes"]


def remedies(memd, **params):
    return [lesson["worked"] for lesson in ask(memd, "advice", **params)["lessons"]]


def commands(memd, **params):
    return [command["command"] for command in ask(memd, "commands", **params)["commands"]]


def brief(memd, **params):
    return ask(memd, "context", **params)["text"]
