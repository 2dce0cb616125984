"""Ops on complex numbers, against Paddle. Inputs and outputs are pairs of reals."""

import numpy as np
import paddle as P
import paddle.nn.functional as F
from judge import LEGACY
from op_cases import Cases, check_model, floats, legacy_outputs
from static_ops import StaticCases

case, static_case = Cases(), StaticCases()


def on_complex(name, function, dtype="float32", **options):
    def wrapped(x, y):
        made = P.utils.flatten(function(P.as_complex(x), P.as_complex(y)))
        return [P.as_real(z) if P.is_complex(z) else z for z in made]

    case(name, wrapped, floats(3, 3, 2, dtype=dtype) / 2, floats(3, 3, 2, dtype=dtype) / 2, **options)


def arithmetic(x, y):
    return [
        x + y,
        x - y[0],
        x * y,
        x / y,
        x * 2 + 1,
        x.conj(),
        x.angle(),
        x.real().angle(),
        P.complex(x.abs(), y.imag()[0]),
    ]


def products(x, y):
    return [x @ y, P.dot(x, y), x.sum(0), x.exp()]


def moves(x, y):
    return [x.T, y.reshape([9]), x[1:, ::2], x.unsqueeze(1)]


def functions(names):
    return lambda x, y: [getattr(P, name)(x * y) for name in names.split()]


def stft(x, window):
    forms = [{"n_fft": 8, "hop_length": 3, "normalized": flag, "onesided": True} for flag in (True, False)]
    return [P.as_real(legacy_outputs("stft", {"X": x, "Window": window}, it, Out="complex64")[0]) for it in forms]


def conversions(x, y):
    widened = x.real().astype("complex128") + x.astype("complex128")
    return [widened.astype("complex64"), x.astype("float64"), P.shape(x), P.logical_and(x, y)]


def newer(x, y):
    """Paddle 2's Python refuses these."""
    made = [x == x.conj().conj(), x != y, P.isclose(x, y, 1.0), x.isnan(), P.where(x.abs() > 1, x, y), x.cumsum(1)]
    made += [P.concat([x, y]), P.stack([x, y], 1), x.tile([2, 1]), x[:1].expand([2, 3]), x.diagonal(), P.add_n([x, y])]
    made += [P.kron(x, y), x.trace(), x.mean(), x.flip(0), x.roll(1), x.tril()]
    constant = P.to_tensor(np.complex64([1 + 2j, -3j, 0.5]))
    return [*made, P.einsum("ij,kj->ik", x, y), P.index_select(x, P.arange(2), 1), P.full_like(x, 2) * y, x * constant]


def activations(x, y):
    return [x.prod(0), x**2, x**y, F.sigmoid(x), F.silu(x), F.softplus(x)]


on_complex("arithmetic", arithmetic, dynamic_axes=[0])
on_complex("wide_arithmetic", arithmetic, "float64")
on_complex("products", products)
on_complex("moves", moves)
on_complex("conversions", conversions)
static_case("stft", stft, floats(2, 30), floats(8))
# These have kernels, and no rewrite to real ops.
on_complex("cumprod", lambda x, y: (x + y).cumprod(1), convert=False)
on_complex("functions", functions("sin cos tan sinh cosh asin acos atan asinh acosh atanh"), "float64", convert=False)
if not LEGACY:
    NEWER = functions("tanh expm1 log log2 log10 log1p sqrt square reciprocal sign")
    on_complex("newer_functions", NEWER, "float64", convert=False)
    on_complex("activations", activations, convert=False)
    on_complex("newer_ops", newer)
test_op = case.as_test()
test_static_op = static_case.as_test(check_model)
