"""Grows a random graph step by step. Each step is evaluated, so that later ops know which earlier values fit them."""

import math
from contextlib import contextmanager

import numpy as np
import readers
from builder import ANY, ANY_DTYPE, FINITE, FLOATS, MAX_RANK, Builder
from control_flow import branch, loop
from generators import GENERATORS, UNPREDICTABLE, generate
from graph import Graph, Op, reads, tensors_of, walk
from patterns import PATTERNS
from product import Died, Refused

MOST_ELEMENTS = 20000
DEEPEST_BLOCK = 2

# Ops that passes and writers treat specially when they meet. Half of the graphs are made mostly of one such set.
THEMES = (
    "reshape squeeze unsqueeze flatten flatten2 transpose transpose matmul expand tile slice",
    "cast cast cast scale add multiply equal where sum assign",
    "set_value index_put scatter increment assign slice strided_slice add put_along_axis",
    "shape shape64 numel full full_like expand_as full_batch_size_like slice concat stack cast gather split",
    "nonzero masked_select unique topk gather reshape concat sum flatten",
    "conv2d depthwise_conv2d conv2d_transpose batch_norm pool2d relu add concat nearest_interp bilinear_interp prelu",
)


class Unfit(Exception):
    """A step gave values that are too large, or not finite, or that the graph's target refuses."""


class Crashed(Exception):
    """Passforge died on this part of the graph."""

    def __init__(self, graph):
        super().__init__()
        self.graph = graph


class RandomGraph(Builder):
    """With a `target`, it leaves out the steps which that refuses, so that large graphs still reach the reader."""

    def __init__(self, seed, product, special=False, target=None):
        super().__init__(seed, special)
        self.product, self.target = product, target
        self.plain_share = self.pick((0.7, 0.85, 0.95))
        self.theme = self.pick(THEMES).split() if self.chance(0.5) else None
        self.pool = []  # the evaluated tensors that the current block can read, oldest first
        self.varying = set()  # those that may differ between the rounds of an enclosing loop
        self.first_values = {}  # for each array that a loop carries, the one that it starts with
        self.enclosing = []  # the blocks round the current one
        self.results = []  # of the top-level steps

    # Operands

    def recent(self, values):
        """Mostly one of the last few, so that ops form chains."""
        return values[-min(len(values), int(self.random.expovariate(0.6)) + 1)]

    def tensor(self, shape=None, dtype=FLOATS, domain=ANY, *, ranks=(0, MAX_RANK), smallest=0, plain="input"):
        dtypes = (dtype,) if isinstance(dtype, str) else dtype
        low, high = (ranks, ranks) if isinstance(ranks, int) else ranks
        usable = [
            value
            for value in self.pool
            if domain.holds(value.array) and (domain in (ANY, FINITE) or value not in self.varying)
        ]
        fitting = [value for value in usable if value.dtype in dtypes]
        if shape is None:
            fitting = [v for v in fitting if low <= v.rank <= high and min(v.shape, default=smallest) >= smallest]
        else:
            fitting = [value for value in fitting if value.shape == list(shape)]
        if fitting and self.chance(0.85 if plain == "input" else 0.2):
            return self.recent(fitting)
        sources = [value for value in usable if value.dtype in dtypes and value.array.size]
        if sources and shape is not None and plain == "input" and math.prod(shape) and self.chance(0.3):
            return self.adapted(self.recent(sources), shape)
        return super().tensor(shape, dtype, domain, ranks=ranks, smallest=smallest, plain=plain)

    def adapted(self, value, shape):
        """A value's elements, repeated or cut short to fill a shape."""
        size, wanted = value.array.size, math.prod(shape)
        if size != wanted:
            value = self.op("reshape", value, self.constant([-1], "i64"))
        if size < wanted:
            value = self.op("tile", value, self.constant([-(-wanted // size)], "i64"))
        if wanted % size:
            value = self.op("slice", value, self.constant([0], "i64"), self.constant([wanted], "i64"), axes=[0])
        return self.evaluated(self.op("reshape", value, self.constant(shape, "i64")))

    def like(self, value):
        """Some tensor of a value's dtype and shape."""
        return self.tensor(value.shape, value.dtype)

    def any_tensor(self):
        return self.tensor(dtype=ANY_DTYPE)

    # Evaluation

    def subgraph(self, values):
        """The ops that lead to these values, from those that are known already."""
        blocks = [*self.enclosing, self.block]
        producers = {result: op for block in blocks for op in block.ops for result in op.results}
        producers |= {array: Op("assign", [first], {}, [array]) for array, first in self.first_values.items()}
        part, seen = Graph(), set()
        part.count = self.count

        def include(value):
            if value in seen:
                return
            op = producers.get(value)
            if value.array is not None and (not op or op.name not in ("constant", "weight")):
                seen.add(value)
                alias = part.input(value.array, lod=value.lod)
                alias.name = part.body.ops[len(part.inputs()) - 1].attrs["name"] = value.name
                return
            seen.update(op.results)
            seen.update(made for block in walk([op]) for each in block.blocks for made in defined_in(each))
            for operand in reads(op):
                include(operand)
            part.body.ops.append(op)

        for value in values:
            include(value)
        for value in values:
            part.output(value)
        return part

    def evaluate(self, values):
        values = [value for value in values if value.array is None]
        part = self.subgraph(values)
        try:
            outputs = self.product.evaluate(part) if values else []
        except Died:
            inputs = {value.name: value for value in part.inputs()}
            for op in walk(part.body.ops):
                op.operands = [operand and inputs.get(operand.name, operand) for operand in op.operands]
            raise Crashed(part) from None
        for value, (array, lod) in zip(values, outputs, strict=True):
            value.array, value.lod = array, tuple(lod)
            if array.size > MOST_ELEMENTS or array.ndim > MAX_RANK or not (self.special or np.isfinite(array).all()):
                raise Unfit

    def evaluated(self, value):
        self.evaluate([result for op in self.block.ops if value in op.results for result in tensors_of(op)])
        return value

    # Steps

    @contextmanager
    def inside(self, block):
        self.enclosing.append(self.block)
        outer_pool, self.block = list(self.pool), block
        try:
            yield
        finally:
            self.block, self.pool = self.enclosing.pop(), outer_pool

    def one_op(self):
        names = [name for name in self.theme or () if name in GENERATORS]
        op = self.pick(names if names and self.chance(0.8) else GENERATORS)
        results = generate(self, op)
        if op in UNPREDICTABLE:
            return [self.op("full_like", result, self.constant([1], "f32")) for result in results]
        return results

    def add_step(self, make):
        before = {op for op in self.block.ops} | set(self.body.ops)
        results = make(self)
        added = [op for op in self.block.ops if op not in before]
        self.evaluate([result for op in added if op.name not in UNPREDICTABLE for result in tensors_of(op)] + results)
        if self.target and not self.enclosing:
            self.check_target(results)
        inner = [op.results[0] for op in added if len(op.results) == 1 and op.name not in UNPREDICTABLE]
        inner = [value for value in inner if value.array is not None and value not in results and self.chance(0.3)]
        for value in inner + results:
            if value.dtype in ANY_DTYPE and (self.special or np.all(abs(value.array) <= 1e4)):
                self.pool.append(value)
        if any(operand in self.varying for op in added for operand in reads(op)):
            self.varying.update(result for op in added for result in op.results)
        return results

    def check_target(self, results):
        graph = Graph()
        graph.body.ops = list(self.body.ops)
        for value in self.results + results:
            graph.output(value)
        output = self.product.folder / f"trial-{self.target}{readers.TARGETS[self.target].suffix}"
        try:
            self.product.save(self.product.store(graph.text()), [], output, self.target)
        except Died:
            raise Crashed(graph) from None

    def step(self):
        """Adds an op, a pattern, a branch or a loop to the current block. What does not run is taken back."""
        kinds = [RandomGraph.one_op] * 6 + [self.pick(PATTERNS)] * 3
        if len(self.enclosing) < DEEPEST_BLOCK:
            kinds.append(self.pick((branch, loop)))
        saved = [(block, list(block.ops)) for block in (self.body, self.block)]
        try:
            return self.add_step(self.pick(kinds))
        except (Refused, Unfit):
            for block, ops in saved:
                block.ops = ops
            return []

    def finished(self):
        """Grows the graph, and returns it without the means of growing."""
        steps = self.pick((1, 2, 3, 4, 6, 8))
        while steps > 0 or not self.results or not self.inputs():
            results = self.step()
            self.results += results
            steps -= 1 if results else 0.3
        used = {operand for op in self.body.ops for operand in reads(op)}
        outputs = [value for value in self.results if self.chance(0.15 if value in used else 0.95)]
        outputs = (outputs or self.results[-1:]) + [value for value in self.pool if self.chance(0.03)]
        graph, inputs = Graph(), len(self.inputs())
        graph.body.ops, graph.count = self.body.ops, self.count
        if self.chance(0.05):  # for toposort
            graph.body.ops[inputs:] = self.shuffled(graph.body.ops[inputs:])
        for value in outputs:
            graph.output(value)
        return graph


def defined_in(block):
    return block.arguments + [result for op in block.ops for result in op.results]
