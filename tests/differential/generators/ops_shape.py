"""Ops that measure and rearrange tensors."""

from builder import ANY_DTYPE

from generators import generates


@generates("transpose")
def transpose(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    perm = g.shuffled(range(x.rank))
    return g.op(op, x, perm=[g.signed(axis, x.rank) for axis in perm] if g.rarely() else perm)


@generates("concat")
def concat(g, op):
    first = g.tensor(dtype=ANY_DTYPE, ranks=(1, 7))
    axis, parts = g.axis(first.rank), [first]
    for _ in range(g.choose(1, 0, 2, 4)):
        shape = first.shape
        shape[axis] = g.choose(g.between(1, 3), shape[axis], 0)
        parts.append(g.tensor(shape, first.dtype))
    return g.op(op, *g.shuffled(parts), g.integer(axis))


@generates("tile")
def tile(g, op):
    x = g.tensor(dtype=ANY_DTYPE)
    count = g.choose(x.rank, g.between(0, 7))
    return g.op(op, x, g.ints([g.choose(1, 2, 3) if count > 3 else g.between(1, 3) for _ in range(count)]))
