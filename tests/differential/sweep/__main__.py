"""Runs each op's forms in real readers, and writes those that are right to the targets' forms files."""

import argparse
import os
import random
import sys
import tempfile
import textwrap
from pathlib import Path

import generators
import readers

from sweep.forms import FormsFile, matches, spell
from sweep.intermittent import missing_exclusions
from sweep.registered_types import registered_types
from sweep.samples import CHUNK, OWNER, Sampler
from sweep.search import FIRST_OPS, Risks, Search
from sweep.verdicts import RIGHT, Runner, batches

CHECKED_SAMPLES = 24


def show(reader, sample, verdict):
    """Prints the sample as a text case, and saves it with its inputs."""
    folder = readers.ROOT / f"out/sweep/{reader.name}/{sample.op}-{sample.seed}"
    sample.save(folder)
    lines = [
        line if len(line) < 150 else f"{line[:100]} ... {line[-45:]}"
        for line in OWNER.sub("", sample.text).splitlines()
    ]
    print(f"    {os.path.relpath(folder)} {verdict.kind}: {verdict.message[-300:]}")
    print(textwrap.indent("\n".join(lines), "      "))


def shortest(samples):
    return min(samples, key=lambda sample: len(sample.text))


def explain(search, reader):
    """Why each form is left out."""
    failures = [sample for sample, verdict in search.verdicts.items() if verdict != RIGHT]
    causes = [(spell(each), [one for one in search.wrongs() if matches(each, one.form)]) for each in search.exclusions]
    dead = search.given_up()[0] if search.shown else set()
    causes += [(word, [sample for sample in failures if word in sample.form]) for word in sorted(dead)]
    for cause, samples in causes if search.shown else [("any form", failures)]:
        if samples:
            print(f"  not {cause}: seeds {' '.join(str(sample.seed) for sample in samples)}")
            show(reader, shortest(samples), search.verdicts[shortest(samples)])
    if search.shown and (unshown := search.counts.keys() - search.shown - dead):
        print("  not shown by themselves:", *sorted(unshown))
    if refusal := search.runner.sampler.refusals.get(search.op):
        print("  passforge refuses some samples, such as", refusal)


def place_of(op):
    return FIRST_OPS.index(op) if op in FIRST_OPS else len(FIRST_OPS)


def entries_before(op, file):
    """Those from an earlier sweep serve for the ops that are yet to come."""
    return {other: entry for other, entry in file.entries.items() if op not in FIRST_OPS[: place_of(other) + 1]}


def sweep(op, runner, file, risks, options):
    before = runner.models_run
    search = Search(op, runner, entries_before(op, file), risks, options.effort)
    entry = search.run()
    file.update(op, entry)
    outcome = f"{len(entry.exclusions)} exclusions" if entry else "no form is right"
    counts = f"{len(search.rights())} of {len(search.verdicts)} samples right, {runner.models_run - before} models run"
    print(f"{runner.reader.name} {op}: {outcome} ({counts})")
    if options.why:
        explain(search, runner.reader)
    for exclusion, samples in search.conflicts():
        print(
            f"  NO TRAIT tells {len(samples)} wrong samples from right ones, so excluded: {spell(exclusion) or 'all'}"
        )
        show(runner.reader, shortest(samples), search.verdicts[shortest(samples)])


def check(op, runner, file, options):
    """How many admitted samples of fresh seeds are wrong, and how many were run."""
    entry, samples = file.entries.get(op), []
    if not entry:
        return 0, 0
    illegal, wanted = (
        Search(op, runner, entries_before(op, file), None).illegal_neighbours,
        CHECKED_SAMPLES * options.effort,
    )
    for number in range(options.seed // CHUNK, options.seed // CHUNK + 4 * options.effort):
        if len(samples) < wanted:
            found = (sample for sample in runner.chunk(op, number) if entry.admits(sample.form))
            samples += [sample for sample in found if not illegal(sample)]
    verdicts = {}
    for batch in batches(runner.sampler.with_expected(samples)[:wanted], lambda sample: 0):
        verdicts |= runner.run(batch)
    suspects = [sample for sample, verdict in verdicts.items() if verdict.is_wrong]
    wrong = [sample for sample in suspects if runner.judge_alone(sample).is_wrong]
    if wrong:
        print(f"{runner.reader.name} {op}: {len(wrong)} of {len(verdicts)} admitted samples are wrong")
        show(runner.reader, shortest(wrong), verdicts[shortest(wrong)])
    return len(wrong), len(verdicts)


def forms_file(name):
    return FormsFile(readers.ROOT / f"plugins/formats/targets/{name}.forms.json", readers.TARGETS[name].title)


def exclude_intermittent(name):
    file = forms_file(name)
    for op, entry in file.entries.items():
        for fault in missing_exclusions(name, op, entry) if entry else ():
            print(f"{name} {op}: not {spell(fault)}")
            entry.exclusions.append(fault)
    file.save()
    return 0


def serve(name, sampler, options):
    if options.exclude:
        return exclude_intermittent(name)
    reader = readers.get(name)
    runner, risks, file = Runner(reader, sampler), Risks(), forms_file(name)
    ops = sorted(options.ops or generators.GENERATORS, key=lambda op: (place_of(op), op))
    if options.check:
        wrong, run = map(sum, zip(*(check(op, runner, file, options) for op in ops), strict=True))
        print(f"{name}: {wrong} of {run} admitted samples are wrong, with --seed {options.seed}")
        return wrong
    if not options.ops or not file.types:
        file.types = registered_types(reader)
    for op in ops:
        sweep(op, runner, file, risks, options)
    return 0


def main():
    parser = argparse.ArgumentParser("scripts/sweep-targets", description=__doc__)
    parser.add_argument("readers", metavar="READER[,READER]", help=", ".join(readers.TARGETS))
    parser.add_argument("ops", metavar="OP", nargs="*", help="only these ops' lines")
    parser.add_argument("--check", action="store_true", help="write nothing, and try admitted forms on fresh seeds")
    parser.add_argument("--exclude", action="store_true", help="run nothing, and add the faults of intermittent.py")
    parser.add_argument("--seed", type=int, default=random.randrange(10**5, 10**9), help="where --check starts")
    parser.add_argument("--why", action="store_true", help="show a wrong sample for each form that is left out")
    parser.add_argument("--effort", type=int, default=1, metavar="N", help="run N times as many samples")
    options = parser.parse_intermixed_args()
    names = options.readers.split(",")
    if unknown := [*(set(names) - set(readers.TARGETS)), *(set(options.ops) - set(generators.GENERATORS))]:
        parser.error(f"there is no reader or generator for {', '.join(unknown)}")
    sys.stdout.reconfigure(line_buffering=True)
    wrong = skipped = 0
    with tempfile.TemporaryDirectory(dir="/dev/shm") as work:
        sampler = Sampler(
            readers.Command(os.environ.get("PASSFORGE", readers.ROOT / "build/bin/passforge")), Path(work)
        )
        for name in names:
            try:
                wrong += serve(name, sampler, options)
            except readers.Unavailable as error:
                print(f"{name} is skipped: {error}")
                skipped += 1
    return 1 if wrong else 77 if skipped == len(names) else 0


sys.exit(main())
