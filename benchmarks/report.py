"""Print a benchmark's rows, and store them for the manual's page on speed."""

import resource
import time
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path

import pandas as pd

RESULTS = Path(__file__).parent / "results"


def cpu_seconds() -> float:
    """CPU time of this process's threads, and of the children that it has waited for."""
    children = resource.getrusage(resource.RUSAGE_CHILDREN)
    return time.process_time() + children.ru_utime + children.ru_stime


def timed[T](work: Callable[[], T]) -> tuple[T, float]:
    """Run some work, and count its CPU seconds."""
    start = cpu_seconds()
    return work(), cpu_seconds() - start


def record(name: str, rows: Iterable[Mapping[str, object]]) -> None:
    """Store ``results/NAME.csv``. Keys are column headings that a reader will see."""
    table = pd.DataFrame(list(rows))
    numbers = table.select_dtypes("float").columns
    table[numbers] = table[numbers].map(lambda x: f"{float(f'{x:.3g}'):,g}", na_action="ignore")
    table = table.fillna("")
    RESULTS.mkdir(exist_ok=True)
    table.to_csv(RESULTS / f"{name}.csv", index=False)
    print(f"\n{name}\n{table.to_string(index=False)}")
