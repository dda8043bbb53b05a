"""How many processes are worth starting."""

import os


def usable_cores() -> int:
    """On a cluster, a job is given only some of its machine's cores."""
    # Python 3.13 has this as os.process_cpu_count, but Slicer brings 3.12.
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
