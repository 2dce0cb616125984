"""Models that Paddle's predictor has optimised and saved, with oneDNN and without, against the originals in Paddle."""

import json

import paddle
import paddle.nn.functional as F
import pytest
from judge import LEGACY, SUFFIX, assert_agree, export, passforge, run_in_paddle, run_in_passforge
from op_cases import RANDOM, floats, weight
from paddle import inference

ACTIVATIONS = [F.relu, F.relu6, F.hardswish, F.hardsigmoid, F.swish, F.mish, F.gelu, F.sigmoid, F.tanh]
ACTIVATIONS += [paddle.abs, lambda x: x.clip(-1, 2), lambda x: F.gelu(x, True)]
ACTIVATIONS += [F.leaky_relu] * LEGACY  # Paddle 3.3 crashes when it fuses this one.


def convolutions(x):
    made = [activation(F.conv2d(x, weight(4, 4, 3, 3) / 8, weight(4), padding=1)) for activation in ACTIVATIONS]
    residual = F.relu(F.conv2d(x, weight(4, 4, 1, 1), weight(4)) + made[0])
    normalised = F.relu(F.batch_norm(x, weight(4), weight(4, positive=True), weight(4), weight(4)))
    # Paddle 2 saves this layer's activation twice, and the first is empty.
    depthwise = F.conv2d(x, weight(4, 1, 3, 3), groups=4)
    depthwise = F.hardswish(F.batch_norm(depthwise, weight(4), weight(4, positive=True), weight(4), weight(4)))
    return [*made, residual, normalised, depthwise, F.conv2d_transpose(x, weight(4, 3, 2, 2), weight(3), 2)]


def products(x):
    rows = x.flatten(1)
    dense = [activation(F.linear(rows, weight(120, 8), weight(8))) for activation in (F.relu, F.sigmoid, F.gelu)]
    stacked = F.relu(F.linear(F.relu(F.linear(rows, weight(120, 8), weight(8))), weight(8, 3), weight(3)))
    heads = x.reshape([0, 4, 3, 10]).transpose([0, 2, 1, 3])
    scores = paddle.matmul(heads, heads + 1, transpose_y=True) * 0.25
    return [*dense, stacked, paddle.matmul(F.softmax(scores), heads).transpose([0, 2, 1, 3]).reshape([0, 4, 30])]


def elementwise(x):
    y = x.abs() + 1
    made = [F.relu(x + y), F.sigmoid(x - y), F.tanh(x * y), F.leaky_relu(x / y), F.tanh(F.softplus(x))]
    return [*made, x.transpose([0, 2, 3, 1]).unsqueeze(1), x.transpose([0, 2, 1, 3]).reshape([0, 6, 20])]


def save_optimised(graph, onednn):
    config = inference.Config(str(graph), str(graph.with_suffix(".pdiparams")))
    config.disable_glog_info()
    if onednn or hasattr(config, "disable_mkldnn"):
        config.enable_mkldnn() if onednn else config.disable_mkldnn()
    config.delete_pass("self_attention_fuse_pass")  # Its kernel needs AVX-512.
    config.set_optim_cache_dir(str(graph.parent / "optimised"))
    config.enable_save_optim_model(True)
    inference.create_predictor(config)
    (saved,) = graph.parent.glob(f"optimised/*{SUFFIX}")
    return saved


@pytest.mark.parametrize("onednn", [False, True])
@pytest.mark.parametrize("layers", [convolutions, products, elementwise])
def test_optimised_model(layers, onednn, tmp_path):
    RANDOM.seed(1)
    inputs = {"x": floats(2, 4, 6, 5)}
    graph = export(tmp_path, lambda x: layers(x * weight(4, 1, 1)), inputs, [0])
    expected, saved = run_in_paddle(graph, inputs), save_optimised(graph, onednn)
    ops = json.loads(passforge("inspect", saved, "--json"))["ops"]
    assert not onednn or any(op.startswith("fused_") for op in ops), ops
    for flags in (["--reference"], []):
        assert_agree(run_in_passforge(saved, inputs, expected, *flags), expected)
    passforge(
        "convert", saved, "-o", tmp_path / "plain" / graph.name, "--target", "paddle-2.6" if LEGACY else "paddle-3.3"
    )
    written = run_in_paddle(tmp_path / "plain" / graph.name, inputs)
    assert_agree(dict(zip(expected, written.values(), strict=True)), expected)
