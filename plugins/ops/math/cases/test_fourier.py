"""Transforms of real tensors, and the ops that take their results apart."""

import paddle
from op_cases import Cases, each, floats

case = Cases()


def parts(transform):
    return lambda x: each(paddle.real, paddle.imag, paddle.abs)(transform(x))


case("one_sided", parts(lambda x: paddle.fft.rfft(x, axis=1)), floats(3, 60, 2), dynamic_axes=[0])
case("prime_length", parts(lambda x: paddle.fft.rfft(x, norm="forward")), floats(2, 17, dtype="float64"))
case("every_axis", parts(paddle.fft.fftn), floats(1, 21, 8))
case("two_axes", parts(lambda x: paddle.fft.rfftn(x, axes=[2, 0], norm="ortho")), floats(6, 2, 9))
case("backward", parts(paddle.fft.ihfft), floats(2, 10))


def inverses(x):
    spectrum, fft = paddle.fft.rfft(x), paddle.fft
    pairs = paddle.as_real(fft.ifft(paddle.as_complex(x[..., :2]), axis=1, norm="ortho"))
    return [fft.irfft(spectrum * 0.5), fft.irfft(spectrum, 9), fft.irfft2(spectrum), fft.hfft(spectrum, axis=1), pairs]


def frames(x):
    cut = [paddle.signal.frame(x, 3, 2, axis) for axis in (0, -1)]
    return [*cut, paddle.signal.overlap_add(cut[0], 1, 0), paddle.signal.overlap_add(cut[1], 2, -1)]


case("inverses", inverses, floats(2, 5, 8))
case("frames", frames, floats(5, 2, 8))
case("there_and_back", lambda x: paddle.signal.istft(paddle.signal.stft(x, 8, 4), 8, 4), floats(2, 32))
test_op = case.as_test()
