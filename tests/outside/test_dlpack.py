"""Device memory through DLPack, on the mock GPU."""

import ctypes
import gc
import os

import numpy as np
import passforge
import pytest

pytestmark = pytest.mark.skipif(not os.environ.get("STAND_IN"), reason="the mock GPU was not built")
X = np.arange(40, dtype=np.float32).reshape(5, 8)


@pytest.fixture
def doubler(tmp_path):
    text = 'pfir 1\n%x = input {name = "x"} : f32[5,8]\n%y = add(%x, %x)\noutput(%y) {name = "y"}\n'
    (tmp_path / "model.pfir").write_text(text)
    model = passforge.Model(tmp_path / "model.pfir", plugin_paths=[os.environ["STAND_IN"]])
    model.prepare(device="stand_in")
    return model


def downloaded(array):
    """Reads it as a framework would: the address is DLTensor's first field, and the driver makes the copy."""
    pointer_in = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_void_p), ctypes.py_object, ctypes.c_char_p)
    capsule = array.__dlpack__(stream=1)
    address = pointer_in(("PyCapsule_GetPointer", ctypes.pythonapi))(capsule, b"dltensor")[0]
    driver = ctypes.CDLL(f"{os.environ['STAND_IN']}/libstand_in_driver.so")
    context, pinned, legacy, size = ctypes.c_void_p(), ctypes.c_void_p(), ctypes.c_void_p(1), ctypes.c_size_t(X.nbytes)
    driver.cuDevicePrimaryCtxRetain(ctypes.byref(context), 0)
    driver.cuCtxPushCurrent_v2(context)
    driver.cuMemHostAlloc(ctypes.byref(pinned), size, 0)
    assert driver.cuMemcpyDtoHAsync_v2(pinned, ctypes.c_void_p(address), size, legacy) == 0
    driver.cuStreamSynchronize(legacy)
    driver.cuCtxPopCurrent_v2(ctypes.byref(context))
    return np.frombuffer(ctypes.string_at(pinned, X.nbytes), array.dtype).reshape(array.shape)


class Disguised:
    """Has NumPy make the capsule, and says that it is on a GPU."""

    def __init__(self, array):
        self.array = array

    def __dlpack__(self, stream):
        return self.array.__dlpack__()

    def __dlpack_device__(self):
        return 2, 0


def test_outputs_stay_on_the_device_and_outlive_the_model(doubler):
    [twice] = doubler.run_on_device({"x": X})
    [four_times] = doubler.runner().run_on_device([twice])
    assert (twice.shape, twice.dtype, twice.__dlpack_device__()) == ((5, 8), np.float32, (2, 0))
    doubler.close()
    gc.collect()
    np.testing.assert_array_equal(downloaded(twice), 2 * X)
    np.testing.assert_array_equal(downloaded(four_times), 4 * X)


def test_an_unconsumed_capsule_frees_its_memory(doubler):
    doubler.run_on_device([X])
    driver = ctypes.CDLL(f"{os.environ['STAND_IN']}/libstand_in_driver.so")
    driver.stand_in_bytes_in_use.restype = ctypes.c_size_t
    before = driver.stand_in_bytes_in_use()
    capsule = doubler.run_on_device([X])[0].__dlpack__()
    assert driver.stand_in_bytes_in_use() == before + X.nbytes
    del capsule
    assert driver.stand_in_bytes_in_use() == before


def test_numpys_capsules_are_read_rightly(doubler):
    with pytest.raises(ValueError, match="not contiguous"):
        doubler.run_on_device([Disguised(np.zeros((8, 5), np.float32).T)])
    with pytest.raises(passforge.Error, match=r"is i64\[5,8\] on stand_in:0, and the graph takes f32"):
        doubler.run_on_device([Disguised(np.zeros((5, 8), np.int64))])
    with pytest.raises(passforge.Error, match="a host pointer is used on the device"):
        doubler.run_on_device([Disguised(X)])


def test_the_cpu_has_no_device_memory(doubler):
    doubler.prepare()
    with pytest.raises(passforge.Error, match="only in the host's memory"):
        doubler.run_on_device([X])
