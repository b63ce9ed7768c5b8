"""A survival analysis as one self-contained web page."""

import base64
import io
from collections.abc import Iterator
from importlib.resources import files
from typing import NamedTuple

import jinja2
from matplotlib.figure import Figure

from paleosurv_lib.analyses.survival import SurvivalAnalysis
from paleosurv_lib.errors import count_reasons
from paleosurv_lib.plots.record import range_chart
from paleosurv_lib.plots.survival import cohort_effects, effects, predictive_survival
from paleosurv_lib.survival.predictive import predictive_check


class _Panel(NamedTuple):
    png: str
    caption: str


def survival_report(analysis: SurvivalAnalysis, *, title: str, seed: int = 0) -> str:
    """Write the estimates, figures, diagnostics and assumptions of an analysis as HTML."""
    fit, data = analysis.fit, analysis.data
    template = files(__package__).joinpath("survival_report.html").read_text(encoding="utf-8")
    return jinja2.Template(template, autoescape=True).render(
        title=title,
        fit=fit,
        summary=fit.summary.astype(object).where(fit.summary.notna(), None).to_dict("records"),
        species=len(data.table),
        censored=int(data.table["censored"].sum()),
        bin_width=analysis.bin_width,
        warnings=fit.notes,
        choices=data.notes,
        dropped=count_reasons(data.dropped).items(),
        panels=[_Panel(_encoded(figure), caption) for figure, caption in _figures(analysis, seed)],
    )


def _figures(analysis: SurvivalAnalysis, seed: int) -> Iterator[tuple[Figure, str]]:
    fit, width, record = analysis.fit, analysis.bin_width, analysis.data.record
    # The cohorts of a species table need not be ages, so only a record gets a time axis.
    dated_width, youngest = (record.bin_width, record.until) if record else (None, 0.0)
    yield effects(fit.summary), "Posterior means with 95% intervals."
    yield (
        range_chart(fit.design.species, bin_width=dated_width, youngest=youngest),
        "The data: each species' range, from its first bin to its last.",
    )
    yield (
        predictive_survival(predictive_check(fit, seed=seed), width),
        "The real survival curve over those of records simulated from the fit. Where the real "
        "curve leaves the band, the model misses something.",
    )
    if fit.design.cohorts.size:
        yield (
            cohort_effects(fit, dated_width, youngest),
            "Cohort effects with 80% intervals. Above zero, a cohort's species died sooner.",
        )


def _encoded(figure: Figure) -> str:
    png = io.BytesIO()
    figure.savefig(png, format="png")
    return base64.b64encode(png.getvalue()).decode()
