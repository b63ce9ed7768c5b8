"""Run a study's tasks on all cores, keeping each result so that a killed run resumes."""

import importlib
import inspect
import json
import multiprocessing
import os
import threading
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor, as_completed
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from tqdm import tqdm

from paleosurv_lib.cache import fingerprint
from paleosurv_lib.errors import InputError
from paleosurv_lib.files import replacing
from paleosurv_lib.paths import cache_dir
from paleosurv_lib.provenance import code_behind

Task = Mapping[str, Any]


@dataclass(frozen=True)
class Study:
    """A long computation, cut into independent tasks.

    Attributes
    ----------
    name
        The name of its module, and of its stored table.
    tasks
        Returns the tasks, each a mapping of plain values.
    work
        ``work(task, seed)`` returns the task's rows. It is a module-level function, and its seed
        depends only on the study's seed and the task.
    settings
        What a reader needs in order to interpret the table; stored beside it.
    summarise
        Reduces the rows of all tasks, with each task's fields as columns, to the stored table.
    """

    name: str
    tasks: Callable[[], Sequence[Task]]
    work: Callable[[Task, int], pd.DataFrame]
    settings: Mapping[str, Any] = field(default_factory=dict)
    summarise: Callable[[pd.DataFrame], pd.DataFrame] | None = None


def code_of(study: Study) -> str:
    """Hash the code that a study can reach. A stored table with another hash is stale."""
    return code_behind(Path(inspect.getfile(study.work)), "STUDY").digest


def study_names() -> list[str]:
    """List the modules of this package that define a ``STUDY``."""
    modules = Path(__file__).parent.glob("*.py")
    return sorted(path.stem for path in modules if b"\nSTUDY = " in path.read_bytes())


def find_study(name: str) -> Study:
    """Import the study of this name."""
    if name not in (names := study_names()):
        raise InputError(f"there is no study {name!r}; the studies are {', '.join(names)}")
    return importlib.import_module(f"{__package__}.{name}").STUDY


def run_task(study: Study, task: Task, seed: int = 0) -> pd.DataFrame:
    """Run one task as the full study would, and add the task's fields as columns."""
    task_seed = np.random.SeedSequence([seed, int(fingerprint(task)[:16], 16)]).generate_state(1)
    rows = study.work(task, int(task_seed[0] >> 1))
    labels = {key: value for key, value in task.items() if key not in rows}
    return rows.assign(**labels)[[*labels, *rows.columns]]


def run_study(
    study: Study, out: Path, *, seed: int = 0, workers: int = 1, progress: bool = False
) -> pd.DataFrame:
    """Run the tasks that are not yet done, and write ``NAME.csv`` and ``NAME.json`` to ``out``.

    Finished tasks are kept in the user's cache for as long as the code, the settings and the seed
    are unchanged.
    """
    code = code_of(study)
    key = fingerprint((code, study.settings, seed))
    folder = cache_dir("studies") / f"{study.name}-{key[:16]}"
    tasks = {folder / f"{fingerprint(task)[:24]}.pickle": task for task in study.tasks()}
    waiting = [(study, task, seed, path) for path, task in tasks.items() if not path.exists()]
    done = len(tasks) - len(waiting)
    with tqdm(total=len(tasks), initial=done, desc=study.name, disable=not progress) as bar:
        if workers == 1:
            for job in waiting:
                _store_task(*job)
                bar.update()
        else:
            # JAX does not survive a fork.
            spawn = multiprocessing.get_context("spawn")
            pool = ProcessPoolExecutor(workers, spawn, initializer=_die_with_parent)
            try:
                for future in as_completed([pool.submit(_store_task, *job) for job in waiting]):
                    future.result()
                    bar.update()
            finally:
                pool.shutdown(cancel_futures=True)
    table = pd.concat(map(pd.read_pickle, tasks), ignore_index=True)
    if study.summarise is not None:
        table = study.summarise(table)
    record = {
        "study": study.name,
        "seed": seed,
        "code": code,
        "tasks": len(tasks),
        **study.settings,
    }
    with replacing(out / f"{study.name}.csv") as csv, replacing(out / f"{study.name}.json") as log:
        table.to_csv(csv, index=False, float_format="%.5g")
        log.write_text(json.dumps(record, indent=2) + "\n", encoding="utf-8")
    return table


def _store_task(study: Study, task: Task, seed: int, path: Path) -> None:
    with replacing(path) as scratch:
        run_task(study, task, seed).to_pickle(scratch)


def _die_with_parent() -> None:
    """Make a worker exit when the command that started it is killed."""

    def watch() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
