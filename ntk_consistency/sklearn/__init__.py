"""The paper's method as a scikit-learn classifier."""

try:
    import sklearn as _  # noqa: F401
except ModuleNotFoundError as error:
    raise ModuleNotFoundError(
        "ntk_consistency.sklearn needs scikit-learn. Install it with `pip install scikit-learn`.",
        name="sklearn",
    ) from error

from ._classifier import EarlyStoppedClassifier

__all__ = ["EarlyStoppedClassifier"]
