"""Measure the distiller on the model-labelled statements in tests/data.

Run it with: uv run python tests/bench/distil.py dev|held-out [--no-model]
The held-out set is only for measuring, so its misses are not shown.
"""

import argparse
import os
import tempfile
from pathlib import Path

from memd.system.paths import Paths
from tests.support.homes import Home, isolate
from tests.support.in_process import InProcess
from tests.support.statements import trials


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("set", choices=["dev", "held-out"])
    parser.add_argument("--no-model", action="store_true")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory(dir="/tmp") as root:
        home = Home(Path(root).resolve())
        isolate(home, Paths().models)
        if not options.no_model:
            del os.environ["MEMD_EMBEDDINGS"]
        memd = InProcess(home)
        results = trials(memd, options.set)
        memd.stop()
    for name, outcomes in results.items():
        for right, said, kept in outcomes if options.set == "dev" else ():
            if not right:
                print(f"{name}: said {said}, kept {kept}")
    print("; ".join(f"{name} {sum(right for right, *_ in each)}/{len(each)}" for name, each in results.items()))


if __name__ == "__main__":
    main()
