"""The seeded choices from which generators build ops: dtypes, shapes, data, and where an operand comes from."""

import math
import random
from dataclasses import dataclass

import numpy as np
from graph import DTYPES, Graph

# The first dtype of each set is its plain one, and those named twice come up more often.
FLOATS = ("f32", "f64", "f16")
INDICES = ("i64", "i32")
INTEGERS = ("i64", "i32", "i32", "i16", "i8", "u8")
NUMBERS = (*FLOATS, "i64", *INTEGERS)
ANY_DTYPE = (*NUMBERS, "bool", "bool")

MAX_RANK = 7


@dataclass(frozen=True)
class Domain:
    """The closed interval in which an operand's elements lie. Without bounds, special values may be among them."""

    low: float = -math.inf
    high: float = math.inf
    zero: bool = True
    wide: bool = False  # whether data spans all of it, rather than a few units

    def holds(self, array):
        if self == ANY or array.dtype.kind == "c":
            return True
        return bool(np.all((array >= self.low) & (array <= self.high) & (self.zero | (array != 0))))


ANY = Domain()
FINITE = Domain(-1e4, 1e4)
SMALL = Domain(-3, 3)
NONZERO = Domain(-1e4, 1e4, zero=False)
POSITIVE = Domain(0.125, 1e4)
NOT_NEGATIVE = Domain(0, 1e4)
PROBABILITY = Domain(0.03125, 0.96875)


class Builder(Graph):
    """A graph whose operands are fresh inputs and constants. With `special`, data has NaN, infinity and INT_MIN."""

    plain_share = 0.7  # of the choices that lean to the plain option

    def __init__(self, seed, special=False):
        super().__init__()
        self.random = random.Random(seed)
        self.rng = np.random.default_rng(self.random.getrandbits(64))
        self.special = special
        self.dynamic = self.rarely()  # whether inputs have dynamic dimensions
        self.subject = None  # the result under test, where that is not of the last op of its name

    # Choices

    def chance(self, share):
        return self.random.random() < share

    def rarely(self):
        return not self.chance(self.plain_share)

    def pick(self, options):
        """Any one, evenly."""
        return self.random.choice(list(options))

    def choose(self, plain, *others):
        """Mostly the first, so that a sample differs from the everyday form in few traits."""
        return self.pick(others) if others and self.rarely() else plain

    def between(self, low, high):
        """Both ends are included."""
        return self.random.randint(low, high)

    def shuffled(self, items):
        return self.random.sample(list(items), len(items))

    def dtype(self, dtypes):
        if isinstance(dtypes, str):
            return dtypes
        return self.pick(dtypes[1:]) if dtypes[1:] and not self.chance(self.plain_share**2) else dtypes[0]

    def rank(self, low=0, high=MAX_RANK):
        ranks = range(low, high + 1)
        return self.random.choices(ranks, [(2, 3, 4, 4, 4, 1.5, 1, 1, 1)[rank] for rank in ranks])[0]

    def shape(self, ranks=(0, MAX_RANK), smallest=0):
        """`ranks` is a rank or a pair of bounds. Few shapes are empty, and none if `smallest` is 1 or more."""
        rank = ranks if isinstance(ranks, int) else self.rank(*ranks)
        sizes = (1, 2, 2, 3, 3, 4, 5, 6) if rank < 5 else (1, 2, 2, 3)
        shape = [max(self.pick(sizes), smallest) for _ in range(rank)]
        if 0 < rank < 5 and self.chance(0.15):  # long enough for vector loops and their tails
            shape[self.random.randrange(rank)] = max(self.pick((8, 9, 16, 17, 33)), smallest)
        if rank and not smallest and self.chance(0.08):
            shape[self.random.randrange(rank)] = 0
        return shape

    def broadcastable(self, shape):
        """A shape that broadcasts to this one."""
        shape = shape[self.choose(0, *range(len(shape) + 1)) :]
        return [1 if self.chance(0.5) else size for size in shape] if self.rarely() else list(shape)

    def signed(self, axis, rank):
        """The axis, or the negative number that names it too."""
        return axis - rank if rank and self.chance(0.4) else axis

    def axis(self, rank):
        return self.signed(self.random.randrange(rank), rank) if rank else self.pick((0, -1))

    def axes(self, rank, least=1):
        """Different axes, mostly few and in order."""
        count = min(rank, self.choose(max(least, 1), *range(least, rank + 1)))
        axes = self.random.sample(range(rank), count)
        return [self.signed(axis, rank) for axis in (axes if self.rarely() else sorted(axes))]

    # Data

    def data(self, shape, dtype="f32", domain=ANY):
        """Elements of the domain, with ties, zeros and negatives where it has them."""
        numpy_type = DTYPES[dtype]
        if numpy_type.kind == "b":
            return np.asarray(self.rng.random(shape) < (0.5 if domain.zero else 1))
        if numpy_type.kind == "c":
            return np.asarray(self.data(shape, "f32", SMALL) + 1j * self.data(shape, "f32", SMALL), numpy_type)
        reach = domain.high - domain.low if domain.wide else 4 if numpy_type.kind == "f" else 9
        low = max(domain.low, 0 if numpy_type.kind == "u" else min(-reach, domain.high - reach))
        high = min(domain.high, max(reach, low + reach))
        if numpy_type.kind == "f":
            array = self.rng.uniform(low, high, shape)
            halves = np.round(array * 2) / 2
            ties = (self.rng.random(shape) < self.pick((0.25, 0.25, 1))) & (halves >= low) & (halves <= high)
            array = np.where(ties, halves + 0.0, array)
        else:
            array = self.rng.integers(math.ceil(low), math.floor(high), shape, endpoint=True)
        array = np.array(array if domain.zero else np.where(abs(array) < 0.125, math.floor(high), array), numpy_type)
        if self.special and domain == ANY:
            limits = None if numpy_type.kind == "f" else np.iinfo(numpy_type)
            specials = [limits.min, limits.max] if limits else [np.nan, np.inf, -np.inf, -0.0]
            chosen = self.rng.random(shape) < 0.15
            array = np.where(chosen, self.rng.choice(np.array(specials, numpy_type), shape), array)
        return array

    # Operands

    def given(self, array, plain="input", lod=()):
        """An operand with just these elements. Its source is an "input", a "weight" or a "constant"; mostly `plain`."""
        array = np.asarray(array)
        others = {"input": ["input", "input", "weight", "constant"], "weight": ["input"], "constant": ["input"]}
        source = "input" if len(lod) else self.choose(plain, *others[plain])
        if source != "input":
            return self.constant(array, weight=source == "weight")
        return self.input(array, self.dynamic_axes(array.ndim) if plain == "input" else (), lod)

    def dynamic_axes(self, rank):
        if not self.dynamic:
            return ()
        return self.pick([[0], [0], range(rank), [0, 2, 3], [axis for axis in range(rank) if self.chance(0.5)]])

    def tensor(self, shape=None, dtype=FLOATS, domain=ANY, *, ranks=(0, MAX_RANK), smallest=0, plain="input"):
        """An operand whose elements do not matter, which the fuzzer may take from earlier ops.

        `dtype` is one or a set. Leave `shape` out wherever `ranks` and `smallest` say enough, and derive the other
        operands from the result's `.shape` and `.dtype`: then more earlier values fit.
        """
        shape = self.shape(ranks, smallest) if shape is None else list(shape)
        return self.given(self.data(shape, self.dtype(dtype), domain), plain)

    def weight(self, shape, dtype="f32", domain=SMALL):
        return self.tensor(shape, dtype, domain, plain="weight")

    def scalar(self, number, dtype="f32"):
        """One number, such as an axis or a factor: mostly a constant of shape [1]."""
        return self.given(np.full(self.choose([1], []), number, DTYPES[dtype]), "constant")

    def integer(self, number):
        return self.scalar(number, self.pick(INDICES))

    def ints(self, numbers, dtype=None):
        """Sizes, axes or bounds: mostly a constant, else an input or an int_list of both kinds."""
        array = np.array(numbers, DTYPES[dtype or self.choose(*INDICES)])
        if not len(array):
            return self.constant(array)
        source = self.choose("constant", "input", "list", "list")
        if source != "list":
            return self.constant(array) if source == "constant" else self.input(array)
        computed, shape = self.random.randrange(len(array)), self.pick(([], [1]))
        makers = [self.input if i == computed or self.rarely() else self.constant for i in range(len(array))]
        return self.op("int_list", *(make(np.full(shape, item)) for make, item in zip(makers, array, strict=True)))

    def index_data(self, shape, size, negative=True, distinct=False):
        """Positions along an axis of that size, which may be an array that broadcasts. Some count from the end."""
        if distinct:
            array = self.rng.permutation(size)[: math.prod(shape)].reshape(shape)
        else:
            array = np.asarray(self.rng.integers(0, np.maximum(size, 1), shape))
        if negative and self.chance(0.5) and array.size:
            from_end = np.asarray(self.rng.random(shape) < 0.5)
            from_end.flat[self.random.randrange(array.size)] = True
            array = np.where(from_end, array - size, array)
        return array

    def indices(self, shape, size, negative=True, distinct=False, dtype=INDICES):
        array = self.index_data(shape, size, negative, distinct).astype(DTYPES[self.dtype(dtype)])
        index = self.given(array, self.choose("input", "constant"))
        return self.with_evident_sign(index) if negative else index

    def with_evident_sign(self, value):
        """An input without negative elements goes through `abs`, or it would pass for a sample of any signs."""
        if value not in self.inputs() or (value.array < 0).any():
            return value
        result = self.op("abs", value)
        result.array = value.array
        return result

    def optional(self, make, plain=True):
        """The operand that `make` gives, or None; mostly there if `plain`."""
        return make() if self.choose(plain, not plain) else None
