"""Loss functions."""

import numpy as np
from builder import FINITE, POSITIVE, PROBABILITY, SMALL, Domain
from graph import DTYPES

from generators import generates

WIDE_FLOATS = ("f32", "f32", "f64")
LABEL = Domain(0, 1)


@generates("bce_loss")
def bce_loss(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=PROBABILITY, ranks=(0, 5))
    return g.op(op, x, g.tensor(x.shape, x.dtype, LABEL))


@generates("log_loss")
def log_loss(g, op):
    x = g.tensor([g.between(1, 6), 1], "f32", PROBABILITY)
    return g.op(op, x, g.tensor(x.shape, x.dtype, LABEL), epsilon=g.choose(1e-4, 0.0, 0.25))


@generates("huber_loss")
def huber_loss(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=FINITE, ranks=(0, 5))
    results = g.op(op, x, g.tensor(x.shape, x.dtype, FINITE), results=2, delta=g.choose(1.0, 0.5, 2.5))
    return results[: g.between(1, 2)]


@generates("sigmoid_cross_entropy_with_logits")
def logistic_loss(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(0, 5), smallest=1)
    ignored = g.choose(-100, -1, 2)
    labels = np.where(g.rng.random(x.shape) < g.choose(0, 0.3), ignored, g.data(x.shape, x.dtype, LABEL))
    weight = g.optional(lambda: g.tensor(x.shape, x.dtype, POSITIVE), plain=False)
    attrs = {"normalize": g.rarely(), "ignore_index": ignored, "weighs_log_only": bool(weight) and g.chance(0.5)}
    return g.op(op, x, g.given(labels.astype(x.array.dtype)), weight, **attrs)


@generates("kldiv_loss")
def kldiv_loss(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(1, 5), smallest=1)
    reduction = g.pick(("none", "none", "mean", "sum", "batchmean"))
    return g.op(op, x, g.tensor(x.shape, x.dtype, LABEL), reduction=reduction, log_target=g.rarely())


@generates("label_smooth")
def label_smooth(g, op):
    label = g.tensor(dtype=WIDE_FLOATS, domain=LABEL, ranks=(1, 5), smallest=1)
    prior = g.optional(lambda: g.weight(g.pick(([1], [])) + label.shape[-1:], label.dtype, LABEL), plain=False)
    return g.op(op, label, prior, epsilon=g.choose(0.1, 0.0))


def hard_labels(g, shape, classes, dtypes="i64"):
    """Labels, and the one to ignore, which some of them may be. The first never is, so that a mean is defined."""
    ignored = g.choose(-100, 255, 0, 1)
    labels = np.where(g.rng.random(shape) < g.choose(0, 0.3), ignored, g.rng.integers(0, classes, shape))
    labels.flat[0] = 0 if ignored else classes - 1
    return g.given(labels.astype(DTYPES[g.dtype(dtypes)])), ignored


@generates("nll_loss")
def nll_loss(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=g.choose(2, 4), smallest=2)
    labels, ignored = hard_labels(g, x.shape[:1] + x.shape[2:], x.shape[1])
    weight = g.optional(lambda: g.weight(x.shape[1:2], x.dtype, POSITIVE), plain=False)
    reduction = g.pick(("none", "mean", "sum"))
    results = g.op(op, x, labels, weight, results=2, ignore_index=ignored, reduction=reduction)
    return results[: 1 if reduction == "none" else g.between(1, 2)]


def class_labels(g, x, axis, dtypes):
    """A soft or a hard label for `x`, and the attributes that say which."""
    if g.rarely():
        return g.tensor(x.shape, x.dtype, LABEL), {"soft_label": True}
    shape = x.shape
    shape[axis] = 1
    if x.rank > 1 and axis in (-1, x.rank - 1) and g.chance(0.15):
        shape.pop()
    labels, ignored = hard_labels(g, shape, x.shape[axis], dtypes)
    return labels, {"ignore_index": ignored}


@generates("cross_entropy")
def cross_entropy(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=PROBABILITY, ranks=(2, 5), smallest=2)
    labels, attrs = class_labels(g, x, -1, "i64")
    return g.op(op, x, labels, **attrs)


@generates("cross_entropy_with_softmax")
def softmax_cross_entropy(g, op):
    use_softmax = not g.rarely()
    x = g.tensor(dtype=WIDE_FLOATS, domain=SMALL if use_softmax else PROBABILITY, ranks=(1, 5), smallest=2)
    axis = g.pick((-1, g.axis(x.rank)))
    labels, attrs = class_labels(g, x, axis, ("i64", "i64", "i32"))
    attrs |= {"use_softmax": use_softmax, "axis": axis, "numeric_stable_mode": axis != -1 or not g.rarely()}
    return g.op(op, x, labels, results=2, **attrs)[g.between(0, 1) :]


@generates("hinge_loss")
def hinge_loss(g, op):
    x = g.tensor([g.between(1, 6), 1], "f32", SMALL)
    return g.op(op, x, g.tensor(x.shape, x.dtype, LABEL))


@generates("identity_loss")
def identity_loss(g, op):
    return g.op(op, g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=(1, 4), smallest=1), reduction=g.between(0, 2))


@generates("margin_cross_entropy")
def margin_cross_entropy(g, op):
    x = g.tensor(dtype=WIDE_FLOATS, domain=PROBABILITY, ranks=2, smallest=2)
    return g.op(op, x, g.indices(x.shape[:1], x.shape[1], negative=False), results=2, scale=4.0)


@generates("hsigmoid_loss")
def hierarchical_sigmoid(g, op):
    x, classes = g.tensor(dtype=WIDE_FLOATS, domain=SMALL, ranks=2, smallest=1), g.between(2, 9)
    labels = g.indices([x.shape[0], 1], classes, negative=False, dtype="i64")
    weight, bias = g.weight([classes - 1, x.shape[1]], x.dtype), g.optional(lambda: g.weight([classes - 1, 1], x.dtype))
    return g.op(op, x, labels, weight, bias, None, None, results=2, num_classes=classes)[0]


@generates("warpctc warprnnt edit_distance")
def alignment(g, op):
    batch, dtype = g.between(1, 3), "i32" if op == "warprnnt" else "i64"
    labels = g.tensor([batch, 2], "i64" if op == "edit_distance" else "i32", Domain(1, 3))
    lengths = [g.given(np.array([most, least, most][:batch], DTYPES[dtype])) for least, most in ((3, 5), (1, 2))]
    if op == "edit_distance":
        return g.op(op, g.tensor([batch, 5], "i64", Domain(1, 3)), labels, *lengths, results=2, normalized=g.rarely())
    x = g.tensor([5, batch, 4] if op == "warpctc" else [batch, 5, 3, 4], WIDE_FLOATS, Domain(-3, 0))
    return g.op(op, x, labels, *lengths, fastemit_lambda=g.pick((0.0, 0.25)) if op == "warprnnt" else None)
