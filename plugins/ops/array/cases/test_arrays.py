"""Tensor arrays against Paddle: in straight code, in loops and branches, and as Python lists are exported."""

from functools import partial

import numpy as np
import paddle
from judge import LEGACY
from op_cases import Cases, floats
from paddle.static.nn import cond, while_loop
from paddle.tensor import array_length, array_read, array_write, create_array
from paddle.tensor.manipulation import tensor_array_to_tensor

case = Cases()
X = floats(2, 3)


def number(value):
    return paddle.full([1], value, "int64")


def array_of(*elements):
    return create_array("float32", list(elements))


def overwritten(x):
    array = array_of(x, x * 2, x * 3)
    before = array_read(array, number(1))
    array_write(x.exp(), number(1), array)
    return [before, array_read(array, number(1)), array_length(array)]


def joined(x):
    array = array_of(x, x * 2)
    ragged = array_of(x, x[:, :1], x[:, 1:]) if LEGACY else array  # 3.3.1 wants equal sizes
    stacked = [tensor_array_to_tensor(array, axis, True)[0] for axis in (0, 1, 2)]
    return [*stacked, *tensor_array_to_tensor(ragged, 1)[: 1 if LEGACY else 2]]  # 2.6.2 leaves the sizes unwritten


def sliced(x):
    array = array_of(x, x * 2, x * 3, x * 4)
    part = (
        (lambda start, end: paddle.slice(array, [0], start, end))
        if LEGACY
        else partial(paddle._pir_ops.slice_array, array)
    )
    return [tensor_array_to_tensor(part([start], [end]), 0)[0] for start, end in ((1, 3), (-2, 9))]


def collected(x, count):
    """Two arrays, of which one is read back in the loop, and one written only in a branch."""
    powers, odd = array_of(x), array_of(-x)

    def body(i):
        array_write(array_read(powers, i) * x, i + 1, powers)

        def also_record():
            array_write(x * i.cast("float32"), array_length(odd), odd)
            return i + 1

        return cond(i % 2 == 1, also_record, lambda: i + 1)

    (end,) = while_loop(lambda i: i < count, lambda i: [body(i)], [number(0)])
    return [end, tensor_array_to_tensor(powers, 0, True)[0], tensor_array_to_tensor(odd, 0)[0]]


def fresh_each_round(x, count):
    def body(i, total):
        array = array_of(total)
        array_write(x, array_length(array), array)
        return i + 1, tensor_array_to_tensor(array, 0, True)[0].sum(0)

    return while_loop(lambda i, _: i < count, body, [number(0), x * 1])[1]


case("overwritten", overwritten, X)
case("joined", joined, X)
case("sliced", sliced, X)
for rounds in (0, 40):
    case(f"collected_{rounds}", collected, X / 5, np.int64([rounds]))
case("fresh_each_round", fresh_each_round, X, np.int64([3]))


def last_element(x):
    array = array_of(x, x * 2, x * 3)
    if not LEGACY:
        popped = paddle._pir_ops.array_pop(array, 1)
        return [popped, paddle._pir_ops.slice_array_dense(array, [-1]), array_length(array)]
    block = paddle.static.default_main_program().current_block()
    out = block.create_var(name="element", dtype="float32")
    attrs = {"axes": [0], "starts": [-1], "decrease_axis": [0], "infer_flags": [-1]}
    block.append_op(
        type="slice", inputs={"Input": array, "EndsTensorList": [number(0)]}, outputs={"Out": out}, attrs=attrs
    )
    return out


case("last_element", last_element, X)
test_op = case.as_test()
