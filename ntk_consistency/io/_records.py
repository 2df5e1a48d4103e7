"""The package's own classes that a file can hold, by their names in the format."""

from .._claims import (
    Bound,
    ConstantFit,
    Evidence,
    Fit,
    Line,
    Means,
    Point,
    Result,
    Row,
    Scaling,
    Sweep,
    Tail,
    Trend,
    Witness,
)
from .._model import Linearized, Network
from .._train import LimitPredictor, Run
from ..sets import Law

RECORDS: dict[str, type] = {
    "Bound": Bound,
    "ConstantFit": ConstantFit,
    "Evidence": Evidence,
    "Fit": Fit,
    "Law": Law,
    "LimitPredictor": LimitPredictor,
    "Line": Line,
    "Linearized": Linearized,
    "Means": Means,
    "Network": Network,
    "Point": Point,
    "Result": Result,
    "Row": Row,
    "Run": Run,
    "Scaling": Scaling,
    "Sweep": Sweep,
    "Tail": Tail,
    "Trend": Trend,
    "Witness": Witness,
}
