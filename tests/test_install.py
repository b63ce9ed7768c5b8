"""The package works from a wheel and from a git URL, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd

ROOT = Path(__file__).parents[1]
PIP = [sys.executable, "-m", "pip", "--quiet"]
OFFLINE = ["--no-deps", "--no-index", "--no-build-isolation"]
LOADER = """
import paleosurv_lib
from paleosurv_lib.datasets.registry import fetch
print(paleosurv_lib.__file__, fetch("smits/raia.nwk").name)
"""


def install(source, folder):
    """Install into a folder, check the loader, and return a way to run Python with that copy."""
    subprocess.run([*PIP, "install", *OFFLINE, "--target", folder / "site", source], check=True)

    def python(*arguments):
        environment = os.environ | {"PYTHONPATH": str(folder / "site")}
        done = subprocess.run(
            [sys.executable, *arguments],
            cwd=folder,
            env=environment,
            capture_output=True,
            text=True,
        )
        assert done.returncode == 0, done.stderr
        return done.stdout

    assert python("-c", LOADER) == f"{folder / 'site/paleosurv_lib/__init__.py'} raia.nwk\n"
    return python


def test_every_command_works_from_a_wheel(tmp_path, real_data):
    subprocess.run([*PIP, "wheel", *OFFLINE, "--wheel-dir", tmp_path, ROOT], check=True)
    python = install(next(tmp_path.glob("*.whl")), tmp_path)
    (tmp_path / "t.nwk").write_text("(((a:1,b:1):2,c:3):1,((d:2,e:2):0.5,f:2.5):1.5);")
    rng = np.random.default_rng(0)
    table = {"duration": rng.geometric(0.4, 200), "censored": 0, "range": rng.random(200)}
    pd.DataFrame({"species": [*"abcdef", *range(194)], **table}).to_csv(tmp_path / "s.csv")
    for line, result in {
        "simulate --tips 20 --trees 50": "pd_loss.csv",
        "survival s.csv --sampling-rate complete": "report.html",
        "shape t.nwk": "summary.csv",
        "loss t.nwk --abundance s.csv --column range": "pd_loss.png",
    }.items():
        python("site/bin/paleosurv", *line.split())
        assert (tmp_path / "results" / line.split()[0] / result).stat().st_size


def test_the_loader_and_a_command_work_from_a_git_url(tmp_path, real_data, needs):
    needs((ROOT / ".git").exists(), "this copy is not a git repository")
    python = install(f"git+{ROOT.as_uri()}", tmp_path)
    assert "Wrote pd_loss.csv" in python("site/bin/paleosurv", "simulate", "--tips", "20")
