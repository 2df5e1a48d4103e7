"""Claims, their runner and their verdicts. Nothing here knows of networks."""

from ._claim import Claim as Claim
from ._falsify import falsify as falsify
from ._inequality import Inequality as Inequality
from ._result import Result as Result
from ._result import Witness as Witness
from ._scaling import Fit as Fit
from ._scaling import Scaling as Scaling
from ._scaling import scaling as scaling
from ._space import Range as Range
from ._tighten import tighten as tighten
from ._verdict import Verdict as Verdict
from ._verify import replay as replay
from ._verify import verify as verify
