"""Gradient descent, at finite and infinite width."""

from ._dual import LimitPredictor as LimitPredictor
from ._loop import Run as Run
from ._public import train as train
from ._public import train_limit as train_limit
