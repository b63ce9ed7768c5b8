"""The ``rates`` command."""

from pathlib import Path
from typing import Annotated, Literal

from typer import Argument, Option

from paleosurv_lib.cli.analyses import ColumnMap, Out, Seed, SheetName, keywords


def rates(
    file: Annotated[Path, Argument(help="Occurrences, or ranges.")],
    intervals: Annotated[
        str | None,
        Option(metavar="CSV|stages|epochs", help="The periods; by default those of the ages."),
    ] = None,
    rank: Annotated[
        Literal["species", "genus"] | None, Option(help="By default species, if any is named.")
    ] = None,
    subsample: Annotated[
        Literal["rarefaction", "coverage"] | None,
        Option(help="Draw equally from each period. It needs --quota."),
    ] = None,
    quota: Annotated[
        float | None, Option(metavar="Q", help="Finds to draw, or a coverage between 0 and 1.")
    ] = None,
    trials: Annotated[int, Option(help="Draws to average over.")] = 100,
    ranges: Annotated[
        bool, Option("--ranges", help="Each row is a first and a last appearance.")
    ] = False,
    to_present: Annotated[
        bool, Option("--to-present", help="Run the ranges of living taxa to the present.")
    ] = False,
    since: Annotated[float | None, Option(metavar="MA", help="The record's old edge.")] = None,
    until: Annotated[float | None, Option(metavar="MA", help="Its young edge.")] = None,
    sheet: SheetName = None,
    column_map: ColumnMap = None,
    seed: Seed = 0,
    out: Out = Path("results/rates"),
) -> None:
    """Count diversity, extinction and origination, with no model."""
    options = dict(locals())
    from paleosurv_lib.analyses.outputs import Outputs, report
    from paleosurv_lib.analyses.rates import analyse_rates
    from paleosurv_lib.read.periods import chart_rank

    if intervals is not None and not chart_rank(intervals):
        options["intervals"] = Path(intervals)
    outputs = Outputs("rates", options, ["rates.csv", "dropped.csv", "rates.png"])
    result = analyse_rates(file, **keywords(options))
    report(result.table(), result.notes, result.dropped)
    outputs.write(result.files(), rank=result.rank, notes=result.notes)
