"""Elementwise arithmetic, reductions and matrix products."""

import math

import numpy as np
from builder import (
    ANY,
    ANY_DTYPE,
    FINITE,
    FLOATS,
    INDICES,
    INTEGERS,
    NONZERO,
    NOT_NEGATIVE,
    NUMBERS,
    POSITIVE,
    SMALL,
    Domain,
)
from graph import DTYPES

from generators import generates
from generators.signals_and_statistics import complex_tensor

MOSTLY_FLOATS = (*FLOATS, "f64", "f16", *INDICES)
BITS = (*INTEGERS, "bool", "bool")
TRUTHS = ("bool", "bool", "bool", "f32", "f64", *INTEGERS)
COMPLEX = ("c64", "c128")


def domain_of(g, domain):
    """With special values, floats also leave the op's domain."""
    return ANY if g.special and g.chance(0.5) else domain


def some(g, **options):
    """Attributes, each with a tuple of values whose first is the plain one."""
    return {name: g.choose(*values) for name, values in options.items()}


# Unary ops

DOMAINS = {
    "acos": Domain(-1, 1),
    "acosh": Domain(1, 1e4),
    "asin": Domain(-1, 1),
    "atanh": Domain(-0.9375, 0.9375),
    "log": POSITIVE,
    "log10": POSITIVE,
    "log1p": Domain(-0.875, 1e4),
    "log2": POSITIVE,
    "reciprocal": NONZERO,
    "rsqrt": POSITIVE,
    "sqrt": NOT_NEGATIVE,
    "tan": Domain(-1.25, 1.25),
}


@generates(*DOMAINS, "asinh atan cos cosh erf exp expm1 sin sinh tanh")
def real_function(g, op):
    return g.op(op, g.tensor(dtype=MOSTLY_FLOATS, domain=domain_of(g, DOMAINS.get(op, ANY))))


ACTIVATIONS = {
    "celu": {"alpha": (1.0, 0.5, 2.0, -1.5)},
    "elu": {"alpha": (1.0, 0.5, 2.0, 0.0, -1.5)},
    "gelu": {"approximate": (False, True)},
    "hardshrink": {"threshold": (0.5, 0.0, 1.5, 0.3), "release": (2, 3)},
    "hardsigmoid": {"slope": (0.1666667, 0.2, 0.2, 1.0, -0.5), "offset": (0.5, 0.0, 0.25)},
    "hardtanh": {"t_min": (-1.0, 0.0, 0.5), "t_max": (1.0, 24.0, 6.0, 2.5)},
    "leaky_relu": {"negative_slope": (0.1, 0.01, 0.02, 0.0, 1.0, 2.5, -0.5)},
    "mish": {"lambda": (20.0, 2.0)},
    "rrelu": {"lower": (0.125, 0.0, 0.25), "upper": (0.33333334, 0.5)},
    "scaled_hardswish": {"threshold": (5.0, 6.0), "scale": (4.0, 6.0), "offset": (2.0, 3.0, 0.0)},
    "scaled_swish": {"beta": (1.5, 1.702, 0.5, 1.0, -1.0)},
    "selu": {"scale": (1.050701, 1.5), "alpha": (1.6732632, 0.5, 0.0)},
    "soft_relu": {"threshold": (40.0, 2.0)},
    "softplus": {"beta": (1.0, 2.0, 0.5), "threshold": (20.0, 2.0, 50.0)},
    "softshrink": {"threshold": (0.5, 0.0, 1.5)},
    "stanh": {"scale_a": (0.67, 1.0, -2.0), "scale_b": (1.7159, 1.0, 3.0)},
    "thresholded_relu": {"threshold": (1.0, 0.0, -0.5, 2.5), "value": (0.0, 0.0, 0.5, -2.0)},
}


@generates(*ACTIVATIONS, "hardswish logsigmoid relu relu6 sigmoid silu softsign swish tanh_shrink")
def activation(g, op):
    x = g.tensor(domain=g.choose(ANY, Domain(-30, 30, wide=True)))
    return g.op(op, x, **some(g, **ACTIVATIONS.get(op, {})))


@generates("logit")
def logit(g, op):
    eps = g.choose(1e-6, 0.125, 0.0)
    return g.op(op, g.tensor(domain=Domain(0.03125, 0.96875) if eps < 0.1 else Domain(-0.5, 1.5)), eps=eps)


@generates("ceil floor sign square trunc isfinite isinf isnan")
def any_number(g, op):
    g.special, special = g.special or op.startswith("is"), g.special
    x = g.tensor(dtype=NUMBERS if op == "sign" else MOSTLY_FLOATS)
    g.special = special
    return g.op(op, x)


@generates("abs")
def absolute(g, op):
    if g.chance(0.15):
        return g.op(op, complex_tensor(g)[0])
    return g.op(op, g.tensor(dtype=(*NUMBERS, *COMPLEX)))


@generates("real imag")
def complex_part(g, op):
    if g.chance(0.3):
        return g.op(op, g.tensor(dtype=COMPLEX))
    return g.op(op, complex_tensor(g)[0])


@generates("fft_r2c")
def fourier(g, op):
    x = g.tensor(dtype=("f32", "f64"), domain=FINITE, ranks=(1, 4), smallest=1)
    attrs = some(g, normalization=("backward", "forward", "ortho"), forward=(True, False), onesided=(True, False))
    made = g.op(op, x, axes=[axis % x.rank for axis in g.choose([-1], g.axes(x.rank), range(x.rank))], **attrs)
    return made if g.rarely() else g.op("as_real", made)  # Paddle's predictor cannot hand over complex numbers.


@generates("bitwise_not logical_not")
def negation(g, op):
    return g.op(op, g.tensor(dtype=BITS if op == "bitwise_not" else TRUTHS))


@generates("round")
def rounding(g, op):
    x = g.tensor(dtype=MOSTLY_FLOATS)
    return g.op(op, x, decimals=g.choose(0, 0, 1, -1), ties_to_even=g.chance(0.5))


@generates("increment")
def increment(g, op):
    x = g.tensor(g.choose([1], [], [1, 1]), ("i64", "i32", "f32", "f64"), FINITE)
    return g.op(op, x, value=g.choose(1.0, 2.0, -1.0, 0.0, 0.5 if x.dtype in FLOATS else 3.0))


@generates("pow")
def power(g, op):
    y = g.choose(2.0, 3.0, 0.5, -0.5, 1.0, 0.0, -1.0, -2.0, 1.5, 4.0)
    whole = y % 1 == 0
    domain = (SMALL if y >= 0 else NONZERO) if whole else (NOT_NEGATIVE if y > 0 else POSITIVE)
    if whole and y >= 0 and g.rarely():
        return g.op(op, g.tensor(dtype=INDICES, domain=domain), y=y)
    return g.op(op, g.tensor(domain=domain_of(g, domain)), y=y)


@generates("cast")
def cast(g, op):
    source, target = g.pick(ANY_DTYPE), g.pick(ANY_DTYPE)
    if g.chance(0.16):  # No reader hands over a bfloat16.
        narrow = g.op(op, g.tensor(dtype="f32"), dtype=g.pick(("bf16", "bf16", "f16")), release=g.pick((2, 3)))
        g.subject = g.pick((narrow, None))
        return g.op(op, narrow, dtype="f32")
    # A float beyond an integer type's range has no defined value there.
    domain = Domain(0 if target == "u8" else -100, 100) if source in FLOATS and target in INTEGERS else ANY
    return g.op(
        op, g.tensor(dtype=source, domain=domain), dtype=target, release=g.pick((2, 3)) if target == "f16" else None
    )


@generates("scale")
def scale(g, op):
    if g.chance(0.1):
        return g.op("as_real", g.op(op, complex_tensor(g)[0], g.scalar(g.pick((2.0, -0.5))), bias=g.choose(0.0, 1.0)))
    dtype = g.dtype(NUMBERS)
    x = g.tensor(dtype=dtype, domain=ANY if dtype in FLOATS else Domain(-30, 30))
    factors = (2.0, 1.0, 1.0, 0.0) if dtype == "u8" else (2.0, 1.0, 1.0, -1.0, 0.0, 0.5, -1.5)
    factor = g.scalar(g.pick(factors), g.choose("f32", "f32", "f64"))
    bias = g.pick((0.0, 0.0, 1.0, 0.5, 3.0 if dtype == "u8" else -2.0))
    return g.op(op, x, factor, bias=bias, bias_after_scale=g.choose(True, False))


@generates("clip")
def clip(g, op):
    x = g.tensor(dtype=MOSTLY_FLOATS)
    largest = float(np.finfo(np.float32).max)
    bounds = [(-1, 2), (0, 6), (1, 1), (-3, -1)]
    if x.dtype in FLOATS:
        bounds += [(-0.5, 1.5), (0, largest), (-largest, 1)]
    dtype = g.choose("f32", x.dtype if x.dtype != "f16" else "f32")
    return g.op(op, x, *(g.scalar(bound, dtype) for bound in g.pick(bounds)))


# Binary ops


def pair(g, dtypes, first=ANY, second=ANY):
    """Two operands that broadcast, either way round."""
    x = g.tensor(dtype=dtypes, domain=first)
    shape = g.pick([x.shape, x.shape, g.broadcastable(x.shape), g.broadcastable(x.shape), [], [1]])
    if g.chance(0.25):
        shape = [g.pick((2, 3)) if size == 1 else g.choose(size, 1) for size in x.shape]
        shape = [g.pick((1, 2))] * g.between(0, min(2, 7 - x.rank)) + shape
    plain = g.choose("input", "weight", "constant")
    return x, g.tensor(shape, x.dtype, second, plain=plain)


def of_one_dynamic_shape(g):
    """Two operands that are sure not to broadcast, though their sizes are not known."""
    array = g.data(g.shape((1, 5), smallest=1), g.choose("f32", *INDICES))
    x = g.input(array, range(array.ndim))
    return x, g.op("subtract", g.constant([3], x.dtype), x)


def is_positive(g, value, like):
    return g.op("greater_than", value, g.constant([0], like.dtype))


@generates("add subtract multiply maximum minimum fmax fmin heaviside copysign")
def arithmetic(g, op):
    dtypes = ANY_DTYPE if op in ("add", "multiply") else FLOATS if op == "copysign" else NUMBERS
    releases = (2, 3) if g.special else (0, 0, 2, 3)  # 0 leaves open what NaN gives
    return g.op(op, *g.shuffled(pair(g, dtypes)), release=g.pick(releases) if op in ("maximum", "minimum") else None)


@generates("divide remainder floor_divide trunc_divide")
def division(g, op):
    dtype = g.dtype(NUMBERS) if op == "divide" else g.choose(g.pick(INDICES), *NUMBERS, "f32", "f32")
    if op != "divide" and dtype != "u8" and not g.special and g.rarely():  # readers that truncate agree on these
        return g.op(op, *map(g.with_evident_sign, pair(g, dtype, NOT_NEGATIVE, POSITIVE)))
    return g.op(op, *pair(g, dtype, ANY, domain_of(g, NONZERO) if dtype in FLOATS else NONZERO))


@generates("elementwise_pow")
def elementwise_power(g, op):
    if g.rarely():
        return g.op(op, *pair(g, INDICES, SMALL, Domain(0, 3)))
    if g.rarely():
        x = g.tensor(domain=NONZERO)
        return g.op(op, x, g.scalar(g.pick((2, 3, -1, 0)), x.dtype))
    return g.op(op, *pair(g, FLOATS, domain_of(g, POSITIVE), SMALL))


@generates("atan2")
def atan2(g, op):
    return g.op(op, *pair(g, MOSTLY_FLOATS))


@generates("equal not_equal less_than less_equal greater_than greater_equal")
def comparison(g, op):
    if g.chance(0.15):
        return g.op(op, *of_one_dynamic_shape(g))
    return g.op(op, *g.shuffled(pair(g, ANY_DTYPE)))


@generates("logical_and logical_or logical_xor bitwise_and bitwise_or bitwise_xor")
def logic(g, op):
    if op.startswith("logical") and g.chance(0.15):
        x, y = of_one_dynamic_shape(g)
        return g.op(op, is_positive(g, x, x), is_positive(g, y, x))
    return g.op(op, *g.shuffled(pair(g, TRUTHS if op.startswith("logical") else BITS)))


@generates("where")
def where(g, op):
    if g.chance(0.15):
        x, y = of_one_dynamic_shape(g)
        return g.op(op, is_positive(g, x, x), x, y)
    x = g.tensor(dtype=ANY_DTYPE)
    y = g.tensor(g.choose(x.shape, g.broadcastable(x.shape), []), x.dtype)
    return g.op(op, g.tensor(g.choose(x.shape, g.broadcastable(x.shape)), "bool"), *g.shuffled([x, y]))


@generates("lerp")
def lerp(g, op):
    x, y = pair(g, FLOATS)
    return g.op(op, x, y, g.tensor(g.pick(([], [1], g.broadcastable(x.shape))), x.dtype, SMALL))


@generates("add_n")
def add_n(g, op):
    x = g.tensor(dtype=MOSTLY_FLOATS)
    others = [g.choose(None, None, x) or g.tensor(x.shape, x.dtype) for _ in range(g.choose(1, 0, 2, 4))]
    return g.op(op, x, *others)


def near_copy(g, x):
    """The same elements, or a few others."""
    moved = (g.rng.random(x.shape) < g.pick((0, 0.3))) * g.pick((1, 0.125))
    return g.given(np.asarray(x.array + moved.astype(x.array.dtype), x.array.dtype))


@generates("isclose allclose")
def closeness(g, op):
    x = g.tensor()
    y, equal_nan = near_copy(g, x), g.choose(False, True)
    rtol, atol = g.choose((1e-5, 1e-8), (0.0, 0.3), (0.11, 0.0))
    if g.chance(0.5):
        return g.op(op, x, y, g.scalar(rtol, "f64"), g.scalar(atol, "f64"), equal_nan=equal_nan)
    return g.op(op, x, y, None, None, equal_nan=equal_nan, rtol_text=str(rtol), atol_text=str(atol))


@generates("equal_all")
def equal_all(g, op):
    x = g.tensor(dtype=("f32", "f64", "bool", *INDICES))
    return g.op(op, x, g.tensor(dtype=x.dtype) if g.rarely() else near_copy(g, x))


# Reductions and scans


def reduced_axes(g, rank):
    """No axes means all."""
    if not rank:
        return g.choose([], [0], [-1])
    return g.pick([[], g.axes(rank), g.axes(rank), g.axes(rank, least=2), [g.signed(rank - 1, rank)]])


def with_epilogue(g, value, shape, axis):
    """Arithmetic with a constant along one axis, or all, of a float32 value of that shape, which readers fuse."""
    sizes = [size if own == axis else 1 for own, size in enumerate(shape)][g.pick((0, axis)) :]
    sizes = shape if g.chance(0.2) else sizes
    constant = g.constant(g.data(sizes, domain=Domain(0.5, 3)), weight=g.chance(0.7))
    return g.op(g.pick(("multiply", "multiply", "add", "subtract")), value, constant)


def fused_reduction(g, reduce):
    """`reduce` takes an operand, an axis and keepdim. The epilogue is mostly along the operand's channels."""
    shape = [g.between(2, 4) for _ in range(g.pick((2, 3, 3, 3, 4)))]
    axis, keep = g.between(0, len(shape) - 1), g.chance(0.5)
    reduced = reduce(g.input(g.data(shape, domain=SMALL), g.dynamic_axes(len(shape))), g.signed(axis, len(shape)), keep)
    channels = int(axis != 1)
    shape[axis : axis + 1] = [1] * keep
    return with_epilogue(g, reduced, shape, channels - (not keep and axis < channels))


def layer_norm_lookalike(g):
    """Without keepdim, the moments broadcast along other axes than they were taken over."""
    x, keep = g.input(g.data([4] * g.between(2, 4))), g.chance(0.4)
    centred = g.op("subtract", x, g.op("mean", x, g.constant([-1], "i64"), keepdim=keep))
    variance = g.op("mean", g.op("pow", centred, y=2.0), g.constant([-1], "i64"), keepdim=keep)
    return g.op("divide", centred, g.op("sqrt", g.op("add", variance, g.constant([0.01], "f32"))))


@generates("sum mean max min prod frobenius_norm")
def reduction(g, op):
    if op == "mean" and g.chance(0.1):
        return layer_norm_lookalike(g)
    if op != "frobenius_norm" and g.chance(0.2):
        return fused_reduction(g, lambda x, axis, keep: g.op(op, x, g.constant([axis], "i64"), keepdim=keep))
    dtypes = {"sum": ANY_DTYPE, "frobenius_norm": FLOATS, "prod": MOSTLY_FLOATS}.get(op, (*MOSTLY_FLOATS, "bool"))
    domain = Domain(-1.5, 1.5) if op == "prod" else ANY
    x = g.tensor(dtype=dtypes, domain=domain, smallest=int(op in ("max", "min")))
    axes, attrs = reduced_axes(g, x.rank), {"keepdim": g.chance(0.4)}
    if op == "sum" and g.rarely():
        attrs["dtype"] = g.pick(("f32", "f64", x.dtype) if x.dtype in FLOATS else ("i64", "i32", "f32"))
    if op in ("prod", "frobenius_norm"):
        attrs["reduce_all"] = len(axes) in (0, x.rank) and g.choose(True, False)
    return g.op(op, x, g.ints(axes), **attrs)


@generates("all any amax amin std var logsumexp")
def reduction_by_attribute(g, op):
    dtypes = TRUTHS if op in ("all", "any") else MOSTLY_FLOATS if op in ("amax", "amin") else FLOATS
    x = g.tensor(dtype=dtypes, smallest={"all": 0, "any": 0, "std": 2, "var": 2}.get(op, 1))
    attrs = {"axis": reduced_axes(g, x.rank), "keepdim": g.chance(0.4)}
    if op == "logsumexp":
        attrs["reduce_all"] = len(attrs["axis"]) in (0, x.rank)
    if op in ("std", "var") and (g.rarely() or not x.rank):
        attrs |= {"unbiased": False, "correction": 0.0}
    return g.op(op, x, **attrs)


ORDERS = (2.0, 1.0, 3.0, 0.5, 0.0, math.inf, -math.inf)


@generates("p_norm")
def p_norm(g, op):
    if g.chance(0.2):
        return fused_reduction(g, lambda x, axis, keep: g.op(op, x, axis=axis, keepdim=keep, porder=g.pick((1.0, 2.0))))
    x = g.tensor(smallest=1)
    return g.op(op, x, axis=g.axis(x.rank), keepdim=g.chance(0.4), **some(g, porder=ORDERS, asvector=(False, True)))


@generates("dist")
def dist(g, op):
    return g.op(op, *pair(g, FLOATS), p=g.choose(*ORDERS))


@generates("mean_all")
def mean_all(g, op):
    return g.op(op, g.tensor(smallest=1))


@generates("argmax argmin")
def arg_extreme(g, op):
    shape = g.shape(smallest=1)
    flatten, axis = g.choose(False, True), g.axis(len(shape))
    if shape and g.chance(0.6):  # ties in a row that is long enough for a reader's vector code
        shape = [min(size, 3) for size in shape]
        shape[axis] = g.pick((20, 40, 70))
        x = g.given(g.rng.integers(0, 4, shape).astype(DTYPES[g.dtype(NUMBERS)]))
    else:
        x = g.tensor(shape, NUMBERS)
    axis = g.integer(0 if flatten else axis)
    return g.op(op, x, axis, flatten=flatten, **some(g, keepdims=(False, True), dtype=INDICES))


@generates("cumsum cumprod logcumsumexp")
def scan(g, op):
    x = g.tensor(dtype=FLOATS if op == "logcumsumexp" else MOSTLY_FLOATS, domain=SMALL if op == "cumprod" else ANY)
    attrs = some(g, exclusive=(False, False, True), reverse=(False, False, True))
    if op != "cumprod":
        attrs["flatten"] = g.choose(False, True)
    axis = g.axis(1 if attrs.get("flatten") else x.rank)
    return g.op(op, x, g.integer(axis), **attrs) if op == "cumsum" else g.op(op, x, axis=axis, **attrs)


# Products


def width(g):
    return g.choose(g.between(2, 6), 1, 8, 17)


def fused_matmul(g):
    """All sizes are equal, so that a constant which is folded into the wrong axis still fits."""
    x, rank = g.input(g.data([3] * g.between(2, 4))), g.pick((1, 2, 2, 2, 3))
    y = g.constant(g.data([3] * rank), weight=True)
    shape = [3] * (max(x.rank, rank) - (rank == 1))
    product = g.op("matmul", x, y, transpose_x=g.chance(0.2), transpose_y=rank > 1 and g.chance(0.5))
    return with_epilogue(g, product, shape, g.between(max(len(shape) - 2, 0), len(shape) - 1))


@generates("matmul")
def matmul(g, op):
    if g.chance(0.25):
        return fused_matmul(g)
    x = g.tensor(dtype=MOSTLY_FLOATS, domain=domain_of(g, FINITE), ranks=(1, 7))
    transpose_x, transpose_y = x.rank > 1 and g.chance(0.2), g.rarely()
    matrix = [x.shape[-2 if transpose_x else -1], width(g)][:: -1 if transpose_y else 1]
    batch = g.pick([[], x.shape[:-2], g.broadcastable(x.shape[:-2])])
    if g.chance(0.15):
        batch = [2] * (x.rank < 7) + [3 if size == 1 else size for size in x.shape[:-2]]
    shape = batch + matrix
    if g.chance(0.15):
        shape, transpose_y = [x.shape[-2 if transpose_x else -1]], False
    y = g.tensor(shape, x.dtype, FINITE, plain=g.pick(("input", "weight")))
    return g.op(op, x, y, transpose_x=transpose_x, transpose_y=transpose_y)


@generates("linear_v2")
def linear(g, op):
    x = g.tensor(domain=FINITE, ranks=(1, 5))
    columns, transposed = width(g), g.choose(False, True)
    weight = g.weight([x.shape[-1], columns][:: -1 if transposed else 1], x.dtype)
    return g.op(op, x, weight, g.weight(g.choose([columns], [1]), x.dtype), transpose_weight=transposed)


@generates("fc")
def fully_connected(g, op):
    x = g.tensor(domain=FINITE, ranks=(2, 5))
    kept, columns = g.choose(x.rank - 1, *range(1, x.rank)), width(g)
    weight = g.weight([math.prod(x.shape[kept:]), columns], x.dtype)
    bias = g.optional(lambda: g.weight(g.choose([columns], [1, columns]), x.dtype))
    return g.op(op, x, weight, bias, in_num_col_dims=kept, activation_type=g.choose("", "relu"))


@generates("dot")
def dot(g, op):
    x = g.tensor(dtype=MOSTLY_FLOATS, domain=FINITE, ranks=(1, 2))
    return g.op(op, x, g.tensor(x.shape, x.dtype, FINITE))


@generates("addmm")
def addmm(g, op):
    x, columns = g.tensor(domain=FINITE, ranks=2), width(g)
    rows = x.shape[0]
    addend = g.tensor(g.choose([rows, columns], [columns], [1, columns], [rows, 1], [1]), x.dtype)
    attrs = some(g, beta=(1.0, 0.5, 0.0, -2.0), alpha=(1.0, 2.0, 0.0, -0.5))
    return g.op(op, addend, x, g.weight([x.shape[1], columns], x.dtype), **attrs)


@generates("bilinear")
def bilinear(g, op):
    x, columns = g.tensor(domain=FINITE, ranks=2), width(g)
    y = g.tensor([x.shape[0], width(g)], x.dtype, FINITE)
    weight = g.weight([columns, x.shape[1], y.shape[1]], x.dtype)
    return g.op(op, x, y, weight, g.optional(lambda: g.weight([1, columns], x.dtype)))


EQUATIONS = (
    "ij,jk->ik", "bij,bjk->bik", "bhid,bhjd->bhij", "bhij,bhjd->bhid", "bind,bjnd->bnij", "bmc,bchw->bmhw",
    "bhwc,hkc->bhwk", "i,j->ij", "i,i->", "ij,ij->i", "ij,j->i", "ij,kl->ik", "ij,ij->ij", "ij->ji", "ij->i", "ijk->",
    "ii->i", "ii->", "...ij,...jk->...ik", "...i,j->...ij", "b...c,cd->b...d", "...ij->...ji",
)  # fmt: skip


@generates("einsum")
def einsum(g, op):
    equation, dtype, batch = g.pick(EQUATIONS), g.dtype(FLOATS), g.shape((0, 2), smallest=1)
    sizes = {letter: [g.between(1, 4)] for letter in equation}
    operands = []
    for term in equation.split("->")[0].replace("...", "*").split(","):
        sizes["*"] = g.choose(batch, g.broadcastable(batch))
        operands.append(g.tensor([size for letter in term for size in sizes[letter]], dtype, FINITE))
    return g.op(op, *operands, equation=equation)
