"""Questions about many variants of one claim."""

from ._constant import ConstantFit as ConstantFit
from ._constant import ConstantFitter as ConstantFitter
from ._constant import fit_constant as fit_constant
from ._power_law import Fit as Fit
from ._scaling import Scaling as Scaling
from ._scaling import scaling as scaling
from ._sweep import Sweep as Sweep
from ._sweep import Sweeper as Sweeper
from ._sweep import sweep as sweep
from ._trend import Trend as Trend
from ._variants import Row as Row
