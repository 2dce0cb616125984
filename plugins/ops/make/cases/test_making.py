"""Ops that make tensors from numbers, or from copies of another's elements, against Paddle."""

import numpy as np
import paddle
import paddle.nn.functional as F
import pytest
from judge import LEGACY, SUFFIX, assert_agree, export, passforge, run_in_paddle, run_in_passforge
from op_cases import Cases, floats, ints, legacy_op, legacy_outputs

case = Cases()
X = floats(4, 3, 5)
P = paddle

case(
    "ranges",
    lambda n, x: [P.arange(n), P.arange(n, -4, -3, "int32"), P.arange(x, 9.0, 0.3, "float32"), P.arange(n, n)]
    + [P.arange(0, 1, 0.1, "float64") * x.cast("float64"), P.arange(2**60, 2**60 + n, dtype="int64")],
    np.int64([7]),
    floats(1),
)
case("one_hot", lambda x, n: [F.one_hot(x, 10), F.one_hot(x.cast("int32"), n)], ints(2, 3, low=0), np.int32([12]))
case("measures", lambda x: [P.numel(x), P.is_empty(x), P.is_empty(x[:, 3:])], X, dynamic_axes=(0,))
case(
    "empties",
    lambda x: [P.shape(P.empty_like(x)), P.shape(P.empty([P.shape(x)[0], 2])), P.empty([0, 7], "int32")],
    X,
    dynamic_axes=(0,),
)
case(
    "spaced",
    lambda x, n: [
        P.linspace(x, 10, n),
        P.linspace(x, -10, 7, "int64"),
        P.linspace(x, 3, 1),
        P.linspace(-1, 1, n, "float64"),
    ],
    np.float32([1.9]),
    np.int32([6]),
)
case("eyes", lambda n: [P.eye(n), P.eye(3, n, "int32"), P.eye(n, 2), P.eye(4) * n.cast("float32")], np.int32([5]))
case(
    "diagonals",
    lambda x: [P.diag(x[0]), P.diag(x[0], 3), P.diag(x[0], -1), P.diag(x[0, 0]), P.diag(x[0, 0], -2, 1.5)]
    + [P.diagonal(x), P.diagonal(x, 2, -1, 0), P.diagonal(x, -1, 1, 2), P.diag_embed(x), P.diag_embed(x, -1, 2, 0)],
    X,
)
case(
    "triangles",
    lambda x: [part(x, offset) for part in (P.tril, P.triu) for offset in (0, 1, -2, 9)] + [P.tril(x > 0)],
    X,
    dynamic_axes=(0,),
)
case(
    "stretches",
    lambda x: [*P.meshgrid(x[0, 0], x[:, 1, 1], x[0, :, 2]), *P.broadcast_tensors([x[0, :1], x[:, :, :1]])]
    + [P.expand_as(x[0, :, :1], x), P.expand_as(x[:, :1] > 0, x.cast("bool"))],
    X,
    dynamic_axes=(0,),
)
# A negative axis makes 2.6.2 write out of bounds.
case(
    "repeats",
    lambda x, n: [
        P.repeat_interleave(x, 2),
        P.repeat_interleave(x, 3, 2 if LEGACY else -1),
        P.repeat_interleave(x, n, 1),
    ],
    X,
    np.int64([2, 0, 3]),
)
case("slices_of_an_axis", lambda x: [*P.unbind(x, 1), *P.unstack(x, -1), *P.unstack(x[0, :, 0].cast("int64"))], X)
case(
    "crops",
    lambda x, at: [
        P.crop(x, [2, -1, 3], [1, 1, 0]),
        P.crop(x, [2, 2, 2]),
        P.crop(x, at + 1, at),
        P.crop(x, [at[:1], 2, 1], [0, at[2:], 3]),
    ],
    X,
    np.int32([1, 0, 1]),
)
case(
    "flips_and_rolls",
    lambda x, s: [
        P.flip(x, [0, -1]),
        P.flip(x > 0, 1),
        P.roll(x, 7),
        P.roll(x, [-5, 2], [0, -1]),
        P.roll(x, s, [1, 2]),
    ],
    X,
    np.int64([4, -1]),
)


def batch_like(x, dtype, value, source, target):
    shape = [-1 if axis == target else 2 for axis in range(3)]
    if not LEGACY:
        kind = P.pir.core.convert_np_dtype_to_dtype_(dtype)
        return P._C_ops.full_batch_size_like(x, shape, kind, value, source, target, P.CPUPlace())
    attrs = {"shape": shape, "dtype": P.framework.convert_np_dtype_to_dtype_(dtype), "value": float(value)}
    attrs |= {"str_value": str(value), "input_dim_idx": source, "output_dim_idx": target}
    return legacy_outputs("fill_constant_batch_size_like", {"Input": x}, attrs, Out=dtype)[0]


def batches(x):
    return [batch_like(x, "float32", 1.5, 0, 1), batch_like(x, "int64", 2**24 + 1, 2, 0)]


case("batch_size_like", batches, X, dynamic_axes=(0,))
if LEGACY:
    case("batch_of_sequences", batches, X, dynamic_axes=(0,), lod={0: [0, 1, 4]})
    case(
        "old_copies",
        lambda x: [legacy_op("reverse", {"X": x}, {"axis": [0, -1]})]
        + [legacy_op("crop", {"X": x}, {"shape": [-1, 2, 2], "offsets": [0, 1, 2]})]
        + [legacy_op("crop", {"X": x, "Y": x[1:, 1:]}, {"offsets": [1, 0, 0]})],
        X,
    )
    case(
        "old_expand_and_zeros",
        lambda x, n: [legacy_op("expand", {"X": x}, {"expand_times": [2, 1, 3]})]
        + [legacy_op("expand", {"X": x, "ExpandTimes": n}, {}), legacy_op("fill_zeros_like", {"X": x}, {})],
        X,
        np.int32([1, 2, 2]),
    )
else:
    case("reverse", lambda x: P._C_ops.reverse(x, [0, -1]), X)

test_op = case.as_test()


@pytest.mark.skipif(not LEGACY, reason="only legacy files have these")
def test_forms_without_xshape(tmp_path):
    """Paddle has dropped the first squeeze, unsqueeze and flatten, so it judges their successors."""

    def reshapes(x):
        return [x.unsqueeze([0, 2]).squeeze(2), legacy_op("flatten2", {"X": x}, {"axis": 2}, "XShape")]

    inputs = {"x": X}
    graph = export(tmp_path, reshapes, inputs)
    expected = run_in_paddle(graph, inputs)
    program = P.base.proto.framework_pb2.ProgramDesc.FromString(graph.read_bytes())
    for op in program.blocks[0].ops:
        if op.type.endswith("2"):
            op.type = op.type[:-1]
            del op.outputs[1:]
    graph.write_bytes(program.SerializeToString())
    assert_agree(run_in_passforge(graph, inputs, expected), expected)


def test_random_ops(tmp_path):
    """Paddle's own numbers cannot be matched, so it judges only types, and that it can run what is written."""
    count = 40000

    def draws(n):
        made = [P.uniform([n[0], 2], min=-1, max=3), P.uniform(n, "float64", seed=5)]
        made += [P.uniform([count], "float64", seed=5), P.normal(2.0, 3.0, [n[0]]), P.randn(n), P.randn([count])]
        return [*made, P.randint(-2, 5, n), P.randperm(50), P.rand([]), P.randint(0, 9, [2, 3])]

    inputs = {"n": np.int64([count])}
    graph = export(tmp_path, draws, inputs)
    text, generated = tmp_path / "text.pfir", tmp_path / f"generated{SUFFIX}"
    passforge("opt", graph, "-o", text)
    passforge("opt", text, "-o", generated)
    theirs = run_in_paddle(generated, inputs)
    ours = run_in_passforge(graph, inputs, theirs)
    assert_agree(run_in_passforge(graph, inputs, theirs, "--reference"), ours)
    assert [(x.dtype, x.shape) for x in ours.values()] == [(x.dtype, x.shape) for x in theirs.values()]

    for uniform, seeded, seeded_again, normal, first, second, integers, order, *_ in (ours.values(), theirs.values()):
        for x, mean, deviation in ((uniform, 1, 4 / 12**0.5), (normal, 2, 3), (first, 0, 1), (integers, 1, 2)):
            margin = 6 * deviation / count**0.5
            assert abs(x.mean() - mean) < margin and abs(x.std() - deviation) < margin
        assert uniform.min() >= -1 and uniform.max() < 3
        assert abs(np.mean(np.abs(first) < 1) - 0.6827) < 0.015
        assert abs(np.corrcoef(first, second)[0, 1]) < 6 / count**0.5
        assert (seeded == seeded_again).all()
        assert set(integers) == set(range(-2, 5))
        assert sorted(order) == list(range(50)) != list(order)
