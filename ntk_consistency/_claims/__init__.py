"""Claims, their runner and their verdicts. Nothing here knows of networks."""

from ._claim import Claim as Claim
from ._inequality import Inequality as Inequality
from ._result import Result as Result
from ._result import Witness as Witness
from ._tighten import tighten as tighten
from ._verdict import Verdict as Verdict
from ._verify import replay as replay
from ._verify import verify as verify
