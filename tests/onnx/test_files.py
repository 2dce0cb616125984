"""The files themselves: external data, damage, and what is kept."""

import shutil

import numpy as np
import onnx
import pytest
from harness import (
    CASES,
    assert_same,
    checked,
    model_of,
    node_types,
    noise,
    passforge,
    run_in_passforge,
    run_in_runtime,
    save,
    save_text,
)
from onnx import numpy_helper

WEIGHT, X = noise(4, 300), noise(300)


def weighted():
    model = model_of("g (float[300] x) => (float[4,300] y) { s = Add(x, w)  y = Identity(s) }")
    model.graph.initializer.append(numpy_helper.from_array(WEIGHT, "w"))
    return model


def with_external_data(path, **entries):
    save(weighted(), path, save_as_external_data=True, location="w.bin")
    model = onnx.load(path, load_external_data=False)
    for entry in model.graph.initializer[0].external_data:
        entry.value = entries.get(entry.key, entry.value)
    path.write_bytes(model.SerializeToString())
    return path


def test_an_unchanged_model_is_copied(tmp_path):
    source = with_external_data(tmp_path / "a/m.onnx")
    passforge("convert", source, "-o", tmp_path / "b/n.onnx")
    assert (tmp_path / "b/n.onnx").read_bytes() == source.read_bytes()
    assert_same(run_in_runtime(tmp_path / "b/n.onnx", {"x": X}), [X + WEIGHT])


def test_external_data_is_read(tmp_path):
    source = with_external_data(tmp_path / "m.onnx")
    assert_same(run_in_passforge(source, {"x": X}), [X + WEIGHT])
    passforge("opt", source, "-o", source, "--opset=13")
    assert_same(run_in_runtime(source, {"x": X}), [X + WEIGHT])


def test_external_data_may_link_into_the_folder_that_the_model_links_to(tmp_path):
    with_external_data(tmp_path / "blobs/m.onnx")
    (tmp_path / "snapshot").mkdir()
    for name in ("m.onnx", "w.bin"):
        (tmp_path / "snapshot" / name).symlink_to(f"../blobs/{name}")
    assert_same(run_in_passforge(tmp_path / "snapshot/m.onnx", {"x": X}), [X + WEIGHT])


@pytest.mark.parametrize("location", ["../w.bin", "sub/../../w.bin", "{folder}/w.bin", "link.bin", "up/w.bin"])
def test_external_data_outside_the_folder_is_refused(tmp_path, location):
    source = with_external_data(tmp_path / "model/m.onnx", location=location.format(folder=tmp_path))
    shutil.move(tmp_path / "model/w.bin", tmp_path)
    (tmp_path / "model/link.bin").symlink_to("../w.bin")
    (tmp_path / "model/up").symlink_to("..")
    message = passforge("run", source, status=1)
    assert "m.onnx: initializer w" in message and "outside the model's folder" in message


@pytest.mark.parametrize(
    ("entries", "cause"),
    [
        ({"location": "gone.bin"}, "put that file beside the model"),
        ({"offset": "8"}, "past the end of w.bin"),
        ({"offset": "99999999999999999999999"}, "past the end of w.bin"),
        ({"offset": "-1"}, "not a number"),
        ({"length": "40"}, "is f32[4,300], but has 40 bytes"),
    ],
)
def test_wrong_external_data_is_named(tmp_path, entries, cause):
    assert cause in passforge("run", with_external_data(tmp_path / "m.onnx", **entries), status=1)


def test_another_models_external_data_is_not_overwritten(tmp_path):
    source, other = with_external_data(tmp_path / "a/m.onnx"), with_external_data(tmp_path / "b/other.onnx")
    (tmp_path / "b/w.bin").write_bytes(bytes(WEIGHT.nbytes))
    assert "other.onnx needs" in passforge("convert", source, "-o", tmp_path / "b/m.onnx", status=1)
    assert_same(run_in_runtime(other, {"x": X}), [X + 0 * WEIGHT])


def test_weights_beyond_2_gib_go_to_external_data(tmp_path):
    rows, columns = 2**19 + 1, 1024
    text = f"""weights "m.pfweights"
        %ids = input {{name = "ids"}} : i64[2]
        %table = weight @0 : f32[{rows},{columns}]
        %y = embedding(%ids, %table)
        output(%y) {{name = "y"}}"""
    source, written, last_row = save_text(text, tmp_path / "m.pfir"), tmp_path / "out/m.onnx", noise(columns)
    with (tmp_path / "m.pfweights").open("wb") as sparse:
        sparse.seek((rows - 1) * last_row.nbytes)
        sparse.write(last_row.tobytes())
    try:
        passforge("convert", source, "-o", written)
        assert checked(written).graph.initializer[0].external_data[0].value == "m.onnx.data"
        for run in (run_in_runtime, run_in_passforge):
            assert_same(run(written, {"ids": np.array([rows - 1, 0])}), [np.stack([last_row, 0 * last_row])])
    finally:
        shutil.rmtree(written.parent, ignore_errors=True)


def test_a_file_that_is_cut_short_is_refused(tmp_path):
    whole = weighted().SerializeToString()
    for size in (5, 40, len(whole) // 2, len(whole) - 6, len(whole) - 1):
        (tmp_path / "m.onnx").write_bytes(whole[:size])
        message = passforge("inspect", tmp_path / "m.onnx", status=1)
        assert "m.onnx" in message and "cut short" in message


@pytest.mark.parametrize(
    ("nodes", "cause"),
    [
        ("y = Add(x, z)", "node Add (y): nothing defines 'z'"),
        ("y = Relu(x)  y = Tanh(x)", "'y' is defined twice"),
        ("a = Relu(y)  y = Tanh(a)", "depends on itself"),
        ("a = Relu(x)", "nothing defines 'y'"),
        ("c = Constant<value_floats = [1.0, 2.0]>()  y = Add(x, c)", "op add (of x): f32[3] and f32[2]"),
    ],
)
def test_an_invalid_graph_is_named(tmp_path, nodes, cause):
    source = save(model_of(f"g (float[3] x) => (float[3] y) {{ {nodes} }}"), tmp_path / "m.onnx")
    assert cause in passforge("run", source, status=1)


def test_nodes_may_come_in_any_order(tmp_path):
    source = save(model_of("g (float[300] x) => (float[300] y) { y = Tanh(a)  a = Abs(x) }"), tmp_path / "m.onnx")
    assert_same(run_in_passforge(source, {"x": X}), [np.tanh(abs(X))])


@pytest.mark.parametrize("dtype", ["f2", "f4", "f8", "i1", "u1", "i2", "u2", "i4", "u4", "i8", "u8", "?", "c8"])
def test_elements_may_be_listed(tmp_path, dtype):
    array = np.array([[1, 0, -3], [100, 5, -1]]).astype(dtype)
    code = onnx.helper.np_dtype_to_tensor_dtype(array.dtype)
    output = onnx.helper.make_tensor_value_info("w", code, array.shape)
    graph = onnx.helper.make_graph([], "g", [], [output], [onnx.helper.make_tensor("w", code, array.shape, array)])
    assert_same(run_in_passforge(save(onnx.helper.make_model(graph), tmp_path / "m.onnx"), {}), [array])


@pytest.mark.parametrize("by_way_of", ["out/m.onnx", "text/m.pfir"])
def test_an_unknown_op_and_the_metadata_are_kept(tmp_path, by_way_of):
    graph = """g (float[batch,300] x) => (float[batch,300] y) {
        a = Identity(x)  dead = Exp(x)  b = com.microsoft.QuickGelu<alpha = 1.5>(a)  y = Tanh(b) }"""
    model = model_of(graph, domains=', "com.microsoft": 1')
    onnx.helper.set_model_props(model, {"author": "us"})
    source, written = save(model, tmp_path / "m.onnx"), tmp_path / "last/m.onnx"
    assert "QuickGelu" in passforge("run", source, status=1)
    assert "QuickGelu" in passforge("convert", source, "-o", tmp_path / "m.json", status=1)
    passforge("opt", source, "-o", tmp_path / by_way_of)
    passforge("convert", tmp_path / by_way_of, "-o", written)
    assert node_types(written) == ["QuickGelu", "Tanh"]
    assert checked(written).metadata_props[0].value == "us"
    assert checked(written).graph.output[0].type.tensor_type.shape.dim[0].dim_param == "batch"
    assert_same(run_in_runtime(written, {"x": X[None]}), [np.tanh(X / (1 + np.exp(-1.5 * X)))[None]])


def test_a_folder_means_its_paddle_model_before_an_onnx_file(tmp_path):
    folder = shutil.copytree(CASES / "conv_norm_reshape_pir", tmp_path / "model")
    save(weighted(), folder / "model.onnx")
    for model in (folder, folder / "model"):
        assert "conv2d" in passforge("inspect", model)
    (folder / "model.json").unlink()
    assert "f32[4,300]" in passforge("inspect", folder)
