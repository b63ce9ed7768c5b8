import numpy as np
import pandas as pd
import pytest

from paleosurv_lib.errors import InputError
from paleosurv_lib.fossils.traits import DIETS, recode, species_traits


def test_the_first_of_a_list_is_recoded_and_unknown_values_keep_their_name():
    raw = pd.Series(["Grazer, browser", "frugivore", "omnivore, carnivore", "piscivore", " ", None])
    expected = ["herbivore", "omnivore", "omnivore", "piscivore", "-", "-"]
    assert recode(raw, DIETS).fillna("-").tolist() == expected


@pytest.mark.parametrize("seed", range(3))
def test_the_commonest_class_wins_in_any_order_of_rows(seed):
    rows = [
        ("a", "grazer", "fossorial"),
        ("a", "browser", "arboreal"),
        ("a", "carnivore", None),
        ("b", None, "aquatic"),
        ("c", "", None),
        (None, "carnivore", "volant"),
    ]
    table = pd.DataFrame(rows, columns=["species", "diet", "life_habit"])
    traits = species_traits(table.sample(frac=1, random_state=seed)).fillna("-")
    assert traits.to_dict("list") == {
        "diet": ["herbivore", "-", "-"],
        "locomotion": ["arboreal", "aquatic", "-"],
    }


@pytest.mark.parametrize("other", [{}, {"life_habit": np.nan}])
def test_an_absent_or_empty_column_gives_a_missing_trait(other):
    traits = species_traits(pd.DataFrame({"species": ["a"], "diet": ["grazer"]} | other))
    assert traits.fillna("-").loc["a"].tolist() == ["herbivore", "-"]


def test_a_download_without_ecology_is_refused_with_advice():
    with pytest.raises(InputError, match="show=ecospace"):
        species_traits(pd.DataFrame({"species": ["a"]}))
