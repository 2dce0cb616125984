"""A generator for each op, a module for each family.

A generator takes a Builder and the op's name, adds that op with its operands, and returns the tensors that may be
compared: one value or a list. It may add other ops round it. The last op of the name is the subject,
unless it sets the builder's `subject`.
"""

import importlib
import pkgutil

from builder import Builder
from graph import Value, walk

GENERATORS = {}

# Only the type and shape of these ops' results can be compared.
UNPREDICTABLE_NAMES = """
    bernoulli binomial dirichlet empty empty_like exponential gaussian gaussian_like gumbel_softmax multinomial poisson
    randint randint_like randperm seed standard_gamma truncated_gaussian uniform uniform_batch_size_like uniform_like
"""
UNPREDICTABLE = set(UNPREDICTABLE_NAMES.split())


def generates(*ops):
    """Registers a generator. Each argument is an op's name, or several with spaces between."""

    def register(generator):
        for op in " ".join(ops).split():
            assert op not in GENERATORS, f"{op} has two generators"
            GENERATORS[op] = generator
        return generator

    return register


def generate(builder, op):
    """Adds the op, and returns the values to compare. Of several results, some may be left unused."""
    results = GENERATORS[op](builder, op)
    results = [results] if isinstance(results, Value) else list(results)
    if builder.rarely() or (len(results) > 1 and builder.rarely()):
        return [result for result in results if builder.chance(0.5)] or [builder.choose(*results)]
    return results


def single_op(op, seed, special=False):
    """A graph of that op, whose first result is %subject. It has at least one input, as readers need."""
    while True:
        builder = Builder(f"{op} {seed}", special)
        for result in generate(builder, op):
            builder.output(result)
        if builder.inputs():
            break
        if op in UNPREDICTABLE or not any(each.operands for each in walk(builder.body.ops) if each.name != "output"):
            builder.output(builder.input(builder.data([1])))
            break
        seed = f"{seed}+"
    if op not in ("input", "output", "constant"):
        last = [each for each in walk(builder.body.ops) if each.name == op][-1]
        (builder.subject or last.results[0]).name = "subject"
    return builder


for module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{module.name}")
