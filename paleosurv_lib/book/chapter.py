"""What a chapter uses to show its figures, numbers, source code and verdicts."""

import base64
import inspect
import io
import os
from collections.abc import Callable
from typing import NamedTuple

import numpy as np
import pandas as pd
from IPython.display import Markdown, display
from matplotlib.figure import Figure
from PIL import Image, PngImagePlugin

#: Whether chapters run with fewer draws and trees: ``PALEOSURV_QUICK=1``.
QUICK = os.environ.get("PALEOSURV_QUICK", "") not in ("", "0")

#: The prefix under which MyST-NB stores a value that is pasted into prose.
GLUE_PREFIX = "application/papermill.record/"


def begin() -> None:
    """Open a chapter: set how tables print, and say so if it runs in quick mode."""
    pd.set_option("display.float_format", "{:z.2f}".format, "display.max_colwidth", None)
    if QUICK:
        display(Markdown("**Quick mode.** These results rest on fewer draws than the book's."))


def pick[T](full: T, quick: T) -> T:
    """Choose a setting according to the mode."""
    return quick if QUICK else full


def glue(**values: object) -> None:
    """Store numbers or words for the prose to paste with ``{glue:text}``."""
    for name, value in values.items():
        text = repr(value.item() if isinstance(value, np.generic) else value)
        scrap = {"name": name, "mime_prefix": GLUE_PREFIX}
        display({f"{GLUE_PREFIX}text/plain": text}, raw=True, metadata={"scrapbook": scrap})


def show(figure: Figure, name: str, *, alt: str) -> None:
    """Display a figure, under a name by which other pages can paste it.

    The alternative text travels inside the PNG, where the book's build finds it.
    """
    if QUICK:
        figure.text(1, 0, "quick mode", ha="right", va="bottom", color="firebrick", fontsize=8)
    drawn, stored = io.BytesIO(), io.BytesIO()
    figure.savefig(drawn, format="png")
    description = PngImagePlugin.PngInfo()
    description.add_itxt("Description", alt)
    # A palette makes the stored notebooks a third of the size.
    image = Image.open(drawn).convert("RGB").quantize(method=Image.Quantize.MAXCOVERAGE)
    image.save(stored, format="png", pnginfo=description, optimize=True)
    display(
        {"image/png": base64.b64encode(stored.getvalue()).decode(), "text/plain": alt},
        raw=True,
        metadata={
            "image/png": {"width": round(100 * figure.get_figwidth())},
            "scrapbook": {"name": name, "mime_prefix": ""},
        },
    )


def source(*functions: Callable[..., object]) -> None:
    """Display the library's own source for some functions."""
    code = "\n\n".join(inspect.getsource(function) for function in functions)
    display(Markdown(f"````python\n{code}````"))


class Claim(NamedTuple):
    """One row of the scorecard."""

    claim: str
    #: What the paper reports, or "" for a question that it does not ask.
    published: str
    ours: str
    #: The test that decides the verdict, in words.
    rule: str
    #: The outcome of that test; ``None`` where the evidence cannot decide.
    holds: bool | np.bool_ | None


def score(*claims: Claim) -> None:
    """Display claims with their verdicts, and store them for the scorecard page."""
    rows = [
        {
            "Claim": claim.claim,
            "Published": claim.published,
            "Ours": claim.ours + (" (quick mode)" if QUICK else ""),
            "Rule": claim.rule,
            "Verdict": "Open" if claim.holds is None else "Holds" if claim.holds else "Differs",
        }
        for claim in claims
    ]
    table = pd.DataFrame(rows)
    bundle = {
        "text/html": table.to_html(index=False, border=0, classes="scorecard"),
        "text/plain": table.to_csv(index=False, sep="|"),
    }
    display(bundle, raw=True, metadata={"scorecard": rows})
