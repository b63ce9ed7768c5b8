"""All the estimates for one real tree, with its ties, polytomies and missing abundances."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd
from scipy import special

from paleosurv_lib.errors import InputError
from paleosurv_lib.shapes.abundance_signal import AbundanceSignal, abundance_signal, signal_power
from paleosurv_lib.shapes.beta import HIGHEST, LOWEST, estimate_beta
from paleosurv_lib.shapes.posterior import Posterior, sample_posterior
from paleosurv_lib.shapes.ranking import Ranking, count_doubts, rank_nodes
from paleosurv_lib.shapes.sampler.parameters import ALPHA_RANGE, ETA_RANGE
from paleosurv_lib.tree import Tree

VERSIONS = 5
"""The number of random rankings, and of shuffles behind ``eta_shuffled``."""

COLUMNS = ["estimate", "lower", "upper", "r_hat", "ess", "max_likelihood"]

# Each estimate's uncertainty is kept as these quantiles, so that trees can be pooled.
_LEVELS = np.linspace(0.0005, 0.9995, 1000)


class TreeFit(NamedTuple):
    """The estimates for one tree."""

    summary: pd.DataFrame
    """By parameter, the `COLUMNS` that apply to it."""
    quantiles: dict[str, np.ndarray]
    """Evenly spaced quantiles of each parameter's uncertainty."""
    counts: dict[str, int]
    """How often each rule was used, and each warning applies."""
    converged: bool
    """Whether every sampled parameter converged."""
    signal: AbundanceSignal | None = None
    """The permutation test, if the abundances were shuffled."""


def fit_beta(tree: Tree, *, seed: int = 0) -> TreeFit:
    """Estimate beta alone, which needs no branch lengths."""
    beta = estimate_beta(tree, seed=seed)
    row = [beta.estimate, beta.lower, beta.upper, np.nan, np.nan, beta.estimate]
    summary = pd.DataFrame([row], pd.Index(["beta"], name="parameter"), COLUMNS)
    scores = special.ndtri(_LEVELS), special.ndtri([0.026, 0.5, 0.974])
    quantiles = np.interp(*scores, [beta.lower, beta.estimate, beta.upper])
    counts = {
        "Polytomies, left out of beta, and resolved at random for alpha and eta": tree.polytomies,
        "Trees with too few resolved splits to say anything about beta": int(
            (beta.lower, beta.upper) == (LOWEST, HIGHEST)
        ),
        "Estimates of beta at an end of (-2, 10], which are only bounds": int(beta.at_boundary),
    }
    return TreeFit(summary, {"beta": quantiles}, counts, converged=True)


def fit_tree(
    tree: Tree,
    abundance: pd.Series | None = None,
    *,
    seed: int = 0,
    shuffle: bool = True,
    hold_beta: bool = False,
    sample: Callable[..., Posterior] = sample_posterior,
) -> TreeFit:
    """Estimate beta and alpha, and with abundances eta and its companions.

    Parameters
    ----------
    abundance
        Numbers of 0 or more, by tip label.
    shuffle
        Whether to estimate ``eta_shuffled`` and test the abundances, which doubles the work.
    hold_beta
        Treat the estimate of beta as exact, as Maliet, Gascuel and Lambert do. Otherwise it is
        sampled with alpha and eta, and reported as ``beta_joint``.
    sample
        `sample_posterior`, perhaps with some of its options set.
    """
    rng = np.random.default_rng(seed)
    summary, quantiles, counts, *_ = fit_beta(tree, seed=seed)
    doubts = count_doubts(tree)
    rankings = [rank_nodes(tree, rng) for _ in range(VERSIONS)]

    def run(versions: Sequence, names: dict[str, str], **options: bool) -> Posterior:
        beta = summary.estimate["beta"] if hold_beta else None
        fit = sample(versions, beta, seed=int(rng.integers(2**63)), **options)
        table = fit.summary.rename(index=names, columns={"mode": "max_likelihood"})
        return fit._replace(
            draws=dict(zip(table.index, fit.draws.values(), strict=True)), summary=table
        )

    versions = [(ranking, log_abundances(ranking, abundance)) for ranking in rankings]
    fit = run(versions if any(doubts) else versions[:1], {"beta": "beta_joint"})
    tables, draws, converged, signal = [summary, fit.summary], fit.draws, fit.converged, None
    counts |= {
        "Nodes tied in age with an older one, ordered at random": doubts.ties,
        "Inner branches of zero or negative length, ranked parent first": doubts.zero_branches,
        "Intervals for alpha that reach an end of [-4, 4], so that the prior shapes them": int(
            _piles_up(draws["alpha"], np.array(ALPHA_RANGE))
        ),
    }

    if abundance is not None:
        known = [(ranking, logs) for ranking, logs in versions if logs is not None]
        if shuffle:
            shuffles = [(ranking, _shuffled(logs, rng)) for ranking, logs in known]
            fit = run(shuffles, {"eta": "eta_shuffled"}, only_eta=True)
            tables.append(fit.summary)
            draws, converged = draws | fit.draws, converged & fit.converged
            (ranking, logs), fitted = known[0], pd.concat(tables)["estimate"]
            signal = abundance_signal(ranking, logs, seed=seed)
            at = {"beta": fitted.get("beta_joint", fitted["beta"]), "eta": fitted["eta"]}
            power = signal_power(ranking, np.isfinite(logs), **at, seed=seed)
            rows = ["abundance_signal_p", "abundance_signal_power"]
            tables.append(pd.DataFrame({"estimate": [signal.p, power]}, rows))
        values = abundance.reindex(list(tree.labels))
        counts |= {
            "Species without an abundance, kept in the tree with it unknown": values.isna().sum(),
            "Abundances of zero, counted as half the smallest positive one": (values == 0).sum(),
            "Intervals for eta that reach an end of [0.1, 10], so that the prior shapes them": int(
                _piles_up(np.log(draws["eta"]), np.log(ETA_RANGE))
            ),
        }

    counts[
        "Trees whose chains did not converge, so that their estimates may be wrong"
    ] = not converged
    quantiles |= {name: np.quantile(values, _LEVELS) for name, values in draws.items()}
    return TreeFit(pd.concat(tables).rename_axis("parameter"), quantiles, counts, converged, signal)


def log_abundances(ranking: Ranking, abundance: pd.Series | None) -> np.ndarray | None:
    """The tips' log abundances: NaN where unknown, and with zeros at half the smallest other.

    Raises
    ------
    InputError
        If fewer than four tips have a positive abundance.
    """
    if abundance is None:
        return None
    values = abundance.reindex(list(ranking.labels)).to_numpy(dtype=float)
    if (positive := (values > 0).sum()) < 4:
        raise InputError(f"eta needs 4 or more tips with a positive abundance, and {positive} have")
    zero = values == 0
    return np.log(np.where(zero, values[values > 0].min(), values)) - np.log(2) * zero


def _shuffled(log_abundance: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Shuffle the known abundances among their tips."""
    shuffled, known = log_abundance.copy(), np.isfinite(log_abundance)
    shuffled[known] = rng.permutation(log_abundance[known])
    return shuffled


def _piles_up(draws: np.ndarray, limits: np.ndarray) -> bool:
    """Whether the 95% interval comes within a tenth of its width of an end of the prior."""
    interval = np.quantile(draws, [0.025, 0.975])
    return bool(np.abs(interval - limits).min() < np.ptp(interval) / 10)
