"""Sampling. Paddle's own numbers cannot be matched, so both are held to the distribution's mean and deviation."""

import numpy as np
import paddle as P
import pytest
from judge import LEGACY, SUFFIX, export, passforge, run_in_paddle, run_in_passforge
from op_cases import legacy_op
from static_ops import export_static

COUNT = 20000
CHANCES = np.float32([0.1, 0, 0.6, 0.3])
# Each row of the input is CHANCES. The laws are for each column, or for all.
BERNOULLI = CHANCES, np.sqrt(CHANCES * (1 - CHANCES))
CATEGORY = 2.1, 0.69**0.5
ALPHAS = CHANCES * 4 + 0.25


def second_draws():
    """The chance of each second category, given each first."""
    chances = sum(CHANCES[first] * CHANCES / (1 - CHANCES[first]) * (np.arange(4) != first) for first in range(4))
    mean = chances @ np.arange(4)
    return mean, (chances @ np.arange(4) ** 2 - mean**2) ** 0.5


def filled(kind, **attrs):
    return lambda x: legacy_op(kind, {"X": x}, attrs)


def batch_like(x):
    return legacy_op("uniform_random_batch_size_like", {"Input": x}, {"shape": [1, 2], "min": 2.0, "max": 5.0})


def truncated(x):
    return legacy_op("truncated_gaussian_random", {}, {"shape": [COUNT, 4], "mean": 0.0, "std": 2.0}) + x * 0


LAWS = {
    "bernoulli": (P.bernoulli, BERNOULLI),
    "multinomial": (lambda x: P.multinomial(x, 3, True), CATEGORY),
    "first_without_replacement": (lambda x: P.multinomial(x, 2)[:, :1], CATEGORY),
    "second_without_replacement": (lambda x: P.multinomial(x, 2)[:, 1:], second_draws()),
    "gumbel_softmax": (lambda x: P.nn.functional.gumbel_softmax((x + 1e-30).log(), 0.5, True), BERNOULLI),
    "poisson": (lambda x: P.poisson(x * 40), (CHANCES * 40, np.sqrt(CHANCES * 40))),
    "dirichlet": (
        lambda x: P.distribution.Dirichlet(x * 4 + 0.25).sample(),
        (ALPHAS / 5, np.sqrt(ALPHAS / 5 * (1 - ALPHAS / 5) / 6)),
    ),
}
STATIC_LAWS = {
    "exponential": (filled("exponential", **{"lambda": 4.0}), (0.25, 0.25)),
    "uniform_inplace": (filled("uniform_random_inplace", min=2.0, max=5.0), (3.5, 0.75**0.5)),
    "uniform_batch_size_like": (batch_like, (3.5, 0.75**0.5)),
    "truncated_gaussian": (truncated, (0, 2 * (0.8796 if LEGACY else 0.5396))),  # at 2 deviations, or at 2
}
if not LEGACY:
    LAWS |= {
        "binomial": (lambda x: P.binomial(x * 0 + 50, x), (CHANCES * 50, 50**0.5 * BERNOULLI[1])),
        "standard_gamma": (lambda x: P.standard_gamma(x * 4 + 0.25), (ALPHAS, np.sqrt(ALPHAS))),
        "gaussian_inplace": (lambda x: P._C_ops.gaussian_inplace(x, 1.0, 2.0, 0), (1, 2)),
        "random": (lambda x: P._C_ops.random(x, -2, 5), (1, 2)),
    }


@pytest.mark.parametrize("name", LAWS | STATIC_LAWS)
def test_law(name, tmp_path):
    function, (mean, deviation) = (LAWS | STATIC_LAWS)[name]
    inputs = {"x": np.tile(CHANCES, (COUNT, 1))}
    if name in LAWS:
        graph = export(tmp_path, function, inputs)
    else:
        graph = export_static(tmp_path, lambda op: None, function, inputs)
    text, generated = tmp_path / "text.pfir", tmp_path / f"generated{SUFFIX}"
    passforge("opt", graph, "-o", text)
    passforge("opt", text, "-o", generated)
    (theirs,) = run_in_paddle(generated, inputs).values()
    ours = run_in_passforge(graph, inputs, ["drawn"])["drawn"]
    assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
    passforge("convert", graph, "-o", text, "--target", "onnx", "--option", "fit_target.refuse=false")
    rewritten = run_in_passforge(text, inputs, ["drawn"])["drawn"]
    for drawn in (each.astype("float64") for each in (ours, theirs, rewritten)):
        margin = 6 * np.asarray(deviation) / COUNT**0.5 + 1e-6
        assert (abs(drawn.mean(0) - mean) < margin).all()
        # The deviation of a skewed law settles more slowly than its mean.
        assert (abs(drawn.std(0) - deviation) < 3 * margin).all()
