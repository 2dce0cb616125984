/* Adding 0 and multiplying by 1, in all their forms. Adding 0 turns -0.0 into 0.0, so it is kept where a
 * later op depends on the sign. */
#include "kit/ops/constants.h"
#include "kit/ops/layers.h"
#include "kit/passes/affine.h"
#include "kit/passes/zeros.h"
#include "rules.h"

#define SIGNED_ZERO "it turns -0.0 into 0.0, and a later op tells them apart"

/* scale(x, 1) -> x, without a bias. */
static pf_status drop_noop_scale(pf_ctx *cx, pf_op op)
{
    if (!is_filled_with(cx, pf_operand(cx, op, 1), 1))
        return PF_SKIPPED;
    if (pf_attr_float(cx, op, "bias") != 0)
        return pf_skip(cx, "it has a bias");
    return sign_of_zero_matters(cx, pf_result(cx, op, 0)) ? pf_skip(cx, SIGNED_ZERO) : forward_input(cx, op);
}

/* A scale as x * factor + bias. */
static bool read_affine(pf_ctx *cx, pf_op op, double *factor, double *bias)
{
    if (!pf_op_is(cx, op, "scale") || !is_immutable(cx, pf_operand(cx, op, 1)) ||
        !pf_known_number(cx, pf_operand(cx, op, 1), factor))
        return false;
    *bias = shift_of_scale(cx, op, *factor);
    return true;
}

static pf_status replace_by_scale(pf_ctx *cx, pf_op op, pf_value x, double factor, double bias)
{
    pf_value operands[] = {
        x, pf_constant_number(cx, pf_type_of(cx, x).dtype == PF_F64 ? PF_F64 : PF_F32, factor)};
    pf_attr attr = pf_float_attr("bias", bias);
    pf_value scaled = pf_build(cx, "scale", operands, 2, &attr, 1);
    return pf_replace(cx, op, &scaled, 1);
}

/* scale(scale(x)) -> scale(x). The result rounds differently. Integer scales truncate each factor, so they
 * are never merged.
 */
static pf_status merge_scales(pf_ctx *cx, pf_op op)
{
    pf_value middle = pf_operand(cx, op, 0);
    pf_op inner = pf_producer(cx, middle);
    double first_factor, first_bias, factor, bias;
    if (!read_affine(cx, inner, &first_factor, &first_bias) || !read_affine(cx, op, &factor, &bias))
        return PF_SKIPPED;
    if (!pf_option_bool(cx, "merge_scales"))
        return pf_skip(cx, "merging scales changes rounding, and was not asked for");
    if (!pf_is_float(pf_type_of(cx, middle).dtype) || pf_use_count(cx, middle) != 1)
        return pf_skip(cx, "the value between them is an integer, or has other users");
    return replace_by_scale(cx, op, pf_operand(cx, inner, 0), first_factor * factor,
                            first_bias * factor + bias);
}

/* dropout(x, p) -> x, or x * (1 - p), in inference mode. */
static pf_status simplify_dropout(pf_ctx *cx, pf_op op)
{
    double p;
    if (!pf_attr_bool(cx, op, "is_test"))
        return pf_skip(cx, "it is in training mode");
    if (pf_attr_is(cx, op, "mode", "upscale_in_train"))
        return forward_input(cx, op);
    pf_value x = pf_operand(cx, op, 0), probability = pf_operand(cx, op, 2);
    if (is_immutable(cx, probability) && pf_known_number(cx, probability, &p))
        return replace_by_scale(cx, op, x, dropout_factor(cx, op, p), 0);
    pf_attr one = pf_float_attr("bias", 1);
    pf_value factor =
        pf_build(cx, "scale", (pf_value[]){probability, pf_constant_number(cx, PF_F32, -1)}, 2, &one, 1);
    pf_value scaled = pf_build(cx, "scale", (pf_value[]){x, factor}, 2, NULL, 0);
    return pf_replace(cx, op, &scaled, 1);
}

/* Whether combining x with `other` leaves x's type and shape. */
static bool keeps_type(pf_ctx *cx, pf_op op, pf_value x, pf_value other)
{
    pf_type kept = pf_type_of(cx, x), broadcast = pf_type_of(cx, other);
    bool fits = kept.dtype == pf_type_of(cx, pf_result(cx, op, 0)).dtype && broadcast.rank != PF_UNKNOWN &&
                (broadcast.rank <= kept.rank || broadcast.rank == 0);
    for (int back = 1; fits && back <= broadcast.rank; back++) {
        int64_t size = broadcast.dims[broadcast.rank - back];
        fits = size == 1 || (size != PF_UNKNOWN && size == kept.dims[kept.rank - back]);
    }
    return fits;
}

/* x + 0, 0 + x, x - 0, x * 1, 1 * x, x / 1 -> x */
static pf_status drop_neutral_operand(pf_ctx *cx, pf_op op)
{
    bool add = pf_op_is(cx, op, "add"), commutes = add || pf_op_is(cx, op, "multiply");
    double neutral = add || pf_op_is(cx, op, "subtract") ? 0 : 1;
    pf_status status = PF_SKIPPED;
    for (size_t i = 0; i <= commutes; i++) {
        pf_value x = pf_operand(cx, op, i), other = pf_operand(cx, op, 1 - i);
        if (!is_filled_with(cx, other, neutral))
            continue;
        if (add && sign_of_zero_matters(cx, pf_result(cx, op, 0)))
            return pf_skip(cx, SIGNED_ZERO);
        if (keeps_type(cx, op, x, other))
            return pf_replace(cx, op, &x, 1);
        status = pf_skip(cx, "the %g may change the other operand's type or shape", neutral);
    }
    return status;
}

void add_arithmetic_rules(pf_ctx *cx)
{
    pf_add_pattern(cx, PASS, "scale", drop_noop_scale);
    pf_add_pattern(cx, PASS, "scale", merge_scales);
    pf_add_pattern(cx, PASS, "dropout", simplify_dropout);
    pf_add_pattern(cx, PASS, "add", drop_neutral_operand);
    pf_add_pattern(cx, PASS, "subtract", drop_neutral_operand);
    pf_add_pattern(cx, PASS, "multiply", drop_neutral_operand);
    pf_add_pattern(cx, PASS, "divide", drop_neutral_operand);
}
