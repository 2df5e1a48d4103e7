"""`ntk-consistency check`."""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from rich import box
from rich.table import Table
from rich.text import Text

from ._output import JsonFlag, Seed, bad_input_exits, console, figure, print_json

if TYPE_CHECKING:
    from .._claims import Result
    from ..checks._suite import Case, Skipped

_COLOURS = {"holds": "green", "refuted": "magenta", "inconclusive": "yellow"}


def check(
    names: Annotated[
        list[str] | None,
        typer.Argument(
            metavar="[NAME]...", help="Statements, such as LemmaA7 or A.10. All by default."
        ),
    ] = None,
    data: Annotated[
        Path | None, typer.Option(help="A folder of IDX files, such as MNIST, or an .npz file.")
    ] = None,
    classes: Annotated[
        tuple[int, int] | None,
        typer.Option(help="The two labels of --data to use; the first is +1."),
    ] = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
) -> None:
    """Check the paper's statements. Exit 0 if every verdict is the documented one, and 1 if not."""
    from ..checks import _suite
    from ..data import load_task

    with bad_input_exits():
        if classes is not None and data is None:
            raise ValueError("--classes chooses labels from --data. Pass --data PATH as well.")
        cases, skipped = _suite.select(names or []), []
        if data is not None:
            cases, skipped = _suite.on_task(cases, load_task(data, classes=classes))
        results = _suite.run(cases, seed=seed)

    if as_json:
        print_json(
            results=[_record(case, result) for case, result in zip(cases, results, strict=True)],
            skipped=[entry._asdict() for entry in skipped],
        )
    else:
        _print_table(cases, results, skipped)
    surprises = any(
        case.expected != result.verdict for case, result in zip(cases, results, strict=True)
    )
    raise typer.Exit(int(surprises))


def _record(case: "Case", result: "Result") -> dict[str, Any]:
    return {
        "name": result.name,
        "parameters": result.parameters,
        "verdict": result.verdict,
        "expected": case.expected,
        "vacuous": result.vacuous,
        "looseness": result.looseness,
        "draws": result.draws,
        "violations": result.violations,
        "undecided": result.undecided,
        "failure_probability": result.bound.failure_probability,
        "seed": result.seed,
        "notes": result.notes,
    }


def _print_table(
    cases: Sequence["Case"], results: Sequence["Result"], skipped: Sequence["Skipped"]
) -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True)
    table.add_column("statement", overflow="fold", min_width=14)
    table.add_column("instance", overflow="fold")
    table.add_column("verdict", no_wrap=True)
    table.add_column("violated", justify="right", no_wrap=True)
    table.add_column("looseness", justify="right", no_wrap=True)
    surprises = []
    for case, result in zip(cases, results, strict=True):
        verdict = Text(result.verdict, _COLOURS.get(result.verdict, "cyan"))
        if result.verdict != case.expected:
            verdict = Text(f"{result.verdict} (!)", "bold red")
            surprises.append(f"Expected '{case.expected}', but got {result}")
        table.add_row(
            result.name,
            case.label,
            verdict,
            f"{result.violations}/{result.draws}",
            figure(result.looseness) + ("*" if result.vacuous else " "),
        )
    out = console()
    if cases:
        out.print(table)
        out.print("\nlooseness: the factor by which the bound could shrink.", style="dim")
        out.print("*: vacuous, that is, no better than a trivial bound.", style="dim")
    for entry in skipped:
        out.print(f"{entry.name} ({entry.label}) does not apply: {entry.reason}")
    for surprise in surprises:
        out.print(f"\n{surprise}")
    out.print(
        f"\n{len(cases) - len(surprises)} of {len(cases)} verdicts are as expected.", style="bold"
    )
