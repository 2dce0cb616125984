"""Antialiased resizing, fractional pooling and correlation."""

from builder import SMALL

from generators import generates


def image(g, axes=2):
    return g.tensor([g.between(1, 2), g.between(1, 3), *(g.between(5, 9) for _ in range(axes))], "f32", SMALL)


@generates("interp_antialias")
def antialias(g, op):
    attrs = {"out_h": g.between(2, 12), "out_w": g.between(2, 12), "align_corners": g.rarely()}
    return g.op(op, image(g), None, None, None, interp_method=g.choose("bilinear", "bicubic"), **attrs)


@generates("fractional_max_pool2d fractional_max_pool3d")
def fractional_pool(g, op):
    axes = int(op[-2])
    attrs = {"output_size": [g.between(2, 4) for _ in range(axes)], "kernel_size": [g.choose(0, 2)] * axes}
    return g.op(op, image(g, axes), results=2, random_u=g.choose(0.3, 0.8), **attrs)[: g.between(1, 2)]


@generates("correlation")
def correlation(g, op):
    x, attrs = image(g), {"pad_size": 1, "kernel_size": 1, "max_displacement": 1, "stride2": 1}
    return g.op(op, x, g.tensor(x.shape, "f32", SMALL), stride1=g.choose(1, 2), **attrs)
