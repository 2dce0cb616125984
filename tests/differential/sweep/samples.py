"""Small models of one op, with their forms and expected outputs. Many share one model, to share a call's cost."""

import functools
import inspect
import re
import sys
from dataclasses import dataclass, field
from pathlib import Path

import generators
import numpy as np
from graph import walk
from reader_worker import pack, unpack
from readers import ReaderError

from sweep import cache

CHUNK = 64  # seeds that are generated and cached together
OWNER = re.compile(r"\bs(\d+)_")  # Each name in a sample starts with its seed.

# Rewrites rely on what these ops make of NaN and infinity. Elsewhere Paddle's own kernels disagree about those.
EXACT_AT_NAN = "equal not_equal less_than less_equal greater_than greater_equal isnan isinf isfinite where"


class Refused(Exception):
    """passforge would not read, run or write a model."""


@dataclass(eq=False)
class Sample:
    op: str
    seed: int
    text: str
    packed_feeds: dict
    lods: dict
    output_count: int
    key: bytes
    form: frozenset = frozenset()
    neighbours: list = field(default_factory=list)  # the op and the form of each other op in the sample
    expected: list | None = None
    has_empty_data: bool = False

    @property
    def feeds(self):
        return {name: unpack(*value) for name, value in self.packed_feeds.items()}

    @functools.cached_property
    def shows(self):
        """The words that a right result is evidence for. No kernel need run on empty or constant operands."""
        if ("value.shape=empty" if self.op == "output" else "result.shape=empty") in self.form:
            return frozenset(word for word in self.form if word.endswith(".shape=empty"))
        sources = {word for word in self.form if ".source=" in word and not word.endswith("=absent")}
        foldable = self.op not in generators.UNPREDICTABLE and self.op != "output"
        if sources and foldable and all(word.endswith("=constant") for word in sources):
            return frozenset(sources)
        return self.form

    @property
    def is_unexpectedly_empty(self):
        """A dynamic dimension is 0 in this run. No trait can say so, and the dynamic form must not take the blame."""
        return self.has_empty_data and not any(word.endswith("=empty") for word in self.form)

    def save(self, folder):
        folder.mkdir(parents=True, exist_ok=True)
        (folder / "model.pfir").write_text(OWNER.sub("", model_text([self])))
        for name, array in self.feeds.items():
            np.save(folder / f"{OWNER.sub('', name)}.npy", array)


def model_text(samples):
    return "pfir 1\n" + "".join(sample.text for sample in samples)


def graph_of(op, seed):
    if op in EXACT_AT_NAN.split() and seed % 2:
        graph = generators.single_op(op, seed, special=True)
        arrays = [value.array for each in walk(graph.body.ops) for value in each.results if value.array is not None]
        if not any(array.dtype.kind in "iu" or array.dtype == np.float64 for array in arrays):
            return graph
    return generators.single_op(op, seed)


def generate(op, seed):
    """The first fields of a Sample, as plain data."""
    graph, prefix = graph_of(op, seed), f"s{seed}_"
    text = re.sub(r'%|\bname = "', rf"\g<0>{prefix}", graph.text().removeprefix("pfir 1\n"))
    feeds = {prefix + name: pack(array) for name, array in graph.feeds().items()}
    lods = {prefix + name: offsets for name, offsets in graph.lods().items()}
    return op, seed, text, feeds, lods, len(graph.outputs()), cache.digest(op, text, feeds, lods)


@functools.cache
def source_digest(module):
    """Of a generator's module, and of the modules beside it from which it takes functions."""
    used = {inspect.getmodule(value) for value in vars(module).values() if callable(value)}
    used |= {module, *(sys.modules[name] for name in ("builder", "graph", "generators"))}
    folder = str(Path(__file__).parents[1])
    files = sorted(each.__file__ for each in used if getattr(each, "__file__", "").startswith(folder))
    return cache.digest(EXACT_AT_NAN, inspect.getsource(generate), *(Path(file).read_bytes() for file in files))


def split(samples, message):
    """Two parts of a batch that failed: the sample that the message names and the rest, or else halves."""
    seeds = {int(seed) for seed in OWNER.findall(message)}
    named = [sample for sample in samples if sample.seed in seeds]
    first = named if len(named) == 1 else samples[: len(samples) // 2]
    return first, [sample for sample in samples if sample not in first]


class Sampler:
    def __init__(self, command, work):
        self.command, self.work = command, work
        self.arrays = work / "arrays"  # A write looks at each file beside it.
        self.arrays.mkdir()
        self.refusals = {}  # by op: why passforge refused the last sample that it did

    def call(self, verb, samples, *flags):
        """What the command printed. Raises Refused."""
        (self.work / "samples.pfir").write_text(model_text(samples))
        try:
            status, printed = self.command(verb, self.work / "samples.pfir", *flags)
        except ReaderError as error:
            status, printed = 1, f"passforge {error.kind}: {error}"
            print(f"{samples[0].op}, seed {samples[0].seed} or later: {printed}", file=sys.stderr)
        if status:
            raise Refused(printed.replace(f"{self.work}/samples.pfir", "").strip())
        return printed

    def accepted(self, action, samples):
        """Applies the action to as few batches as it can, and gives the samples that passforge did not refuse."""
        try:
            if samples:
                action(samples)
            return samples
        except Refused as error:
            if len(samples) == 1:
                self.refusals[samples[0].op] = f"seed {samples[0].seed}: {error}"
                return []
            kept = {sample for part in split(samples, str(error)) for sample in self.accepted(action, part)}
            return [sample for sample in samples if sample in kept]

    def find_forms(self, samples):
        printed = self.call("opt", samples, "-o", self.work / "forms.pfir", "--passes", "print_forms")
        lines, seed = {sample.seed: [] for sample in samples}, None
        for name, op, words in (line.split("\t") for line in printed.splitlines() if line.count("\t") == 2):
            seed = int(owner[1]) if (owner := OWNER.match(name)) else seed
            lines[seed].append((name.endswith("_subject"), op, frozenset(map(sys.intern, words.split()))))
        for sample in samples:
            ops = lines[sample.seed]
            subject = max(reversed(ops), key=lambda line: (line[1] == sample.op, line[0]))
            sample.form, sample.neighbours = subject[2], [line[1:] for line in ops if line[1] != sample.op]
            if "index.sign=nonnegative" in sample.form:  # The abs only showed the sign, and a reader may lack it.
                sample.text = sample.text.replace(" = abs(", " = assign(")

    def find_expected(self, samples):
        flags = ["--reference", "--threads=1", "--output-dir", self.arrays]
        for sample in samples:
            for name, array in sample.feeds.items():
                np.save(self.arrays / f"{name}.npy", array)
                flags.append(f"--input={name}={self.arrays}/{name}.npy")
            flags += [f"--lod={name}={','.join(map(str, offsets))}" for name, offsets in sample.lods.items()]
        self.call("run", samples, *flags)
        outputs = (np.load(self.arrays / f"output_{index}.npy") for index in range(sys.maxsize))
        for sample in samples:
            sample.expected = [next(outputs) for _ in range(sample.output_count)]
            sample.has_empty_data |= any(not array.size for array in sample.expected)

    def with_expected(self, samples):
        """Those that have expected outputs and can be judged."""
        self.accepted(self.find_expected, [sample for sample in samples if sample.expected is None])
        return [sample for sample in samples if sample.expected is not None and not sample.is_unexpectedly_empty]

    def chunk(self, op, number):
        """The valid samples of a run of seeds, with their forms."""
        key = cache.digest("samples", op, number, source_digest(inspect.getmodule(generators.GENERATORS[op])))
        seeds = range(number * CHUNK, (number + 1) * CHUNK)
        samples = [Sample(*data) for data in cache.get(key) or cache.put(key, [generate(op, seed) for seed in seeds])]
        for sample in samples:
            sample.has_empty_data = any(0 in shape for _, shape, _ in sample.packed_feeds.values())
        return [sample for sample in self.accepted(self.find_forms, samples) if not sample.is_unexpectedly_empty]
