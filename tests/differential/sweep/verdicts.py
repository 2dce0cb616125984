"""Runs samples in a reader. Loading a model costs far more than one op, so likely successes share a model."""

import json
from typing import NamedTuple

import generators
from readers import ReaderError

from sweep import cache, lite
from sweep.samples import Refused, split

LARGEST_BATCH = 24
BATCH_RISK = 0.6  # the most failures to expect in one batch


class Verdict(NamedTuple):
    kind: str  # right; unwritten, where the op did not reach the reader as it was; or the kind of a Problem
    message: str = ""

    @property
    def is_wrong(self):
        return self.kind not in ("right", "unwritten")


RIGHT = Verdict("right")


def batches(samples, risk_of):
    """Readers compile a model with dynamic dimensions in another way, so static samples stay among their own."""
    for dynamic in (False, True):
        batch, risk = [], 0
        for sample in sorted((sample for sample in samples if ("?" in sample.text) == dynamic), key=risk_of):
            if batch and (len(batch) == LARGEST_BATCH or risk + risk_of(sample) > BATCH_RISK):
                yield batch
                batch, risk = [], 0
            batch.append(sample)
            risk += risk_of(sample)
        if batch:
            yield batch


class Runner:
    def __init__(self, reader, sampler):
        self.reader, self.sampler, self.is_lite = reader, sampler, reader.name == "lite"
        folder = sampler.work / reader.name
        folder.mkdir()
        self.graph = folder / f"model{reader.suffix}"
        self.models_run, self.written, self.written_ops = 0, None, set()

    def chunk(self, op, number):
        return [sample for sample in self.sampler.chunk(op, number) if not self.is_lite or lite.can_judge(sample)]

    def fragile_words(self, sample):
        return lite.fragile_words(sample.form) if self.is_lite else set()

    def feeds_of(self, sample):
        return lite.feeds_of(sample) if self.is_lite else sample.feeds

    def write(self, samples):
        """Writes the samples' op as it is. Raises Refused if that cannot be done."""
        self.written = None
        for old in self.graph.parent.iterdir():
            old.unlink()
        flags = ["-o", self.graph, "--target", self.reader.name, "--option=fit_target.forms=", "--json"]
        printed = self.sampler.call(
            "convert", [*map(lite.with_bools_as_integers, samples)] if self.is_lite else samples, *flags
        )
        report, _ = json.JSONDecoder().raw_decode(printed, printed.index("{\n"))
        if samples[0].op != "constant" and any(samples[0].op in step["removed"] for step in report["passes"]):
            raise Refused("it is rewritten whatever the forms file says")
        self.written = samples

    def fingerprint(self, sample):
        """Of all that this build of passforge contributes to a verdict."""
        try:
            if self.written != [sample]:
                self.write([sample])
        except Refused:
            return None
        files = [path.read_bytes() for path in sorted(self.graph.parent.iterdir()) if path.suffix != ".onnx"]
        return cache.digest(*files, *(repr(array.shape).encode() + array.tobytes() for array in sample.expected))

    def compare(self, sample, outputs):
        count = sample.output_count if sample.op in generators.UNPREDICTABLE else 0
        problem = self.reader.compare(outputs, sample.expected, {str(index): "shape" for index in range(count)})
        if not problem and self.is_lite:
            problem = lite.converted_dtype(outputs, sample.expected)
        return Verdict(*problem) if problem else RIGHT

    def run(self, samples, fresh=False):
        """The verdicts by sample. A batch that fails as a whole is split."""
        try:
            self.write(samples)
            self.models_run += 1
            feeds = {name: array for sample in samples for name, array in self.feeds_of(sample).items()}
            lods = {name: offsets for sample in samples for name, offsets in sample.lods.items()}
            outputs = self.reader.run(self.graph, feeds, lods, fresh=fresh)
            if len(outputs) != (count := sum(sample.output_count for sample in samples)):
                raise ReaderError("differs", f"{len(outputs)} outputs, expected {count}")
        except (Refused, ReaderError) as error:
            if len(samples) == 1:
                return {samples[0]: Verdict(getattr(error, "kind", "unwritten"), str(error))}
            first, second = split(samples, str(error))
            return self.run(first) | self.run(second)
        rest = iter(outputs)
        verdicts = {sample: self.compare(sample, [next(rest) for _ in sample.expected]) for sample in samples}
        wrong = [sample for sample in samples if verdicts[sample].is_wrong]
        if self.reader.name == "openvino" and len(wrong) > 1:  # A node that fails may silently stop all later ones.
            for sample in wrong:
                verdicts |= self.run([sample])
        return verdicts

    def key(self, sample):
        reshaped = [
            name for name, array in self.feeds_of(sample).items() if array.shape != sample.packed_feeds[name][1]
        ]
        return cache.digest("verdict", self.reader.title, sample.key, *reshaped)

    def remember(self, sample, verdict):
        if verdict.kind != "unwritten":
            cache.put(self.key(sample), (*verdict, verdict.is_wrong and self.fingerprint(sample)))

    def still_writes(self, sample):
        """Whether the op of a sample that was right still reaches the reader. A target's `ops` may have dropped it."""
        if sample.op not in self.written_ops:
            try:
                self.write([sample])
            except Refused:
                return False
            self.written_ops.add(sample.op)
        return True

    def judge(self, samples, risk_of):
        """The verdicts by sample, in order, without those that have no expected outputs.

        A right verdict is taken from the cache while passforge still writes the op; a wrong one only while it writes
        and expects the same.
        """
        stored = {sample: cache.get(self.key(sample)) for sample in samples}
        rights = (sample for sample, found in stored.items() if found and found[0] == "right")
        verdicts = {sample: RIGHT for sample in rights if self.still_writes(sample)}
        unknown = []
        for sample in self.sampler.with_expected([sample for sample in samples if sample not in verdicts]):
            if stored[sample] and stored[sample][2] and stored[sample][2] == self.fingerprint(sample):
                verdicts[sample] = Verdict(*stored[sample][:2])
            else:
                unknown.append(sample)
        for batch in batches(unknown, risk_of):
            for sample, verdict in self.run(batch).items():
                verdicts[sample] = verdict
                self.remember(sample, verdict)
        return {sample: verdicts[sample] for sample in samples if sample in verdicts}

    def judge_alone(self, sample):
        """Without the cache, and free of whatever other samples may have done to the reader's process."""
        verdict = self.run([sample], fresh=True)[sample]
        self.remember(sample, verdict)
        return verdict
