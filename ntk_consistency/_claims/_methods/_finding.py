"""What a method adds to the evidence."""

import dataclasses
from collections.abc import Callable
from typing import NamedTuple

from .._program import Program
from ._evidence import Evidence, Request, Verdict, Witness
from ._sample import Sample


@dataclasses.dataclass(frozen=True, kw_only=True, eq=False)
class Finding:
    """What one method adds to those before it. What it leaves as `None`, they keep."""

    evidence: Evidence  # of this method alone
    verdict: Verdict | None = None
    notes: tuple[str, ...] = ()
    advice: tuple[str, ...] = ()  # notes that are shown only if this verdict decides
    looseness: float | None = None
    failure_interval: tuple[float, float] | None = None
    witness: Witness | None = None
    sample: Sample | None = None


class Method(NamedTuple):
    """A way to find evidence. Each function is given all that is known so far."""

    applies: Callable[[Program, Request, Finding], bool]
    run: Callable[[Program, Request, Finding], Finding]
