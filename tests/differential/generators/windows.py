"""The windows that convolutions and pools slide, and the images that fit them."""

from dataclasses import dataclass

from builder import FINITE, FLOATS

CHANNELS_LAST = ("NHWC", "NDHWC")


def layout(g, rank=2):
    """A `data_format` for that many spatial axes. Old files say AnyLayout, and name a volume's layout as an image's."""
    if rank == 3:
        return g.choose("NCDHW", "NDHWC", "NDHWC", "NCHW", "AnyLayout")
    return g.choose("NCHW", "NHWC", "NHWC", "AnyLayout")


def channel_count(g):
    return g.pick((1, 2, 3, 3, 4, 4, 6, 8, 17))


def batch_size(g):
    """An empty batch is declared as such, so that a reader's fault with one is not blamed on dynamic dimensions."""
    return 0 if not g.dynamic and g.chance(0.03) else g.pick((1, 1, 2, 3))


def laid_out(batch, channels, sizes, data_format):
    return [batch, *sizes, channels] if data_format in CHANNELS_LAST else [batch, channels, *sizes]


def image(g, channels, sizes, data_format="NCHW", dtype=FLOATS, domain=FINITE):
    return g.tensor(laid_out(batch_size(g), channels, sizes, data_format), dtype, domain)


def each_axis(g, rank, *options):
    """A number for each axis, mostly the same one."""
    return [g.pick(options) for _ in range(rank)] if g.rarely() else [g.pick(options)] * rank


@dataclass
class Window:
    kernel: list
    strides: list
    dilations: list
    before: list
    after: list
    paddings: list  # as the attribute has them: one for each axis, or two
    algorithm: str

    def extents(self):
        return [dilation * (size - 1) + 1 for size, dilation in zip(self.kernel, self.dilations, strict=True)]

    def padded_by(self):
        pairs = zip(self.before, self.after, strict=True)
        return [before + after if self.algorithm == "EXPLICIT" else 0 for before, after in pairs]

    def input_sizes(self, g):
        """Sizes in which the window fits once or more, with or without a remainder."""
        most = 8 if len(self.kernel) < 3 else 3
        least = [max(extent - padding, 1) for extent, padding in zip(self.extents(), self.padded_by(), strict=True)]
        return [size + g.choose(g.between(1, most), 0, g.between(0, most)) for size in least]

    def output_sizes(self, sizes):
        """For explicit padding."""
        axes = zip(sizes, self.padded_by(), self.extents(), self.strides, strict=True)
        return [(size + padding - extent) // stride + 1 for size, padding, extent, stride in axes]

    def attrs(self):
        return {"strides": self.strides, "paddings": self.paddings, "padding_algorithm": self.algorithm}


def window(g, rank, *, dilated=False, uneven=True, algorithms=True):
    """Without `dilated` it is a pool's, whose padding is less than its kernel: no window is all padding."""
    kernel = each_axis(g, rank, 1, 2, 3, 3, 3, *((4, 5, 7) if rank < 3 and g.rarely() else ()))
    strides = each_axis(g, rank, 1, 1, 1, 2, 2, 3)
    dilations = each_axis(g, rank, 2, 2, 1, 3) if dilated and g.rarely() else [1] * rank

    def padding():
        if g.chance(0.6):
            return g.pick(([0] * rank, [size // 2 for size in kernel]))
        return [g.between(0, size if dilated else size - 1) for size in kernel]

    before = after = paddings = padding()
    if uneven and g.rarely():
        after = g.pick((before, padding(), padding()))
        paddings = [size for pair in zip(before, after, strict=True) for size in pair]
    algorithm = g.choose("EXPLICIT", "SAME", "SAME", "VALID") if algorithms else "EXPLICIT"
    if algorithms and g.dynamic and g.chance(0.4):  # The padding is then not known until the run.
        algorithm = "SAME"
    return Window(kernel, strides, dilations, before, after, paddings, algorithm)
