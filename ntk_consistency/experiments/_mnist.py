"""Remark 1.2, third item: frozen features on two digits of MNIST, trained until R/√n = ½."""

import dataclasses
import math
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import jax
import numpy as np
from jaxtyping import Float

from .._model import Network, init_network
from .._support import FilePath, as_count, as_number, as_seed, standard_settings
from .._train import LimitPredictor, Run, train, train_limit
from ..data import Task, read_task
from ._certificate import Certificate, certify, error_rate
from ._download import download_mnist
from ._paper_risks import PAPER_RATIO, PAPER_RISKS, paper_risk


@dataclasses.dataclass(frozen=True)
class MnistRun:
    """One pair of classes, at the last iterate within the radius.

    Attributes:
        classes: The two labels; the first is +1.
        n: The number of training examples.
        width: m, or `None` for the wide limit.
        steps: The steps of plain descent taken, at η = 4/ρ² and ρ = 1.
        radius: R = ρ‖V − W₀‖.
        reached: False if `max_steps` ended the run before the radius did.
        train_risk: The logistic risk on the training examples.
        test_risk: The same on the test examples, if there are any.
        test_error: The error rate on them.
        paper_risk: The test risk that the paper reports for these digits, if the data is MNIST
            and the run reached the paper's ratio.
        certificate: The bound on the test error, if `delta` was given.
        predictor: The iterate itself.
        risks: The training risk of each iterate, from step 0.
        radii: R of each iterate.
    """

    classes: tuple[Any, ...]
    n: int
    width: int | None
    steps: int
    radius: float
    reached: bool
    train_risk: float
    test_risk: float | None
    test_error: float | None
    paper_risk: float | None
    certificate: Certificate | None
    predictor: Network | LimitPredictor = dataclasses.field(repr=False, compare=False)
    risks: Float[np.ndarray, " iterates"] = dataclasses.field(repr=False, compare=False)
    radii: Float[np.ndarray, " iterates"] = dataclasses.field(repr=False, compare=False)

    @property
    def ratio(self) -> float:
        """R/√n."""
        return self.radius / math.sqrt(self.n)


def mnist(
    path: FilePath,
    *,
    classes: Sequence[Any] | None = None,
    width: int | None = None,
    ratio: float = PAPER_RATIO,
    max_steps: int = 50_000,
    delta: float | None = None,
    seed: int = 0,
    download: bool = False,
    progress: bool = False,
) -> tuple[MnistRun, ...]:
    """Train frozen features by plain descent until R/√n reaches `ratio`, and test them.

    Args:
        path: Whatever `data.load_task` reads.
        classes: Two labels. By default both of the paper's pairs, (1, 5) and (3, 5).
        width: m. By default the wide limit.
        ratio: Where to stop. R is ρ‖V − W₀‖, in the Frobenius norm.
        max_steps: Stop here at the latest: on an easy pair R grows ever more slowly.
        delta: Also `certify` each result, with this failure probability.
        seed: Of W₀, at a finite width.
        download: First fetch what `path` lacks of MNIST. Otherwise nothing is fetched.
        progress: Show a bar on standard error.
    """
    options = {"width": width, "ratio": ratio, "max_steps": max_steps, "delta": delta, "seed": seed}
    return tuple(mnist_runs(path, classes=classes, download=download, progress=progress, **options))


def mnist_runs(
    path: FilePath,
    *,
    classes: Sequence[Any] | None,
    width: int | None,
    ratio: float,
    max_steps: int,
    delta: float | None = None,
    seed: int,
    download: bool,
    progress: bool,
) -> Iterator[MnistRun]:
    """The runs of `mnist`, each as soon as it ends."""
    width = None if width is None else as_count("width", width)
    ratio, max_steps = as_number("ratio", ratio, above=0), as_count("max_steps", max_steps)
    delta = None if delta is None else as_number("delta", delta, above=0, below=1)
    seed = as_seed(seed)
    if download:
        download_mnist(path, progress=progress)
    elif not Path(path).expanduser().exists():
        raise ValueError(
            f"{path} does not exist. Pass a folder of IDX files or an .npz file, or add --download "
            "(download=True) to fetch MNIST into it."
        )
    pairs = list(PAPER_RISKS) if classes is None else [classes]
    tasks = [_load(path, pair) for pair in pairs]  # all, before any long work
    if delta is None and not all(len(task.y_test) for task in tasks):
        raise ValueError(
            f"{path} has no test examples of these classes, so there is no test risk to measure. "
            "Add the t10k files, or x_test and y_test."
        )

    @standard_settings()
    def run_pair(pair: tuple[Any, ...], task: Task) -> MnistRun:
        # A step reads the whole Gram matrix, so float32 halves both its time and its memory.
        x = task.x_train.astype(np.float32)
        run = _train(x, task.y_train, width, ratio, max_steps, seed, progress)
        risks, radii = np.asarray(run.risks, np.float64), np.asarray(run.distances, np.float64)
        test_risk = test_error = certificate = None
        if len(task.y_test):
            logits = np.asarray(run.last(task.x_test), np.float64)
            test_risk = float(np.logaddexp(0, -task.y_test * logits).mean())
            test_error = error_rate(logits, task.y_test)
        if delta is not None:
            certificate = certify(run.last, x, task.y_train, delta=delta)
            certificate = dataclasses.replace(certificate, test_error=test_error)
        reached = len(risks) <= max_steps
        return MnistRun(
            classes=pair,
            n=len(task.y_train),
            width=width,
            steps=len(risks) - 1,
            radius=float(radii[-1]),
            reached=reached,
            train_risk=float(risks[-1]),
            test_risk=test_risk,
            test_error=test_error,
            paper_risk=paper_risk(pair, task) if reached and ratio == PAPER_RATIO else None,
            certificate=certificate,
            predictor=run.last,
            risks=risks,
            radii=radii,
        )

    for pair, task in zip(pairs, tasks, strict=True):
        yield run_pair(tuple(pair), task)


def _load(path: FilePath, pair: Sequence[Any]) -> Task:
    task, gap = read_task(path, pair)
    if gap:  # a test error on one class would pass for a result
        raise ValueError(str(gap))
    return task


def _train(
    x: Any, y: Any, width: int | None, ratio: float, max_steps: int, seed: int, progress: bool
) -> Run[Any]:
    options: dict[str, Any] = {
        "steps": max_steps,
        "radius": ratio * math.sqrt(len(x)),
        "stop_at_radius": True,
        "progress": progress,
    }
    if width is None:
        return train_limit(x, y, **options)
    net = init_network(jax.random.key(seed), m=width, d=x.shape[1], dtype=np.float32)
    return train(net, x, y, frozen=True, **options)
