"""Checks that fit_target's rewrites keep an op's meaning, at special values too, on the reference kernels.

Each sample of an op is legalised for made-up targets. One lacks the op; the others each lack one trait of its form.
All lack a few basic ops besides, so that later rewrites get their turn.
"""

import argparse
import json
import random
import subprocess
import sys
from collections import Counter

from generators import GENERATORS, UNPREDICTABLE, single_op
from product import Died, Product, Refused
from readers import difference

BASIC_OPS = "squeeze unsqueeze flatten stack expand tile split slice gather index_select mean maximum less_than full"
TRAITS_TRIED = 2


def form_of_subject(product, model):
    words = [product.command, "opt", model, "-o", product.folder / "forms.pfir", "--passes", "print_forms"]
    lines = subprocess.run(words, capture_output=True, text=True, check=True).stdout.splitlines()
    return next((line.split("\t")[2].split() for line in lines if line.startswith("subject\t")), [])


def legalising_pipeline(product, rng, op, entry):
    ops = {name: {} for name in GENERATORS} | dict.fromkeys(rng.sample(BASIC_OPS.split(), rng.randint(0, 2)))
    forms = product.store(json.dumps({"forms": 1, "ops": ops | {op: entry}}), "made_up.forms.json")
    options = {"name": "made_up", "format": rng.choice(["pir", "legacy"]), "forms": str(forms)}
    steps = [{"pass": "fit_target", "options": options}]
    return product.store(json.dumps({"pipeline": 1, "steps": steps}), "made_up.json")


def check_sample(product, op, seed):
    """Yields a verdict for each target: right, refused, or what went wrong."""
    rng, graph = random.Random(f"{op} {seed}"), single_op(op, seed, special=seed % 2 == 1)
    model, run = product.store(graph.text()), (graph.feeds(), graph.lods(), 0)
    try:
        expected = product.call("run", model, [], *run)
    except Refused:
        return
    form = form_of_subject(product, model)
    for entry in [None, *({"except": [word]} for word in rng.sample(form, min(TRAITS_TRIED, len(form))))]:
        try:
            results = product.call("run", model, [legalising_pipeline(product, rng, op, entry)], *run)
        except (Refused, Died) as error:
            yield "refused" if "cannot take these ops" in str(error) else f"without {entry}: {error}"
            continue
        rule = "shape" if op in UNPREDICTABLE else "values"
        problems = (difference(got, want, rule) for (got, _), (want, _) in zip(results, expected, strict=True))
        yield next((f"without {entry}: {problem}" for problem in problems if problem), "right")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("passforge")
    parser.add_argument("ops", nargs="*")
    parser.add_argument("--seeds", nargs=2, type=int, default=(0, 2), metavar=("FIRST", "END"))
    options, tally = parser.parse_args(), Counter()
    product = Product(options.passforge)
    for op in options.ops or sorted(GENERATORS.keys() - {"input", "output"}):
        for seed in range(*options.seeds):
            for verdict in check_sample(product, op, seed):
                tally[verdict if verdict in ("right", "refused") else "wrong"] += 1
                if verdict not in ("right", "refused"):
                    print(f"{op}, seed {seed}, {verdict}", flush=True)
    print(f"{tally['right']} right, {tally['refused']} refused, {tally['wrong']} wrong")
    return int(tally["wrong"] or not tally["right"])


if __name__ == "__main__":
    sys.exit(main())
