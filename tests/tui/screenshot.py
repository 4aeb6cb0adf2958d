"""Draw docs/screenshot.svg from invented sessions. Run it with: uv run python -m tests.tui.screenshot"""

import asyncio
import re
import tempfile
from pathlib import Path

from tests.support import demo, demo_work
from tests.support.folders import ROOT
from tests.support.homes import DaemonProcess, Home, isolate
from tests.support.terminal import opened

PICTURE = ROOT / "docs/screenshot.svg"


async def draw():
    async with opened((132, 36), every_frame=True, folder=demo.API, clock=lambda: demo.NOW) as ui:
        await ui.sees("<memd-recall>")
        picture = ui.app.export_screenshot(simplify=True).replace("<svg ", '<svg xml:space="preserve" ', 1)
    return re.sub(r"\s*@font-face \{.*?\}", "", picture, flags=re.DOTALL)  # It would fetch a font from the web.


def main():
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, root)
        demo.write(home)
        demo_work.write(home)
        home.cli("connect")
        daemon = DaemonProcess(home)
        try:
            daemon.settle()
            PICTURE.write_text(asyncio.run(draw()))
        finally:
            daemon.stop()


if __name__ == "__main__":
    main()
