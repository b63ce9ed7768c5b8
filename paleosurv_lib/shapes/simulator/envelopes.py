"""Step functions above the model's two awkward distributions, for drawing from them quickly.

For each clade size, the range of a variable is cut into a few cells, and the density is bounded
in each. A draw picks a cell, then a point in it, and keeps the point with probability density
over bound. The draws are exact, and the tables are linear in the number of tips.
"""

from typing import Any, NamedTuple

import numpy as np
from scipy import special

from paleosurv_lib.shapes import splitting


class Envelope(NamedTuple):
    """One step function for each clade size; arrays are (clade size, cell)."""

    start: Any
    width: Any
    log_bound: Any
    alias: Any
    """Walker's alias table. A cell picked uniformly is kept with a chance
    given by the fractional part, and otherwise gives way to the cell named by the whole part."""


class Tables(NamedTuple):
    """All that the simulator needs to know about one value of beta."""

    split: Envelope
    """Bounds the weight of the number of species on a split's smaller side."""
    log_factor: Any
    """A split into k and n - k has a weight proportional to ``factor[k] * factor[n - k]``."""
    shrinkage: Envelope
    """Bounds the rate density of unsampled splits, in y."""
    log_rate: Any
    """By clade size: the log of a_n plus the area under ``shrinkage``."""
    sampled_chance: Any
    """By clade size: the share of a_n in that rate."""


def build_tables(beta: float, tips: int, *, unsampled: bool = True) -> Tables:
    """Tabulate clades of up to ``tips`` species. Rows 0 and 1 are padding."""
    cells = 64 if tips <= 1000 else 16
    size = np.maximum(np.arange(tips + 1), 2)
    k = np.arange(2, tips + 1)
    log_factor = np.concatenate([[0, 0], np.cumsum(np.log((beta + k) / k))])
    split = _split_envelope(beta, size[:, None], log_factor, cells)
    shrinkage, log_area = _shrinkage_envelope(beta, size[:, None], cells)
    sampled = splitting.log_sampled_rate(beta, tips)[size]
    log_rate = np.logaddexp(sampled, log_area) if unsampled else sampled
    return Tables(split, log_factor, shrinkage, log_rate, np.exp(sampled - log_rate))


def _split_envelope(beta: float, n: np.ndarray, log_factor: np.ndarray, cells: int) -> Envelope:
    """The weights fall from k = 1 if beta < 0, and from k = n / 2 if not: cells widen from there.

    While there are enough cells, each holds one value of k, and no draw is rejected.
    """
    half = n // 2
    step = np.arange(cells + 1)
    spare = np.maximum(half - cells, 0)
    offset = np.minimum(step + np.round((spare + 1) ** (step / cells)).astype(int) - 1, half)
    start = 1 + (offset if beta < 0 else half - offset[:, ::-1])

    def log_weight(k: np.ndarray) -> np.ndarray:
        k = np.clip(k, 1, half)
        return log_factor[k] + log_factor[n - k] - np.log(2) * (2 * k == n)

    first, last = start[:, :-1], start[:, 1:] - 1
    ends = [first, last, np.maximum(last - 1, first)]  # an even split counts half
    return _envelope(start, np.max([log_weight(k) for k in ends], axis=0))[0]


def _shrinkage_envelope(beta: float, n: np.ndarray, cells: int) -> tuple[Envelope, np.ndarray]:
    """The density has one peak. The cells cover all but about exp(-40) of its area."""
    a, b = n + beta + 1, max(beta, 0) + 1
    mean = special.digamma(a + b) - special.digamma(a)
    reach = 10 * np.sqrt(special.polygamma(1, a) - special.polygamma(1, a + b))
    low = np.maximum(mean - reach, splitting.EPSILON)
    high = np.maximum(mean, splitting.EPSILON) + reach + 40 / a
    start = low * (high / low) ** np.linspace(0, 1, cells + 1)
    highest = np.clip(np.log1p((b - 1) / a), start[:, :-1], start[:, 1:])
    return _envelope(start, splitting.log_unsampled_density(beta, n, highest))


def _envelope(start: np.ndarray, log_bound: np.ndarray) -> tuple[Envelope, np.ndarray]:
    """The step function with these edges and heights, and the log of its area."""
    top = log_bound.max(axis=1)
    width = np.diff(start)
    area = width * np.exp(log_bound - top[:, None])
    alias = _alias_table(area / area.mean(axis=1, keepdims=True))
    return Envelope(start[:, :-1], width, log_bound, alias), top + np.log(area.sum(axis=1))


def _alias_table(mass: np.ndarray) -> np.ndarray:
    """Level each row, whose mean is 1, by filling its poorest cell from its richest in turn."""
    row, alias = np.arange(len(mass)), np.empty_like(mass)
    for_min, for_max = mass.copy(), mass.copy()  # a finished cell is out of both races
    for _ in range(mass.shape[1]):
        poor, rich = for_min.argmin(axis=1), for_max.argmax(axis=1)
        own = np.clip(for_min[row, poor], 0, 1 - 1e-13)
        alias[row, poor] = rich + own
        for_min[row, rich] = for_max[row, rich] = for_max[row, rich] - (1 - own)
        for_min[row, poor], for_max[row, poor] = np.inf, -np.inf
    return alias
