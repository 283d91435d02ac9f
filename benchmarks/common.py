"""What the benchmarks share: the data sets, the first release, a stopwatch, and Markdown tables."""

import os
import sys
import time
from pathlib import Path

ROOT = Path(__file__).resolve().parents[1]


def released() -> Path:
    """The first release's tree."""
    tree = Path(os.environ.get("NATSTIM_RELEASED", ROOT / ".peers/released")).resolve()
    if not (tree / "natstim").is_dir():
        sys.exit("Run `make .peers/released`, or set NATSTIM_RELEASED to the first release's tree.")
    return tree


def running(tree: Path) -> dict[str, str]:
    """What to add to the environment for that tree's natstim to run."""
    return {"PYTHONPATH": os.pathsep.join(map(str, [tree, *tree.glob("services/*")]))}


def datasets() -> Path:
    folder = os.environ.get("NATSTIM_DATASETS")
    if not folder or not Path(folder).is_dir():
        sys.exit("Set NATSTIM_DATASETS to the folder described in docs/benchmarks.md.")
    return Path(folder)


def timed(job, repeats=1):
    """The job's result, and its shortest time in seconds."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = job()
        times.append(time.perf_counter() - start)
    return result, min(times)


def print_table(header, rows):
    """Prints each row as soon as it is ready."""
    print(f"\n| {' | '.join(header)} |\n|{'---|' * len(header)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(map(str, row))} |", flush=True)
