/* Shape inference for Fourier transforms, and for the frames that a signal is cut into. */
#include "infer.h"
#include "kit/base/containers.h"
#include "kit/base/types.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

/* Only the first half of a real signal's spectrum is kept, along the last transformed axis. */
static int64_t last_transformed_size(pf_ctx *cx, pf_op op, int64_t size)
{
    int64_t wanted = pf_attr_of(cx, op, "last_dim_size").integer;
    if (wanted > 0)
        return wanted;
    if (!pf_op_is(cx, op, "fft_c2r"))
        return !pf_attr_of(cx, op, "onesided").integer ? size : size < 0 ? PF_UNKNOWN : size / 2 + 1;
    if (size == 1)
        pf_fail(cx, "a spectrum of size 1 needs last_dim_size");
    return size < 0 ? PF_UNKNOWN : 2 * (size - 1);
}

pf_status infer_fourier(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    const char *scaling = pf_attr_string(cx, op, "normalization");
    if (!axes.len || type.rank == 0)
        return pf_fail(cx, "it has no axis to transform");
    if (*scaling && !has_word("backward forward ortho", scaling))
        return pf_fail(cx, "its normalization is '%s', not backward, forward or ortho", scaling);
    for (size_t i = 0, seen = 0; i < axes.len && type.rank != PF_UNKNOWN; i++) {
        int axis = checked_axis(cx, axes.at[i], type.rank);
        if (seen >> axis & 1 || type.dims[axis] == 0)
            return pf_fail(cx, "axis %d is empty, or is named twice", axis);
        seen |= 1U << axis;
        if (i + 1 == axes.len)
            type.dims[axis] = last_transformed_size(cx, op, type.dims[axis]);
    }
    type.dtype =
        pf_op_is(cx, op, "fft_c2r") ? real_dtype(complex_dtype(type.dtype)) : complex_dtype(type.dtype);
    return set_result(cx, op, type);
}

pf_status infer_as_real(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    if (type.dtype != complex_dtype(type.dtype))
        return pf_fail(cx, "it needs complex numbers, not %s", pf_type_text(cx, type));
    type.dtype = real_dtype(type.dtype);
    if (type.rank != PF_UNKNOWN)
        insert_axis(cx, &type, type.rank, 2);
    return set_result(cx, op, type);
}

pf_status infer_as_complex(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    if ((type.dtype != PF_F32 && type.dtype != PF_F64) || type.rank == 0)
        return pf_fail(cx, "it needs pairs of float32 or float64, not %s", pf_type_text(cx, type));
    type.dtype = complex_dtype(type.dtype);
    if (type.rank != PF_UNKNOWN) {
        same_size(cx, type.dims[type.rank - 1], 2, "the size of its last axis, and two,");
        remove_axis(&type, type.rank - 1);
    }
    return set_result(cx, op, type);
}

/* The first axis holds [frames, frame length], or the last [frame length, frames]. */
static bool frames_first_axis(pf_ctx *cx, pf_op op)
{
    return number_within(cx, pf_attr_int(cx, op, "axis"), -1, 0, "axis") == 0;
}

static int64_t hop_length(pf_ctx *cx, pf_op op)
{
    return number_within(cx, pf_attr_int(cx, op, "hop_length"), 1, INT32_MAX, "hop_length");
}

pf_status infer_frame(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    bool first = frames_first_axis(cx, op);
    int64_t hop = hop_length(cx, op),
            length = number_within(cx, pf_attr_int(cx, op, "frame_length"), 1, INT32_MAX, "frame_length");
    if (type.rank == PF_UNKNOWN || pf_check(cx))
        return set_result(cx, op, type);
    int axis = first ? 0 : type.rank - 1;
    if (type.rank == 0 || (type.dims[axis] >= 0 && type.dims[axis] < length))
        return pf_fail(cx, "%s is shorter than a frame of %" PRId64, pf_type_text(cx, type), length);
    type.dims[axis] = type.dims[axis] < 0 ? PF_UNKNOWN : 1 + (type.dims[axis] - length) / hop;
    insert_axis(cx, &type, axis + first, length);
    return set_result(cx, op, type);
}

pf_status infer_overlap_add(pf_ctx *cx, pf_op op)
{
    pf_type type = pf_operand_type(cx, op, 0);
    bool first = frames_first_axis(cx, op);
    int64_t hop = hop_length(cx, op);
    if (type.rank == PF_UNKNOWN)
        return set_result(cx, op, type);
    if (type.rank < 2)
        return pf_fail(cx, "%s has no frames", pf_type_text(cx, type));
    int axis = first ? 0 : type.rank - 2;
    int64_t frames = type.dims[axis + !first], length = type.dims[axis + first];
    if (frames >= 0)
        number_within(cx, frames, 1, INT32_MAX, "the number of frames");
    remove_axis(&type, axis);
    type.dims[axis] = frames < 0 || length < 0 || pf_check(cx) ? PF_UNKNOWN : (frames - 1) * hop + length;
    return set_result(cx, op, type);
}
