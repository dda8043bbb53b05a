"""How torch gets its memory, in the processes that are ours to set up."""

import os
from pathlib import Path


def prefer_huge_pages() -> None:
    """Call it before importing torch. Page faults otherwise take a third of the atrium's time."""
    # Where the kernel has none, torch would print a warning.
    if Path("/sys/kernel/mm/transparent_hugepage").is_dir():
        os.environ.setdefault("THP_MEM_ALLOC_ENABLE", "1")
