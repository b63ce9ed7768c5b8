import numpy as np
import pandas as pd

from paleosurv_lib.fossils.filters import PAPER_RULES, apply_filters, in_taxa

GOOD = {
    "species": "Canis dirus",
    "order": "Carnivora",
    "family": "Canidae",
    "life_habit": "ground dwelling",
    "max_ma": 3.0,
    "min_ma": 1.0,
    "lng": -100.0,
    "lat": 40.0,
}


def test_each_rule_of_the_paper_catches_its_own_row():
    faults = [
        {"species": None},
        {"lat": np.nan},
        {"lng": -72.0, "lat": 10.0},
        {"min_ma": 5.0},
        {"max_ma": 70.0, "min_ma": 66.0},
        {"species": "Basilosaurus cetoides", "order": "Cetacea"},
        {"family": "Phocidae"},
        {"order": "Chiroptera"},
        {"life_habit": "arboreal, Gliding"},
    ]
    rows = pd.DataFrame([GOOD | fault for fault in [{}, {"life_habit": None}, *faults]])
    table, steps, dropped = apply_filters(rows, PAPER_RULES)
    assert table.index.tolist() == [0, 1]
    assert steps["occurrences_removed"].tolist() == [1] * len(faults)
    assert steps["species_removed"].tolist() == [0, 0, 0, 0, 0, 1, 0, 0, 0]
    assert dropped["reason"].tolist() == list(PAPER_RULES)


def test_a_table_without_taxonomy_or_habits_passes_those_rules():
    rows = pd.DataFrame([GOOD]).drop(columns=["order", "family", "life_habit"])
    assert len(apply_filters(rows, PAPER_RULES).table) == 1


def test_later_rules_cope_with_nothing_left():
    rules = {"dogs": in_taxa(["Canidae"]), **PAPER_RULES}
    table, steps, dropped = apply_filters(pd.DataFrame([GOOD]), rules)
    assert (len(table), steps["occurrences_removed"].sum(), len(dropped)) == (0, 1, 1)
