/* recognise_layers: makes one op of a layer that a model has decomposed into several. */
#include "kit/ops/constants.h"
#include "kit/ops/shapes.h"
#include "rules.h"

static bool averages_whole_image(pf_ctx *cx, pf_op op)
{
    if (!pf_op_is(cx, op, "pool2d") || !pf_attr_is(cx, op, "pooling_type", "avg"))
        return false;
    return pf_attr_bool(cx, op, "global_pooling") ||
           (pf_attr_bool(cx, op, "adaptive") && is_filled_with(cx, pf_operand(cx, op, 1), 1));
}

/* A classifier's global average pool, reshaped to [batch, channels] -> mean */
static pf_status recognise_image_mean(pf_ctx *cx, pf_op op)
{
    pf_value pooled = pf_operand(cx, op, 0);
    pf_op pool = pf_producer(cx, pooled);
    if (!averages_whole_image(cx, pool))
        return PF_SKIPPED;
    if (!pf_sole_user(cx, pooled).id)
        return pf_skip(cx, "it is not the sole user of a global average pool");
    bool last = has_channels_last(cx, pool);
    pf_type image = pf_operand_type(cx, pool, 0), rows = pf_type_of(cx, pf_result(cx, op, 0));
    if (image.rank != 4 || rows.rank != 2 || rows.dims[1] == 0 || rows.dims[1] == PF_UNKNOWN ||
        rows.dims[1] != image.dims[last ? 3 : 1] || (image.dtype != PF_F32 && image.dtype != PF_F64))
        return pf_skip(cx, "it does not give a row of float32 or float64 channels for each image");
    pf_value operands[] = {pf_operand(cx, pool, 0), pf_constant_ints(cx, (int64_t[]){2 - last, 3 - last}, 2)};
    pf_value mean = pf_build(cx, "mean", operands, 2, NULL, 0);
    return pf_replace(cx, op, &mean, 1);
}

PF_PLUGIN(cx)
{
    add_activation_rules(cx);
    add_layer_norm_rules(cx);
    pf_add_pattern(cx, PASS, "reshape", recognise_image_mean);
    pf_add_pattern(cx, PASS, "flatten", recognise_image_mean);
    pf_add_pattern(cx, PASS, "squeeze", recognise_image_mean);
}
