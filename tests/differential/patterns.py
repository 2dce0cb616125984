"""The groups of ops that passes and fusions look for, and near misses, for a RandomGraph."""

import math

import numpy as np
from builder import ANY_DTYPE, FINITE, INDICES, NONZERO, NUMBERS, POSITIVE, SMALL
from graph import DTYPES, Op

PATTERNS = []
PRECISE = ("f32", "f32", "f32", "f64")


def pattern(make):
    PATTERNS.append(make)
    return make


def misses(g):
    return g.chance(0.06)


def number(g, x, value):
    """A constant for arithmetic with x. Some are a little off, add an axis, or are given at run time."""
    shape = [1] * min(x.rank + 1, 7) if misses(g) else g.pick(([], [1][: x.rank], [1] * x.rank))
    array = np.full(shape, value * 1.01 + 0.01 if misses(g) else value).astype(DTYPES[x.dtype])
    return g.input(array) if misses(g) else g.constant(array, weight=g.chance(0.2))


def commuted(g, op, *operands):
    return g.op(op, *g.shuffled(operands))


def ints(g, *numbers):
    return g.constant(numbers, "i64")


def times(g, x, value, factor):
    """value * factor, in one of its forms. `x` has value's dtype and rank."""
    kind = g.pick(("scale", "multiply", "divide"))
    if kind == "scale":
        return g.op("scale", value, g.constant([factor], "f32" if x.dtype == "f16" else x.dtype))
    if kind == "divide":
        return g.op("divide", value, number(g, x, 1 / factor))
    return commuted(g, "multiply", value, number(g, x, factor))


def plus(g, x, value, term):
    if g.chance(0.4):
        return g.op("scale", value, g.constant([1], "f32"), bias=float(term))
    return commuted(g, "add", value, number(g, x, term))


def power(g, x, value, exponent):
    names = {2: "square", 0.5: "sqrt", -0.5: "rsqrt"}
    if exponent in names and g.chance(0.5):
        return g.op(names[exponent], value)
    if g.chance(0.3):
        return g.op("elementwise_pow", value, g.constant(exponent, x.dtype))
    return g.op("pow", value, y=float(exponent))


# Ops that change nothing, or that repeat another


@pattern
def identity(g):
    x = g.tensor(dtype=NUMBERS)
    shape = g.pick((x.shape, g.broadcastable(x.shape), [1], [2, *x.shape][-7:]))
    zeros, ones = (g.constant(np.full(shape, fill), x.dtype) for fill in (0, 1))
    options = [
        lambda: commuted(g, "add", x, zeros),
        lambda: commuted(g, "subtract", x, zeros),
        lambda: commuted(g, "multiply", x, ones),
        lambda: g.op("divide", x, ones),
        lambda: g.op("scale", x, g.scalar(1), bias=g.choose(0.0, 1.0)),
        lambda: g.op("reshape", x, g.ints([g.pick((size, size, 0)) for size in x.shape])),
        lambda: g.op("expand", x, g.ints([g.pick((size, -1)) for size in x.shape])),
        lambda: g.op("tile", x, g.ints([1] * g.choose(x.rank, x.rank + 1, 1))),
        lambda: g.op("slice", x, ints(g, g.choose(0, -99, -2)), ints(g, g.choose(2**31 - 1, 3, -1)), axes=[0]),
        lambda: g.op("pad", x, g.scalar(1), paddings=[0] * 2 * x.rank),
        lambda: g.op("concat", x, ints(g, 0)),
        lambda: g.op("cast", g.op("cast", x, dtype=g.pick(("f32", "f64", x.dtype))), dtype=x.dtype),
        lambda: g.op("squeeze", g.op("unsqueeze", x, ints(g, g.axis(x.rank + 1))), ints(g, *g.axes(x.rank + 1))),
    ]
    return [g.pick(options)()]


@pattern
def undone_transpose(g):
    x = g.tensor(dtype=ANY_DTYPE, ranks=(2, 6))
    perm = g.shuffled(range(x.rank))
    back = g.choose(np.argsort(perm).tolist(), perm)
    return [g.op("transpose", g.op("transpose", x, perm=perm), perm=back)]


@pattern
def repeated_op(g):
    """An earlier op again. One attribute or the order of two operands may differ."""
    visible = set(g.pool)
    blocks = [*g.enclosing, g.block]
    ops = [op for block in blocks for op in block.ops if op.operands and not op.blocks and visible >= set(op.results)]
    if not ops:
        return identity(g)
    op = g.recent(ops)
    again = Op(op.name, list(op.operands), dict(op.attrs), [g.new_value() for _ in op.results])
    flags = [name for name in op.attrs if name in ("keepdim", "approximate", "reverse", "bias_after_scale", "largest")]
    if flags and g.rarely():
        again.attrs[flags[0]] = not op.attrs[flags[0]]
    if op.name in ("add", "subtract", "multiply", "maximum", "minimum", "fmax", "less_than") and g.chance(0.5):
        again.operands.reverse()
    g.block.ops.append(again)
    return again.results + op.results


# Decomposed layers


def hard_gate(g, x):
    shifted = plus(g, x, x, 3)
    options = [
        lambda: g.op("relu6", shifted),
        lambda: g.op("clip", shifted, g.constant([0], "f32"), g.constant([5 if misses(g) else 6], "f32")),
        lambda: g.op("hardtanh", shifted, t_min=0.0, t_max=6.0),
        lambda: commuted(g, "minimum", g.op("relu", shifted), number(g, x, 6)),
        lambda: commuted(g, "maximum", commuted(g, "minimum", shifted, number(g, x, 6)), number(g, x, 0)),
    ]
    return times(g, x, g.pick(options)(), 1 / 6)


def gelu_gate(g, x):
    if g.chance(0.5):
        curve = g.op("erf", times(g, x, x, math.sqrt(0.5)))
    else:
        cubic = commuted(g, "add", x, times(g, x, power(g, x, x, 3), 0.044715))
        curve = g.op("tanh", times(g, x, cubic, math.sqrt(2 / math.pi)))
    return times(g, x, plus(g, x, curve, 1), 0.5)


def mish_gate(g, x):
    options = [
        lambda: g.op("softplus", x, beta=2.0 if misses(g) else 1.0, threshold=g.choose(20.0, 2.0)),
        lambda: g.op("log1p", g.op("exp", x)),
        lambda: g.op("log", plus(g, x, g.op("exp", x), 1)),
    ]
    return g.op("tanh", g.pick(options)())


@pattern
def decomposed_activation(g):
    x = g.tensor(dtype=(*PRECISE, "f16"))
    if g.chance(0.1):
        return [g.op("divide", x, plus(g, x, g.op("exp", times(g, x, x, -1)), 1))]
    gate = g.pick((hard_gate, hard_gate, gelu_gate, mish_gate, lambda g, x: g.op("sigmoid", x)))(g, x)
    return [gate if g.chance(0.2) else commuted(g, "multiply", g.like(x) if misses(g) else x, gate)]


@pattern
def decomposed_layer_norm(g):
    x = g.tensor(dtype=PRECISE, ranks=(2, 5), smallest=1)
    first = g.choose(x.rank - 1, *range(x.rank))
    axes = [first] if misses(g) else list(range(first, x.rank))

    def mean(value):
        reduced = ints(g, *(g.signed(axis, x.rank) for axis in axes))
        if g.chance(0.8):
            return g.op("mean", value, reduced, keepdim=True)
        return times(g, x, g.op("sum", value, reduced, keepdim=True), 1 / math.prod(x.shape[first:]))

    deviation = g.op("subtract", x, mean(x))
    squared = g.op("multiply", deviation, deviation) if g.rarely() else power(g, x, deviation, 2)
    spread = plus(g, x, mean(squared), g.pick((1e-5, 1e-6, 1e-3, 0.1)))
    if g.chance(0.5):
        result = g.op("divide", deviation, power(g, x, spread, 0.5))
    else:
        result = commuted(g, "multiply", deviation, power(g, x, spread, -0.5))
    for op in g.choose(["multiply", "add"], [], ["add"], ["multiply"], ["add", "multiply"]):
        shape = g.choose(x.shape[first:], [1] * first + x.shape[first:], g.broadcastable(x.shape))
        result = commuted(g, op, result, g.weight(shape, x.dtype))
    return [result]


@pattern
def attention(g):
    batch, heads, depth = g.between(1, 2), g.between(1, 3), g.pick((2, 4, 8, 17))
    lengths = [g.pick((1, 3, 5, 9, 20)) for _ in range(2)]
    splits = g.chance(0.6)

    def projected(length):
        if not splits:
            return g.tensor([batch, heads, length, depth], "f32")
        flat = g.tensor([batch, length, heads * depth], "f32")
        return g.op("transpose", g.op("reshape", flat, ints(g, 0, 0, heads, depth)), perm=[0, 2, 1, 3])

    query, key, value = projected(lengths[0]), projected(lengths[1]), projected(lengths[1])
    factor, early = g.constant([g.choose(depth**-0.5, -0.5, 0)], "f32"), g.chance(0.5)
    query = g.op("scale", query, factor) if early else query
    if g.chance(0.5):
        scores = g.op("matmul", query, key, transpose_y=True)
    else:
        scores = g.op("matmul", query, g.op("transpose", key, perm=[0, 1, 3, 2]))
    scores = scores if early else g.op("scale", scores, factor, bias=g.choose(0.0, 1.0))
    if g.chance(0.6):
        mask = g.data(g.pick(([batch, 1, 1, lengths[1]], lengths, [1, heads, *lengths], [lengths[0], 1])))
        hidden = -math.inf if g.special else g.pick((-1e4, -30))
        scores = commuted(g, "add", scores, g.given(np.where(mask < -1, np.float32(hidden), mask)))
    mixed = g.op("matmul", g.op("softmax", scores, axis=2 if misses(g) else g.pick((-1, 3))), value)
    return [g.op("transpose", mixed, perm=[0, 2, 1, 3]) if splits else mixed]


# Convolutions and products, with what is folded or fused into them


def per_channel(g, x, axis, domain):
    """Constants along an axis of x, or along another one. Factors may hold a zero."""
    axis = g.between(0, x.rank - 1) if misses(g) else axis % x.rank
    shape = [1] * g.pick((0, axis)) + [x.shape[axis]] + [1] * (x.rank - axis - 1)
    return g.weight(g.choose(shape, [], [1]), x.dtype, domain)


def batch_norm(g, x, axis):
    def parameter(domain=SMALL):
        return g.weight([x.shape[axis]], x.dtype, domain)

    layout = "NCHW" if axis % x.rank == 1 else "NHWC"
    if x.rank == 4 and g.chance(0.2):
        return g.op("affine_channel", x, parameter(), parameter(), data_layout=layout)
    operands = parameter(), parameter(POSITIVE), parameter(), parameter()
    return g.op("batch_norm", x, *operands, data_format=layout, is_test=True, use_global_stats=True)


def affine_chain(g, x, axis):
    """Arithmetic with constants. The result may have another shape only in a near miss."""
    for _ in range(g.pick((0, 0, 1, 1, 2, 3))):
        op = g.pick(("add", "add", "multiply", "multiply", "subtract", "divide", "scale", "norm", "norm", "dropout"))
        if op == "scale":
            attrs = {"bias": g.pick((0.0, 0.5, -2.0)), "bias_after_scale": g.choose(True, False)}
            x = g.op(op, x, g.scalar(g.choose(g.pick((0.5, -2, 3)), 0, 1)), **attrs)
        elif op == "dropout":
            mode = g.pick(("downgrade_in_infer", "upscale_in_train"))
            x = g.op(op, x, None, g.scalar(0.25), is_test=True, mode=mode)
        elif op == "norm" and 2 <= x.rank <= 5:
            x = batch_norm(g, x, axis)
        elif op == "divide":
            x = g.op(op, x, per_channel(g, x, axis, NONZERO))
        elif op != "norm":
            x = commuted(g, op, x, per_channel(g, x, axis, SMALL))
        g.evaluated(x)
    return x


ACTIVATIONS = ("relu", "relu", "relu6", "hardswish", "hardsigmoid", "sigmoid", "swish", "gelu", "leaky_relu", "tanh")


def activated(g, x, op):
    attrs = {"hardsigmoid": {"slope": 0.2, "offset": 0.5}, "leaky_relu": {"negative_slope": 0.1}}
    return g.op(op, x, **attrs.get(op, {}))


def epilogue(g, x, axis):
    x = affine_chain(g, g.evaluated(x), axis)
    for step in g.choose(["residual", "activation"], ["activation", "residual"]):
        if step == "residual" and g.chance(0.3):
            x = g.evaluated(commuted(g, "add", x, g.tensor(g.choose(x.shape, g.broadcastable(x.shape)), x.dtype)))
        if step == "activation" and g.chance(0.6):
            x = g.evaluated(activated(g, x, g.pick(ACTIVATIONS)))
    return affine_chain(g, x, axis) if g.rarely() else x


def image(g, last=False):
    earlier = [value for value in g.pool if value.rank == 4 and value.dtype in PRECISE and value.array.size]
    if earlier and g.chance(0.7):
        return g.recent(earlier)
    channels, pixels = g.pick((1, 2, 3, 4, 6, 8, 16, 18)), [g.between(1, 9), g.between(1, 9)]
    return g.tensor([g.between(1, 2), *([*pixels, channels] if last else [channels, *pixels])], PRECISE)


def convolved(g, x, last):
    channels, side = x.shape[-1 if last else 1], g.pick((1, 1, 2, 3, 3, 3, 5))
    groups = g.pick((1, 1, channels, g.pick([count for count in (1, 2, 3) if channels % count == 0])))
    filters, transposed = groups * g.pick((1, 1, 2) if groups > 1 else (1, 3, 4, 8, 17)), g.chance(0.2)
    stride, padding = g.choose(1, 2), g.pick((side // 2, side // 2, 0, 1))
    shape = [channels, filters // groups] if transposed else [filters, channels // groups]
    weight = g.weight([*shape, side, side], x.dtype)
    if x.dtype == "f32" and g.chance(0.1):
        attrs = {"quant_axis": g.choose(int(transposed), 0, 1), "round_type": g.pick((0, 1))}
        weight = g.op("fake_channel_wise_quantize_dequantize_abs_max", weight, results=2, **attrs)[0]
    op = "depthwise_conv2d" if groups == channels > 1 and g.chance(0.7) else "conv2d"
    operands = (x, weight, ints(g)) if transposed else (x, weight)
    return g.op(
        op + "_transpose" * transposed,
        *operands,
        strides=[stride, g.choose(stride, stride, 1)],
        paddings=g.choose([padding, padding], [0, padding, padding, 0]),
        padding_algorithm=g.choose("EXPLICIT", "EXPLICIT", "SAME", "VALID"),
        dilations=[g.choose(1, 1, 2)] * 2,
        groups=groups,
        data_format="NHWC" if last else "NCHW",
    )


@pattern
@pattern
def convolutions(g):
    last = g.chance(0.1)
    axis = -1 if last else 1
    x = affine_chain(g, image(g, last), axis)
    for _ in range(g.pick((1, 1, 2, 3))):
        if misses(g):
            x = g.evaluated(g.op("pad", x, g.scalar(g.choose(0, 1)), paddings=[0, 0, 0, 0, 1, 1, 0, 2]))
        x = epilogue(g, convolved(g, x, last), axis)
    return [x]


@pattern
def linear(g):
    x = affine_chain(g, g.tensor(dtype=PRECISE, ranks=(1, 4), smallest=1), -1)
    if x.rank > 2 and g.rarely():
        x = g.evaluated(g.op("transpose", x, perm=[*range(x.rank - 2), x.rank - 1, x.rank - 2]))
    columns, transposed = g.pick((1, 2, 6, 16, 20)), g.rarely()
    weight = g.weight([x.shape[-1], columns][:: -1 if transposed else 1], x.dtype)
    if g.chance(0.2):
        product = g.op("linear_v2", x, weight, g.weight([columns], x.dtype), transpose_weight=transposed)
    elif x.rank > 1 and g.chance(0.15):
        product = g.op("matmul", weight, x, transpose_x=not transposed, transpose_y=True)
    else:
        product = g.op("matmul", x, weight, transpose_y=transposed)
    result = epilogue(g, product, -1)
    if g.rarely():
        result = g.op("scale", g.op("reshape", result, ints(g, -1, 1)), g.scalar(0.125))
    return [result]


def pooled(g, x):
    if g.chance(0.3):
        return g.op("mean", x, ints(g, *g.choose([2, 3], [-1, -2], [1, 2])), keepdim=True)
    whole = g.pick(({"adaptive": True}, {"global_pooling": True}))
    return g.op("pool2d", x, ints(g, 1, 2 if misses(g) else 1), pooling_type=g.choose("avg", "max"), **whole)


@pattern
def classifier_head(g):
    x = image(g)
    options = [
        lambda rows: g.op("flatten", rows, start_axis=g.choose(1, 0, 2), stop_axis=-1),
        lambda rows: g.op("reshape", rows, ints(g, *g.pick(([-1, x.shape[1]], [0, -1], [x.shape[1], -1])))),
        lambda rows: g.op("squeeze", rows, ints(g, *g.choose([2, 3], []))),
    ]
    return [g.pick(options)(pooled(g, x))]


@pattern
def squeeze_and_excite(g):
    x = image(g)
    gated = commuted(g, "multiply", x, activated(g, pooled(g, x), g.pick(("sigmoid", "hardsigmoid", "tanh"))))
    return [commuted(g, "add", g.like(x) if misses(g) else x, gated) if g.chance(0.6) else gated]


@pattern
def feature_pyramid(g):
    """An image is resized to another's size, and joined with it."""
    x, factor = image(g), g.choose(2, 1, 3)
    other = g.tensor([*x.shape[:2], x.shape[2] * factor, x.shape[3] * factor], x.dtype)
    op, attrs = (
        g.pick(("nearest_interp", "bilinear_interp")),
        {"align_corners": g.rarely(), "align_mode": g.pick((0, 1))},
    )
    if g.chance(0.5):
        resized = g.op(op, x, None, None, None, scale=[float(factor)] * 2, **attrs)
    elif g.chance(0.5):
        resized = g.op(
            op, x, None, g.op("int_list", size_of(g, other, 2, "i32"), size_of(g, other, 3, "i32")), None, **attrs
        )
    else:
        resized = g.op(
            op, x, g.op("slice", g.op("shape", other), ints(g, 2), ints(g, 4), axes=[0]), None, None, **attrs
        )
    return [commuted(g, "add", resized, other) if g.chance(0.6) else g.op("concat", resized, other, ints(g, 1))]


# Sizes that the graph computes


def size_of(g, x, axis, dtype, shape=(1,)):
    """The size of x along an axis, as exporters read it."""
    source = g.pick(("shape", "shape64"))
    sizes = g.op(source, x)
    if (source == "shape") != (dtype == "i32"):
        sizes = g.op("cast", sizes, dtype=dtype)
    if g.chance(0.2):
        return g.op("gather", sizes, g.constant(np.full(shape, axis), "i64"), ints(g, 0))
    start = g.signed(axis, x.rank)
    return g.op(
        "slice", sizes, ints(g, start), ints(g, start + 1 or 2**31 - 1), axes=[0], decrease_axis=[0][len(shape) :]
    )


def computed_size(g, x, axis, dtype, shape):
    """The same size, perhaps by a detour."""
    size = size_of(g, x, axis, dtype, shape)

    def constant(value):
        return g.constant(np.full(shape, value), dtype)

    options = [
        lambda: g.op("floor_divide", g.op("scale", size, g.scalar(2), bias=1.0), constant(2)),
        lambda: g.op("subtract", g.op("add", size, constant(3)), constant(3)),
        lambda: g.op("cast", g.op("scale", g.op("cast", size, dtype="f32"), g.scalar(1), bias=0.5), dtype=dtype),
        lambda: g.op("maximum", size, constant(g.choose(0, 2))),
        lambda: g.op("remainder", size, constant(g.choose(64, 2))),
        lambda: constant(x.shape[axis]),
    ]
    return g.pick(options)() if g.chance(0.4) else size


def size_list(g, x, groups):
    """For each group of x's axes the product of their sizes. A number stands for itself."""
    dtype, joiner = g.pick(INDICES), g.pick(("int_list", "int_list", "stack", "concat"))
    shape, items = {"stack": (), "concat": (1,)}.get(joiner, g.pick(((), (1,)))), []
    for group in groups:
        if isinstance(group, int):
            items.append(g.constant(np.full(shape, group), dtype))
            continue
        items.append(computed_size(g, x, group[0], dtype, shape))
        for axis in group[1:]:
            items[-1] = g.op("multiply", items[-1], computed_size(g, x, axis, dtype, shape))
    return g.op(joiner, *items, *([ints(g, 0)] if joiner == "concat" else []))


@pattern
@pattern
def computed_shape(g):
    g.dynamic |= g.chance(0.5)
    x = g.tensor(dtype=("f32", "i64", "f64"), ranks=(1, 4))
    axes = [[axis] for axis in range(x.rank)]
    cut, axis = g.between(1, x.rank), g.between(0, x.rank - 1)
    merged = [*axes[: cut - 1], list(range(cut - 1, x.rank))]
    other = g.tensor(dtype=x.dtype, domain=FINITE, ranks=(1, 3), smallest=1) if g.rarely() else x
    options = [
        lambda: g.op("reshape", x, size_list(g, x, g.choose(merged, g.shuffled(merged), [*merged, 1]))),
        lambda: g.op("reshape", x, size_list(g, x, g.shuffled([*axes[: cut - 1], -1]))),
        lambda: g.op("reshape", g.op("reshape", x, ints(g, -1)), size_list(g, x, g.choose(axes, g.shuffled(axes)))),
        lambda: g.op(
            "expand", g.op("sum", x, ints(g, axis), keepdim=True), size_list(g, x, g.choose(axes, [2, *axes]))
        ),
        lambda: g.op("full", g.scalar(2), size_list(g, x, g.shuffled(axes)), dtype="f32"),
        lambda: g.op("tile", other, size_list(g, x, [[axis]])),
        lambda: g.op(
            "slice", other, ints(g, g.choose(0, 1)), size_list(g, x, [[axis]]), axes=[g.choose(0, other.rank - 1)]
        ),
        lambda: g.op("arange", ints(g, 0), size_of(g, x, axis, "i64"), ints(g, 1), dtype="i64"),
        lambda: g.op("reshape", x, g.op("reshape", g.op("numel", x), ints(g, 1))),
    ]
    return [g.pick(options)()]
