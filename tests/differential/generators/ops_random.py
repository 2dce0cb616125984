"""Sampling from distributions."""

from builder import POSITIVE, PROBABILITY, SMALL

from generators import generates
from generators.signals_and_statistics import WIDE_FLOATS


@generates("bernoulli poisson standard_gamma dirichlet exponential gaussian_like uniform_like")
def one_for_each(g, op):
    domain = PROBABILITY if op == "bernoulli" else POSITIVE
    return g.op(op, g.tensor(dtype=WIDE_FLOATS, domain=domain, ranks=(1, 4), smallest=1))


@generates("multinomial")
def multinomial(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=POSITIVE, ranks=(1, 2), smallest=2)
    return g.op(op, x, g.integer(g.between(1, 2)), replacement=g.chance(0.5))


@generates("gumbel_softmax")
def gumbel_softmax(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(1, 4), smallest=1)
    return g.op(op, x, temperature=g.choose(1.0, 0.5), hard=g.chance(0.5), axis=g.axis(x.rank))


@generates("binomial")
def binomial(g, op):
    counts = g.tensor(dtype=WIDE_FLOATS, domain=POSITIVE, ranks=(1, 4), smallest=1)
    return g.op(op, counts, g.tensor(counts.shape, counts.dtype, PROBABILITY))


@generates("randint_like")
def randint_like(g, op):
    return g.op(op, g.tensor(dtype=("f32", "i64", "i32"), ranks=(1, 4), smallest=1), low=g.between(-3, 0), high=5)


@generates("uniform_batch_size_like")
def uniform_batch_size_like(g, op):
    return g.op(op, g.tensor(dtype="f32", ranks=(1, 4), smallest=1), shape=[1, g.between(1, 4)])


@generates("truncated_gaussian")
def truncated_gaussian(g, op):
    return g.op(op, shape=g.shape((1, 3), 1), std=g.choose(1.0, 0.5), in_deviations=g.chance(0.5))


@generates("seed")
def seed(g, op):
    return g.op(op, seed=g.choose(0, 7))
