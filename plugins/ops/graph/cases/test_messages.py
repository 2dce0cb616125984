"""Message passing, against Paddle."""

import numpy as np
from op_cases import Cases, each, floats, ints
from paddle import geometric as G

case = Cases()
SOURCES, TARGETS = np.int64([0, 1, 2, 0, 4, 4]), np.int64([1, 2, 1, 0, 1, 0])
REDUCTIONS = ("sum", "mean", "max", "min")


def from_nodes(x, sources, targets):
    return [G.send_u_recv(x, sources, targets, kind, size) for kind in REDUCTIONS for size in (None, 3)]


def from_edges(x, y, sources, targets):
    forms = zip(("add", "mul", "sub", "div"), REDUCTIONS, strict=True)
    return [G.send_ue_recv(x, y, sources, targets, message, kind) for message, kind in forms]


def to_edges(x, y, sources, targets):
    return [G.send_uv(x, y, sources, targets, message) for message in ("add", "mul")]


SEGMENTS = each(G.segment_sum, G.segment_mean, G.segment_max, G.segment_min)
case("segments", SEGMENTS, floats(6, 3), np.int32([0, 0, 2, 2, 2, 3]), dynamic_axes=[0])
case("send_u_recv", from_nodes, floats(5, 3), SOURCES, TARGETS, dynamic_axes=[0])
case("send_integers", from_nodes, ints(5, 2), SOURCES.astype("int32"), TARGETS.astype("int32"))
case("send_ue_recv", from_edges, floats(5, 2, 3), floats(6, 1, 3), SOURCES, TARGETS, dynamic_axes=[0])
case("send_uv", to_edges, floats(5, 2, 1), floats(5, 3), SOURCES, TARGETS)
test_op = case.as_test()
