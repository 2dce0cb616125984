"""Paddle runs a model whose fixed batch was changed, and each item gets what the original gives it."""

import numpy as np
import paddle
import pytest
from judge import LEGACY, SUFFIX, assert_agree, export, passforge, run_in_paddle
from op_cases import floats
from paddle import nn
from paddle.nn import functional


def vision_transformer(x):
    batch = x.shape[0]
    tokens = nn.Conv2D(3, 8, 4, stride=4)(x).reshape([batch, 8, -1]).transpose([0, 2, 1])
    first = paddle.create_parameter([1, 1, 8], "float32").expand([batch, -1, -1])
    tokens = paddle.concat([first, tokens], 1)
    encoded = nn.TransformerEncoderLayer(8, 2, 16, dropout=0)(tokens)
    return nn.Linear(8, 3)(encoded[:, 0])


def merged_heads(x):
    batch = x.shape[0]
    heads = x.reshape([batch * 3, -1, 8])
    scores = functional.softmax(paddle.bmm(heads, heads.transpose([0, 2, 1])) / 8)
    return paddle.bmm(scores, heads).reshape([batch, 3, -1])


def windows(x):
    batch = x.shape[0]
    parts = x.transpose([0, 2, 3, 1]).reshape([batch, 2, 4, 2, 4, 3]).transpose([0, 1, 3, 2, 4, 5])
    parts = functional.softmax(parts.reshape([-1, 16, 3]), 1)
    return parts.reshape([batch, 2, 2, 4, 4, 3]).transpose([0, 1, 3, 2, 4, 5]).reshape([batch, 8, 8, 3])


def recurrent(x):
    batch = x.shape[0]
    steps = x.reshape([batch, 24, 8])
    out, (hidden, _) = nn.LSTM(8, 5)(steps, (paddle.zeros([1, batch, 5]), paddle.ones([1, batch, 5])))
    return nn.GRU(5, 4, direction="bidirect")(out)[0], hidden.transpose([1, 0, 2])


def two_copies(x):
    batch = x.shape[0]
    both = nn.Conv2D(3, 2, 3)(paddle.concat([x, x.flip(3)]))
    left, right = paddle.split(both, [batch, batch])
    return left - right, both[:batch] * both[batch : 2 * batch]


def fills(x):
    batch = x.shape[0]
    grid = paddle.linspace(0, 1, 8).reshape([1, 1, 1, 8]).tile([batch, 1, 8, 1])
    joined = paddle.concat([x, grid, paddle.full([batch, 1, 8, 8], 2.0)], 1)
    return (
        paddle.where(joined > 0, joined, paddle.zeros([batch, 5, 8, 8])),
        x.mean([2, 3], keepdim=True).expand([batch, 3, 2, 2]),
        paddle.ones([1, 3, 1, 1]).expand_as(x) + x,
        paddle.full([batch], 100, "int32"),
    )


def best_queries(x):
    batch = x.shape[0]
    queries = x.reshape([batch, 24, 8])
    best = paddle.topk(queries.max(-1), 4)[1]
    items = paddle.arange(batch).unsqueeze(-1).tile([1, 4])
    return paddle.gather_nd(queries, paddle.stack([items, best], -1))


def warp(x):
    batch = x.shape[0]
    theta = nn.Linear(192, 6)(x.reshape([batch, -1]) / 8).reshape([batch, 2, 3])
    return functional.grid_sample(x, functional.affine_grid(theta, [batch, 3, 4, 4]))


def loop(x):
    batch = x.shape[0]

    def body(i, state):
        return i + 1, paddle.tanh(state.reshape([batch, 3, 64]) + x.flatten(2)).reshape([batch, 192])

    start = [paddle.full([1], 0, "int64"), paddle.zeros([batch, 192])]
    return paddle.static.nn.while_loop(lambda i, _: i < 3, body, start)[1]


MODELS = [vision_transformer, merged_heads, windows, two_copies, fills, best_queries, warp, loop]
if LEGACY:  # Paddle 3.3.1 cannot load the rnn of its own static export.
    MODELS.append(recurrent)


@pytest.mark.parametrize(("exported", "asked", "command"), [(1, -1, "opt"), (2, -1, "convert"), (2, 3, "opt")])
@pytest.mark.parametrize("model", MODELS)
def test_each_item_keeps_its_results(tmp_path, model, exported, asked, command):
    x = floats(4, 3, 8, 8)
    original = export(tmp_path, model, {"x": x[:exported]})
    runs = [run_in_paddle(original, {"x": batch}) for batch in np.split(x, len(x) // exported)]
    written = tmp_path / "out" / f"model{SUFFIX}"
    passforge(command, original, "-o", written, "--input-shape", f"x={asked},3,8,8")
    for count in (3, 1) if asked < 0 else (asked,):
        expected = {name: np.concatenate([run[name] for run in runs])[:count] for name in runs[0]}
        assert_agree(run_in_paddle(written, {"x": x[:count]}), expected)


def test_opt_keeps_the_results_at_sizes_that_are_not_declared(tmp_path):
    def model(x):
        return (
            paddle.slice(x, [2], [0], [8]) * 2,
            x.reshape([2, 3, 8, -1]) * 3,
            paddle.full_like(x, 2) / paddle.shape(x)[2].astype("float32"),
        )

    original = export(tmp_path, model, {"x": floats(2, 3, 8, 8)})
    written = tmp_path / "out" / f"model{SUFFIX}"
    passforge("opt", original, "-o", written)
    larger = {"x": floats(2, 3, 16, 8)}
    assert_agree(run_in_paddle(written, larger), run_in_paddle(original, larger))
