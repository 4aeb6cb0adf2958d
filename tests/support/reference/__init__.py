"""Generate the manual's reference from the code. Each of these pages has one generated part, between two marks."""

from tests.support.folders import ROOT
from tests.support.reference import commands, keys, methods, settings

COMMAND = "uv run python -m tests.support.reference"
PAGES = {"commands": commands, "configuration": settings, "keys": keys, "protocol": methods}
_START = f"<!-- Generated from the code by: {COMMAND} -->"
_END = "<!-- End of the generated part -->"


def path_of(name):
    return ROOT / "docs" / f"{name}.md"


def render(name):
    """Return a page's text, with its generated part written anew."""
    before, rest = path_of(name).read_text().split(_START)
    _, after = rest.split(_END)
    return "\n\n".join([before + _START, *PAGES[name].paragraphs(), _END + after])
