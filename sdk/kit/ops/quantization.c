/* Reads and checks the attributes of the quantisation ops. */
#include "kit/ops/quantization.h"

#include "kit/ops/shapes.h"

#include <inttypes.h>

float highest_level(pf_ctx *cx, int64_t bits)
{
    if (bits >= 1 && bits <= 16)
        return (float)((1 << (bits - 1)) - 1);
    pf_fail(cx, "it has %" PRId64 " bits, not 1 to 16", bits);
    return 1;
}

pfk_levels levels_of(pf_ctx *cx, pf_op op)
{
    int64_t rounding = pf_attr_int(cx, op, "round_type");
    if (rounding != 0 && rounding != 1)
        pf_fail(cx, "round_type is %" PRId64 ", not 0 or 1", rounding);
    /* Files from before Paddle 3 have no qmax. With its default, bit_length decides the range. */
    pf_attr qmax = pf_attr_of(cx, op, "qmax");
    if (!qmax.kind || qmax.integer == INT8_MAX)
        return (pfk_levels){highest_level(cx, pf_attr_int(cx, op, "bit_length")), rounding == 0};
    if (qmax.integer < 1 || qmax.integer > UINT16_MAX)
        pf_fail(cx, "qmax is %" PRId64 ", not 1 to %d", qmax.integer, UINT16_MAX);
    return (pfk_levels){(float)qmax.integer, rounding == 0};
}

int scale_axis_of(pf_ctx *cx, pf_op op)
{
    pf_attr given = pf_attr_of(cx, op, "quant_axis");
    if (!given.kind || (given.integer < 0 && pf_attr_of(cx, op, "qmax").kind))
        return WHOLE_TENSOR;
    /* With a second scale, the op follows a matmul, whose channels come after the axes that it flattened. */
    bool after_product =
        pf_op_is(cx, op, "fake_channel_wise_dequantize_max_abs") && pf_operand_count(cx, op) > 2;
    int64_t axis = after_product ? pf_attr_int(cx, op, "x_num_col_dims") : given.integer;
    int rank = pf_operand_type(cx, op, 0).rank;
    if (axis >= 0 && axis < (rank == PF_UNKNOWN ? PF_MAX_RANK : rank))
        return (int)axis;
    pf_fail(cx, "its input has no axis %" PRId64 " to scale along", axis);
    return WHOLE_TENSOR;
}

scale_runs scale_runs_of(const pf_type *type, int axis)
{
    int64_t length = size_product(type, axis + 1, type->rank);
    return (scale_runs){length ? size_product(type, 0, axis + 1) : 0, length,
                        axis == WHOLE_TENSOR ? 1 : type->dims[axis]};
}

void measure_scales(scale_runs runs, const float *x, float *scales)
{
    memset(scales, 0, (size_t)runs.channels * sizeof *scales);
    for (int64_t run = 0; run < runs.count; run++) {
        float *scale = &scales[run % runs.channels];
        *scale = pfk_ref_abs_max(x + run * runs.length, runs.length, *scale);
    }
}
