/* Exports Fourier transforms, and the other ops on complex numbers. ONNX holds a complex tensor as real pairs
 * along a further axis. So only these ops may make or read one, and it may be no input or output. */
#include "kit/base/types.h"
#include "kit/ops/shapes.h"
#include "operands.h"

#define MAKERS "as_complex complex fft_c2c fft_r2c scale"
#define READERS "abs as_real fft_c2c fft_c2r imag real scale"
/* The type of a node that stands for its input's pairs. It is never written, since the readers look through
 * it. */
#define PAIRS "Pairs"

static onnx_value pairs_operand(writer *w, pf_op op)
{
    pf_value value = pf_operand(w->cx, op, 0);
    const onnx_node *pairs = producer_of(w, exported(w, value), PAIRS);
    if (!has_word(MAKERS, pf_op_name(w->cx, pf_producer(w->cx, value))))
        refuse(w, "", "ONNX has no complex tensors");
    pf_dtype real = pf_type_of(w->cx, value).dtype == PF_C64 ? PF_F32 : PF_F64;
    return pairs ? pairs->inputs.at[0] : new_value(w, pf_tensor_type(real, PF_UNKNOWN, NULL));
}

static void set_result_to_pairs(writer *w, pf_op op, onnx_value pairs)
{
    pf_value result = pf_result(w->cx, op, 0);
    for (pf_use use = pf_first_use(w->cx, result); use.id; use = pf_next_use(w->cx, use))
        if (!has_word(READERS, pf_op_name(w->cx, pf_user(w->cx, use, NULL))))
            refuse(w, "", "ONNX has no complex tensors");
    bind_value(w, result, add_output(w, append_node(w, PAIRS, &pairs, 1), pf_type_of(w->cx, result).dtype));
}

static onnx_value part_of(writer *w, onnx_value pairs, bool imaginary)
{
    return emit_gather(w, pairs, constant_scalar(w, PF_I64, imaginary), -1);
}

static onnx_value constant_pair(writer *w, pf_dtype dtype, double real, double imaginary)
{
    pf_tensor pair = {pf_tensor_type(dtype, 1, &(int64_t){2})};
    onnx_value value = new_constant(w, &pair);
    for (size_t i = 0; pair.data && i < 2; i++)
        pf_put_float(w->cx, &pair, i, i ? imaginary : real);
    return value;
}

static onnx_value scaled_pairs(writer *w, pf_op op, onnx_value pairs)
{
    onnx_value bias = constant_pair(w, dtype_of(w, pairs), pf_attr_float(w->cx, op, "bias"), 0);
    onnx_value factor = scalar_operand(w, op, 1, dtype_of(w, pairs));
    return pf_attr_bool(w->cx, op, "bias_after_scale") ? EMIT(w, "Add", EMIT(w, "Mul", pairs, factor), bias)
                                                       : EMIT(w, "Mul", EMIT(w, "Add", pairs, bias), factor);
}

/* A reader of DFT must see that the last axis has two elements. */
static onnx_value given_pairs(writer *w, pf_op op)
{
    pf_type x = pf_operand_type(w->cx, op, 0);
    return x.rank > 0 && x.dims[x.rank - 1] == 2
               ? operand(w, op, 0)
               : emit_gather(w, operand(w, op, 0), CONSTANT_INTS(w, 0, 1), -1);
}

static onnx_value joined_parts(writer *w, pf_op op)
{
    onnx_value real = emit_unsqueeze(w, operand(w, op, 0), INTS(-1)),
               imaginary = emit_unsqueeze(w, operand(w, op, 1), INTS(-1));
    onnx_value is_real = EMIT(w, "Less", CONSTANT_INTS(w, 0, 1), constant_scalar(w, PF_I64, 1));
    return EMIT(w, "Where", is_real, real, imaginary);
}

/* DFT transforms no first axis, so x has a batch axis in front, and `axis` counts that. */
static onnx_value transformed(writer *w, onnx_value x, int axis, bool forward, bool is_real)
{
    /* ONNX Runtime scales an inverse by a float, so that of doubles is the conjugate's transform, conjugated.
     */
    if (!forward && dtype_of(w, x) == PF_F64) {
        onnx_value flip = constant_pair(w, PF_F64, 1, -1),
                   length = as_dtype(w, emit_size(w, x, axis), PF_F64);
        x = transformed(w, is_real ? x : EMIT(w, "Mul", x, flip), axis, true, is_real);
        return EMIT(w, "Div", EMIT(w, "Mul", x, flip), length);
    }
    onnx_value y = w->opset < 20 ? with_int(w, EMIT(w, "DFT", x), "axis", axis)
                                 : EMIT(w, "DFT", x, (onnx_value){0}, constant_scalar(w, PF_I64, axis));
    return with_int(w, y, "inverse", !forward);
}

static onnx_value slice_up_to(writer *w, onnx_value x, int axis, onnx_value end)
{
    onnx_value zero = CONSTANT_INTS(w, 0);
    return EMIT(w, "Slice", x, zero, emit_unsqueeze(w, end, INTS(0)), CONSTANT_INTS(w, axis));
}

/* The transform of a one-sided spectrum has the real part of the full one's, if each point with a mirror
 * image counts twice, and the others are zero. */
static onnx_value full_spectrum(writer *w, pf_op op, onnx_value x, int axis, int rank)
{
    int64_t wanted = pf_attr_int(w->cx, op, "last_dim_size");
    onnx_value given = emit_size(w, x, axis);
    onnx_value length = wanted > 0 ? constant_scalar(w, PF_I64, (double)wanted)
                                   : emit_with_number(w, "Mul", emit_with_number(w, "Sub", given, 1), 2);
    onnx_value points = emit_positions(w, length), twice = emit_with_number(w, "Mul", points, 2);
    onnx_value is_given = EMIT(w, "Less", points, given), zero = constant_scalar(w, PF_I64, 0);
    onnx_value itself = EMIT(w, "Not", EMIT(w, "Greater", twice, length));
    onnx_value mirror = EMIT(w, "Less", twice, length);
    mirror = as_dtype(w, EMIT(w, "And", mirror, EMIT(w, "Greater", points, zero)), dtype_of(w, x));
    onnx_value weights = EMIT(w, "Add", as_dtype(w, itself, dtype_of(w, x)), mirror);
    weights = EMIT(w, "Mul", weights, as_dtype(w, is_given, dtype_of(w, x)));
    for (int later = axis; later <= rank; later++)
        weights = emit_unsqueeze(w, weights, INTS(-1));
    return EMIT(w, "Mul", emit_gather(w, x, EMIT(w, "Where", is_given, points, zero), axis), weights);
}

/* An inverse DFT has divided by the number of points already. */
static onnx_value normalised(writer *w, pf_op op, onnx_value x, onnx_value points)
{
    bool forward = pf_attr_bool(w->cx, op, "forward"),
         ortho = pf_attr_is(w->cx, op, "normalization", "ortho");
    if (!ortho && !pf_attr_is(w->cx, op, "normalization", "forward"))
        return x;
    points = as_dtype(w, points, dtype_of(w, x));
    return EMIT(w, forward ? "Div" : "Mul", x, ortho ? EMIT(w, "Sqrt", points) : points);
}

static void export_fourier(writer *w, pf_op op)
{
    pf_ctx *cx = w->cx;
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    int rank = known_rank(w, op, 0);
    if (!rank || !axes.len)
        return;
    bool from_real = pf_op_is(cx, op, "fft_r2c"), to_real = pf_op_is(cx, op, "fft_c2r");
    pf_dtype dtype = pf_operand_type(cx, op, 0).dtype == PF_F64 ? PF_F64 : PF_F32;
    onnx_value x =
        from_real ? emit_unsqueeze(w, as_dtype(w, operand(w, op, 0), dtype), INTS(-1)) : pairs_operand(w, op);
    onnx_value points = constant_scalar(w, PF_I64, 1), length = points;
    int last = 1 + checked_axis(cx, axes.at[axes.len - 1], rank);
    x = emit_unsqueeze(w, x, INTS(0));
    x = to_real ? full_spectrum(w, op, x, last, rank) : x;
    for (size_t i = 0; i < axes.len; i++) {
        int axis = 1 + checked_axis(cx, axes.at[i], rank);
        length = emit_size(w, x, axis);
        points = EMIT(w, "Mul", points, length);
        x = transformed(w, x, axis, pf_attr_bool(cx, op, "forward"), from_real && i == 0);
    }
    if (pf_attr_of(cx, op, "onesided").integer)
        x = slice_up_to(w, x, last, emit_with_number(w, "Add", emit_with_number(w, "Div", length, 2), 1));
    x = emit_squeeze(w, normalised(w, op, x, points), INTS(0));
    if (to_real)
        set_result_to(w, op, 0, part_of(w, x, false));
    else
        set_result_to_pairs(w, op, x);
}

bool export_complex_op(writer *w, pf_op op)
{
    const char *name = pf_op_name(w->cx, op);
    if (has_word("fft_c2c fft_c2r fft_r2c", name))
        export_fourier(w, op);
    else if (strcmp(name, "as_complex") == 0)
        set_result_to_pairs(w, op, given_pairs(w, op));
    else if (strcmp(name, "complex") == 0)
        set_result_to_pairs(w, op, joined_parts(w, op));
    else if (!has_word(READERS, name) || !is_complex(pf_operand_type(w->cx, op, 0).dtype))
        return false;
    else if (strcmp(name, "scale") == 0)
        set_result_to_pairs(w, op, scaled_pairs(w, op, pairs_operand(w, op)));
    else if (strcmp(name, "abs") == 0)
        set_result_to(w, op, 0, emit_reduce(w, "ReduceL2", pairs_operand(w, op), INTS(-1), false));
    else if (strcmp(name, "as_real") == 0)
        set_result_to(w, op, 0, pairs_operand(w, op));
    else
        set_result_to(w, op, 0, part_of(w, pairs_operand(w, op), strcmp(name, "imag") == 0));
    if (has_word(READERS, name) && !can_emit(w, "DFT", PF_F32) &&
        strstr(pf_op_name(w->cx, pf_producer(w->cx, pf_operand(w->cx, op, 0))), "fft"))
        refuse(w, "", "opset %lld lacks DFT", (long long)w->opset);
    return true;
}
