import pytest

from paleosurv_lib.analyses.mammal_fits import RECIPES, fitted_species, mammal_fit
from paleosurv_lib.errors import InputError


@pytest.mark.parametrize("name", RECIPES)
def test_every_species_is_fitted_or_listed(real_data, name):
    species, dropped = fitted_species(name)
    assert len({*species["species"], *dropped["item"]}) == len(species) + len(dropped) == 1936
    assert len(species) == (1791 if "logit_occupancy" in RECIPES[name].covariates else 1921)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(InputError, match="reproduction"):
        mammal_fit("table 1")
