"""Labels for ages that have no width, or that are too many to have a sampling rate each."""

import numpy as np

MAX_LABELS = 600

#: Groups are this share of a typical life wide, unless that would make more than so many.
_WIDTH = 0.5
_MOST_GROUPS = 120
#: A find of age 0 is a living specimen. It gets a label of this width, in typical lives.
_PRESENT = 1e-3
_ROUND = np.outer(10.0 ** np.arange(-7, 5), [1, 1.5, 2, 2.5, 3, 4, 5, 6, 8]).ravel().round(9)


def round_up(width: float) -> float:
    """Return the next round number, such as 2.5 or 40."""
    return float(_ROUND[np.searchsorted(_ROUND, width * (1 - 1e-9))])


def group_width(ages: np.ndarray, life: float, fineness: float = 1.0) -> float:
    """Return the width of the groups for some ages."""
    return round_up(max(_WIDTH * life, np.ptp(ages) / _MOST_GROUPS)) / fineness


def group_edges(points: np.ndarray, width: float) -> np.ndarray:
    """Cut time into groups of about ``width``, rising, so that no cut falls on a point.

    Points that lie apart are usually rounded, or are the midpoints of stages. So each one's group
    reaches halfway to its neighbours, except across a gap far longer than the usual one.
    """
    points = np.unique(points)
    gaps = np.diff(points)
    reach = max(np.median(gaps), width / 2) if gaps.size else width / 2
    halfway, hiatus = points[:-1] + gaps / 2, gaps > 3 * reach
    crosses = np.diff(np.floor(points / width + 1e-9)) > 0
    shores = [points[:-1][hiatus] + reach, points[1:][hiatus] - reach]
    ends = points[[0, -1]] + (gaps[[0, -1]].clip(max=reach) if gaps.size else reach) * np.array(
        [-0.5, 0.5]
    )
    return np.unique(np.concatenate([ends.clip(0), halfway[crosses & ~hiatus], *shores]).round(9))


def grouped(ages: np.ndarray, life: float, width: float) -> np.ndarray:
    """Give each point among some (max_ma, min_ma) a width, and round all if they are too many."""
    points, present = ages[:, 0] == ages[:, 1], ages[:, 0] == 0
    if points.mean() > 0.5:
        edges = group_edges(ages[points, 0], width)
        above = np.searchsorted(edges, ages[:, :1], side="right").clip(1, len(edges) - 1)
        ages, points = np.where(points[:, None], edges[above - [0, 1]], ages), points & False
    while True:
        cells = (ages / width).round(9)
        middle = np.floor(cells.mean(axis=1, keepdims=True)) + np.array([1, 0])
        rounded = np.where(cells[:, :1] - cells[:, 1:] < 1, middle, np.floor(cells + 0.5))
        labels = np.where(points[:, None], (rounded * width).round(9), ages)
        labels[present] = round(_PRESENT * life, 9), 0
        if len(np.unique(labels, axis=0)) <= MAX_LABELS:
            return labels
        width *= 1.5 if points.all() else 1
        points[:] = True
