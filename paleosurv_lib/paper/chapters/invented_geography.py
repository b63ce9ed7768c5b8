"""Invented geography: fossils placed so that the true range of every species is known."""

import numpy as np
import pandas as pd
from scipy.spatial import KDTree

from paleosurv_lib.errors import InputError
from paleosurv_lib.fossils.geography import EARTH_RADIUS_KM, unit_vectors


def random_sites(bins: int, *, per_bin: int = 60, seed: int = 0) -> pd.DataFrame:
    """Invent the ``bin``, ``lng`` and ``lat`` of fossil sites in a region like North America.

    Rock of each age is exposed in a patch of its own size and position.
    """
    rng = np.random.default_rng(seed)
    centre = rng.normal([-103, 40], [5, 3], (bins, 1, 2))
    reach = rng.uniform(0.4, 1, (bins, 1, 1)) * [25, 15]
    lng, lat = (centre + reach * rng.uniform(-1, 1, (bins, per_bin, 2))).reshape(-1, 2).T
    return pd.DataFrame({"bin": np.repeat(np.arange(1, bins + 1), per_bin), "lng": lng, "lat": lat})


def scatter_finds(
    binned: pd.DataFrame, sites: pd.DataFrame, radius_km: pd.Series, *, seed: int = 0
) -> pd.DataFrame:
    """Give every find a place, keeping its species and its bin.

    Each species is centred on a site of its first bin. Its animals die at normally distributed
    distances from there, and each is found at the nearest site of its own bin.

    Parameters
    ----------
    binned
        One row a find, with ``species`` and ``bin``.
    sites
        The ``bin``, ``lng`` and ``lat`` of the places where fossils can be found.
    radius_km
        By species, the standard deviation of those distances in each direction.

    Returns
    -------
    pandas.DataFrame
        ``species``, ``bin``, ``lng`` and ``lat``.
    """
    rng = np.random.default_rng(seed)
    radius = binned["species"].map(radius_km).to_numpy(float) / EARTH_RADIUS_KM
    if not (np.isfinite(radius) & (radius >= 0)).all():
        raise InputError("Every species needs a radius of 0 km or more.")
    if not binned["bin"].isin(sites["bin"]).all():
        raise InputError("Every bin that has finds needs at least one site.")
    points, sites_of = unit_vectors(sites), sites.groupby("bin").indices
    first_bin = binned.groupby("species")["bin"].max()
    home = pd.Series([rng.choice(sites_of[number]) for number in first_bin], index=first_bin.index)
    died = points[binned["species"].map(home)] + radius[:, None] * rng.normal(size=(len(binned), 3))
    site = np.empty(len(binned), dtype=np.intp)
    for number, rows in binned.groupby("bin").indices.items():
        site[rows] = sites_of[number][KDTree(points[sites_of[number]]).query(died[rows])[1]]
    lng, lat = sites[["lng", "lat"]].to_numpy()[site].T
    return binned[["species", "bin"]].assign(lng=lng, lat=lat)
