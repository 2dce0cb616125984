/* Shape inference for the layers that keep their input's shape. */
#include "infer.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

/* Each of the operands from `first` on that is given must have `count` elements. */
static pf_status check_parameters(pf_ctx *cx, pf_op op, size_t first, int64_t count)
{
    for (size_t i = first; i < pf_operand_count(cx, op); i++) {
        pf_type parameter = pf_operand_type(cx, op, i);
        same_size(cx, count, pf_element_count(&parameter), "the sizes of its input and its parameters");
    }
    return infer_like_first_operand(cx, op);
}

static int64_t channels_of(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == 0 || x.rank == 1)
        pf_fail(cx, "its input, %s, has no channels", pf_type_text(cx, x));
    return x.rank < 2 ? PF_UNKNOWN : x.dims[has_channels_last(cx, op) ? x.rank - 1 : 1];
}

pf_status infer_by_channel(pf_ctx *cx, pf_op op)
{
    return check_parameters(cx, op, 1, channels_of(cx, op));
}

pf_status infer_group_norm(pf_ctx *cx, pf_op op)
{
    divided_size(cx, channels_of(cx, op), pf_attr_int(cx, op, "groups"), "the number of channels");
    return infer_by_channel(cx, op);
}

pf_status infer_rms_norm(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    pf_ints last = pf_attr_ints(cx, op, "normalized_shape");
    if (x.rank == PF_UNKNOWN)
        return infer_like_first_operand(cx, op);
    if (last.len == 0 || last.len > (size_t)x.rank)
        return pf_fail(cx, "normalized_shape has %zu elements, for an input of rank %d", last.len, x.rank);
    int first = x.rank - (int)last.len;
    for (int axis = first; axis < x.rank; axis++)
        same_size(cx, x.dims[axis], last.at[axis - first], "its input's sizes and normalized_shape");
    return check_parameters(cx, op, 1, size_product(&x, first, x.rank));
}

pf_status infer_spectral_norm(pf_ctx *cx, pf_op op)
{
    enum { MOST_ITERATIONS = 10000 };
    pf_type weight = pf_operand_type(cx, op, 0), u = pf_operand_type(cx, op, 1);
    int64_t iterations = pf_attr_int(cx, op, "power_iters");
    if (iterations < 0 || iterations > MOST_ITERATIONS)
        return pf_fail(cx, "power_iters is not between 0 and %d", MOST_ITERATIONS);
    if (weight.rank == 0)
        return pf_fail(cx, "a tensor of rank 0 is no matrix");
    if (weight.rank == PF_UNKNOWN)
        return infer_like_first_operand(cx, op);
    int axis = checked_axis(cx, pf_attr_int(cx, op, "dim"), weight.rank);
    same_size(cx, weight.dims[axis], pf_element_count(&u), "the rows of its weight and the size of u");
    remove_axis(&weight, axis);
    return check_parameters(cx, op, 2, pf_element_count(&weight));
}

pf_status infer_lrn(pf_ctx *cx, pf_op op)
{
    if (pf_attr_int(cx, op, "n") < 1)
        return pf_fail(cx, "n, the size of its window, must be above 0");
    return infer_by_channel(cx, op);
}

pf_status infer_prelu(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (pf_attr_is(cx, op, "mode", "all"))
        return check_parameters(cx, op, 1, 1);
    int64_t channels = channels_of(cx, op);
    if (pf_attr_is(cx, op, "mode", "element"))
        return check_parameters(cx, op, 1, x.rank < 0 ? PF_UNKNOWN : size_product(&x, 1, x.rank));
    if (!pf_attr_is(cx, op, "mode", "channel"))
        return pf_fail(cx, "mode is '%s', not all, channel or element", pf_attr_string(cx, op, "mode"));
    return check_parameters(cx, op, 1, channels);
}

pf_status infer_layer_norm(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    if (x.rank == PF_UNKNOWN)
        return infer_like_first_operand(cx, op);
    return check_parameters(
        cx, op, 1,
        size_product(&x, checked_axis(cx, pf_attr_int(cx, op, "begin_norm_axis"), x.rank), x.rank));
}

pf_status infer_along_axis(pf_ctx *cx, pf_op op)
{
    int rank = pf_operand_type(cx, op, 0).rank;
    if (rank != PF_UNKNOWN)
        checked_axis(cx, pf_attr_int(cx, op, "axis"), rank);
    return infer_like_first_operand(cx, op);
}

pf_status infer_dropout(pf_ctx *cx, pf_op op)
{
    return check_parameters(cx, op, 2, 1);
}
