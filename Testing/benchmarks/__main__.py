import argparse
import importlib
import os
import sys
import tempfile
from pathlib import Path

from leftatrium.cli.common import import_for_good
from leftatrium.cores import usable_cores
from leftatrium.models.memory import prefer_huge_pages

sys.path.insert(0, str(Path(__file__).parents[1]))

GROUPS = ("peers", "commands", "batch", "slicer", "features", "scaling", "gpu")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run it on a quiet machine.")
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS))
    parser.add_argument("--threads", type=int, default=usable_cores())
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(options.threads)
    prefer_huge_pages()
    # Slicer's process holds no torch, so collecting its objects must not count as a panel's stall.
    import_for_good("torch")

    print(f"Threads: {options.threads}. All scans are simulated.\n")
    with tempfile.TemporaryDirectory() as folder:
        for group in options.groups:
            importlib.import_module(f"benchmarks.{group}").run(Path(folder))
