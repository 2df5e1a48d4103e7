"""The ledger of a proof: where its slack is lost."""

import dataclasses
import math


@dataclasses.dataclass(frozen=True, kw_only=True)
class Line:
    """One step, with the sizes of its two terms.

    The lines of one chain are measured at one place, so their slacks add up to the chain's, and
    their factors multiply to its factor.

    Attributes:
        name: The step's name.
        chain: The key of its chain in the dict; empty for a single chain.
        relation: "≤", "≥" or "=".
        before: The term to its left; NaN if the chain's condition was never met.
        after: The term to its right.
        place: Where they were measured, in words.
    """

    name: str
    chain: str
    relation: str
    before: float
    after: float
    place: str

    @property
    def slack(self) -> float:
        """What the step gives away. It is negative if the step fails at this place."""
        return self.before - self.after if self.relation == "≥" else self.after - self.before

    @property
    def factor(self) -> float | None:
        """The greater term over the lesser, as the step claims; `None` unless both are positive."""
        if not (0 < self.before < math.inf and 0 < self.after < math.inf):
            return None
        return self.before / self.after if self.relation == "≥" else self.after / self.before
