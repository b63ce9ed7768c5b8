import numpy as np
import pandas as pd
import pytest

from paleosurv_lib.errors import InputError
from paleosurv_lib.read.newick import parse_newick
from paleosurv_lib.survival.design import build_design

TABLE = pd.DataFrame(
    {
        "species": list("abcdef"),
        "cohort": [5, 5, 4, 4, 3, 3],
        "duration": [1, 2, 3, 4, 1, 2],
        "censored": [0, 0, 0, 1, 0, 0],
        "mass": [1.0, 2, 4, 8, 16, 32],
        "diet": ["meat", "Leaves", "fruit", "meat", "Leaves", "fruit"],
    },
    index=[9, 9, 3, 2, 1, 0],
)


def test_covariates_are_coded_as_documented():
    design = build_design(TABLE, covariates=["mass", "diet"])
    assert list(design.matrix) == ["mass", "diet[Leaves]", "diet[meat]"]
    assert design.matrix["mass"].agg(["mean", "std"]).tolist() == pytest.approx([0, 0.5])
    assert design.matrix["diet[meat]"].tolist() == [1, 0, 0, 1, 0, 0]


def test_new_species_get_the_fitted_scale():
    design = build_design(TABLE, covariates=["mass", "diet"])
    new = pd.DataFrame({"mass": [32.0], "diet": ["fruit"]})
    assert design.encode(new).iloc[0].tolist() == design.matrix.iloc[5].tolist()
    with pytest.raises(InputError, match="diet is none of"):
        design.encode(new.assign(diet="krill"))


def test_huge_numbers_do_not_overflow():
    plain, huge = (
        build_design(TABLE.assign(mass=TABLE["mass"] * k), covariates="mass") for k in (1, 1e300)
    )
    np.testing.assert_allclose(huge.matrix, plain.matrix)


@pytest.mark.parametrize(
    ("change", "covariates", "message"),
    [
        ({"duration": [1, 2, 0, 4, 1, 2]}, [], "duration is not a whole number .* 'c'"),
        ({"duration": [1, 2.5, 3, 4, 1, np.inf]}, [], "'b', 'f'"),
        ({"duration": [1, None, 3, 4, 1, 2]}, [], "duration is missing for 'b'"),
        ({"censored": [0, 0, "maybe", 1, 0, 0]}, [], "censored .* 'c'"),
        ({"censored": 1}, [], "no extinctions"),
        ({"cohort": [5, 5, 4.5, 4, 3, 3]}, [], "cohort .* 'c'"),
        ({"species": list("abcdea")}, [], "more than one row for 'a'"),
        ({}, ["size"], "no columns named 'size'"),
        ({}, ["duration"], "cannot be a covariate"),
        ({"alpha": range(6)}, ["alpha"], "name of a parameter"),
        ({"mass": 3.0}, ["mass"], "same for every species"),
        ({"mass": [1, 2, np.inf, 4, 5, 6]}, ["mass"], "not a finite number for 'c'"),
        ({"mass": [1, 2, None, 4, 5, 6]}, ["mass"], "mass is missing for 'c'"),
        ({"mass": [1, 2, 2, "big", 5, 6]}, ["mass"], "not a finite number for 'd'"),
        ({"kg": TABLE["mass"] / 1000 + 1}, ["mass", "diet", "kg"], "kg is fixed by mass, so"),
        ({"genus": list("uvwxyz")}, ["genus"], "6 categories"),
    ],
)
def test_refuses_and_names_the_cause(change, covariates, message):
    with pytest.raises(InputError, match=message):
        build_design(TABLE.assign(**change), covariates=covariates)


@pytest.mark.parametrize(
    ("newick", "message"),
    [
        ("((a,b),(c,d),(e,f));", "no branch lengths"),
        ("((a:1,b:1):1,(c:1,d:1):1,e:2);", "not in the tree: 'f'"),
        ("((a:0,b:0):0,(c:0,d:0):0,(e:0,f:0):0);", "not all zero"),
        ("((a:1,b:-0.5):1,(c:1,d:1):1,(e:1,f:1):1);", "negative branch"),
    ],
)
def test_refuses_unusable_trees(newick, message):
    with pytest.raises(InputError, match=message):
        build_design(TABLE, tree=parse_newick(newick))


def test_varying_needs_its_covariate_and_cohorts():
    with pytest.raises(InputError, match="not among the covariates"):
        build_design(TABLE, varying=["mass"])
    with pytest.raises(InputError, match="fewer than two cohorts"):
        build_design(TABLE.assign(cohort=9), covariates=["mass"], varying=["mass"])
