"""A check of body masses against those of relatives."""

import pandas as pd

from paleosurv_lib.errors import InputError


def implausible_masses(
    mass_g: pd.Series,
    *,
    relatives: pd.Series | None = None,
    lightest_g: float = 1.0,
    heaviest_g: float = 15e6,
    factor: float = 50.0,
) -> pd.DataFrame:
    """Flag the masses that deserve a second look. Nothing is removed.

    Parameters
    ----------
    mass_g
        Indexed by species.
    relatives
        The family, or other group, of each species. A mass more than `factor` times above or
        below the median of a group of five or more is flagged.
    lightest_g, heaviest_g
        The limits of belief. The defaults suit land mammals.

    Returns
    -------
    pandas.DataFrame
        ``mass_g`` and ``reason`` of the flagged species, heaviest first.
    """
    if not (0 <= lightest_g < heaviest_g and factor > 1):
        raise InputError("The lightest mass must be below the heaviest, and the factor above 1.")
    reason = pd.Series(None, index=mass_g.index, dtype="str")
    if relatives is not None:
        groups = mass_g.groupby(relatives.reindex(mass_g.index))
        ratio = (mass_g / groups.transform("median")).where(groups.transform("count") >= 5)
        reason[ratio > factor] = "far heavier than its relatives"
        reason[ratio < 1 / factor] = "far lighter than its relatives"
    reason[mass_g > heaviest_g] = f"over {heaviest_g / 1e6:g} t"
    reason[mass_g < lightest_g] = f"under {lightest_g:g} g"
    flagged = pd.DataFrame({"mass_g": mass_g, "reason": reason}).dropna()
    return flagged.sort_values("mass_g", ascending=False)
