"""`ntk-consistency mnist` and `ntk-consistency certify`."""

from pathlib import Path
from typing import Annotated, Any

import typer

from ._experiment import PlotFile, new_table, plotting
from ._output import JsonFlag, Seed, console, figure, print_json

Data = Annotated[
    Path, typer.Option(help="A folder of IDX files, such as MNIST's, or an .npz file.")
]
Classes = Annotated[
    tuple[int, int] | None,
    typer.Option(metavar="A B", help="Two labels. Default: 1 5, then 3 5, as in the paper."),
]
Width = Annotated[
    int | None, typer.Option(metavar="M", help="The number of units. Default: the wide limit.")
]
Ratio = Annotated[float, typer.Option(help="Train until R/sqrt(n) reaches this.")]
MaxSteps = Annotated[int, typer.Option(help="Stop after this many steps at the latest.")]
Download = Annotated[
    bool, typer.Option("--download", help="First fetch MNIST into the --data folder.")
]


def mnist(
    data: Data,
    classes: Classes = None,
    width: Width = None,
    ratio: Ratio = 0.5,
    max_steps: MaxSteps = 50_000,
    download: Download = False,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    plot: PlotFile = None,
) -> None:
    """Train frozen features on two digits, and print the test risk beside the paper's."""
    from .. import experiments

    options = {"width": width, "ratio": ratio, "max_steps": max_steps, "seed": seed}
    with plotting(plot) as draw:
        runs = experiments.mnist(data, classes=classes, download=download, progress=True, **options)
        if as_json:
            print_json(parameters=options, results=[_record(run) for run in runs])
        else:
            table = new_table(
                "classes", "n", "steps", "R/√n", "train risk", "test error", "test risk", "paper"
            )
            for run in runs:
                values = run.ratio, run.train_risk, run.test_error, run.test_risk, run.paper_risk
                table.add_row(_pair(run), str(run.n), str(run.steps), *map(figure, values))
            _print(table, runs)
        draw(runs)


def certify(
    data: Data,
    classes: Classes = None,
    width: Width = None,
    ratio: Ratio = 0.1,
    max_steps: MaxSteps = 50_000,
    delta: Annotated[float, typer.Option(help="The chance that a bound may fail.")] = 0.05,
    download: Download = False,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    plot: PlotFile = None,
) -> None:
    """Train frozen features briefly, and bound their test error from the training data alone."""
    from .. import experiments

    options = {"width": width, "ratio": ratio, "max_steps": max_steps, "delta": delta, "seed": seed}
    with plotting(plot) as draw:
        runs = experiments.mnist(data, classes=classes, download=download, progress=True, **options)
        found = [(run, run.certificate) for run in runs if run.certificate]
        if as_json:
            names = "bound", "confidence", "assumptions", "terms", "margin"
            names += "paper_bound", "train_error"
            results = [
                _record(run) | {name: getattr(certificate, name) for name in names}
                for run, certificate in found
            ]
            print_json(parameters=options, results=results)
        else:
            table = new_table(
                "classes", "n", "steps", "train error", "test error", "certificate", "Lemma A.8"
            )
            for run, c in found:
                values = c.train_error, c.test_error, c.bound, c.paper_bound
                table.add_row(_pair(run), str(run.n), str(run.steps), *map(figure, values))
            _print(table, runs)
            first = found[0][1]
            out = console()
            out.print(f"\nEach bounds the error rate with confidence {first.confidence:.6g}, if:")
            for assumption in first.assumptions:
                out.print(f"- {assumption}")
        draw(runs)


def _pair(run: Any) -> str:
    return f"{run.classes[0]}, {run.classes[1]}"


def _record(run: Any) -> dict[str, Any]:
    names = "classes", "n", "width", "steps", "radius", "ratio", "reached"
    risks = "train_risk", "test_risk", "test_error", "paper_risk"
    return {name: getattr(run, name) for name in names + risks}


def _print(table: Any, runs: Any) -> None:
    out, width = console(), runs[0].width
    out.print(f"Frozen features, {'in the wide limit' if width is None else f'width {width}'}\n")
    out.print(table)
    for run in runs:
        if not run.reached:
            out.print(f"\nClasses {_pair(run)} stopped short of --ratio. Raise --max-steps.")
