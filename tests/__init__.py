"""The tests. This file is read before any of them, or of memd, is imported."""

import os
import sys

# Without cached bytecode, each worker would compile every library and test module anew, in every run.
sys.dont_write_bytecode = False
os.environ["OPENBLAS_NUM_THREADS"] = "1"  # As in the daemon: its idle threads spin.
