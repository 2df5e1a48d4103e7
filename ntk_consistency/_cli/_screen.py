"""Printing text, tables that stay readable at any width, and JSON."""

import contextlib
import json
import math
import os
import sys
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from rich import box
from rich.cells import cell_len
from rich.console import Console
from rich.padding import Padding
from rich.table import Table
from rich.text import Text

LOOSENESS = "the factor by which the bound could shrink."
_UNLIMITED = 10**6
_GAP = 2  # between columns
_NARROWEST_PROSE = 14
_COLOURS = {"holds": "green", "refuted": "magenta", "inconclusive": "yellow"}

Cell = str | Text


class Heading(NamedTuple):
    """A column. Those that `name` a row come first, and lead its block on a narrow terminal."""

    text: str
    names: bool = False
    wraps: bool = False
    is_number: bool = False


def numbers(*texts: str) -> list[Heading]:
    return [Heading(text, is_number=True) for text in texts]


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}g}"


class Screen:
    """Standard output as it is now. Markup is off, so users' text stays text."""

    def __init__(self) -> None:
        self.console = Console(file=sys.stdout, markup=False, emoji=False, highlight=False)
        if not (self.console.is_terminal or "COLUMNS" in os.environ):
            self.console.width = _UNLIMITED  # in a file or a pipe, a row or a sentence is one line

    def print(self, text: Cell, *, style: str | None = None) -> None:
        self.console.print(self._shown(text), style=style)

    def result(self, result: Any, lead: str = "") -> None:
        from .._claims import text_of

        self.print(f"\n{lead}{text_of(result, self.console.width)}")

    def json(self, **fields: Any) -> None:
        """One strict JSON object, with null for what is not finite."""
        text = json.dumps(_strict({"format": 1, **fields}), indent=2, allow_nan=False, default=str)
        print(text, file=self.console.file)

    def table(
        self,
        headings: Sequence[Heading],
        *sections: Sequence[Sequence[Cell]],
        legend: Mapping[str, str] | None = None,
    ) -> None:
        """Columns if they fit without cutting a word or a number, and otherwise a block a row.

        Empty columns are left out, and so are their lines of the legend.
        """
        kept = [at for at in range(len(headings)) if any(r[at] for rows in sections for r in rows)]
        headings = [headings[at]._replace(text=self._shown(headings[at].text).plain) for at in kept]
        shown = [[[self._shown(row[at]) for at in kept] for row in rows] for rows in sections]
        rows = [row for section in shown for row in section]
        if _least_width(headings, rows) <= self.console.width:
            self._columns(headings, shown)
        else:
            for row in rows:
                self._block(headings, row)
        if legend:
            lines = [f"{h.text}: {legend[h.text]}" for h in headings if h.text in legend]
            self.print("\n".join(["", *lines]), style="dim")

    def _columns(self, headings: Sequence[Heading], sections: list[list[list[Text]]]) -> None:
        table = Table(box=box.SIMPLE_HEAD, padding=(0, 1, 0, 0), show_edge=False, pad_edge=False)
        for heading in headings:
            side = "right" if heading.is_number else "left"
            table.add_column(Text(heading.text), justify=side, no_wrap=not heading.wraps)
        for section in sections:
            for row in section:
                table.add_row(*row)
            table.add_section()
        self.console.print(table)

    def _block(self, headings: Sequence[Heading], row: Sequence[Text]) -> None:
        cells = [(heading, cell) for heading, cell in zip(headings, row, strict=True) if cell]
        names = [
            Text.assemble(f"{heading.text} ", cell) if heading.is_number else cell
            for heading, cell in cells
            if heading.names
        ]
        self.console.print(Text(", ").join(names), style="bold")
        for heading, cell in cells:
            if not heading.names:
                line = Text.assemble(f"{heading.text}: ", cell)
                self.console.print(Padding(line, (0, 0, 0, 2), expand=False))

    def _shown(self, cell: Cell) -> Text:
        """As it will be written, so that widths are right, and with no control characters."""
        plain, style = (cell.plain, cell.style) if isinstance(cell, Text) else (cell, "")
        plain = "".join(c if c.isprintable() or c == "\n" else " " for c in plain)
        encoding = self.console.encoding
        return Text(plain.encode(encoding, "backslashreplace").decode(encoding), style)


def _least_width(headings: Sequence[Heading], rows: Sequence[Sequence[Text]]) -> int:
    """Rich narrows all columns that wrap to one width, and would cut a longer word."""
    columns = [
        (h.wraps, [h.text, *(row[at].plain for row in rows)]) for at, h in enumerate(headings)
    ]
    words = " ".join(cell for wraps, cells in columns if wraps for cell in cells).split()
    prose = max([_NARROWEST_PROSE, *map(cell_len, words)]) + 1  # the last column has no padding
    widths = [(wraps, max(map(cell_len, cells))) for wraps, cells in columns]
    return sum((min(width, prose) if wraps else width) + _GAP for wraps, width in widths) - _GAP


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


@contextlib.contextmanager
def screen_to_ourselves() -> Iterator[Screen]:
    """What a user's code prints goes to standard error, so that it cannot spoil the JSON."""
    screen = Screen()
    with contextlib.redirect_stdout(sys.stderr):
        yield screen


def verdict_cell(verdict: str, *, is_surprise: bool = False) -> Text:
    if is_surprise:
        return Text(f"{verdict} (!)", "bold red")
    return Text(str(verdict), _COLOURS.get(verdict, "cyan"))
