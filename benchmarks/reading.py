"""Time and memory of reading a PBDB download, beside pandas reading the same columns raw."""

import csv
import multiprocessing
import resource
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.report import record
from paleosurv_lib.read.inspect import inspect_file


def write_download(path: Path, rows: int) -> None:
    """Write a quoted, 19-column download with one species for every 50 rows."""
    rng = np.random.default_rng(0)
    letters = rng.choice(list("abcdefghiklmnoprstuv"), (rows // 50, 9))
    names = rng.choice([f"Fictus {''.join(epithet)}" for epithet in letters], rows)
    young = rng.uniform(0, 60, rows).round(1)
    columns = {"occurrence_no": np.arange(rows), "accepted_name": names, "accepted_rank": "species"}
    columns |= {"max_ma": (young + 2).round(1), "min_ma": young}
    columns |= {f"other_{at}": rng.integers(10**6, size=rows) for at in range(14)}
    pd.DataFrame(columns).to_csv(path, index=False, quoting=csv.QUOTE_ALL, lineterminator="\r\n")


def measure(path: Path) -> dict[str, object]:
    """Read a file in this process, which must be new for its peak memory to mean anything."""
    start = time.process_time()
    rows = inspect_file(path)["rows"]
    ours, peak = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    start = time.process_time()
    pd.read_csv(path, usecols=range(5))
    return {
        "Rows": f"{rows:,}",
        "File (MB)": path.stat().st_size / 1e6,
        "CPU (s)": ours,
        "Times pandas.read_csv": ours / (time.process_time() - start),
        "Peak memory (MiB)": peak / 1024,
    }


def main() -> None:
    results = []
    spawn = multiprocessing.get_context("spawn")
    with (
        tempfile.TemporaryDirectory() as folder,
        ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool,
    ):
        for rows in (100_000, 1_000_000):
            path = Path(folder, "download.csv")
            pool.submit(write_download, path, rows).result()
            results.append(pool.submit(measure, path).result())
    record("reading", results)


if __name__ == "__main__":
    main()
