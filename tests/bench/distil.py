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
    scores = []
    for name, outcomes in results.items():
        misses = [(text, kept) for is_right, text, kept in outcomes if not is_right]
        scores.append(f"{name} {len(outcomes) - len(misses)}/{len(outcomes)}")
        if options.set == "dev":
            for text, kept in misses:
                print(f"{name}: said {text}, kept {kept}")
    print("; ".join(scores))


if __name__ == "__main__":
    main()
