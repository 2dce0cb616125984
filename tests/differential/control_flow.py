"""Branches and loops for a RandomGraph."""

import numpy as np
from builder import FINITE, FLOATS
from graph import Block


def condition(g):
    """True or false by an input, a constant, the data or a size."""
    kind = g.pick(("given", "given", "data", "size"))
    if kind == "given":
        return g.given(np.full(g.choose([1], []), g.chance(0.5)), g.pick(("input", "constant")))
    x = g.tensor(dtype="f32", ranks=(1, 7), smallest=1)
    if kind == "data":
        return g.op("greater_than", g.op("sum", x, g.constant([], "i64")), g.constant(0.3, "f32"))
    size = g.op("slice", g.op("shape", x), g.constant([0], "i64"), g.constant([1], "i64"), axes=[0])
    return g.op(g.pick(("equal", "greater_than")), size, g.constant([g.between(1, 3)], "i32"))


def changed(g, x):
    """A value of x's dtype and shape, which mostly comes from x or from the block's latest ops."""
    if x.dtype == "bool":
        return g.op("logical_xor", x, g.like(x))
    kind = g.pick(("combined", "combined", "combined", "other", "same", "written"))
    if kind == "written" and x.rank and x.array.size:
        bounds = [g.constant([number], "i64") for number in (0, 1, 1)]
        return g.op("set_value", x, g.constant([g.between(0, 5)], x.dtype), *bounds, axes=[0])
    if kind != "combined":
        return g.like(x) if kind == "other" else x
    combined = g.op(g.pick(("add", "subtract", "maximum")), x, g.like(x))
    return g.op("sin", combined) if x.dtype in FLOATS and g.chance(0.5) else combined


def some_steps(g):
    for _ in range(g.pick((0, 1, 1, 2))):
        g.step()


def branch(g):
    test, blocks = condition(g), [Block(), Block()]
    with g.inside(blocks[0]):
        some_steps(g)
        first = [g.any_tensor() for _ in range(g.choose(1, 2, 3))]
        g.op("yield", *(changed(g, value) if g.rarely() else value for value in first), results=0)
    with g.inside(blocks[1]):
        some_steps(g)
        second = [g.tensor(dtype=value.dtype, ranks=value.rank) if g.rarely() else g.like(value) for value in first]
        g.op("yield", *(changed(g, value) if g.chance(0.5) else value for value in second), results=0)
    results = g.op("if", test, results=len(first), blocks=g.shuffled(blocks))
    return results if len(first) > 1 else [results]


def loop(g):
    """Counts up to a limit. It may also collect a value of each round in an array, or grow a tensor."""
    limit = g.given(np.array([g.pick((0, 1, 2, 3, 3))], np.int64), g.pick(("input", "constant")))
    start = g.constant([0], "i64")
    initial = [start, *(g.any_tensor() for _ in range(g.choose(1, 2, 3)))]
    arguments = [g.new_value(array=value.array) for value in initial]
    counter, *carried = arguments
    collects, grows = g.chance(0.3), carried[0].rank > 0 and g.chance(0.15)
    if collects:
        initial.append(g.op("array_write", g.op("create_array", dtype=initial[-1].dtype), initial[-1], start))
        arguments.append(g.new_value(is_array=True))
        g.first_values[arguments[-1]] = initial[-1]
    test, body = g.op("less_than", start, limit), Block(arguments)
    with g.inside(body):
        g.pool += [counter, *carried[grows:]]
        g.varying.update(arguments)
        some_steps(g)
        following = g.op("increment", counter) if g.rarely() else g.op("add", counter, g.constant([1], "i64"))
        yielded = [changed(g, value) for value in carried[grows:]]
        if grows:
            row = g.tensor([1, *carried[0].shape[1:]], carried[0].dtype, FINITE)
            yielded.insert(0, g.op("concat", carried[0], row, g.constant([0], "i64")))
        if collects:
            yielded.append(g.op("array_write", arguments[-1], yielded[-1], following))
        g.op("yield", g.op("less_than", following, limit), following, *yielded, results=0)
    results = g.op("while", test, *initial, results=len(initial), blocks=[body])
    if collects:
        results[-1].is_array = True
        stacked = not carried[-1].rank or (not grows and g.chance(0.5))
        results[-1] = g.op("array_to_tensor", results[-1], use_stack=stacked, results=2)[0]
    return results[g.chance(0.7) :]
