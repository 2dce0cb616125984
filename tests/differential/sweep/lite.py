"""What the sweep must allow for in Paddle Lite, where a result can look right alone and be wrong in a larger model."""

import dataclasses
import itertools
import re

FRAGILE = r"(?!result)\w+\.rank=0|\w+\.shape=empty"


def can_judge(sample):
    """Lite has no type for a float64 variable, so whether a kernel misreads one is luck."""
    has_float64 = any(word.endswith("dtype=f64") for word in sample.form)
    return not (has_float64 or broadcasts_unseen(sample) or has_empty_sequence(sample))


def has_empty_sequence(sample):
    """As with a dynamic dimension of 0, only the run can tell."""
    return any(start == end for offsets in sample.lods.values() for start, end in itertools.pairwise(offsets))


def broadcasts_unseen(sample):
    """No trait can say that two dynamic batch dimensions differ, and attention must not take the blame."""
    batches = {shape[:-2] for _, shape, _ in sample.packed_feeds.values()}
    return "batches=equal" in sample.form and "?" in sample.text and len(batches) > 1


def with_bools_as_integers(sample):
    """The Python binding gives each element of a bool output the first one's value, whatever op made it."""
    bools = iter(array.dtype == bool for array in sample.expected)

    def output(line):
        cast = f"%{line[2]}_wide"
        widened = f'{cast} = cast({line[1]}) {{dtype = i32}}\noutput({cast}) {{name = "{line[2]}"}}'
        return widened if next(bools) and sample.op != "output" else line[0]

    return dataclasses.replace(sample, text=re.sub(r'output\((\S+)\) \{name = "(\w+)"\}', output, sample.text))


def feeds_of(sample):
    """Some kernels give a result of rank 0 the shape [1], so each op must take both. Odd seeds try the second."""
    return {name: array.reshape(array.shape or [1] * (sample.seed % 2)) for name, array in sample.feeds.items()}


def fragile_words(form):
    """A failure is put down to these at once: a kernel that cannot handle one is still right for some sizes."""
    return {word for word in form if re.fullmatch(FRAGILE, word)}


def converted_dtype(outputs, expected):
    """Operands are converted for whatever kernel there is. Large integers then lose digits."""
    for got, want in zip(outputs, expected, strict=True):
        if got.dtype != want.dtype and want.dtype != bool:
            return "differs", f"it computes {want.dtype} as {got.dtype}"
    return None
