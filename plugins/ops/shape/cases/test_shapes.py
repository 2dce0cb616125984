"""Ops that reshape, slice, join, fill and pad tensors, against Paddle."""

import numpy as np
import paddle
import paddle.nn.functional as F
from judge import LEGACY
from op_cases import Cases, floats, ints, legacy_op, weight

case = Cases()
X, IMAGE = floats(2, 3, 5), floats(2, 6, 9, 11)
P = paddle

case(
    "reshapes",
    lambda x: [x.reshape([0, -1]), x.flatten(1), x.unsqueeze([0, -1]), x[:, :1].squeeze(1)],
    X,
    dynamic_axes=(0,),
)
case(
    "reshape_by_tensors",
    lambda x: [x.reshape([P.shape(x)[0], -1, 1]), x.flatten().reshape(P.shape(x))],
    X,
    dynamic_axes=(0,),
)
case("transpose", lambda x: x.transpose([2, 0, 1]), X)
case("slices", lambda x: [x[1], x[-1, 1:], x[:, -2:99, 1:-1], x[0, 1, 2], P.slice(x, [2], [3], [3])], X)
case("slice_by_tensors", lambda x, i: [P.slice(x, [1], [i], [9]), P.slice(x, [2], i, i + 2)], X, np.int32([1]))
case("concat_and_stack", lambda a, b: [P.concat([a, b, a], -2), P.stack([a, b], 1), P.stack([a, b], -1)], X, -X)
case("splits", lambda x: P.split(x, 3, 1) + P.split(x, [1, -1, 2], -1), X)
case("expand_and_tile", lambda x: [x.expand([2, -1, 4]), x.tile([2, 3]), x.tile([2, 1, 2])], floats(3, 1))
case(
    "fills",
    lambda x: [P.full(P.shape(x), 2.5) + x, P.full_like(x, 3, "int32"), P.full([40, 1, 30, 1, 1], 0.1) + x[0]],
    floats(1, 2),
    dynamic_axes=(0,),
)
case("literals", lambda x: [x + P.assign(np.float32([1, 2, 3, 4, 5])), x.cast("int64") + P.assign(ints(5))], X)
case("pad", lambda x: F.pad(x, [0, 1, 2, 0, 1, 1], value=1.5), X)
for mode in ("constant", "reflect", "replicate", "circular"):
    case(f"pad3d_{mode}", lambda x, m=mode: [F.pad(x, [1, 2, 3, 0], m, 0.5, f) for f in ("NCHW", "NHWC")], IMAGE)
case("embedding", lambda ids: [F.embedding(ids, weight(10, 4), pad) for pad in (None, 7)], ints(3, 9, low=0))

if LEGACY:
    case("old_flatten", lambda x: [legacy_op("flatten2", {"X": x}, {"axis": axis}, "XShape") for axis in (0, 2)], X)

test_op = case.as_test()
