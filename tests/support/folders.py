"""Where the checkout's files are."""

import sys
from pathlib import Path

ROOT = Path(__file__).parents[2]
DATA = ROOT / "tests/data"
SUPPORT = ROOT / "tests/support"
STRANDS_PROGRAM = str(SUPPORT / "strands_program.py")
MEMD = str(Path(sys.executable).with_name("memd"))
