"""Assertions on claims, for pytest or any other runner."""

from typing import Any

from ._claims import Claim, Result, Verdict, verify

__all__ = ["assert_holds", "assert_refuted"]


def _assert_verdict(wanted: Verdict, claim: Claim, options: dict[str, Any]) -> Result:
    __tracebackhide__ = True
    result = verify(claim, **options)
    if result.verdict != wanted:
        raise AssertionError(f"Expected the verdict '{wanted}', but got\n{result}")
    return result


def assert_holds(claim: Claim, **options: Any) -> Result:
    """Fail unless `verify(claim, **options)` says `holds`. Returns the result."""
    __tracebackhide__ = True
    return _assert_verdict(Verdict.holds, claim, options)


def assert_refuted(claim: Claim, **options: Any) -> Result:
    """Fail unless `verify(claim, **options)` says `refuted`. Returns the result."""
    __tracebackhide__ = True
    return _assert_verdict(Verdict.refuted, claim, options)
