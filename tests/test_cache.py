import pickle
import runpy
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest

from paleosurv_lib import cache, provenance
from paleosurv_lib.paper.studies.runner import Study, run_study
from paleosurv_lib.read.newick import parse_newick


@pytest.fixture(autouse=True)
def empty_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("PALEOSURV_CACHE", str(tmp_path / "cache"))


def test_a_result_is_reused_until_data_or_settings_change():
    calls = []

    @cache.cached
    def total(table, scale=1):
        calls.append(scale)
        return table.x.sum() * scale

    table = pd.DataFrame({"x": [1, 2]})
    assert [total(table), total(table.copy(), scale=1), total(table, 2)] == [3, 3, 6]
    assert total(table + 1) == 5
    assert calls == [1, 2, 1]


@pytest.mark.parametrize(
    "damaged",
    [
        pickle.dumps(list(range(1000)))[:100],
        b"cpaleosurv_lib.gone\nResult\n.",
        b"cpaleosurv_lib.tree\nGone\n.",
    ],
    ids=["cut short", "module moved", "class moved"],
)
def test_an_entry_that_cannot_be_loaded_is_made_again(tmp_path, damaged):
    @cache.cached
    def numbers():
        return list(range(1000))

    numbers()
    (entry,) = (tmp_path / "cache").rglob("*.pickle")
    entry.write_bytes(damaged)
    assert numbers() == numbers() == list(range(1000))
    assert entry.stat().st_size > 1000


def test_an_edit_after_import_files_nothing_under_the_new_code(tmp_path, monkeypatch):
    (module := tmp_path / "a.py").write_text("def f():\n    return 1\n")
    monkeypatch.setitem(provenance.IMPORTED, module, module.read_bytes())
    running = cache.cached(runpy.run_path(str(module))["f"])
    module.write_text("def f():\n    return 2\n")
    assert running() == 1
    assert not list((tmp_path / "cache").rglob("*.pickle"))


def test_different_values_have_different_keys():
    values = [1, 1.0, "1", [1], [[1]], {"a": 1}, np.ones(2), np.ones((1, 2)), None]
    values += [pd.DataFrame({name: [1]}) for name in "ab"]
    values += [parse_newick(text) for text in ("(a,b);", "(a,c);", "(a:1,b:1);")]
    assert len({cache.fingerprint(value) for value in values}) == len(values)


def test_an_interrupted_study_resumes_and_gives_the_same_table(tmp_path, monkeypatch):
    done = []

    def work(task, seed):
        done.append(task["n"])
        if len(done) == 3:
            raise KeyboardInterrupt
        return pd.DataFrame({"draw": np.random.default_rng(seed).random(2)})

    study = Study("toy", lambda: [{"n": n} for n in range(4)], work)
    with pytest.raises(KeyboardInterrupt):
        run_study(study, tmp_path / "out")
    assert not (tmp_path / "out").exists()
    resumed = run_study(study, tmp_path / "out")
    assert done == [0, 1, 2, 2, 3]
    monkeypatch.setenv("PALEOSURV_CACHE", str(tmp_path / "fresh"))
    pd.testing.assert_frame_equal(resumed, run_study(study, tmp_path / "out"))
    assert resumed.draw.nunique() == 8


def test_a_compiled_program_that_was_cut_short_is_compiled_again(tmp_path):
    code = "from paleosurv_lib import runtime; runtime.configure_jax(); import jax\n"
    line = [sys.executable, "-W", "error::UserWarning", "-c", code + "print(jax.numpy.exp(0.0))"]
    assert subprocess.check_output(line, text=True) == "1.0\n"
    entries = list((tmp_path / "cache/jax").glob("*-cache"))
    assert entries
    for entry in entries:
        entry.write_bytes(entry.read_bytes()[:100])
    assert subprocess.check_output(line, text=True, stderr=subprocess.STDOUT) == "1.0\n"
