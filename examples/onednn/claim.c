/* The back end's own op, and the pass that claims subgraphs by turning them into it. */
#include "backend.h"

static pf_status infer_conv(pf_ctx *cx, pf_op op)
{
    pf_type out = pf_operand_type(cx, op, CONV_X), filter = pf_operand_type(cx, op, CONV_FILTER);
    pf_ints strides = pf_attr_ints(cx, op, "strides"), paddings = pf_attr_ints(cx, op, "paddings");
    if (out.rank != 4 || filter.rank != 4 || strides.len != 2 || paddings.len != 2 || strides.at[0] < 1 ||
        strides.at[1] < 1)
        return pf_fail(cx, "expected an image, a filter, two strides and two paddings");
    if (out.dims[3] >= 0 && out.dims[3] != filter.dims[1])
        return pf_fail(cx, "%s does not fit the filter %s", pf_type_text(cx, out), pf_type_text(cx, filter));
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = out.dims[1 + axis], span = size + 2 * paddings.at[axis] - filter.dims[2 + axis];
        if (size >= 0 && span < 0)
            return pf_fail(cx, "the image is smaller than the filter");
        out.dims[1 + axis] = size < 0 ? PF_UNKNOWN : span / strides.at[axis] + 1;
    }
    out.dims[3] = filter.dims[0];
    return pf_set_type(cx, pf_result(cx, op, 0), out);
}

static bool is_constant(pf_ctx *cx, pf_value value)
{
    return pf_op_is(cx, pf_producer(cx, value), "constant");
}

static pf_status check_supported(pf_ctx *cx, pf_op conv)
{
    pf_type x = pf_operand_type(cx, conv, 0);
    pf_ints dilations = pf_attr_ints(cx, conv, "dilations");
    if (x.dtype != PF_F32 || x.rank != 4 || !pf_attr_is(cx, conv, "data_format", "NHWC"))
        return pf_skip(cx, "the input is not a float32 image with its channels last");
    if (!is_constant(cx, pf_operand(cx, conv, 1)))
        return pf_skip(cx, "the filter is computed");
    if (pf_attr_int(cx, conv, "groups") != 1 || dilations.len != 2 || dilations.at[0] != 1 ||
        dilations.at[1] != 1)
        return pf_skip(cx, "it has groups or dilations");
    if (!pf_attr_is(cx, conv, "padding_algorithm", "EXPLICIT") || pf_attr_ints(cx, conv, "paddings").len != 2)
        return pf_skip(cx, "its padding may be uneven");
    return PF_OK;
}

/* If only an add reads the op's result, the other value that it adds. */
static pf_value added_to(pf_ctx *cx, pf_op op)
{
    pf_value result = pf_result(cx, op, 0);
    pf_op add = pf_sole_user(cx, result);
    return pf_op_is(cx, add, "add") ? pf_operand(cx, add, pf_operand(cx, add, 0).id == result.id)
                                    : pf_no_value();
}

static bool is_bias(pf_ctx *cx, pf_value value, int64_t channels)
{
    pf_type type = pf_type_of(cx, value);
    return is_constant(cx, value) && type.dtype == PF_F32 && type.rank >= 1 && type.rank <= 4 &&
           pf_element_count(&type) == channels && type.dims[type.rank - 1] == channels;
}

static pf_op next_after(pf_ctx *cx, pf_op op)
{
    return pf_sole_user(cx, pf_result(cx, op, 0));
}

static pf_status claim_conv(pf_ctx *cx, pf_op conv)
{
    if (check_supported(cx, conv) != PF_OK)
        return PF_SKIPPED;
    pf_value operands[CONV_OPERANDS] = {pf_operand(cx, conv, 0), pf_operand(cx, conv, 1)};
    pf_op last = conv;
    if (is_bias(cx, added_to(cx, last), pf_operand_type(cx, conv, 1).dims[0])) {
        operands[CONV_BIAS] = added_to(cx, last);
        last = next_after(cx, last);
    }
    if (pf_same_type(cx, added_to(cx, last), pf_result(cx, last, 0))) {
        operands[CONV_RESIDUAL] = added_to(cx, last);
        last = next_after(cx, last);
    }
    bool relu = pf_op_is(cx, next_after(cx, last), "relu");
    last = relu ? next_after(cx, last) : last;

    pf_attr attrs[] = {pf_attr_of(cx, conv, "strides"), pf_attr_of(cx, conv, "paddings"),
                       pf_bool_attr("relu", relu)};
    pf_insert_before(cx, last); /* the residual may come later than the convolution */
    pf_value fused = pf_build(cx, CONV, operands, PF_COUNT(operands), attrs, PF_COUNT(attrs));
    return pf_replace(cx, last, &fused, 1);
}

void add_conv_op(pf_ctx *cx)
{
    static const pf_op_def OP = {
        .name = CONV,
        .signature = "x, filter, bias?, residual? -> out {strides: ints, paddings: ints, relu: bool}",
        .infer = infer_conv,
    };
    pf_add_ops(cx, &OP, 1);
    pf_add_pattern(cx, "onednn_claim", "conv2d", claim_conv);
}
