"""`ntk-consistency falsify`."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer

from ._options import Draws, JsonFlag, Names, Over, ReportFile, Seed, Settings
from ._outputs import checked_output
from ._screen import Heading, Screen, screen_to_ourselves, verdict_cell
from ._status import bad_input_exits

if TYPE_CHECKING:
    from .._claims import Result
    from ._batch import Batch
    from ._selection import Instance

_LEGEND = {
    "verdict": "inconclusive means that nothing was found, which is not a proof.",
    "at": "the counterexample, or else the nearest miss.",
    "erratum": "the docs list this statement as false.",
}


def falsify(
    names: Names = None,
    over: Over = None,
    settings: Settings = None,
    budget: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="The most values of the fields to try.")
    ] = None,
    effort: Annotated[
        float | None, typer.Option(help="The search over draws, as a multiple of check's.")
    ] = None,
    draws: Draws = None,
    seed: Seed = 0,
    as_json: JsonFlag = False,
    report: ReportFile = None,
) -> None:
    """Hunt for counterexamples. The paper's statements bring their own wide ranges.

    Exit 1 if something is refuted that is not a documented erratum, and 0 if not.
    """
    with bad_input_exits(), screen_to_ourselves() as screen:
        from .. import _claims
        from .._support import as_number
        from ._batch import Batch
        from ._fields import assignments
        from ._selection import adjusted, own_instances, split_names

        files, statements = split_names(names or [])
        report = checked_output("--report", report, [path for path, _ in files])
        values, ranges = assignments("--set", settings), assignments("--over", over)
        effort = None if effort is None else as_number("--effort", effort, above=0)
        paper = _paper(statements) if statements or not files else []
        instances = adjusted(paper + own_instances(files, values, ranges), values, ranges)
        given = {"budget": budget, "effort": effort, "draws": draws}
        given = {name: value for name, value in given.items() if value is not None}
        is_alone = len(instances) == 1  # then the search's own bar says more

        def hunt(one: "Instance") -> "Result":
            options = {**one.options, **given, "seed": seed, "progress": is_alone}
            return _claims.falsify(one.claim, over=one.over or None, **options)

        batch = Batch(instances, hunt, is_surprise=_is_news, report=report)
        batch.run("searching", progress=not is_alone)
        if as_json:
            results = [
                _claims.figures_of(result)
                | {"label": one.label, "erratum": _is_erratum(one, result)}
                for one, result, _ in batch.finished
            ]
            screen.json(results=results, **batch.json_fields())
        else:
            _print_table(screen, batch)
        status = batch.close(title="Search for counterexamples", expected="no counterexample")
    raise typer.Exit(status)


def _paper(names: Sequence[str]) -> list["Instance"]:
    from ..checks import HUNTS, select
    from ._selection import Instance

    return [
        Instance(hunt.claim, hunt.label, over=hunt.over or {}, options=hunt.options)
        for hunt in select(names, among=HUNTS)
    ]


def _is_erratum(instance: "Instance", result: "Result") -> bool:
    """Whether the paper's statement was refuted in a form that the errata list."""
    if instance.file is not None or result.verdict != "refuted" or result.claim is None:
        return False
    from ..checks import is_erratum

    return is_erratum(result.claim)


def _is_news(instance: "Instance", result: "Result") -> bool:
    return result.verdict == "refuted" and not _is_erratum(instance, result)


def _print_table(screen: Screen, batch: "Batch") -> None:
    from .._claims import parameter_text

    finished = batch.finished
    if not finished:
        return
    rows = [
        [
            result.name,
            one.label,
            verdict_cell(result.verdict, is_surprise=is_news),
            parameter_text({name: result.parameters.get(name) for name in one.over}),
            "yes" if _is_erratum(one, result) else "",
        ]
        for one, result, is_news in finished
    ]
    names = Heading("statement", names=True), Heading("instance", names=True, wraps=True)
    screen.table(
        [*names, Heading("verdict"), Heading("at", wraps=True), Heading("erratum")],
        rows,
        legend=_LEGEND,
    )
    for _, result, _ in finished:
        if result.verdict != "inconclusive" or len(finished) == 1:
            screen.result(result)
    refuted = sum(row.result.verdict == "refuted" for row in finished)
    errata = refuted - sum(row.is_surprise for row in finished)
    summary = f"{refuted} of {len(finished)} refuted."
    if errata:
        summary += f" The errata document {errata} of them."
    screen.print("\n" + " ".join([summary, *batch.shortfall()]), style="bold")
