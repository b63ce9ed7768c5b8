"""The commands that analyse files or simulate."""

import json
import sys
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal

import typer
from typer import Argument, Option

from paleosurv_lib.read.columns import parse_column_map

NOT_CONVERGED = 3

Seed = Annotated[int, Option(min=0, max=2**32 - 1, help="The same seed gives the same result.")]
Out = Annotated[Path, Option(metavar="DIR", help="The folder for the results.")]
Trees = Annotated[Path, Argument(help="A Newick or NEXUS file of one or more trees.")]
SheetName = Annotated[
    str | None, Option(metavar="NAME", help="A workbook's sheet, or an R file's data frame.")
]
ColumnMap = Annotated[
    str | None,
    Option(metavar="A=B,C=D", help="What columns mean, as in max_ma=OLD,min_ma=YOUNG."),
]
BurnIn = Annotated[
    float | None,
    Option(metavar="FRACTION", help="Trees to drop from the start; 0.25 of a raw chain."),
]
_ABUNDANCE = Option(metavar="CSV", help="A table with one row a species.")
_COLUMN = Option(metavar="NAME", help="Its column of abundances or range sizes.")


def keywords(options: Mapping[str, Any], **changes: object) -> dict[str, Any]:
    """Turn a command's options into the library's keywords, which have the same names."""
    given = {name: value for name, value in options.items() if name not in ("file", "only", "out")}
    if "column_map" in given:
        given["column_map"] = parse_column_map(given["column_map"])
    return given | changes


def exit_unless(converged: bool) -> None:
    """End with the status of a fit that has not converged, if this one has not."""
    if not converged:
        print("paleosurv: the fit has not converged, so do not rely on it", file=sys.stderr)
        raise typer.Exit(NOT_CONVERGED)


def shape(
    tree: Trees,
    abundance: Annotated[Path | None, _ABUNDANCE] = None,
    column: Annotated[str | None, _COLUMN] = None,
    only: Annotated[
        Literal["beta"] | None, Option(help="The balance alone, which needs no dates.")
    ] = None,
    sheet: SheetName = None,
    column_map: ColumnMap = None,
    burn_in: BurnIn = None,
    seed: Seed = 0,
    out: Out = Path("results/shape"),
) -> None:
    """Estimate a tree's beta, alpha and, with abundances, eta."""
    options = dict(locals())
    from paleosurv_lib.analyses.outputs import Outputs, report
    from paleosurv_lib.analyses.shape import analyse_shape

    outputs = Outputs("shape", options, ["summary.csv", "pooled.csv", "dropped.csv", "shape.png"])
    result = analyse_shape(**keywords(options, only_beta=bool(only), progress=sys.stderr.isatty()))
    if (trees := result.summary["tree"].nunique()) > 1:
        print(f"Pooled over {trees:,} trees; summary.csv has each one.\n")
    report(result.table(), result.notes, result.dropped)
    outputs.write(
        result.files(),
        converged=result.converged,
        notes=result.notes,
    )
    exit_unless(result.converged)


def loss(
    tree: Trees,
    abundance: Annotated[
        Path, Option("--abundance", "--table", metavar="CSV", help=_ABUNDANCE.help)
    ],
    column: Annotated[str | None, _COLUMN] = None,
    status: Annotated[
        str | None, Option(metavar="NAME", help="Or its column of Red List categories.")
    ] = None,
    scale: Annotated[
        Literal["edge2", "century"], Option(help="The categories' chances of extinction.")
    ] = "edge2",
    unassessed: Annotated[
        Literal["vulnerable", "typical", "safe", "critical"],
        Option(help="How species that are Data Deficient or have no category are scored."),
    ] = "vulnerable",
    sheet: SheetName = None,
    column_map: ColumnMap = None,
    burn_in: BurnIn = None,
    seed: Seed = 0,
    out: Out = Path("results/loss"),
) -> None:
    """Find a real tree's PD loss and, from Red List categories, which species to save."""
    options = dict(locals())
    from paleosurv_lib.analyses.loss import LOSS_FILES, PRIORITY_FILES, analyse_loss
    from paleosurv_lib.analyses.outputs import Outputs, report

    outputs = Outputs("loss", options, LOSS_FILES if status is None else PRIORITY_FILES)
    result = analyse_loss(**keywords(options))
    report(result.table(), result.notes, result.dropped)
    outputs.write(result.files(), notes=result.notes)


def simulate(
    beta: Annotated[float, Option(help="Balance, above -2; 0 is Yule's.")] = 0.0,
    alpha: Annotated[float, Option(help="Below 0, small clades are old; 1 is Yule's.")] = 1.0,
    eta: Annotated[float, Option(help="Above 1, small clades hold rare species.")] = 1.0,
    tips: Annotated[int, Option(help="Species in each tree.")] = 100,
    trees: Annotated[int, Option(help="Trees to simulate.")] = 1000,
    depths: Annotated[Literal["yule", "kingman"], Option(help="How nodes are dated.")] = "yule",
    order: Annotated[Literal["rarest", "random"], Option(help="Who dies first.")] = "rarest",
    seed: Seed = 0,
    out: Out = Path("results/simulate"),
) -> None:
    """Simulate ranked trees and their loss of PD."""
    options = dict(locals())
    from paleosurv_lib.analyses.outputs import Outputs, deciles, report
    from paleosurv_lib.plots.loss import loss_curve
    from paleosurv_lib.shapes.simulate import simulate_loss

    outputs = Outputs("simulate", options, ["pd_loss.csv", "pd_loss.png"])
    curve = simulate_loss(**keywords(options, progress=sys.stderr.isatty()))
    report(deciles(curve))
    outputs.write({"pd_loss.csv": curve, "pd_loss.png": loss_curve(curve).savefig})


def inspect(
    file: Annotated[Path, Argument(help="Occurrences, ranges, trees, or any table.")],
    ranges: Annotated[bool, Option("--ranges", help="Each row is a taxon's whole range.")] = False,
    sheet: SheetName = None,
    column_map: ColumnMap = None,
    burn_in: BurnIn = None,
) -> None:
    """Say what a file holds, as one JSON object."""
    options = dict(locals())
    from paleosurv_lib.read.inspect import inspect_file

    print(json.dumps(inspect_file(file, **keywords(options)), indent=2))
