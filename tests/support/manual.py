"""Read the pages of docs/."""

import re

from tests.support.folders import ROOT


def page(name):
    """Return the text of docs/NAME.md."""
    return (ROOT / "docs" / f"{name}.md").read_text()


def example(name, number=0):
    """Return the code of one of a page's Python examples."""
    return re.findall(r"```python\n(.*?)```", page(name), re.DOTALL)[number]
