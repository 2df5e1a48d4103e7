"""The one way in which studies run many variants of a claim."""

import dataclasses
from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from ..._support import progress_bar
from .._hunt import blaming
from .._result import Result
from .._statement import Claim, Plain, name_of, with_fields


class GridPoint(NamedTuple):
    values: Mapping[str, Any]  # of the fields that vary
    labels: Mapping[str, Plain]  # the same, as they are shown and saved


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Row:
    """One point of a grid: its `result`, or else the `error` that the claim raised there."""

    point: Mapping[str, Plain]
    result: Result | None = None
    error: str | None = None


def run_variants(
    claim: Claim,
    points: Sequence[GridPoint],
    measure: Callable[[Claim, int], Result],
    *,
    label: str,
    progress: bool,
    keep_going: bool,
) -> Iterator[Row]:
    """Yield each point's row as it ends. `measure` is given the variant, and its place.

    Variants whose `draw` has the same trace share one compiled program.
    """
    with progress_bar(label, len(points), show=progress) as advance:
        for place, point in enumerate(points):
            try:
                with blaming(name_of(claim), point.labels):
                    result = measure(with_fields(claim, **point.values), place)
                row = Row(point=point.labels, result=result)
            except Exception as error:
                if not keep_going:
                    raise
                row = Row(point=point.labels, error=f"{type(error).__name__}: {error}")
            yield row
            advance()
