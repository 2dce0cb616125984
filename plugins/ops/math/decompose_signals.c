/* Decomposes the short-time Fourier transform, and the functions of a complex number's two parts. */
#include "infer.h"
#include "kit/base/types.h"
#include "kit/passes/composite.h"

void decompose_conj(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = is_complex(dtype_of_value(cx, x))
                     ? EXPRESSION(cx, "complex(real, multiply(imaginary, -1))", build_unary(cx, "real", x),
                                  build_unary(cx, "imag", x))
                     : build_unary(cx, "assign", x);
}

void decompose_angle(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = EXPRESSION(cx,
                            is_complex(dtype_of_value(cx, x))
                                ? "atan2(imag(x), real(x))"
                                : "where(isnan(x), x, multiply(cast(less_than(x, 0)), 3.141592653589793))",
                            x);
}

void decompose_stft(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (!require_rank(cx, op, 0, 2, 2) || !require_rank(cx, op, 1, 1, 1))
        return;
    pf_attr length = pf_int_attr("frame_length", pf_attr_int(cx, op, "n_fft"));
    pf_value frames =
        BUILD_WITH(cx, "frame", ATTRS(length, pf_attr_of(cx, op, "hop_length")), pf_operand(cx, op, 0));
    frames = build_binary(cx, "multiply", frames, build_unsqueeze(cx, pf_operand(cx, op, 1), 1));
    pf_attr scaling =
        pf_string_attr("normalization", pf_attr_bool(cx, op, "normalized") ? "ortho" : "backward");
    results[0] = BUILD_WITH(
        cx, "fft_r2c", ATTRS(pf_ints_attr("axes", &(int64_t){1}, 1), scaling, pf_attr_of(cx, op, "onesided")),
        frames);
}
