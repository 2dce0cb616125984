"""Readers that take other input sizes than a file declares must still compute the right values."""

import os
import subprocess

import numpy as np
import pytest
import readers


def test_a_rewrite_for_lite_holds_at_another_size(tmp_path):
    try:
        reader = readers.get("lite")
    except readers.Unavailable as error:
        pytest.skip(str(error))
    text, written = tmp_path / "variance.pfir", tmp_path / "variance.pdmodel"
    text.write_text('pfir 1 %x = input {name = "x"} : f32[1,2] %y = var(%x) {axis = [1]} output(%y) {name = "y"}')
    subprocess.run([os.environ["PASSFORGE"], "convert", text, "-o", written, "--target=lite"], check=True)
    x = np.float32([[1, 2, 4]])
    assert reader.check(written, {"x": x}, [x.var(1, ddof=1)]) is None
