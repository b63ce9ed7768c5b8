import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from paleosurv_lib.errors import InputError
from paleosurv_lib.fossils.geography import PAPER_GRID, Grid, coordinates


def test_cells_catch_equal_shares_of_points_on_a_sphere():
    x, y, z = np.random.default_rng(0).normal(size=(3, 200_000))
    cell = PAPER_GRID.cell(np.degrees(np.arctan2(y, x)), np.degrees(np.arctan2(z, np.hypot(x, y))))
    assert stats.chisquare(np.bincount(cell, minlength=70 * 34)).pvalue > 0.01


@given(st.floats(-180, 179.99), st.floats(-90, 90))
def test_a_place_lies_within_the_bounds_of_its_cell(lng, lat):
    west, east, south, north = PAPER_GRID.bounds(PAPER_GRID.cell(lng, lat)).iloc[0]
    assert west - 1e-9 <= lng <= east + 1e-9
    assert south - 1e-9 <= lat <= north + 1e-9


def test_longitude_wraps_round():
    assert PAPER_GRID.cell([180, 260], 0).tolist() == PAPER_GRID.cell([-180, -100], 0).tolist()


def test_present_day_coordinates_stand_in_as_a_pair():
    rows = [(1, 2, 3, 4), (1, np.nan, 3, 4), (np.nan, np.nan, 3, np.nan)]
    places = coordinates(pd.DataFrame(rows, columns=["paleolng", "paleolat", "lng", "lat"]))
    np.testing.assert_array_equal(places, [[1, 2], [3, 4], [np.nan, np.nan]])


def test_swapped_coordinates_and_empty_grids_are_refused():
    with pytest.raises(InputError, match="swapped"):
        coordinates(pd.DataFrame({"lng": [40.0], "lat": [-100.0]}))
    with pytest.raises(InputError, match="positive"):
        Grid(0, 34)
