"""The fused ops of Paddle's predictor, and layers with their side outputs."""

from builder import POSITIVE, SMALL, Domain

from generators import generates
from generators.ops_sequence import offsets

UNIT = Domain(-1, 1)


def activation(g):
    name = g.choose("", "relu", "swish", "hard_sigmoid", "leaky_relu", "gelu", "clip")
    return {"fuse_activation": name, "fuse_alpha": g.choose(0.25, 1.0), "fuse_beta": 1.5}


def image(g, rank=4):
    return g.tensor([g.between(1, 2), 4, *(g.between(3, 5) for _ in range(rank - 2))], "f32", SMALL)


@generates("fused_conv2d fused_conv3d conv2d_transpose_bias")
def convolution(g, op):
    axes = 2 + (op == "fused_conv3d")
    x, window = image(g, 2 + axes), {"strides": [1] * axes, "paddings": [1] * axes, "dilations": [1] * axes}
    operands = [x, g.weight([4, 4] + [3] * axes), g.optional(lambda: g.weight([4]))]
    if op == "conv2d_transpose_bias":
        return g.op(op, *operands, g.ints([]), **window, **activation(g))
    residual = g.optional(lambda: g.tensor(x.shape, "f32", SMALL), False)
    return g.op(op, *operands, residual, fuse_residual_connection=bool(residual), **window, **activation(g))


@generates("fused_batch_norm batch_norm_with_moments")
def batch_norm(g, op):
    operands = [image(g), g.weight([4]), g.weight([4], domain=POSITIVE), g.weight([4]), g.weight([4])]
    if op == "fused_batch_norm":
        return g.op(op, *operands, is_test=True, fuse_with_relu=True)
    return g.op(op, *operands, results=5)[:3]


@generates("fused_fc fused_matmul fusion_squared_mat_sub fusion_repeated_fc_relu")
def product(g, op):
    x = g.tensor(dtype="f32", domain=SMALL, ranks=2, smallest=1)
    weight = g.weight([x.shape[1], 3])
    if op == "fusion_repeated_fc_relu":
        layers = [weight, g.weight([3, 2]), g.weight([3]), g.weight([2])]
        return g.op(op, x, *layers, operand_counts=[2, 2])
    if op == "fusion_squared_mat_sub":
        return g.op(op, x, weight, scalar=0.5)
    return g.op(op, x, weight, g.optional(lambda: g.weight([3])), **activation(g))


@generates("fused_add fused_subtract fused_multiply fused_divide")
def arithmetic(g, op):
    return g.op(op, image(g), g.weight([4], domain=POSITIVE), axis=1, **activation(g))


@generates("fused_transpose")
def transpose(g, op):
    return g.op(op, image(g), axis=g.shuffled(range(4)), fused_unsqueeze2_axes=g.choose([1], []))


@generates("fused_softplus")
def softplus(g, op):
    return g.op(op, image(g), **activation(g))


@generates("self_dp_attention")
def attention(g, op):
    return g.op(op, g.tensor([g.between(1, 2), g.between(1, 5), 3, 2, 4], "f32", SMALL), alpha=0.5, head_number=2)


@generates("fusion_gru fusion_lstm fusion_seqconv_eltadd_relu")
def on_sequences(g, op):
    lod = offsets(g)
    x = g.given(g.data([lod[-1], 3], "f32", UNIT), lod=lod)
    if op == "fusion_seqconv_eltadd_relu":
        return g.op(op, x, g.weight([6, 4]), g.weight([1, 4]), context_length=2, context_start=g.choose(0, -1))
    weights = [g.weight([rows, 6 if op == "fusion_gru" else 8], domain=UNIT) for rows in (3, 2, 1)]
    if op == "fusion_gru":
        return g.op(op, x, None, *weights, is_reverse=g.rarely())
    return g.op(op, x, *weights, None, None, results=2, use_peepholes=False, is_reverse=g.rarely())


@generates("layer_norm_with_moments group_norm_with_moments instance_norm_with_moments")
def norm_with_moments(g, op):
    x = image(g)
    attrs = {"l": {"begin_norm_axis": 3}, "g": {"groups": 2}, "i": {}}[op[0]]
    affine = [g.weight([x.shape[3 if op[0] == "l" else 1]]) for _ in range(2)]
    return g.op(op, x, *affine, results=3, **attrs)


@generates("rms_norm_with_moments norm_with_divisor lrn_with_divisor")
def norm_with_divisor(g, op):
    x = image(g)
    if op == "rms_norm_with_moments":
        return g.op(op, x, g.weight(x.shape[3:]), results=2, normalized_shape=x.shape[3:], epsilon=1e-5)
    return g.op(op, x, results=2, axis=g.axis(4) if op == "norm_with_divisor" else None)
