"""The ops of which every model consists. A reader may lack a dtype or a rank at its very edge."""

from builder import ANY_DTYPE

from generators import generates


def any_data(g):
    if g.chance(0.15):
        return g.data(g.shuffled([0, *g.shape((0, 3))]), g.dtype(("f32", "i64", "i32")))
    return g.data(g.shape(), g.dtype((*ANY_DTYPE, "c64", "c128")))


def add_spare_input(g):
    """Readers need a model to have an input."""
    g.output(g.op("assign", g.input(g.data([1]))))


@generates("input")
def model_input(g, op):
    array = any_data(g)
    if array.ndim and array.size and g.chance(0.15):
        return g.op("assign", g.input(array, [0], lod=[0, len(array)]))
    return g.op("assign", g.input(array, g.dynamic_axes(array.ndim)))


@generates("constant")
def constant(g, op):
    array = any_data(g)
    if array.size and array.dtype in ("i8", "f8") and g.chance(0.4):
        array.flat[0] = 3 << 40 if array.dtype == "i8" else 1e100
    if array.size and g.chance(0.5):  # Files have another op for a tensor of equal elements.
        array.fill(array.flat[0])
    add_spare_input(g)
    return g.op("assign", g.constant(array, weight=g.chance(0.5)))


@generates("output")
def model_output(g, op):
    add_spare_input(g)
    x = g.given(any_data(g))
    return x if g.rarely() else g.op("assign", x)
