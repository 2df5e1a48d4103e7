"""Factorisations of one matrix. Where the answer is not unique, it is the one LAPACK gives.

A statement may depend on that choice, as one about the first column of `qr(G)` does. FLINT's own
routines pivot differently, and refuse a singular matrix or a repeated eigenvalue.
"""

import itertools
import math
from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np
from flint import acb, acb_mat, arb, ctx
from jax.extend.core import JaxprEqn
from scipy import optimize

from ._numbers import (
    ONE,
    UNKNOWN,
    ZERO,
    Arithmetic,
    Special,
    UnsupportedError,
    conjugate,
    each,
    exact,
    matmul,
    to_floats,
)

Matrix = np.ndarray
Params = Mapping[str, Any]  # the equation's, and whether its "vectors" are needed

_MOST_SWEEPS = 30  # each doubles the digits, once the eigenvalues are told apart


def _adjoint(a: Matrix) -> Matrix:
    return each(conjugate, a).T


def _middles(a: Matrix) -> Matrix:
    return each(lambda x: x.mid(), a)


def _squared(a: Matrix) -> arb:
    """The squared Frobenius norm."""
    return sum((size * size for size in map(abs, a.flat)), ZERO)


def _cholesky(arithmetic: Arithmetic, _: Params, a: Matrix) -> list[Matrix]:
    rest, factor = a.copy(), exact(np.zeros(a.shape))
    for k in range(len(a)):
        if not arithmetic.compare(rest[k, k].real, ZERO) > 0:
            return [exact(np.full(a.shape, np.nan))]
        column = factor[k:, k] = rest[k:, k] / rest[k, k].real.sqrt()
        rest[k:, k:] -= np.outer(column, each(conjugate, column))
    return [factor]


def _lu(arithmetic: Arithmetic, _: Params, a: Matrix) -> list[Matrix]:
    a, order, pivots = a.copy(), np.arange(len(a)), []
    for k in range(min(a.shape)):
        sizes = [(abs(x.real) + abs(x.imag)).mid() for x in a[k:, k]]
        pivots.append(k + sizes.index(max(sizes)) if max(sizes).is_finite() else k)
        for rows in (a, order):
            rows[[k, pivots[k]]] = rows[[pivots[k], k]]
        if arithmetic.compare(a[k, k], ZERO):
            rest = slice(k + 1, None)
            a[rest, k] = a[rest, k] / a[k, k]
            a[rest, rest] -= np.outer(a[rest, k], a[k, rest])
    return [a, np.array(pivots), order]


def _triangular_solve(arithmetic: Arithmetic, params: Params, a: Matrix, b: Matrix) -> list[Matrix]:
    is_lower, is_left = params["lower"], params["left_side"]
    if params["conjugate_a"]:
        a = each(conjugate, a)
    if params["transpose_a"] == is_left:  # on the right, x·a = b is aᵀ·xᵀ = bᵀ
        a, is_lower = a.T, not is_lower
    x = (b if is_left else b.T).copy()
    for k in range(len(a))[:: 1 if is_lower else -1]:
        if not params["unit_diagonal"]:
            x[k] = each(arithmetic.divide, x[k], a[k, k : k + 1])
        rest = slice(k + 1, None) if is_lower else slice(k)
        x[rest] -= np.outer(a[rest, k], x[k])
    return [x if is_left else x.T]


def _householder(arithmetic: Arithmetic, a: Matrix, columns: int) -> list[Matrix]:
    r, reflections = a.copy(), []
    for k in range(min(a.shape)):
        first, rest = r[k, k], _squared(r[k + 1 :, k])
        if not arithmetic.compare(rest + first.imag * first.imag, ZERO):
            r[k + 1 :, k] = ZERO
            continue
        length = (rest + abs(first) * abs(first)).sqrt()
        diagonal = length if arithmetic.compare(first.real, ZERO) < 0 else -length
        vector = np.array([ONE, *r[k + 1 :, k] / (first - diagonal)], object)
        scale = (diagonal - first) / diagonal
        r[k:, k:] = _reflected(r[k:, k:], vector, conjugate(scale))
        r[k:, k] = [diagonal] + [ZERO] * (len(a) - k - 1)
        reflections.append((k, vector, scale))
    q = exact(np.eye(len(a), columns))
    for k, vector, scale in reversed(reflections):
        q[k:] = _reflected(q[k:], vector, scale)
    return [q, r[:columns]]


def _reflected(a: Matrix, vector: Matrix, scale: Any) -> Matrix:
    return a - np.outer(vector * scale, matmul(_adjoint(vector[:, None]), a))


def _qr(arithmetic: Arithmetic, params: Params, a: Matrix) -> list[Matrix]:
    if params["pivoting"]:
        raise UnsupportedError("it uses qr with pivoting")
    return _householder(arithmetic, a, len(a) if params["full_matrices"] else min(a.shape))


def _orthonormalised(arithmetic: Arithmetic, a: Matrix, columns: int) -> Matrix:
    """As by Gram and Schmidt, and completed to so many columns."""
    q, r = _householder(arithmetic, a, columns)
    q[:, : min(r.shape)] *= [
        -1 if arithmetic.compare(x.real, ZERO) < 0 else 1 for x in r.diagonal()
    ]
    return q


def _turned(basis: Matrix, wanted: np.ndarray) -> Matrix:
    """Orthonormal columns in the span of a basis, that are near to LAPACK's."""
    overlaps = _middles(matmul(_adjoint(basis), exact(wanted)))
    return matmul(basis, _orthonormalised(Arithmetic(), overlaps, overlaps.shape[1]))


def _scaled_floats(a: Matrix) -> np.ndarray:
    """Divided by a power of 2 if they would be out of range, which changes no eigenvector."""
    largest = max(abs(x).mid() for x in a.flat)
    if largest > 0 and not 1e-100 < largest < 1e100:
        a = a / arb(2) ** (largest.log() / arb.const_log2()).mid().floor()
    return to_floats(a, complex if acb in map(type, a.flat) else float)


def _rotate(b: Matrix, v: Matrix, p: int, q: int) -> None:
    """One of Jacobi's rotations, which makes b[p, q] zero."""
    size = abs(b[p, q]).mid()
    ratio = ((b[q, q].real - b[p, p].real) / (2 * size)).mid()
    tangent = (1 if ratio >= 0 else -1) / (abs(ratio) + (1 + ratio * ratio).sqrt())
    cosine = (1 + tangent * tangent).rsqrt().mid()
    sine = (tangent * cosine * b[p, q] / size).mid()
    for rows, s in ((b.T, conjugate(sine)), (v.T, conjugate(sine)), (b, sine)):
        rows[p], rows[q] = rows[p] * cosine - rows[q] * s, rows[q] * cosine + rows[p] * conjugate(s)


def _spectrum(a: Matrix, start: np.ndarray) -> tuple[Matrix, Matrix, arb]:
    """Of a Hermitian matrix: rising eigenvalues, eigenvectors, and a limit on the residual.

    LAPACK's vectors are refined, and Weyl's inequality limits the error of each eigenvalue.
    """
    v, unit, norm = exact(start), exact(np.eye(len(a))), _squared(a).upper().sqrt().upper()
    for _ in range(math.ceil(math.log2(ctx.prec / 40))):  # Newton and Schulz
        v = _middles(matmul(v, (3 * unit - matmul(_adjoint(v), v)) / 2))
    negligible = norm * arb(2) ** (16 - ctx.prec)
    for _ in range(_MOST_SWEEPS):
        b, is_diagonal = _middles(matmul(_adjoint(v), matmul(_middles(a), v))), True
        for p, q in itertools.combinations(range(len(a)), 2):
            if abs(b[p, q]).mid() > negligible:
                _rotate(b, v, p, q)
                is_diagonal = False
        v = _middles(v)
        if is_diagonal:
            break
    b = matmul(_adjoint(v), matmul(a, v))
    values = each(lambda x: x.real.mid(), b.diagonal())
    residual, skew = _squared(b - unit * values), _squared(matmul(_adjoint(v), v) - unit)
    error = (residual.upper().sqrt() + 4 * norm * skew.upper().sqrt()).upper()
    order = sorted(range(len(a)), key=values.__getitem__)
    return values[order] + arb(0, error), v[:, order], error


def _eigenvectors(
    arithmetic: Arithmetic, values: Matrix, v: Matrix, error: arb, wanted: np.ndarray
) -> Matrix:
    """Enclosed by the theorem of Davis and Kahan. Equal eigenvalues share a space."""
    v, cuts = v.copy(), [k for k in range(1, len(v)) if arithmetic.compare(*values[k - 1 : k + 1])]
    for first, end in itertools.pairwise([0, *cuts, len(v)]):
        gaps = [abs(values[k] - values[k - 1]) for k in (first, end) if 0 < k < len(v)]
        radius = sum((4 * error / gap for gap in gaps), arb(2) ** (32 - ctx.prec))
        doubt = arb(0, radius.upper())
        v[:, first:end] = _turned(v[:, first:end], wanted[:, first:end])
        v[:, first:end] += acb(doubt, doubt) if wanted.dtype.kind == "c" else doubt
    return v


def _eigh(arithmetic: Arithmetic, params: Params, a: Matrix) -> list[Matrix | None]:
    is_stored = np.tri(len(a), dtype=bool)
    a = np.where(is_stored if params["lower"] else is_stored.T, a, _adjoint(a))
    wanted = np.linalg.eigh(_scaled_floats(a), "L" if params["lower"] else "U")[1]
    values, v, error = _spectrum(a, wanted)
    return [
        _eigenvectors(arithmetic, values, v, error, wanted) if params["vectors"] else None,
        values,
    ]


def _svd(arithmetic: Arithmetic, params: Params, a: Matrix) -> list[Matrix | None]:
    is_wide, has_vectors = a.shape[0] < a.shape[1], params["compute_uv"] and params["vectors"]
    tall = _adjoint(a) if is_wide else a
    wanted_u, _, wanted_vh = np.linalg.svd(
        _scaled_floats(a), params["full_matrices"] and has_vectors
    )
    wanted_u, wanted_v = (wanted_u, wanted_vh.conj().T)[:: -1 if is_wide else 1]
    squares, v, error = _spectrum(matmul(_adjoint(tall), tall), wanted_v)
    squares, v = squares[::-1], v[:, ::-1]
    values = each(
        lambda x: x.sqrt() if x > 0 else arb(0, x.upper().max(ZERO).sqrt().upper()), squares
    )
    if not has_vectors:
        return [values]
    v = _eigenvectors(arithmetic, squares, v, error, wanted_v)
    rank = sum(arithmetic.compare(square, ZERO) > 0 for square in squares)
    u = _orthonormalised(arithmetic, matmul(tall, v[:, :rank]), len(tall))
    if wanted_u.shape[1] > rank:
        u = np.concatenate([u[:, :rank], _turned(u[:, rank:], wanted_u[:, rank:])], axis=1)
    u, values[rank:] = u[:, : wanted_u.shape[1]], ZERO
    u, v = (v, u) if is_wide else (u, v)
    return [values, u, _adjoint(v)]


def _eig(_: Arithmetic, params: Params, a: Matrix) -> list[Matrix | None]:
    if params["vectors"]:
        raise UnsupportedError("it uses the eigenvectors of a matrix that is not symmetric")
    try:
        values = np.array(acb_mat(a.tolist()).eig(multiple=True), object)
    except ValueError:  # they could not be told apart at this precision
        return [np.full(len(a), acb(UNKNOWN), object)]
    found, wanted = to_floats(values, complex), np.linalg.eigvals(_scaled_floats(a))
    return [values[optimize.linear_sum_assignment(np.nan_to_num(abs(wanted[:, None] - found)))[1]]]


LINALG_RULES: dict[str, Callable[..., Any]] = {
    "cholesky": _cholesky,
    "eig": _eig,
    "eigh": _eigh,
    "lu": _lu,
    "qr": _qr,
    "svd": _svd,
    "triangular_solve": _triangular_solve,
}
VECTOR_OUTPUTS = {"eig": slice(1, None), "eigh": slice(1), "svd": slice(1, None)}


def factorised(
    arithmetic: Arithmetic, equation: JaxprEqn, operands: Sequence[np.ndarray], *, vectors: bool
) -> list[np.ndarray | None]:
    """Of each matrix of a stack."""
    name, batch = equation.primitive.name, operands[0].shape[:-2]
    entries = () if name == "triangular_solve" else operands[0].ravel()
    if Special in map(type, entries):
        raise UnsupportedError("it factorises a matrix that is not finite")
    if not all(entry.is_finite() for entry in entries):
        arithmetic.widest_tie = math.inf
        return [np.zeros(out.aval.shape, out.aval.dtype) for out in equation.outvars]  # pyright: ignore
    params = equation.params | {"vectors": vectors}
    results = [
        LINALG_RULES[name](arithmetic, params, *(operand[index] for operand in operands))
        for index in np.ndindex(batch)
    ]
    return [
        None if column[0] is None else np.stack(column).reshape(batch + column[0].shape)
        for column in zip(*results, strict=True)
    ]
