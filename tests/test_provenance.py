import json

import pytest

from paleosurv_lib import provenance
from paleosurv_lib.paper.sources.results import RESULTS
from paleosurv_lib.paper.studies.runner import code_of, find_study, study_names

FILES = {
    "a": """
def work(n: Unused):
    '''Words.'''
    from paleosurv_lib import b
    if n < 0:
        raise ValueError("too small")
    return b.Box(n).used()
""",
    "b": """
from paleosurv_lib.c import RATE as SPEED, OTHER

class Box:
    size: int = 1
    def __init__(self, n): self.n = n + 2
    def used(self): return self.inner() * 3
    def inner(self): return SPEED
    def idle(self): return OTHER * 4

def beside(): return 5
""",
    "c": "BASE = 6\nRATE = BASE + 7\nOTHER = 8\n",
}


@pytest.fixture
def digest(tmp_path, monkeypatch):
    monkeypatch.setattr(provenance, "PACKAGE", package := tmp_path / "paleosurv_lib")
    package.mkdir()

    def after(old="", new=""):
        monkeypatch.setattr(provenance, "IMPORTED", {})
        provenance._module.cache_clear()
        for name, text in FILES.items():
            (package / f"{name}.py").write_text(text.replace(old, new))
        return provenance.code_behind(package / "a.py", "work").digest

    return after


@pytest.mark.parametrize("old", ["0", "1", "2", "3", "6", "7"])
def test_an_edit_to_reached_code_changes_the_hash(digest, old):
    assert digest(old, "9") != digest()


@pytest.mark.parametrize("old", ["4", "5", "8", "Words", "Unused", "small"])
def test_no_other_edit_does(digest, old):
    assert digest(old, "nine") == digest()


@pytest.mark.parametrize("name", study_names())
def test_each_stored_study_was_made_by_the_present_code(name):
    stored = json.loads((RESULTS / f"{name}.json").read_text())
    assert stored.get("code") == code_of(find_study(name)), f"run `paleosurv study {name}`"


def test_every_stored_table_has_a_study():
    assert sorted(path.stem for path in RESULTS.glob("*.csv")) == study_names()
