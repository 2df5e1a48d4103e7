"""The mean, or the level that fails with probability q, of each side at one point."""

import numpy as np

from .._result import Result
from ._estimates import UNKNOWN, Estimate, is_within_reach, mean_of, upper_quantile


def is_one_computation(result: Result) -> bool:
    is_by_design = result.claim is not None and result.claim.default_draws == 1
    return result.draws == 1 and (is_by_design or result.evidence.quantified is not None)


def means_of(result: Result) -> tuple[Estimate, Estimate]:
    """For a bound in expectation they are those of one entry, the nearest to failing."""
    if (means := result.evidence.means) is None:
        return mean_of(result.lhs), mean_of(result.rhs)
    figures = means.lhs, means.lhs_error, means.rhs, means.rhs_error, means.counts
    lhs, lhs_error, rhs, rhs_error, count = (part.flat[means.nearest].item() for part in figures)
    return Estimate(lhs, lhs_error, count), Estimate(rhs, rhs_error, count)


def quantiles_of(result: Result) -> tuple[Estimate, Estimate]:
    """The level that lhs rises above with probability q, and the one that rhs falls below."""
    q = result.bound.failure_probability
    if result.bound.in_expectation:
        raise ValueError('A bound in expectation has no quantile. Pass statistic="mean".')
    if q >= 1:
        return UNKNOWN, UNKNOWN
    lhs, rhs = upper_quantile(result.lhs, q), upper_quantile(-result.rhs, q)
    rhs = rhs._replace(value=-rhs.value)
    is_fixed = [len(np.unique(side[~np.isnan(side)])) == 1 for side in (result.lhs, result.rhs)]
    if is_within_reach(q, result.draws) or is_one_computation(result):
        return lhs, rhs
    # Splitting, or a formula, gives the ratio of the sides there.
    looseness = result.looseness
    if is_fixed[1]:
        return (lhs._replace(value=rhs.value / looseness) if looseness else UNKNOWN), rhs
    if is_fixed[0]:
        return lhs, (rhs._replace(value=lhs.value * looseness) if looseness else UNKNOWN)
    return UNKNOWN, UNKNOWN
