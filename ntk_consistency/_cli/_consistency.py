"""`ntk-consistency consistency`."""

from typing import Annotated, Any

import typer

from ._experiment import (
    RISK_COLUMNS,
    PlotFile,
    Seeds,
    new_table,
    plotting,
    risk_cells,
    risk_fields,
)
from ._output import JsonFlag, Seed, console, print_json


def consistency(
    distribution: Annotated[
        list[str] | None,
        typer.Option(help="constant, sigmoid, sine or step. Repeat for more. Default: all."),
    ] = None,
    n: Annotated[
        list[int] | None,
        typer.Option("--n", help="A sample size. Repeat for more. Default: 256 1024 4096 16384."),
    ] = None,
    width: Annotated[
        list[int] | None,
        typer.Option(help="A real network's width. Repeat for more. Default: 64 1024."),
    ] = None,
    limit_only: Annotated[bool, typer.Option("--limit-only", help="No real networks.")] = False,
    xi: Annotated[float, typer.Option(help="Train for n^(1 - xi)/8 steps.")] = 0.25,
    step_factor: Annotated[float, typer.Option(help="Multiply the steps by this.")] = 1.0,
    seeds: Seeds = 4,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    plot: PlotFile = None,
) -> None:
    """Show the excess risks falling with the sample size, on Corollary 2.3's schedule."""
    from .. import experiments

    options = {"xi": xi, "step_factor": step_factor, "seeds": seeds, "seed": seed}
    with plotting(plot) as draw:
        if width and limit_only:
            raise ValueError("--limit-only runs no real networks. Leave out it or --width.")
        grids = {"sizes": n, "widths": [] if limit_only else width}
        given: dict[str, Any] = {name: grid for name, grid in grids.items() if grid is not None}
        result = experiments.consistency(
            distributions=distribution, progress=True, **given, **options
        )
        rows = [
            ({"distribution": name, "width": m, "n": size, "steps": result.steps[at]}, risks, at)
            for name, by_width in result.risks.items()
            for m, risks in by_width.items()
            for at, size in enumerate(result.sizes)
        ]
        if as_json:
            results = [label | risk_fields(risks, at) for label, risks, at in rows]
            print_json(parameters=options, results=results)
        else:
            table = new_table("distribution", "width", "n", "steps", *RISK_COLUMNS)
            for label, risks, at in rows:
                if at == 0:
                    table.add_section()
                cells = ["∞" if value is None else str(value) for value in label.values()]
                table.add_row(*cells, *risk_cells(risks, at))
            console().print(table)
            console().print(f"\nMeans over {seeds} seeds ± one standard error.", style="dim")
        draw(result)
