"""Test log loss of EarlyStoppedClassifier, beside logistic regression and a calibrated SVC.

Run `python benchmarks/classifier.py`. Each figure is a mean over stratified 70/30 splits. Labels
are flipped before the split, so the test labels are as noisy as the training labels. The ratio
is to the two rivals on standardised columns. The SVC on columns scaled by their range is there to
show how much of a win is only the scaling.
"""

import argparse
import time
import warnings

import numpy as np
from sklearn import datasets
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegressionCV
from sklearn.metrics import log_loss
from sklearn.model_selection import train_test_split
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from sklearn.svm import SVC
from threadpoolctl import threadpool_limits

from ntk_consistency.sklearn import EarlyStoppedClassifier

TARGET = 1.05


def problems():
    """The bundled data sets (but the 20-row Linnerud) in two classes, then curved boundaries."""
    yield "breast cancer", *datasets.load_breast_cancer(return_X_y=True)
    x, y = datasets.load_wine(return_X_y=True)
    yield "wine, class 1", x, y == 1
    x, y = datasets.load_iris(return_X_y=True)
    yield "iris, versicolor", x, y == 1
    x, y = datasets.load_diabetes(return_X_y=True)
    yield "diabetes, above median", x, y > np.median(y)
    x, y = datasets.load_digits(return_X_y=True)
    pair = (y == 3) | (y == 8)
    yield "digits, 3 or 8", x[pair], y[pair] == 3
    yield "digits, odd", x, y % 2
    yield "moons", *datasets.make_moons(500, noise=0.3, random_state=1)
    yield "circles", *datasets.make_circles(500, noise=0.2, factor=0.5, random_state=1)
    yield "ball in 10 dimensions", *datasets.make_hastie_10_2(500, random_state=1)


def contestants():
    logistic = LogisticRegressionCV(max_iter=1000, scoring="neg_log_loss")
    return (
        EarlyStoppedClassifier(),
        make_pipeline(StandardScaler(), logistic),
        make_pipeline(StandardScaler(), CalibratedClassifierCV(SVC(), ensemble=False)),
        make_pipeline(MinMaxScaler(), CalibratedClassifierCV(SVC(), ensemble=False)),
    )


def measure(x, y, flipped, seed):
    """The test log loss and the seconds to fit, for each contestant."""
    y = (y > 0) ^ (np.random.default_rng(seed).random(len(y)) < flipped)
    x, x_test, y, y_test = train_test_split(x, y, test_size=0.3, stratify=y, random_state=seed)
    for model in contestants():
        began = time.perf_counter()
        model.fit(x, y)
        seconds = time.perf_counter() - began
        yield log_loss(y_test, model.predict_proba(x_test)), seconds


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--splits", type=int, default=5)
    parser.add_argument("--only", nargs="+", default=[""], help="Starts of names of problems.")
    options = parser.parse_args()
    chosen = [entry for entry in problems() if entry[0].startswith(tuple(options.only))]
    if not chosen or options.splits < 1:
        parser.error("there is nothing to run: check --only and --splits")
    warnings.simplefilter("ignore", ConvergenceWarning)  # at the weakest penalties of the grid
    warnings.filterwarnings("ignore", category=FutureWarning, module="sklearn")
    threadpool_limits(1)  # on data this small, the baselines' threads only wait for each other

    columns = "data", "n", "flipped", "early stopped", "logistic", "SVC", "SVC, by range", "ratio"
    print("|", " | ".join(columns), "| within 5% | fit, s |")
    print("|---" * 10 + "|")
    for name, x, y in chosen:
        for flipped in (0, 0.2):
            runs = np.array([list(measure(x, y, flipped, seed)) for seed in range(options.splits)])
            ours, logistic, svc, _ = losses = runs[:, :, 0].mean(axis=0)
            ratio = ours / min(logistic, svc)
            cells = [name, len(y), f"{flipped:.0%}", *(f"{loss:.3f}" for loss in losses)]
            cells += [f"{ratio:.2f}", "yes" if ratio <= TARGET else "**no**"]
            cells.append(f"{np.median(runs[:, 0, 1]):.1f}")
            print("|", " | ".join(map(str, cells)), "|", flush=True)


if __name__ == "__main__":
    main()
