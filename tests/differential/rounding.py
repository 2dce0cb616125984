"""Tells a wrong value from one that rounding may have moved, by Monte Carlo arithmetic.

The original graph runs many times, with noise of a few units in the last place on the operands and results of each op
that rounds. An element that this moves is as uncertain as the movement. Ops that only move, compare or choose elements
get no noise, so a tie among the inputs must still be settled exactly.

Whether a sum of products with an infinite factor comes to an infinity or to NaN depends on the order of its steps. So
in those runs such a factor becomes NaN or 1, and what it reaches is uncertain. A NaN excuses nothing, except
in the window of a max pool that a target has rewritten: Paddle's kernel forgets whatever came before the NaN.
"""

import copy
import random
import re

import numpy as np
from graph import Op, walk
from product import Refused

RUNS = 24
MARGIN = 10  # times the movement that was seen
NOISE = {"f16": 2e-3, "f32": 1e-6, "f64": 1e-14}
BOUNDS = {"float16": (2e-3, 1e-6), "float64": (1e-10, 0.0), "complex128": (1e-10, 0.0)}  # relative, floor
FLOAT32_BOUND = (1e-4, 1e-7)

EXACT_OPS = frozenset(
    """
    input output constant weight if while yield int_list select_input assign c_identity share_data memcpy print tile_as
    share_data memcpy memcpy_d2h memcpy_h2d print tile_as
    create_array array_write array_read array_pop array_length array_to_tensor slice_array slice_array_dense
    shape shape64 numel is_empty full full_like full_batch_size_like empty empty_like eye one_hot one_hot_v1
    gaussian uniform randint randperm arange
    reshape squeeze unsqueeze flatten flatten2 transpose slice strided_slice set_value concat stack split split_with_num
    expand expand_as tile pad pad2d pad3d embedding lookup_table broadcast_tensors meshgrid crop legacy_crop diag
    diag_embed diagonal tril triu flip reverse roll repeat_interleave repeat_interleave_with_tensor_index unbind unstack
    gather gather_nd index_select index_sample take_along_axis masked_fill masked_select nonzero searchsorted
    argsort topk topk_v1 kthvalue mode cummax cummin multiplex frame as_real as_complex
    unique unique_consecutive argmax argmin max min amax amin all any
    abs ceil floor round trunc sign relu relu6 hardtanh hardshrink thresholded_relu clip where heaviside
    maximum minimum fmax fmin equal not_equal less_than less_equal greater_than greater_equal equal_all
    logical_and logical_or logical_xor logical_not isnan isinf isfinite
    nearest_interp max_pool2d_with_index max_pool3d_with_index pixel_shuffle pixel_unshuffle channel_shuffle maxout
    """.split()  # noqa: SIM905
)
PRODUCTS = re.compile(r"multiply|divide|scale$|matmul|linear|fc$|conv|_interp|_norm$|affine_channel|einsum|dot$|addmm")


def magnitude(array):
    return float(np.abs(array[np.isfinite(array)]).max(initial=0))


def beyond_bound(got, want, slack=0):
    """Which elements differ by more than `passforge verify` allows, and `slack` more."""
    unequal = (got != want) & ((got == got) | (want == want))
    if want.dtype.kind not in "fc":
        return unequal & (slack == 0)
    relative, floor = BOUNDS.get(want.dtype.name, FLOAT32_BOUND)
    with np.errstate(all="ignore"):
        return unequal & ~(np.abs(got - want) <= relative * magnitude(want) + floor + slack) & np.isfinite(slack)


class Nudger:
    """Rewrites a copy of a graph, so that each run of it draws other noise."""

    def __init__(self, graph, narrow, lowered):
        self.graph, self.random = copy.deepcopy(graph), random.Random(0)
        self.noise = NOISE | ({"f64": NOISE["f32"]} if narrow else {})
        ops = list(walk(self.graph.body.ops))
        self.leaves = {op.results[0]: op.name for op in ops if op.name in ("input", "constant", "weight")}
        self.lowered = lowered
        self.for_infinity = self.graph.constant(0, "f64", weight=True)
        for block in self.graph.blocks():
            self.graph.block, ops, block.ops = block, block.ops, []
            for op in ops:
                self.add(op)

    def drawn(self, value, low, high):
        g = self.graph
        bounds = g.constant([low], "f64"), g.constant([high], "f64")
        return g.op("uniform", g.op("shape", value), *bounds, dtype="f64", seed=1)

    def nudged(self, value, like, is_factor=False):
        """`like` has the dtype and elements. A computed value's error is relative to its largest element, or to 1."""
        g, size = self.graph, self.noise[like.dtype]
        wide = g.op("multiply", g.op("cast", value, dtype="f64"), self.drawn(value, 1 - size, 1 + size))
        if like not in self.leaves:
            spread = size * max(magnitude(like.array), 1)
            wide = g.op("add", wide, self.drawn(value, -spread, spread))
        if is_factor:
            wide = g.op("where", g.op("isinf", wide), self.for_infinity, wide)
        return g.op("cast", wide, dtype=like.dtype)

    def is_float(self, value):
        return value is not None and value.array is not None and value.dtype in self.noise

    def add(self, op):
        rounds = op.attrs["dtype"] in ("f16", "bf16") if op.name == "cast" else op.name not in EXACT_OPS
        for index, operand in enumerate(op.operands if rounds else ()):
            is_setting = index > 0 and self.leaves.get(operand) == "constant"
            if self.is_float(operand) and not (is_setting and np.isfinite(operand.array).all()):
                op.operands[index] = self.nudged(operand, operand, bool(PRODUCTS.search(op.name)))
        if self.lowered and (op.attrs.get("pooling_type") == "max" or op.name.startswith("max_pool")):
            g, x = self.graph, op.operands[0]
            op.operands[0] = g.op("where", g.op("isnan", x), g.op("full_like", x, g.constant([np.inf], "f32")), x)
        self.graph.block.ops.append(op)
        for index, result in enumerate(op.results if rounds else ()):
            if self.is_float(result):
                op.results[index] = self.graph.new_value()
                self.graph.block.ops.append(Op("assign", [self.nudged(op.results[index], result)], {}, [result]))

    def reseeded(self):
        self.for_infinity.array = np.array(self.random.choice((np.nan, 1.0)))
        for op in walk(self.graph.body.ops):
            if op.name == "uniform":
                op.attrs["seed"] = self.random.randint(1, 2**31 - 1)
        return self.graph


class Uncertainty:
    """How far rounding moves each output. With `narrow`, float64 is computed in float32, as some readers do."""

    def __init__(self, graph, product, expected, narrow, lowered):
        self.nudger, self.product, self.expected = Nudger(graph, narrow, lowered), product, expected
        self.movements = [np.zeros(array.shape) for array in expected]  # None where the shape itself is uncertain
        self.runs, self.may_fail = 0, False

    def sample(self):
        self.runs += 1
        try:
            outputs = self.product.evaluate(self.nudger.reseeded())
        except Refused:
            self.may_fail = True
            return
        for index, ((got, _), want) in enumerate(zip(outputs, self.expected, strict=True)):
            if got.shape != want.shape or self.movements[index] is None:
                self.movements[index] = None
                continue
            with np.errstate(all="ignore"):
                same = (got == want) | ((got != got) & (want != want))
                moved = np.nan_to_num(np.abs(got.astype(complex) - want.astype(complex)), nan=np.inf, posinf=np.inf)
            self.movements[index] = np.maximum(self.movements[index], np.where(same, 0, moved))

    def holds(self, test):
        while not test():
            if self.runs == RUNS:
                return False
            self.sample()
        return True

    def explains(self, index, got, want):
        """Whether rounding may have turned output `index` into `got`."""

        def test():
            movement = self.movements[index]
            if movement is None or self.may_fail:
                return True
            return got.shape == want.shape and not beyond_bound(got, want, MARGIN * movement).any()

        return got.dtype == want.dtype and self.holds(test)

    def explains_failure(self):
        """Whether rounding may make the graph fail, as by changing a size or an index."""
        return self.holds(lambda: self.may_fail)
