"""How far two sets of provinces agree."""

import igraph
import pandas as pd


def agreement(first: pd.DataFrame, second: pd.DataFrame) -> pd.Series:
    """Return, for each bin, the share of pairs of cells on which two divisions agree.

    A pair agrees if both divisions put its cells together, or both apart (the Rand index).
    """
    a, b = (found.groupby(["bin", "cell"])["province"].first() for found in (first, second))
    return (
        pd.DataFrame({"a": a, "b": b})
        .groupby("bin")
        .apply(
            lambda cells: (
                igraph.compare_communities(cells["a"].tolist(), cells["b"].tolist(), method="rand")
                if len(cells) > 1
                else 1.0
            )
        )
    )
