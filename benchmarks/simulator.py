"""The simulator against apTreeshape's ``get_PD_sample``; and how it, and PD loss, scale."""

import multiprocessing
import resource
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import jax

from benchmarks.report import record, timed
from paleosurv_lib.diversity.loss import observed_loss
from paleosurv_lib.shapes.beta import estimate_beta
from paleosurv_lib.shapes.simulate import simulate_loss, simulate_trees

TREES, PEER_TREES = 30_000, 50

# Both programs give the whole curve, rarest first. R's start and a first call are not counted.
PEER = """
suppressMessages(library(apTreeshape))
set.seed(0)
curves <- function(trees) get_PD_sample(
    epsilon = 0.001, beta = {beta}, alpha = 1, N = 100, sampl.frac = (1:100) / 100,
    ntree = trees, equal.ab = FALSE, eta = 1, lengths = "yule")
invisible(curves(2))
time <- system.time(kept <- curves({trees}))
cat(time[["user.self"]] + time[["sys.self"]], 1 - mean(kept[50, ]), sd(kept[50, ]))
"""


def against_peer() -> tuple[list[dict[str, object]], list[dict[str, object]]]:
    """Time 100-tip trees in both programs, and compare the PD lost with half the species."""
    jax.config.update("jax_enable_compilation_cache", False)
    simulate = partial(simulate_loss, alpha=1, eta=1, tips=100)
    _, compilation = timed(partial(simulate, beta=0, trees=1))
    rows: list[dict[str, object]] = []
    losses: list[dict[str, object]] = []
    for beta in (0, -1, -1.9):
        script = PEER.format(beta=beta, trees=PEER_TREES)
        printed = subprocess.check_output(["Rscript", "-"], input=script, text=True)
        peer_seconds, peer_loss, peer_sd = map(float, printed.split())
        # The peer's rate of unsampled splits comes out below 1e-20, so it draws none. The ratio
        # that counts is for our full model; the one without them compares like with like.
        model, full = timed(partial(simulate, beta=beta, trees=TREES))
        table, bare = timed(partial(simulate, beta=beta, trees=TREES, unsampled=False))
        rows.append(
            {
                "beta": beta,
                "apTreeshape (ms a tree)": 1000 * peer_seconds / PEER_TREES,
                "paleosurv (ms a tree)": 1000 * full / TREES,
                "Times faster": peer_seconds / PEER_TREES / (full / TREES),
                "Times faster without unsampled splits": peer_seconds / PEER_TREES / (bare / TREES),
                "Compilation, once (s)": compilation,
            }
        )
        losses.append(
            {
                "beta": beta,
                "apTreeshape": with_error(peer_loss, peer_sd, PEER_TREES),
                "paleosurv without unsampled splits": with_error(
                    table["mean"][50], table["sd"][50], TREES
                ),
                "paleosurv": with_error(model["mean"][50], model["sd"][50], TREES),
            }
        )
    return rows, losses


def with_error(mean: float, sd: float, trees: int) -> str:
    """Write a mean over trees with its standard error."""
    return f"{mean:.4f} ± {sd / trees**0.5:.4f}"


def at_size(tips: int, trees: int) -> dict[str, object]:
    """Time and memory at beta = -0.7. It runs in a fresh process, whose peak memory is its own."""
    simulate = partial(simulate_loss, beta=-0.7, alpha=0, eta=1.5, tips=tips)
    simulate(trees=1)
    _, seconds = timed(partial(simulate, trees=trees))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss  # KiB, or bytes on macOS
    (one,) = simulate_trees(beta=-0.7, alpha=0, eta=1.5, tips=tips, trees=1)
    return {
        "Tips": f"{tips:,}",
        "Trees": f"{trees:,}",
        "Simulation (µs a tip)": 1e6 * seconds / trees / tips,
        "Peak memory (MiB)": peak / (2**20 if sys.platform == "darwin" else 2**10),
        "Estimating beta (s)": timed(partial(estimate_beta, one.tree))[1],
        "Exact PD loss (s)": timed(partial(observed_loss, [one.tree], one.abundance))[1],
    }


if __name__ == "__main__":
    spawn = multiprocessing.get_context("spawn")
    with ProcessPoolExecutor(1, spawn, max_tasks_per_child=1) as pool:
        sizes = pool.map(at_size, [100, 100, 10_000, 100_000], [10_000, 150_000, 50, 10])
        record("simulator_scaling", list(sizes))
    speeds, losses = against_peer()
    record("simulator", speeds)
    record("simulator_agreement", losses)
