"""Transforms of real tensors, and the ops that take their results apart."""

import paddle
from op_cases import Cases, each, floats

case = Cases()


def parts(transform):
    return lambda x: each(paddle.real, paddle.imag, paddle.abs)(transform(x))


case("one_sided", parts(lambda x: paddle.fft.rfft(x, axis=1)), floats(3, 60, 2), open_axes=[0])
case("prime_length", parts(lambda x: paddle.fft.rfft(x, norm="forward")), floats(2, 17, dtype="float64"))
case("every_axis", parts(paddle.fft.fftn), floats(1, 21, 8))
case("two_axes", parts(lambda x: paddle.fft.rfftn(x, axes=[2, 0], norm="ortho")), floats(6, 2, 9))
case("backward", parts(paddle.fft.ihfft), floats(2, 10))

test_op = case.as_test()
