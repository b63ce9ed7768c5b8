"""The survival model against Stan on the real mammals, and its growth with the number of species.

Run as ``python -m benchmarks.survival`` with ``$CMDSTAN`` set, as conda-forge's cmdstan sets it.
"""

import json
import multiprocessing
import os
import resource
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.report import cpu_seconds, record
from paleosurv_lib.analyses.mammal_fits import RECIPES, fitted_species
from paleosurv_lib.datasets.smits_trees import author_tree
from paleosurv_lib.paths import cache_dir
from paleosurv_lib.survival.design import Design
from paleosurv_lib.survival.fit import fit_survival
from paleosurv_lib.survival.records import simulate_record
from paleosurv_lib.survival.summary import summarise
from paleosurv_lib.tree import Tree

REPORTED = r"^(alpha|intercept|b\.|sigma_)"
#: Warm-up and sampling iterations of Stan's one chain. The dense program is too slow for more.
STAN_RUNS = {"Stan, tree recursion": (False, 300, 1000), "Stan, dense covariance": (True, 100, 120)}
SIZES = (2_000, 20_000)


def main() -> None:
    record("survival", against_stan())
    # Each size has a fresh process, so that its peak memory is its own.
    with multiprocessing.get_context("spawn").Pool(1, maxtasksperchild=1) as pool:
        record("survival_scaling", pool.map(scaling, SIZES, chunksize=1))


def against_stan() -> Iterator[dict[str, object]]:
    """Compare the worst parameter's effective draws per CPU-second.

    Our time includes warm-up, set-up and diagnostics. Stan is charged for sampling alone, as its
    runs are too short to spread their warm-up fairly.
    """
    species, tree = fitted_species("author_tree")[0], author_tree()
    options: dict = {"likelihood": "paper", "covariates": RECIPES["author_tree"].covariates}
    start = cpu_seconds()
    fit_survival(species, tree=tree, chains=1, draws=10, max_draws=10, **options)
    compiled = cpu_seconds()
    fit = fit_survival(species, tree=tree, **options)
    seconds, ess = cpu_seconds() - compiled, fit.summary["ess"].min()
    runs = {"paleosurv": (compiled - start, seconds, ess, 0.0)}

    start = cpu_seconds()
    program = compile_stan()
    compilation = cpu_seconds() - start
    for name, settings in STAN_RUNS.items():
        summary, sampling = run_stan(program, fit.design, *settings)
        gap = (summary["estimate"] - fit.summary["estimate"]).abs() / fit.summary["sd"]
        runs[name] = (compilation, sampling, summary["ess"].min(), gap.max())
    for name, (compiling, sampling, worst, distance) in runs.items():
        yield {
            "Program": name,
            "Compilation, or loading it (CPU s)": compiling,
            "Sampling (CPU s)": sampling,
            "Worst ESS": worst,
            "Worst ESS per CPU s": worst / sampling,
            "paleosurv is faster by": ess / seconds / (worst / sampling),
            "Largest gap in means (SD)": distance,
        }


def compile_stan() -> Path:
    source = Path(__file__).with_suffix(".stan")
    copy = cache_dir("stan") / source.name
    copy.parent.mkdir(parents=True, exist_ok=True)
    if not copy.exists() or copy.read_bytes() != source.read_bytes():
        copy.write_bytes(source.read_bytes())
    program = copy.with_suffix("")
    fastest = ["STANCFLAGS=--O1", "STAN_NO_RANGE_CHECKS=true"]
    command = ["make", "-s", "-C", os.environ["CMDSTAN"], *fastest, str(program)]
    subprocess.run(command, check=True, stdout=subprocess.DEVNULL)
    return program


def run_stan(
    program: Path, design: Design, dense: bool, warmup: int, draws: int
) -> tuple[pd.DataFrame, float]:
    """Return one chain's summary, and the CPU seconds of its sampling phase."""
    with tempfile.TemporaryDirectory() as folder:
        data, output = Path(folder, "data.json"), Path(folder, "draws.csv")
        data.write_text(json.dumps(stan_data(design, dense)))
        # No sampled tree is deeper than 8; the cap only shortens the first steps of warm-up.
        sampler = f"num_warmup={warmup} num_samples={draws} algorithm=hmc engine=nuts max_depth=8"
        command = [
            str(program),
            "sample",
            "save_warmup=1",
            *sampler.split(),
            "init=0.5",
            "random",
            "seed=1",
        ]
        start = cpu_seconds()
        subprocess.run(
            [*command, "data", f"file={data}", "output", f"file={output}"],
            check=True,
            capture_output=True,
        )
        seconds = cpu_seconds() - start
        table = pd.read_csv(output, comment="#")
    kept, steps = table[warmup:].filter(regex=REPORTED), table["n_leapfrog__"]
    summary = summarise({name: column.to_numpy()[None] for name, column in kept.items()})
    return summary, seconds * steps[warmup:].sum() / steps.sum()


def stan_data(design: Design, dense: bool) -> dict[str, object]:
    species, tree = design.species, design.tree
    assert tree is not None
    died, one_bin = species["censored"] == 0, species["duration"] == 1
    groups = {"exact": died & ~one_bin, "single": died & one_bin, "rest": ~(died & one_bin)}
    tip, edge_sd = tree.tip_positions(species["species"]), np.sqrt(tree.edges / tree.height)
    factor = np.empty((0, 0))
    if dense:
        below = (tree.first_tip <= tip[:, None]) & (tip[:, None] < tree.first_tip + tree.clade_size)
        factor = np.linalg.cholesky((below * edge_sd**2) @ below.T + 1e-10 * np.eye(len(tip)))
    data = {
        "dense": int(dense),
        "N": len(species),
        "K": design.matrix.shape[1],
        "J": len(design.cohorts),
        "nodes": tree.n_nodes,
        "X": design.matrix,
        "cohort": np.searchsorted(design.cohorts, species["cohort"]) + 1,
        "log_age": np.log(species["duration"]),
        "n_exact": groups["exact"].sum(),
        "n_single": groups["single"].sum(),
        **{name: np.flatnonzero(rows) + 1 for name, rows in groups.items()},
        "parent": tree.parent + 1,
        "edge_sd": edge_sd,
        "tip": tree.tips[tip] + 1,
        "L": factor,
    }
    return {name: np.asarray(value).tolist() for name, value in data.items()}


def scaling(n: int) -> dict[str, object]:
    """Time one short chain of the default likelihood, on a simulated record with a random tree."""
    rng = np.random.default_rng(0)
    species = simulate_record(n, effects={"trait": 0.5}, sigma_cohort=0.3).species
    star = Tree.from_parents([-1] + [0] * n, np.ones(n + 1), ["", *species["species"]])
    shape = star.resolve(rng)
    tree = Tree(shape.parent, np.append(0, rng.exponential(size=2 * n - 2)), shape.labels)
    options: dict = {"likelihood": "sampled", "covariates": ["trait"], "tree": tree, "chains": 1}
    fit_survival(species, warmup=100, draws=10, max_draws=10, **options)
    start = cpu_seconds()
    fit = fit_survival(species, warmup=100, draws=100, max_draws=100, **options)
    return {
        "Species": n,
        "200 iterations (CPU s)": cpu_seconds() - start,
        "Leapfrog steps an iteration": float(fit.posterior["sample_stats"]["n_steps"].mean()),
        "Stored draws (MB)": fit.posterior.nbytes / 1e6,
        "Peak memory (MB)": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024,
    }


if __name__ == "__main__":
    main()
