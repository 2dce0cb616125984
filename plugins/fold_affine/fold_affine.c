/* fold_affine: folds arithmetic with constants into the layers beside it, and shortens what is left. */
#include "kit/base/containers.h"
#include "kit/passes/build.h"
#include "kit/passes/zeros.h"
#include "rules.h"

#define PASS "fold_affine"

pf_status compose_safely(pf_ctx *cx, affine_chain *chain)
{
    pf_status status = compose_chain(cx, chain);
    return status || !chain->loses_digits ? status
                                          : pf_skip(cx, "the result depends on how each step rounds");
}

static bool is_only_scales(pf_ctx *cx, const affine_chain *chain)
{
    for (size_t i = 0; i < chain->len; i++)
        if (!pf_op_is(cx, chain->ops[i], "scale"))
            return false;
    return true;
}

/* A scale's bias is a float32 in every file, so float64 takes two ops even for single numbers. */
static bool fits_one_scale(pf_ctx *cx, const affine_chain *chain)
{
    return chain->channels == 1 && pf_type_of(cx, chain->x).dtype == PF_F32;
}

static pf_value build_chain(pf_ctx *cx, const affine_chain *chain, bool multiplies, bool adds)
{
    pf_value x = chain->x;
    if (fits_one_scale(cx, chain) && (multiplies || adds)) {
        pf_attr bias = pf_float_attr("bias", (float)chain->shifts[0]);
        return pf_build(cx, "scale", (pf_value[]){x, pf_constant_number(cx, PF_F32, chain->factors[0])}, 2,
                        &bias, 1);
    }
    if (multiplies)
        x = build_binary(cx, "multiply", x, channel_constant(cx, chain, chain->factors));
    return adds ? build_binary(cx, "add", x, channel_constant(cx, chain, chain->shifts)) : x;
}

/* Arithmetic on sizes ends in other sizes, or in positions to sample at, where the last digit shows. */
static bool works_on_sizes(pf_ctx *cx, const affine_chain *chain)
{
    enum { MOST_STEPS = 8 };
    pf_op op = pf_producer(cx, chain->x);
    for (int i = 0; i < MOST_STEPS && has_word("add subtract multiply divide scale", pf_op_name(cx, op)); i++)
        op = pf_producer(cx, pf_operand(cx, op, 0));
    pf_type source = pf_op_is(cx, op, "cast") ? pf_operand_type(cx, op, 0) : (pf_type){0};
    return (source.dtype == PF_I32 || source.dtype == PF_I64) && source.rank <= 1;
}

/* The chain that starts at this op -> a scale, or a multiply and an add, if that is fewer ops. */
static pf_status shorten_chain(pf_ctx *cx, pf_op op)
{
    affine_chain chain = empty_chain(pf_result(cx, op, 0), NO_AXIS, 1);
    bool starts = prepend_to_chain(cx, &chain);
    while (starts && append_to_chain(cx, &chain))
        continue;
    if (chain.len < 2)
        return PF_SKIPPED;
    if (is_only_scales(cx, &chain))
        return pf_skip(cx, "merging scales is an option of identity_clean");
    if (works_on_sizes(cx, &chain))
        return pf_skip(cx, "it may be arithmetic on sizes, whose last digit matters");
    pf_status status = compose_safely(cx, &chain);
    if (status)
        return status;
    bool multiplies = !all_equal(chain.factors, chain.channels, 1);
    bool adds = !all_equal(chain.shifts, chain.channels, 0);
    if (!adds && sign_of_zero_matters(cx, chain.result))
        return pf_skip(cx, "a zero may change its sign, and a later op tells them apart");
    if (chain.len == 2 && multiplies && adds && !fits_one_scale(cx, &chain))
        return PF_SKIPPED;
    pf_op last = chain.ops[chain.len - 1];
    pf_insert_before(cx, last);
    pf_value result = build_chain(cx, &chain, multiplies, adds);
    return pf_replace(cx, last, &result, 1);
}

PF_PLUGIN(cx)
{
    static const char *const LAYERS[] = {
        "conv2d",           "depthwise_conv2d", "conv3d",   "conv2d_transpose", "depthwise_conv2d_transpose",
        "conv3d_transpose", "matmul",           "linear_v2"};
    for (size_t i = 0; i < PF_COUNT(LAYERS); i++)
        pf_add_pattern(cx, PASS, LAYERS[i], fold_into_layer);
    pf_add_pattern(cx, PASS, "scale", move_factor_to_layer);
    for (size_t i = 0; i < PF_COUNT(AFFINE_OPS); i++)
        pf_add_pattern(cx, PASS, AFFINE_OPS[i], shorten_chain);
}
