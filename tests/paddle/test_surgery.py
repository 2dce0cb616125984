"""What `edit` and `join` write runs in Paddle, and gives what the originals and NumPy do."""

import json

import numpy as np
import paddle
import pytest
from judge import LEGACY, SUFFIX, assert_agree, export, open_in_paddle, passforge, run_in_paddle, run_in_passforge
from test_cutting import IMAGE, network
from test_random_programs import INPUTS, make_program

RANDOM = np.random.default_rng(0)
PAIR = {"a": RANDOM.standard_normal((2, 3), "float32"), "b": RANDOM.standard_normal((1, 3), "float32")}
MEAN, STD = np.float32([0.485, 0.456, 0.406]), np.float32([0.229, 0.224, 0.225])


def edit(graph, folder, *flags):
    passforge("edit", graph, "-o", folder, "--verify", "--threads", 1, *flags)
    return folder / graph.name


def join(first, second, output, *flags):
    passforge("join", first, second, "-o", output, "--verify", "--threads", 1, *flags)
    return output


def value_made_by(graph, op):
    values = json.loads(passforge("inspect", graph, "--values", "--json"))["values"]
    return next(value["name"] for value in values if value["producer"] == op)


def run_optimised(graph, inputs):
    """With Paddle's own passes on, as they are in a deployment."""
    config = paddle.inference.Config(str(graph), str(graph.with_suffix(".pdiparams")))
    config.disable_glog_info()
    config.disable_mkldnn()
    return run_in_paddle(paddle.inference.create_predictor(config), inputs)


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    graph = export(tmp_path_factory.mktemp("network"), network, IMAGE, dynamic_axes=[0, 2, 3])
    return graph, run_in_paddle(graph, IMAGE)


@pytest.fixture(scope="module")
def pair(tmp_path_factory):
    graph = export(tmp_path_factory.mktemp("pair"), lambda a, b: (paddle.tanh(a) - b, paddle.exp(b)), PAIR)
    return graph, list(open_in_paddle(graph).get_output_names())


def test_names_may_be_swapped_between_any_ports(pair, tmp_path):
    graph, (first, second) = pair
    a, b = PAIR.values()
    swaps = ["--rename=a=b", "--rename=b=a", f"--rename={first}={second}", f"--rename={second}={first}"]
    swapped = edit(graph, tmp_path / "swapped", *swaps)
    assert_agree(run_in_paddle(swapped, {"b": a, "a": b}), {second: np.tanh(a) - b, first: np.exp(b)})
    crossed = edit(graph, tmp_path / "crossed", f"--rename=a={second}", f"--rename={second}=a")
    assert_agree(run_in_paddle(crossed, {second: a, "b": b}), {first: np.tanh(a) - b, "a": np.exp(b)})


def test_a_new_name_may_be_odd_or_an_inner_values(pair, tmp_path):
    graph, (first, second) = pair
    a, b = PAIR.values()
    inner = value_made_by(graph, "tanh")
    odd = edit(graph, tmp_path / "odd", f"--rename=b={inner}", "--rename=a=k=v,w", f"--rename={first}=图")
    assert_agree(run_in_paddle(odd, {"k=v,w": a, inner: b}), {"图": np.tanh(a) - b, second: np.exp(b)})
    back = edit(odd, tmp_path / "back", "--rename=k=v,w=a")
    assert open_in_paddle(back).get_input_names() == ["a", inner]


def test_outputs_are_added_last_and_dropped(pair, tmp_path):
    graph, (first, second) = pair
    a, b = PAIR.values()
    inner = value_made_by(graph, "tanh")
    flags = ["--add-output", inner, "--add-output", "b", "--drop-output", first, "--rename", f"{inner}=t"]
    assert_agree(run_in_paddle(edit(graph, tmp_path, *flags), PAIR), {second: np.exp(b), "t": np.tanh(a), "b_out": b})
    unread = edit(graph, tmp_path / "unread", "--drop-output", first)
    assert_agree(run_in_paddle(unread, PAIR), {second: np.exp(b)})
    assert "tanh" not in passforge("inspect", unread)


@pytest.mark.parametrize("flags", ["--uint8 --nhwc --reverse-channels", "--uint8", "--nhwc", "--reverse-channels"])
def test_baked_preprocessing_is_numpys(model, flags, tmp_path):
    graph, _ = model
    numbers = ["--scale", "1./255.", "--mean", ",".join(map(str, MEAN)), "--std", ",".join(map(str, STD))]
    baked = edit(graph, tmp_path, *flags.split(), *numbers, "--input-shape", "x=-1,3,4,16")
    pixels = RANDOM.integers(0, 256, (2, 4, 16, 3)).astype("uint8" if "--uint8" in flags else "float32")
    normalised = ((pixels[..., ::-1] if "--reverse" in flags else pixels) / np.float32(255) - MEAN) / STD
    expected = run_in_paddle(graph, IMAGE | {"x": normalised.transpose(0, 3, 1, 2).copy()})
    fed = IMAGE | {"x": pixels if "--nhwc" in flags else pixels.transpose(0, 3, 1, 2).copy()}
    assert_agree(run_in_paddle(baked, fed), expected)
    assert_agree(run_optimised(baked, fed), expected)
    assert_agree(run_in_passforge(baked, fed, expected), expected)


def test_float16_weights_are_numpys_and_stay_small(tmp_path):
    filters, matrix = RANDOM.standard_normal((64, 3, 3, 3), "float32"), RANDOM.standard_normal((64, 200), "float32")

    def saved(folder, dtype):
        def weight(values):
            initialiser = paddle.nn.initializer.Assign(values.astype(dtype).astype("float32"))
            return paddle.create_parameter(values.shape, "float32", default_initializer=initialiser)

        def layers(x):
            features = paddle.nn.BatchNorm2D(64, use_global_stats=True)(paddle.nn.functional.conv2d(x, weight(filters)))
            return paddle.matmul(features.mean([2, 3]), weight(matrix))

        return export(tmp_path / folder, layers, inputs)

    inputs = {"x": IMAGE["x"]}
    graph, rounded = saved("float32", "float32"), run_in_paddle(saved("rounded", "float16"), inputs)
    expected = dict(zip(open_in_paddle(graph).get_output_names(), rounded.values(), strict=True))
    half = edit(graph, tmp_path / "half", "--float16-weights")
    passforge("opt", half, "-o", tmp_path / "optimised", "--verify")
    passforge("convert", half, "-o", tmp_path / ("other.json" if LEGACY else "other.pdmodel"))
    for weights in ("half/model", "optimised/model", "other"):
        size = (tmp_path / f"{weights}.pdiparams").stat().st_size
        assert size < 0.52 * graph.with_suffix(".pdiparams").stat().st_size
    assert_agree(run_in_paddle(half, inputs), expected)
    assert_agree(run_optimised(half, inputs), expected)
    assert_agree(run_in_paddle(tmp_path / "optimised" / half.name, inputs), expected)
    assert_agree(run_in_passforge(half, inputs, expected), expected)


@pytest.mark.parametrize("chain", [["--chain"], []])
def test_joining_undoes_a_cut(model, chain, tmp_path):
    graph, expected = model
    passforge("decompose", graph, "-o", tmp_path, "--parts", 3, "--no-run", *chain)
    sizes = ["--input", f"x={tmp_path / 'x.npy'}"]
    np.save(tmp_path / "x.npy", IMAGE["x"])
    two = join(tmp_path / "part_0", tmp_path / "part_1", tmp_path / f"two{SUFFIX}", *sizes)
    outputs = run_in_paddle(join(two, tmp_path / "part_2", tmp_path / f"all{SUFFIX}", *sizes), IMAGE)
    assert_agree({name: outputs[name] for name in expected}, expected)


def test_models_with_the_same_names_stay_apart(tmp_path):
    def layer(seed):
        def apply(x):
            paddle.seed(seed)
            y = paddle.nn.Linear(3, 3, weight_attr=paddle.nn.initializer.Normal(seed, 1))(x)
            return paddle.tanh(y), y

        return export(tmp_path / str(seed), apply, {"x": PAIR["a"]}, dynamic_axes=[0])

    first, second = layer(1), layer(2)
    (name, middle), (other, remaining) = run_in_paddle(first, {"x": PAIR["a"]}).items()
    expected = run_in_paddle(second, {"x": middle})
    expected[f"{other}_2" if other in expected else other] = remaining
    foreign = tmp_path / ("second.json" if LEGACY else "second.pdmodel")
    passforge("convert", second, "-o", foreign)
    for index, one in enumerate([second, foreign]):
        both = join(first, one, tmp_path / f"both{index}{SUFFIX}", "--connect", f"{name}=x")
        assert_agree(run_in_paddle(both, {"x": PAIR["a"]}), expected)


@pytest.mark.parametrize("seed", range(3))
def test_loops_and_branches_are_copied_whole(seed, tmp_path):
    text, expected = make_program(seed)
    (tmp_path / "source.pfir").write_text(text)
    passforge("convert", tmp_path / "source.pfir", "-o", tmp_path / f"whole{SUFFIX}")
    passforge("decompose", tmp_path / f"whole{SUFFIX}", "-o", tmp_path, "--parts", 2, "--chain")
    np.savez_compressed(tmp_path / "inputs.npz", **INPUTS)
    both = join(
        tmp_path / "part_0", tmp_path / "part_1", tmp_path / f"both{SUFFIX}", "--input", tmp_path / "inputs.npz"
    )
    assert_agree(run_in_paddle(both, INPUTS), expected)


@pytest.mark.skipif(not LEGACY, reason="only legacy files declare sequences")
def test_sequence_offsets_follow_a_renamed_input(tmp_path):
    rows = {"words": PAIR["a"], "plain": PAIR["a"] * 2}
    graph = export(tmp_path, lambda a, b: paddle.static.nn.sequence_pool(a, "sum") + b, rows, lod={"words": [0, 2]})
    swapped = edit(graph, tmp_path / "out", "--rename=words=plain", "--rename=plain=words")
    block = paddle.static.deserialize_program(swapped.read_bytes()).global_block()
    assert (block.var("plain").lod_level, block.var("words").lod_level) == (1, 0)
    (total,) = run_in_paddle(swapped, {"plain": PAIR["a"], "words": PAIR["a"] * 2}, lod={"plain": [0, 2]}).values()
    assert_agree({"y": total}, {"y": PAIR["a"].sum(0) + PAIR["a"] * 2})


def test_an_edited_model_loads_as_a_layer(tmp_path):
    paddle.disable_static()
    layer = paddle.nn.Linear(3, 64)
    paddle.jit.save(layer, str(tmp_path / "in/model"), [paddle.static.InputSpec([None, 3], "float32", "x")])
    edited = edit(tmp_path / f"in/model{SUFFIX}", tmp_path / "out", "--rename=x=features", "--scale", 2)
    assert (tmp_path / "out/model.pdiparams.info").exists() == LEGACY  # Paddle 3.3 writes none
    loaded = paddle.jit.load(str(edited.with_suffix("")))
    x = paddle.to_tensor(PAIR["a"])
    assert_agree({"y": loaded(x).numpy()}, {"y": layer(x * 2).numpy()})
