"""passforge.inference."""

import json
import pickle
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import passforge
import pytest
from both import ours_and_paddles
from passforge import inference

EXAMPLE = passforge.prefix() / "share/passforge/examples/tiny_det"
X, EXPECTED = np.load(EXAMPLE / "x.npy"), np.load(EXAMPLE / "expected.npy")
CASES = sorted((Path(__file__).parents[1] / "cases").glob("*/case.json"))


def assert_close(actual, expected):
    assert (actual.dtype, actual.shape) == (expected.dtype, expected.shape)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=1e-4 * np.abs(expected).max(initial=0) + 1e-7)


def run(predictor, **inputs):
    for name, array in inputs.items():
        predictor.get_input_handle(name).copy_from_cpu(array)
    predictor.run()
    return [predictor.get_output_handle(name).copy_to_cpu() for name in predictor.get_output_names()]


@pytest.fixture
def config():
    return inference.Config(EXAMPLE / "model.pdmodel", EXAMPLE / "model.pdiparams")


def test_calls_give_what_paddles_do(tmp_path):
    ours, paddles = ours_and_paddles("use_api.py", tmp_path, EXAMPLE)
    assert ours["seen"] == paddles["seen"]
    assert list(ours["arrays"]) == list(paddles["arrays"])
    for name, expected in paddles["arrays"].items():
        assert_close(np.array(ours["arrays"][name]), np.array(expected))


@pytest.mark.parametrize("case", CASES, ids=lambda case: case.parent.name)
def test_models_give_what_paddle_did(case):
    predictor = inference.create_predictor(inference.Config(case.parent))
    for listed in json.loads(case.read_text())["runs"]:
        outputs = run(predictor, **{name: np.load(case.parent / file) for name, file in listed["inputs"].items()})
        for actual, file in zip(outputs, listed["outputs"], strict=True):
            assert_close(actual, np.load(case.parent / file))


def test_a_folder_and_a_prefix_name_the_files_and_a_list_runs():
    [output] = inference.create_predictor(inference.Config(EXAMPLE, "model")).run([X])
    assert_close(output.numpy(), EXPECTED)


def test_an_input_may_have_other_sizes_than_the_declared_ones(tmp_path):
    text = 'pfir 1\n%x = input {name = "x"} : f32[1,3]\n%y = shape(%x)\noutput(%y) {name = "y"}\n'
    (tmp_path / "model.pfir").write_text(text)
    predictor = inference.create_predictor(inference.Config(tmp_path / "model.pfir"))
    for shape in ([1, 3], [1, 5], [2, 3], [1, 3]):
        for one in (predictor, predictor.clone()):
            assert run(one, x=np.zeros(shape, np.float32))[0].tolist() == shape


def test_sequences_keep_their_offsets(tmp_path):
    text = 'pfir 1\n%x = input {name = "x", lod_level = 1} : f32[?,1]\n%y = relu(%x)\noutput(%y) {name = "y"}\n'
    (tmp_path / "model.pfir").write_text(text)
    predictor = inference.create_predictor(inference.Config(tmp_path / "model.pfir"))
    predictor.get_input_handle("x").set_lod([[0, 1, 3]])
    assert run(predictor, x=np.float32([[1], [-2], [3]]))[0].tolist() == [[1], [0], [3]]
    assert predictor.get_output_handle("y").lod() == [[0, 1, 3]]
    predictor.get_input_handle("x").set_lod([[0, 2], [0, 1, 3]])
    predictor.run()
    assert predictor.get_output_handle("y").lod() == [[0, 2], [0, 1, 3]]
    with pytest.raises(ValueError, match="at most two levels"):
        predictor.get_input_handle("x").set_lod([[0, 1], [0, 2], [0, 1, 3]])


@pytest.mark.parametrize(
    "setting, arguments",
    [
        ("enable_onednn_int8", ()),
        ("enable_use_gpu", (100, 0, inference.PrecisionType.Int8)),
        ("enable_low_precision_io", ()),
        ("enable_tensorrt_engine", ()),
        ("enable_custom_device", ("npu", 0)),
        ("enable_xpu", ()),
    ],
)
def test_a_setting_that_cannot_be_honoured_is_refused(config, setting, arguments):
    assert hasattr(config, setting)  # or else a script that asks first would skip it
    with pytest.raises(passforge.Error, match="Passforge does not support .*; "):
        getattr(config, setting)(*arguments)
    assert_close(run(inference.create_predictor(config), x=X)[0], EXPECTED)


def test_bfloat16_rounds_where_the_cpu_has_it(tmp_path):
    text = '%x = input {name = "x"} : f32[64,64]\n%y = matmul(%x, %x)\noutput(%y) {name = "y"}'
    (tmp_path / "model.pfir").write_text(f"pfir 1\n{text}")
    config, x = inference.Config(tmp_path / "model.pfir"), np.full((64, 64), 1 + 2**-9, np.float32)
    rounded = np.ones_like(x) if "avx512_bf16" in Path("/proc/cpuinfo").read_text() else x
    config.enable_mkldnn_bfloat16()
    assert_close(run(inference.create_predictor(config), x=x)[0], rounded @ rounded)
    config.disable_mkldnn()
    assert_close(run(inference.create_predictor(config), x=x)[0], x @ x)


def test_a_gpu_that_is_missing_is_not_replaced_by_the_cpu(config):
    config.enable_use_gpu(100, 99)
    with pytest.raises(passforge.Error, match="cuda|NVIDIA|GPU"):
        inference.create_predictor(config)
    config.disable_gpu()
    assert_close(run(inference.create_predictor(config), x=X)[0], EXPECTED)


def test_what_is_missing_lists_what_is_there(config):
    assert not hasattr(config, "pass_builder")
    with pytest.raises(AttributeError, match=r"Config\.pass_builder\. .* supports .*disable_gpu") as caught:
        config.pass_builder()
    assert "enable_xpu" not in str(caught.value)
    with pytest.raises(AttributeError, match="supports Config, .*create_predictor"):
        inference.InternalUtils  # noqa: B018


def test_mistakes_name_their_remedy(config):
    with pytest.raises(ValueError, match="call set_model"):
        inference.create_predictor(inference.Config())
    with pytest.raises(passforge.Error, match="nowhere.pdiparams"):
        inference.create_predictor(inference.Config(EXAMPLE / "model.pdmodel", "nowhere.pdiparams"))
    with pytest.raises(ValueError, match="3 bytes was given the size 4"):
        inference.Config().set_model_buffer(b"abc", 4, b"", 0)
    predictor = inference.create_predictor(config)
    with pytest.raises(passforge.Error, match="x has no elements yet; call copy_from_cpu"):
        predictor.run()
    run(predictor, x=X)
    predictor.get_input_handle("x").reshape([1, 3, 64, 64])
    with pytest.raises(passforge.Error, match="holds 2304 elements"):
        predictor.run()
    with pytest.raises(passforge.Error, match="run the predictor first"):
        predictor.get_output_handle(predictor.get_output_names()[0]).copy_to_cpu()


def test_handles_outlive_their_predictor(config):
    predictor = inference.create_predictor(config)
    output = predictor.get_output_handle(predictor.get_output_names()[0])
    run(predictor, x=X)
    predictor.clear_intermediate_tensor()
    del predictor
    assert_close(output.copy_to_cpu(), EXPECTED)


def test_a_pools_predictors_run_at_once_without_their_files(tmp_path):
    for file in EXAMPLE.glob("model.*"):
        (tmp_path / file.name).write_bytes(file.read_bytes())
    pool = inference.PredictorPool(inference.Config(tmp_path), 3)
    for file in tmp_path.iterdir():
        file.unlink()
    predictors = [pool.retrieve(0), pool.retrieve(1), pool.retrieve(2), pool.retrieve(2).clone()]

    def serve(batch):
        for _ in range(20):
            assert_close(run(predictors[batch - 1], x=X.repeat(batch, 0))[0], EXPECTED.repeat(batch, 0))

    list(ThreadPoolExecutor(4).map(serve, [1, 2, 3, 4]))


@pytest.mark.parametrize("asked", [0, 1, 1000])
def test_threads_are_as_asked_up_to_the_number_of_cpus(config, asked):
    config.set_cpu_math_library_num_threads(asked)
    assert f"threads: {passforge.cpu_count() if asked == 1000 else 1}\n" in config.summary()
    assert_close(run(inference.create_predictor(config), x=X)[0], EXPECTED)


def test_a_config_can_be_pickled_and_a_predictor_says_so(config):
    predictor = inference.create_predictor(pickle.loads(pickle.dumps(config)))
    assert_close(run(predictor, x=X)[0], EXPECTED)
    with pytest.raises(TypeError, match="send its Config"):
        pickle.dumps(predictor)
