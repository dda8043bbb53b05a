import argparse
import os
import sys
import tempfile
from pathlib import Path

from leftatrium.models.memory import prefer_huge_pages

sys.path.insert(0, str(Path(__file__).parents[1]))

GROUPS = ("peers", "commands", "batch", "slicer", "features", "scaling", "gpu")

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description="Run it on a quiet machine.")
    parser.add_argument("groups", nargs="*", default=GROUPS, help=", ".join(GROUPS))
    parser.add_argument("--threads", type=int, default=os.cpu_count())
    options = parser.parse_args()
    os.environ["OMP_NUM_THREADS"] = os.environ["MKL_NUM_THREADS"] = str(options.threads)
    prefer_huge_pages()

    import importlib

    print(f"Threads: {options.threads}. All scans are simulated.\n")
    with tempfile.TemporaryDirectory() as folder:
        for group in options.groups:
            importlib.import_module(f"benchmarks.{group}").run(Path(folder))
