"""The package's own classes that a file can hold, by their names in the format."""

from .._bound import Bound
from .._claims import Fit, Result, Scaling, Witness
from .._network import Network
from .._train import LimitPredictor, Run

RECORDS: dict[str, type] = {
    "Bound": Bound,
    "Fit": Fit,
    "LimitPredictor": LimitPredictor,
    "Network": Network,
    "Result": Result,
    "Run": Run,
    "Scaling": Scaling,
    "Witness": Witness,
}
