"""A hunt: it nominates one instance, which is then judged on draws that the hunt never saw."""

import dataclasses
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any, NamedTuple, Self

from ..._support import progress_bar
from .._methods import Point, Request, Verdict, default_draws, divergence
from .._program import derived_seed, program_of
from .._result import Result
from .._run import run
from .._statement import Claim, for_host, name_of, plain, with_fields
from ._deeper import chosen_for_depth, deepened, split_again
from ._evolution import BUDGET, Evolution
from ._space import Setting, Space
from ._survey import Visit, peaks_of, survey
from ._trial import Skip, Trial, drawn_trial, screening_draws

Simplify = Callable[[Space, Setting, Result, Request], tuple[Setting, Result]]


class Place(NamedTuple):
    """Some draws of one instance."""

    claim: Claim
    values: Mapping[str, Any]  # of the fields that vary
    seed: int
    draws: int

    @classmethod
    def of(cls, result: Result) -> Self:
        assert result.claim is not None
        return cls(result.claim, result.evidence.instance or {}, result.seed, result.draws)


class Hunt:
    """Callers enter `claim_settings`. With `by_level` it seeks the least looseness alone."""

    def __init__(
        self,
        space: Space,
        request: Request,
        *,
        budget: int = BUDGET,
        by_level: bool = False,
        evolution: Evolution | None = None,
    ) -> None:
        self._space, name, show = space, name_of(space.claim), request.progress
        is_quantified = space.is_quantified or request.is_quantified
        self._request = request = dataclasses.replace(request, is_quantified=is_quantified)
        evolution = evolution or Evolution(space, request, budget=budget, by_level=by_level)
        self._evolved, self._refutation = evolution.ranked(), None
        positions = self._evolved.positions if self._evolved else []
        with progress_bar(f"searching {name}", len(positions) or budget, show=show) as advance:
            self._survey = survey(space, positions, request=request, budget=budget, advance=advance)

        visits = self._visits = list(self._survey.visits)
        is_settled = (
            not visits or visits[-1].trial.is_decisive or request.method == "draws" or by_level
        )
        if places := [] if is_settled else chosen_for_depth(visits, request):
            with progress_bar(f"climbing {name}", len(places), show=show) as advance:
                self._visits, self._refutation = deepened(visits, places, request, advance)
        self.nominee = self._nominee(by_level) if visits else None

    @property
    def claim(self) -> Claim:
        """The worst instance, or one that says why there is none."""
        if self.nominee is not None:
            return self.nominee.claim
        first = self._survey.first_skipped
        skipped = first.get(Skip.no_promise) or first.get(Skip.hypothesis) or first[Skip.rejected]
        if skipped.reason == Skip.rejected:
            where = "its fields" if self._space.quantified else "`over`"
            raise ValueError(
                f"{name_of(skipped.claim)} rejected every point of {where}. Change its values. "
                f"The first error: {skipped.error}"
            ) from skipped.error
        return skipped.claim

    def _nominee(self, by_level: bool) -> Visit:
        if self._refutation:
            return self._refutation[0]
        visits = self._visits
        if by_level:
            return visits[0] if self._evolved else max(visits, key=lambda x: x.trial.nearness)
        is_ranked = all(not x.trial.is_decisive and x.trial.method != "splitting" for x in visits)
        if self._evolved and is_ranked:  # on more draws than they have had here
            return next((x for x in visits if x.trial.nearness > -math.inf), visits[0])
        return _best_of(visits, self._request)

    def result(self, request: Request | None = None, simplify: Simplify | None = None) -> Result:
        """The verdict at the nominee, by default under the hunt's own request.

        If `simplify` gives another instance for it, that becomes the nominee.
        """
        request = request or self._request
        if self.nominee is None:
            draws = request.draws or screening_draws(program_of(self.claim))
            result = run(self.claim, dataclasses.replace(request, draws=draws, method="draws"))
            verdict = Verdict.inconclusive if result.verdict == Verdict.holds else result.verdict
            outcome = (
                "No point could be tested, so nothing was searched. Change the fields' values."
            )
            return self.described(dataclasses.replace(result, verdict=verdict), outcome)
        if self._refutation:
            result = self._refutation[1]
            outcome = "Found by a search over the parameters and the draws together."
        else:
            result, outcome = _confirmed(self.nominee, request)
        if simplify is not None:
            setting, result = simplify(self._space, self.nominee.setting, result, request)
            claim = with_fields(self._space.claim, **setting.values)
            self.nominee = self.nominee._replace(setting=setting, claim=claim)
        if request.is_quantified and (tighter := self._tighter_than(result)):
            result = dataclasses.replace(result, looseness=1 / (1 + tighter.trial.nearness))
        return self.described(result, outcome, is_counted=bool(self._refutation))

    def tightest(self, result: Result) -> Place:
        """Where the looseness of the hunt's result was measured."""
        if (visit := self._tighter_than(result)) is None:
            return Place.of(result)
        return Place(visit.claim, visit.setting.values, visit.trial.seed, visit.trial.draws)

    def _tighter_than(self, result: Result) -> Visit | None:
        """The instance that fails most often for its q need not be the one with the least room."""
        visits = [
            visit
            for visit in self._visits
            if visit.trial.method == "draws" and -1 < visit.trial.nearness <= 0
            if visit.bound.failure_probability * visit.trial.draws >= 4
            if 1 / (1 + visit.trial.nearness) <= (result.looseness or math.inf)
        ]
        tightest = max(visits, key=lambda visit: visit.trial.nearness, default=None)
        return tightest if result.verdict == Verdict.holds else None

    def described(self, result: Result, outcome: str = "", *, is_counted: bool = False) -> Result:
        """With what the hunt tried."""
        evaluations = sum(visit.trial.evaluations for visit in self._visits)
        evaluations += self._evolved.evaluations if self._evolved else 0
        details: dict[str, Any] = {
            "evaluations": evaluations + (0 if is_counted else result.evidence.evaluations),
            "points": tuple(map(_as_point, self._visits)),
        }
        if self._space.quantified and self.nominee:
            details["quantified"], details["instance"] = self._space.described(self.nominee.setting)
        return dataclasses.replace(
            result,
            notes=(*filter(None, [outcome]), *self._account(), *result.notes),
            evidence=dataclasses.replace(result.evidence, **details),
        )

    def _account(self) -> list[str]:
        found, visits = self._survey, self._visits
        measured = "1 point" if len(visits) == 1 else f"{len(visits)} points"
        methods = [visit.trial.method for visit in visits]
        for method in ("search", "splitting"):
            if method in methods:
                measured += f" ({methods.count(method)} also by {method})"
        screened = f"screened {self._evolved.instances:,} instances and " if self._evolved else ""
        skips = ", ".join(f"{count} that {reason.value}" for reason, count in found.skipped.items())
        names = ", ".join(self._space.names)
        skipped = skips and f", and skipped {skips}"
        notes = [f"The search over {names} {screened}measured {measured}{skipped}."]
        if rejected := found.first_skipped.get(Skip.rejected):
            notes.append(f"The first rejection: {rejected.error}")
        if with_nan := sum(visit.trial.has_nan for visit in visits):
            notes.append(
                f"At {with_nan} points some draws gave NaN or overflowed, which may hide a failure."
            )
        return notes


def _as_point(visit: Visit) -> Point:
    parameters = {name: plain(value) for name, value in visit.setting.values.items()}
    return Point(parameters=parameters, nearness=visit.trial.nearness, method=visit.trial.method)


def _best_of(visits: Sequence[Visit], request: Request) -> Visit:
    """The best point. One that only looks bad may have been lucky, so rivals are tried again."""
    peaks = peaks_of(visits)
    best = visits[peaks[0]]
    if best.trial.is_decisive or best.trial.method == "exact":
        return best
    best_few = sorted(range(len(visits)), key=lambda at: visits[at].trial.rank, reverse=True)[:4]
    rivals = [
        _tried_again(visits[place], derived_seed(request.seed, 2, place), request)
        for place in dict.fromkeys([*peaks, *best_few])
    ]
    return max(rivals, key=lambda visit: visit.trial.rank)


def _tried_again(visit: Visit, seed: int, request: Request) -> Visit:
    trial: Trial | Skip = visit.trial
    if visit.trial.method == "splitting" and visit.trial.evidence:
        trial = split_again(visit, seed, request.effort)
    elif visit.trial.method in ("draws", "mean"):
        program = program_of(
            visit.claim, visit.bound, mesh=request.mesh, is_quantified=request.is_quantified
        )
        before = visit.trial.draws
        draws = min(8 * before, max(before, program.claim.max_draws))
        trial = drawn_trial(program, seed=seed, draws=draws)
    return visit._replace(trial=trial) if isinstance(trial, Trial) else visit


def _confirmed(visit: Visit, request: Request) -> tuple[Result, str]:
    """The verdict at the nominated point, and a sentence on how it came about."""
    trial, q, changes = visit.trial, visit.bound.failure_probability, {}
    if not request.is_quantified:  # which would draw until it is decided
        draws = request.draws or _confirming_draws(visit, request.alpha)
        is_beyond_the_draws = trial.method != "exact" and draws is not None and 0 < q * draws < 20
        changes = {
            "draws": draws,
            "method": "splitting" if is_beyond_the_draws and trial.can_go_deeper else "auto",
        }
    result = run(visit.claim, dataclasses.replace(request, **changes))
    if result.verdict == Verdict.refuted:
        confirmation = ", and confirmed on fresh draws" if result.draws > 1 else ""
        return result, f"Found by search{confirmation}."
    if trial.evidence == math.inf:  # where q = 0, a violated draw is no false alarm
        own = dataclasses.replace(request, seed=trial.seed, draws=trial.draws, method="draws")
        if (repeated := run(visit.claim, own)).verdict == Verdict.refuted:
            return (
                repeated,
                "Fresh draws did not repeat the violation, so these are the search's own.",
            )
    if request.is_quantified:
        return result, "This is the worst instance that was found, and a worse one may exist."
    return result, "This is the nearest miss."


def _confirming_draws(visit: Visit, alpha: float) -> int | None:
    host, trial, q = for_host(visit.claim), visit.trial, visit.bound.failure_probability
    usual = default_draws(host, q)
    if trial.method == "mean":
        return None  # it draws until the question is decided
    if trial.method == "exact":  # the formula decides; the draws test it and give a witness
        few = screening_draws(program_of(host, visit.bound))
        wanted = min(10 / trial.rate, 8 * few) if trial.evidence else few
        return min(usual, max(math.ceil(wanted), few))
    twice = min(usual, 2 * trial.draws)
    if not trial.evidence or trial.method != "draws" or trial.rate == 1:
        return twice
    # Several times what would just do, as the rate that won a search is an overestimate.
    wanted = 8 * -math.log(alpha) / divergence(trial.rate, q) if q else 20 / trial.rate
    return math.ceil(max(twice, min(wanted, host.max_draws, 64 * trial.draws)))
