"""The console sessions of the README, the tutorial and the guides print what they show, over docs/sample."""

import os
import re
import subprocess

from tests.support.folders import MEMD, ROOT

GUIDES = ("search", "recall", "memories", "forgetting", "ranking")


def steps(file):
    """Yield each command of a page's console blocks, with its output, in which "…" stands for any text."""
    for block in re.findall(r"```console\n(.*?)```", (ROOT / file).read_text(), re.DOTALL):
        yield from re.findall(r"(?ms)^\$ ([^\n]*)\n(.*?)(?=^\$ |\Z)", block)


def run(command):
    env = os.environ | {"PATH": f"{os.path.dirname(MEMD)}:/usr/bin:/bin"}
    done = subprocess.run(
        ["sh", "-c", f"({command}) 2>&1"], cwd=ROOT, env=env, capture_output=True, text=True, timeout=60
    )
    assert done.returncode == 0, done.stdout
    return done.stdout


def test_every_command_prints_what_the_page_shows(daemon):
    setup, *tutorial = steps("docs/tutorial.md")
    readme = [(command.removeprefix("uv run "), shown) for command, shown in steps("README.md")]
    guides = [step for guide in GUIDES for step in steps(f"docs/{guide}.md")]
    assert len(readme) == 3
    assert len(guides) >= len(GUIDES)
    run(setup[0])
    daemon.settle()
    for command, shown in [*readme, *guides, *tutorial]:  # Only the tutorial changes anything.
        printed = run(command)
        assert re.fullmatch(".*".join(map(re.escape, shown.split("…"))), printed, re.DOTALL), f"{command}\n{printed}"
