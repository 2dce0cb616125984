"""Factorisations and solvers of well-conditioned matrices, and special functions."""

import numpy as np
from builder import POSITIVE, SMALL, Domain

from generators import generates
from generators.signals_and_statistics import WIDE_FLOATS


def matrices(g, square=True, may_be_complex=False):
    """Their diagonals dominate, and their singular values lie well apart."""
    rows = g.between(1, 4)
    columns = rows if square else g.between(1, 4)
    noise = np.nan_to_num(g.data([*g.shape((0, 2), smallest=1), rows, columns], g.dtype(WIDE_FLOATS), SMALL)) / 8
    x = (noise + np.eye(rows, columns) * 3 * np.arange(1, columns + 1)).astype(noise.dtype)
    return x + 1j * noise[..., ::-1] if may_be_complex and g.chance(0.2) else x


def operand(g, x):
    """Readers take a complex one only from another op."""
    return g.op("as_complex", g.given(np.stack([x.real, x.imag], -1))) if np.iscomplexobj(x) else g.given(x)


def symmetric(g, may_be_complex=False):
    x = matrices(g, True, may_be_complex)
    return operand(g, (x + x.swapaxes(-1, -2).conj()) / 2)


def magnitudes(g, results):
    """Of some of them, since a vector's sign or phase is open."""
    return [g.op("abs", result) for result in [result for result in results if g.chance(0.6)] or [g.pick(results)]]


@generates("det slogdet slogdet_v2")
def determinant(g, op):
    return g.op(op, g.given(matrices(g) * g.pick((1, -1))), results=1 + (op == "slogdet_v2"))


@generates("cholesky")
def cholesky(g, op):
    return g.op(op, symmetric(g), upper=g.rarely())


@generates("qr")
def qr(g, op):
    mode = g.pick(("reduced", "complete", "r"))
    return magnitudes(g, g.op(op, operand(g, matrices(g, False, True)), results=2, mode=mode)[mode == "r" :])


@generates("svd svdvals")
def svd(g, op):
    full = op == "svd" and g.chance(0.4)
    x = operand(g, matrices(g, full, True))
    return g.op(op, x) if op == "svdvals" else magnitudes(g, g.op(op, x, results=3, full_matrices=full))


@generates("lu lu_unpack lu_solve")
def lu(g, op):
    x = g.given(matrices(g, op == "lu_solve"))
    made = g.op("lu", x, results=3, vector_info=g.chance(0.5))
    if op == "lu_solve":
        return g.op(op, g.tensor([*x.shape[:-1], 2], x.dtype, SMALL), *made[:2], trans=g.choose("N", "T"))
    return made if op == "lu" else g.op(op, *made[:2], results=3)


@generates("eig eigvals eigh eigvalsh")
def spectrum(g, op):
    has_vectors = op in ("eig", "eigh")
    made = g.op(op, symmetric(g, True), results=1 + has_vectors, uplo=g.choose("L", "U") if op[-1] == "h" else None)
    sizes = magnitudes(g, made if has_vectors else [made])
    # Without a symmetry to rely on, the order is open too.
    return sizes if op[-1] == "h" else [g.op("sum", size, g.constant([-1], "i64")) for size in sizes]


@generates("solve triangular_solve cholesky_solve")
def solve(g, op):
    a = g.given(matrices(g))
    b = g.tensor([*g.choose(a.shape[:-2], []), a.shape[-1], 5], a.dtype, SMALL)
    if op == "solve":
        return g.op(op, a, g.choose(b, g.tensor(a.shape[-1:], a.dtype, SMALL)))
    if op == "cholesky_solve":
        return g.op(op, b, a, upper=g.rarely())
    return g.op(op, a, b, upper=g.chance(0.5), transpose=g.rarely(), unitriangular=g.rarely())


@generates("lstsq")
def least_squares(g, op):
    a = g.given(matrices(g, False))
    b, driver = g.tensor([*a.shape[:-1], 2], a.dtype, SMALL), g.pick(("gels", "gelsy", "gelsd", "gelsd", "gelss"))
    made = g.op(op, a, b, g.constant([1e-6], "f32"), results=4, driver=driver)
    return made if driver == "gelsd" and a.shape[-2] > a.shape[-1] else made[0]


@generates("matrix_power")
def matrix_power(g, op):
    return g.op(op, g.given(matrices(g) / 4), n=g.choose(2, 0, 1, 3, -1, -2))


@generates("matrix_rank matrix_rank_tol matrix_rank_atol_rtol")
def matrix_rank(g, op):
    x, dtype = g.given(matrices(g, False)), g.pick(("i64", "i32"))
    if op == "matrix_rank":
        return g.op(op, x, dtype=dtype, **g.choose({}, {"tol": 4.5, "use_default_tol": False}))
    tolerance = g.constant(4.5, x.dtype)
    if op == "matrix_rank_tol":
        return g.op(op, x, tolerance, use_default_tol=False, dtype=dtype)
    return g.op(op, x, tolerance, None)


@generates("lgamma gammaln digamma polygamma erfinv i0 i0e i1 i1e")
def special_function(g, op):
    domain = POSITIVE if "gamma" in op else Domain(-0.9375, 0.9375) if op == "erfinv" else SMALL
    x = g.tensor(dtype=WIDE_FLOATS, domain=domain, ranks=(0, 5))
    return g.op(op, x, n=g.between(1, 3) if op == "polygamma" else None)


@generates("gammaincc nextafter")
def function_of_two(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=POSITIVE, ranks=(0, 5))
    return g.op(op, x, g.tensor(x.shape, x.dtype, POSITIVE))
