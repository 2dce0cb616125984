"""Factorisations, determinants and solvers, against Paddle. A vector's sign or phase is LAPACK's choice, so only what
does not depend on it is compared."""

import numpy as np
import paddle as P
from judge import LEGACY
from op_cases import Cases, each, floats
from paddle import linalg as L

case = Cases()


def regular(*shape, dtype="float32"):
    return floats(*shape, dtype=dtype) + 8 * np.eye(shape[-1], dtype=dtype)


def positive(*shape, dtype="float32"):
    x = regular(*shape, dtype=dtype)
    return x @ x.swapaxes(-1, -2)


def of_pairs(function):
    """Its inputs and its complex outputs are pairs of reals."""

    def wrapped(*inputs):
        made = P.utils.flatten(function(*map(P.as_complex, inputs)))
        return [P.as_real(x) if P.is_complex(x) else x for x in made]

    return wrapped


def pairs(x):
    return np.stack([x, floats(*x.shape, dtype=x.dtype) / 2], -1)


def svd(x):
    u, s, vh = L.svd(x)
    full_u, _, full_vh = L.svd(x, True)
    return [s, u.abs(), (u * s.unsqueeze(-2).astype(u.dtype)) @ vh, full_u[..., :1].abs(), P.shape(full_vh)]


def qr(x):
    return [*L.qr(x), *L.qr(x, "complete"), L.qr(x, "r")]


def lu(x):
    factors, pivots, infos = L.lu(x, get_infos=True)
    return [factors, pivots, infos, *L.lu_unpack(factors, pivots)]


def hermitian(x):
    values, vectors = L.eigh(x)
    return [values, vectors.abs(), L.eigh(x, "U")[0], L.eigvalsh(x, "U")]


def general(x):
    values, vectors = L.eig(x)
    return [P.as_real(values), vectors.abs(), P.as_real(L.eigvals(x))]


def complex_spectrum(x):
    """The order depends on LAPACK's version."""
    x = P.as_complex(x)
    values, vectors = L.eig(x)
    return [values.real().sort(), L.eigvals(x).imag().sort(), (x @ vectors - vectors * values).abs() + 1]


def triangular(a, b):
    return [L.triangular_solve(a, b, *flags) for flags in ((True,), (False, True), (False, False, True))]


def ranks(x, tolerance):
    square = P.matmul(x, x, transpose_y=True)
    made = [L.matrix_rank(x), L.matrix_rank(x, 3.0), L.matrix_rank(x, tolerance), L.matrix_rank(square, 9.0, True)]
    if not LEGACY:
        made += [L.matrix_rank(x, atol=3.0), L.matrix_rank(x, rtol=0.5), L.matrix_rank(x, atol=tolerance, rtol=0.1)]
    return made


def least_squares(a, b):
    return [L.lstsq(a, b, driver=driver)[0] for driver in ("gels", "gelsy", "gelss")] + [*L.lstsq(a, b, driver="gelsd")]


def powers(x):
    return [L.matrix_power(x / 8, n) for n in (0, 1, 2, 5, -1, -3)]


DEFICIENT = (floats(3, 5, 2) @ floats(3, 2, 4)).round(0)
case("det", each(L.det, L.slogdet), floats(2, 3, 4, 4), dynamic_axes=[0])
case("det_of_one", each(L.det, L.slogdet), floats(3, 3, dtype="float64"))
case("cholesky", each(L.cholesky, lambda x: L.cholesky(x, True)), positive(2, 4, 4), dynamic_axes=[0])
for name, shape in (("tall", (2, 5, 3)), ("wide", (3, 4))):
    case(f"svd_{name}", svd, floats(*shape, dtype="float64"))
    case(f"qr_{name}", qr, floats(*shape))
    case(f"lu_{name}", lu, floats(*shape))
case("eigh", hermitian, floats(2, 4, 4, dtype="float64"))
case("eig", general, floats(2, 4, 4, dtype="float64"))
case("solve", lambda a, b, v: [L.solve(a, b), L.solve(a, v)], regular(2, 1, 4, 4), floats(3, 4, 2), floats(4))
case("solve_vectors", L.solve, regular(2, 4, 4), floats(2, 4))
case("triangular_solve", triangular, regular(2, 4, 4), floats(4, 3))
case(
    "cholesky_solve",
    lambda b, a: [L.cholesky_solve(b, a, upper) for upper in (False, True)],
    floats(2, 4, 3),
    regular(4, 4),
)
case("lstsq", least_squares, floats(6, 3, dtype="float64"), floats(6, 2, dtype="float64"))
case("batched_lstsq", least_squares, floats(2, 6, 3), floats(2, 6, 2), convert=False)
case("matrix_power", powers, regular(2, 3, 3))
case("matrix_rank", ranks, DEFICIENT, np.float32([0.1, 2, 5]))
case("pinv_and_cond", each(L.pinv, L.cond), floats(2, 4, 3, dtype="float64"))
case("complex_eigh", of_pairs(hermitian), pairs(positive(3, 3, dtype="float64")))
case("complex_eig", complex_spectrum, pairs(floats(3, 3, dtype="float64")))


def complex_factors(x):
    return [L.inv(x), L.det(x), L.qr(x), L.svd(x)[0].abs(), L.lu(x)[0], triangular(x, x.T)]


def solved_by_lu(a, b):
    return [L.lu_solve(b, *L.lu(a), trans) for trans in "NT"]


if not LEGACY:
    case("svdvals", each(L.svdvals, lambda x: P._C_ops.slogdet_v2(x[:, :3])[1]), floats(2, 4, 3))
    case("lu_solve", solved_by_lu, floats(2, 4, 4, dtype="float64"), floats(2, 4, 3, dtype="float64"))
    case("complex_factors", of_pairs(complex_factors), pairs(regular(3, 3, dtype="float64")), convert=False)
test_op = case.as_test()
