"""A proof's ledger as a figure: one bar for each step."""

import math
import textwrap
from typing import Any

import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._claims import Line, Result, Verdict
from ._axes import FAINT, LARGEST, MEASURED, PROMISED, WIDTH, NothingToDraw
from ._figure import printable

_ROW_INCHES, _MARGIN_INCHES, _NAME_LETTERS, _MOST_ROWS = 0.3, 0.6, 24, 60
_LOOKS: dict[Verdict, dict[str, Any]] = {
    Verdict.holds: {"color": MEASURED},
    Verdict.refuted: {"color": PROMISED, "hatch": "////", "edgecolor": "white"},
}


def draw_ledger(figure: Figure, result: Result) -> str:
    """Ratios mislead where a term is not positive, so then the bars are differences."""
    rows = [*enumerate(zip(result.ledger, result.steps, strict=True), start=1)]
    if len(rows) > _MOST_ROWS:
        rows = sorted(sorted(rows, key=lambda row: -_interest(*row[1]))[:_MOST_ROWS])
    lines = [line for _, (line, _) in rows]
    measured = [line for line in lines if abs(line.slack) < LARGEST]
    if not measured:
        raise NothingToDraw("No term of the proof could be measured.")
    is_single = result.conclusion is not None
    with_factor = sum(map(_has_a_factor, measured))
    by_factor = with_factor == len(measured) if is_single else 2 * with_factor >= len(measured)

    figure.set_size_inches(WIDTH, _MARGIN_INCHES + _ROW_INCHES * max(len(rows), 2))
    axes = figure.subplots()
    for place, (_, (line, step)) in enumerate(rows):
        is_drawn = _has_a_factor(line) if by_factor else line in measured
        label = f"×{line.factor:.3g}" if by_factor and is_drawn else f"{line.slack:+z.3g}"
        label = "=" if line.relation == "=" and step.verdict != Verdict.refuted else label
        label = label if line in measured else "not measured"
        label += ", false" * (step.verdict == Verdict.refuted)
        start, end = _span(line, by_factor=by_factor, is_single=is_single)
        if is_drawn:
            look: dict[str, Any] = _LOOKS.get(step.verdict, {"color": FAINT})
            axes.barh(place, end - start, left=start, height=0.6, linewidth=0, **look)
            axes.plot([end], [place], "|", color=look["color"], markersize=13)
        beside = {"xycoords": ("axes fraction", "data"), "textcoords": "offset points"}
        colour = PROMISED if step.verdict == Verdict.refuted else "black"
        axes.annotate(label, (1, place), (4, 0), va="center", color=colour, **beside)
    names = [_short(f"{number}. {line.name}") for number, (line, _) in rows]
    axes.set_yticks(np.arange(len(rows)), names, parse_math=False, fontsize=7)
    axes.set_ylim(len(rows) - 0.5, -0.5)
    axes.grid(axis="y", visible=False)
    axes.tick_params(axis="y", length=0)
    axes.use_sticky_edges = False
    axes.set_xscale("log" if by_factor and with_factor else "linear")
    _tick_sparsely(axes)
    lost = "factor lost" if by_factor else "slack lost"
    axes.set_xlabel("size of the term" if is_single else lost)
    left_out = len(result.ledger) - len(rows)
    caption = (
        f"Each bar runs from one term to the next, on {lines[0].place}. Beside it is the {lost}."
        if is_single
        else f"The {lost} at each step, where its chain is tightest."
    )
    return caption + f" The {left_out} steps that lose least are left out." * bool(left_out)


def _tick_sparsely(axes: Axes) -> None:
    """The names leave the axis little room."""
    low, high = axes.get_xlim()
    is_wide = axes.get_xscale() == "log" and high > 30 * low
    locator = ticker.LogLocator(numticks=8) if is_wide else ticker.MaxNLocator(3, steps=[1, 2, 5])
    ticks = [tick for tick in locator.tick_values(low, high) if low <= tick <= high]
    axes.set_xticks(ticks := ticks[:: -(-len(ticks) // 3) or 1])
    axes.minorticks_off()
    if not is_wide:
        axes.set_xticklabels([f"{tick:z.6g}" for tick in ticks])


def _has_a_factor(line: Line) -> bool:
    return line.factor is not None and all(
        1 / LARGEST < x < LARGEST for x in (line.before, line.after)
    )


def _span(line: Line, *, by_factor: bool, is_single: bool) -> tuple[float, float]:
    if is_single:
        return line.before, line.after
    return (1.0, line.factor or 1.0) if by_factor else (0.0, line.slack)


def _interest(line: Line, step: Result) -> float:
    return math.inf if step.verdict == Verdict.refuted else line.factor or 1.0


def _short(name: str) -> str:
    return textwrap.fill(printable(name), _NAME_LETTERS, max_lines=2, placeholder="…")
