"""What all commands share: errors, JSON and the console."""

import contextlib
import json
import math
import sys
from collections.abc import Iterator, Mapping
from typing import Annotated, Any

import typer
from rich import box
from rich.console import Console
from rich.table import Column, Table

JsonFlag = Annotated[bool, typer.Option("--json", help="Print one JSON object instead of a table.")]
Seed = Annotated[int, typer.Option(min=0, help="The seed of the random draws.")]


@contextlib.contextmanager
def bad_input_exits() -> Iterator[None]:
    """Turn the library's input errors into one message and exit status 2."""
    try:
        yield
    except (ValueError, OSError) as error:
        print(f"Error: {error}", file=sys.stderr)
        raise typer.Exit(2) from None


def console() -> Console:
    """Markup is off, so users' text stays text. Style a cell with `rich.text.Text`."""
    width = None if sys.stdout.isatty() else 120
    return Console(markup=False, emoji=False, highlight=False, width=width)


def plain_table(*columns: Column | str) -> Table:
    return Table(
        *columns, box=box.SIMPLE_HEAD, pad_edge=False, show_edge=False, collapse_padding=True
    )


def figure(value: float | None, digits: int = 3) -> str:
    return "–" if value is None else f"{value:.{digits}g}"


def _strict(value: Any) -> Any:
    if isinstance(value, Mapping):
        return {key: _strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_strict(item) for item in value]
    if hasattr(value, "tolist"):
        return _strict(value.tolist())
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(**fields: Any) -> None:
    """One strict JSON object, with null for what is not finite."""
    print(json.dumps(_strict({"format": 1, **fields}), indent=2, allow_nan=False))
