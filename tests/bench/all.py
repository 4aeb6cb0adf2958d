"""Take the figures of docs/performance.md, one benchmark after another. It needs Linux, and about an hour.

Run it with: uv run python tests/bench/all.py [--transcripts DIR] [--also COMMAND ...]

Give histories.py and llm.py real histories of your own, with --also.

The public chat sets and the coding transcripts are not in this repository. Give the transcripts' folder for recall.py,
and any other command, such as one that scores LoCoMo and BEAM, with --also.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

RUNS = [
    ["speed.py", "--others", "--rest"],
    ["speed.py", "--sessions", "40000"],
    ["sync.py"],
    ["fleet.py"],
    ["latency.py"],
    ["distil.py", "held-out"],
]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--transcripts")
    parser.add_argument("--also", action="append", default=[], metavar="COMMAND")
    options = parser.parse_args()
    runs = [*RUNS, ["recall.py", options.transcripts]] if options.transcripts else RUNS
    commands = [[sys.executable, str(Path(__file__).with_name(name)), *rest] for name, *rest in runs]
    failed = []
    for command in [*commands, *map(shlex.split, options.also)]:
        print(f"\n$ {shlex.join(command)}", flush=True)
        if subprocess.run(command).returncode:
            failed.append(shlex.join(command))
    sys.exit("These failed:\n" + "\n".join(failed) if failed else 0)


if __name__ == "__main__":
    main()
