"""Numerical checks of "Early-stopped neural networks are consistent", and of your own lemmas.

Names load on first use, so importing the package does not import JAX.
"""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from . import bounds as bounds
    from . import checks as checks
    from . import data as data
    from . import experiments as experiments
    from . import io as io
    from . import metrics as metrics
    from . import reference as reference
    from . import report as report
    from . import sklearn as sklearn
    from . import suprema as suprema
    from . import testing as testing
    from ._bound import Bound as Bound
    from ._claims import Claim as Claim
    from ._claims import Inequality as Inequality
    from ._claims import Range as Range
    from ._claims import Result as Result
    from ._claims import Verdict as Verdict
    from ._claims import falsify as falsify
    from ._claims import replay as replay
    from ._claims import scaling as scaling
    from ._claims import tighten as tighten
    from ._claims import verify as verify
    from ._features import empirical_kernel as empirical_kernel
    from ._features import features as features
    from ._features import limit_kernel as limit_kernel
    from ._features import linearized as linearized
    from ._network import Network as Network
    from ._network import init_network as init_network
    from ._train import Run as Run
    from ._train import train as train
    from ._train import train_limit as train_limit
    from .experiments import certify as certify

__version__ = "0.1.0"

_SUBMODULES = (
    "bounds",
    "checks",
    "data",
    "experiments",
    "io",
    "metrics",
    "report",
    "reference",
    "suprema",
    "testing",
)
_EXPORTS = {
    "_bound": ("Bound",),
    "_claims": (
        "Claim",
        "Inequality",
        "Range",
        "Result",
        "Verdict",
        "falsify",
        "replay",
        "scaling",
        "tighten",
        "verify",
    ),
    "_features": ("empirical_kernel", "features", "limit_kernel", "linearized"),
    "_network": ("Network", "init_network"),
    "_train": ("Run", "train", "train_limit"),
    "experiments": ("certify",),
}
_HOME = {name: module for module, names in _EXPORTS.items() for name in names}

if not TYPE_CHECKING:  # hidden, so that type checkers still catch a misspelt name
    __all__ = sorted([*_SUBMODULES, *_HOME])

    def __getattr__(name: str) -> object:
        if name in _SUBMODULES or name == "sklearn":  # an extra, so `import *` leaves it out
            return importlib.import_module(f".{name}", __name__)
        if name in _HOME:
            return getattr(importlib.import_module(f".{_HOME[name]}", __name__), name)
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")

    def __dir__() -> list[str]:
        return [*__all__, "__version__"]
