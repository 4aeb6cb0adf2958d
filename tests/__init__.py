"""The tests. This file is read before any of them, or of memd, is imported."""

import os
import sys

# Without cached bytecode, each worker would compile every library and test module anew, in every run.
sys.dont_write_bytecode = False
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in the daemon: its idle threads spin.
# The rest is for the workers, which have yet to start.
os.environ.setdefault("PYTHONHASHSEED", "0")  # A set has the same order in every run.
# DuckDB frees many small objects, and glibc is to keep them at hand.
os.environ["GLIBC_TUNABLES"] = ":".join(
    [
        "glibc.malloc.tcache_count=4000",
        "glibc.malloc.mxfast=0",
        f"glibc.malloc.trim_threshold={2**28}",
        f"glibc.malloc.mmap_threshold={2**25}",
    ]
)
