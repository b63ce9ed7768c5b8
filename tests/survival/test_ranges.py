import numpy as np
import pandas as pd
import pytest

from paleosurv_lib.errors import InputError
from paleosurv_lib.survival.ranges import SEEN_LAST, SEEN_LATER, prepare
from paleosurv_lib.survival.records import simulate_record

TABLE = simulate_record(200, bins=8, sampling_rate=1, seed=2).species
COUNTS = TABLE.drop(columns="found_in")


def per_species(record, field):
    return getattr(record, field).ravel()[record.cell]


def test_gaps_are_counted_in_their_bins():
    record = prepare(TABLE, sampling="by_bin")
    missed = dict.fromkeys(range(1, 9), 0)
    for row in TABLE.itertuples():
        for number in range(row.cohort - row.duration + 1, row.cohort):
            missed[number] += str(number) not in row.found_in.split()
    assert dict(zip(record.number, record.missed, strict=True)) == missed
    assert prepare(COUNTS).missed.sum() == sum(missed.values())


@pytest.mark.parametrize("cohort", [TABLE.cohort, 1990 - TABLE.cohort, TABLE.cohort + 4.0])
def test_cohorts_may_be_numbered_either_way(cohort):
    record = prepare(COUNTS.assign(cohort=cohort))
    assert record.bins_after == 0
    np.testing.assert_array_equal(per_species(record, "first"), 8 - TABLE.cohort)


def test_found_in_may_be_numbered_forwards():
    forwards = [" ".join(str(9 - int(k)) for k in text.split()) for text in TABLE.found_in]
    record = prepare(TABLE.assign(found_in=forwards), sampling="by_bin")
    np.testing.assert_array_equal(record.missed, prepare(TABLE).missed)
    assert record.bins_after == 0


@pytest.mark.parametrize(
    "table",
    [
        COUNTS.assign(cohort="stage " + COUNTS.cohort.astype(str)),
        COUNTS.drop(columns="cohort"),
        COUNTS.assign(censored=np.arange(200) % 5 == 0),
    ],
)
def test_the_search_goes_on_if_the_table_shows_no_end(table):
    record = prepare(table)
    assert record.bins_after > 1000
    np.testing.assert_array_equal(per_species(record, "ending") == SEEN_LAST, table.censored)


def test_an_extinct_clade_is_followed_by_empty_bins():
    table = pd.DataFrame({"found_in": ["40 38", "39"], "duration": [3, 1], "censored": 0})
    assert prepare(table).bins_after == 37


def test_a_species_known_only_from_later_finds_shows_that_the_search_went_on():
    table = pd.DataFrame({"found_in": ["3", "2 1"], "duration": [3, 2], "censored": 1})
    record = prepare(table)
    assert record.bins_after > 1000
    assert (per_species(record, "ending") == SEEN_LATER).all()


def test_a_rate_for_each_bin_needs_found_in_and_no_fixed_rate():
    assert prepare(TABLE, sampling="by_bin").sampling == "by_bin"
    assert prepare(COUNTS, sampling="by_bin").sampling == "constant"
    assert prepare(TABLE, sampling="by_bin", sampling_rate=2).sampling == "fixed"


def test_a_bin_without_rock_is_barren():
    table = simulate_record(300, bins=6, sampling_rate=[3, 3, 0, 3, 3, 3]).species
    record = prepare(table, sampling="by_bin")
    assert record.number[record.barren].tolist() == [3]
    assert not prepare(TABLE, sampling="by_bin").barren.any()


@pytest.mark.parametrize(
    ("columns", "options", "message"),
    [
        ({}, {}, "bins_found.*--sampling-rate"),
        ({}, {"sampling_rate": np.nan}, "sampling rate"),
        ({}, {"sampling_rate": 0}, "sampling rate"),
        ({"bins_found": 2}, {"sampling": "daily"}, "constant"),
        ({"bins_found": 1}, {}, "Aus bus has an impossible"),
        ({"bins_found": 4}, {}, "impossible"),
        ({"bins_found": None}, {}, "impossible"),
        ({"found_in": "5;3"}, {}, "unreadable"),
        ({"found_in": None}, {}, "unreadable"),
        ({"found_in": "5 4"}, {}, "first bin to its last"),
        ({"found_in": "5 3 3"}, {}, "first bin to its last"),
        ({"found_in": "5 3", "bins_found": 3}, {}, "at odds"),
        ({"duration": 10**6}, {"sampling_rate": 1}, "wider bins"),
    ],
)
def test_refuses(columns, options, message):
    table = pd.DataFrame([{"species": "Aus bus", "duration": 3, "censored": 0} | columns])
    with pytest.raises(InputError, match=message):
        prepare(table, **options)
