"""An instance that `check` runs, and the ranges over which `falsify` attacks a statement."""

from collections.abc import Mapping
from types import MappingProxyType
from typing import Any, NamedTuple

from .._claims import Claim, Verdict


class Case(NamedTuple):
    claim: Claim
    expected: Verdict = Verdict.holds
    label: str = ""


class Hunt(NamedTuple):
    """The arguments of one call of `falsify`."""

    claim: Claim
    over: Mapping[str, Any]
    label: str = ""
    options: Mapping[str, Any] = MappingProxyType({})
