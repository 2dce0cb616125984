/* Forms that the op mappings can represent, but that Paddle refuses or misreads. Each was found by converting
 * Paddle's own exports and running them in the other release. */
#include "kit/ops/einsum.h"
#include "kit/ops/quantization.h"
#include "kit/ops/shapes.h"
#include "rewrites.h"
#include "traits.h"

#include <math.h>
#include <stdlib.h>

static bool fills_with_more_than_a_float(pf_ctx *cx, pf_op op)
{
    pf_dtype made = pf_type_of(cx, pf_result(cx, op, 0)).dtype;
    double number;
    return !pf_known_number(cx, pf_operand(cx, op, 1), &number) ||
           (!isnan(number) && (float)number != number && (!pf_is_float(made) || made == PF_F64));
}

static bool sets_small_integers(pf_ctx *cx, pf_op op)
{
    pf_dtype dtype = pf_operand_type(cx, op, 0).dtype;
    return dtype == PF_I8 || dtype == PF_U8 || dtype == PF_I16 || dtype == PF_BF16;
}

static bool samples_nearest(pf_ctx *cx, pf_op op)
{
    return pf_attr_is(cx, op, "mode", "nearest");
}

static bool uses_second_result(pf_ctx *cx, pf_op op)
{
    return pf_use_count(cx, pf_result(cx, op, 1)) > 0;
}

static bool lacks_last_operand(pf_ctx *cx, pf_op op)
{
    return !pf_operand(cx, op, pf_operand_count(cx, op) - 1).id;
}

bool takes_sequences(pf_ctx *cx)
{
    PF_EACH_OP(cx, input, pf_body(cx))
        if (pf_op_is(cx, input, "input") && pf_attr_int(cx, input, "lod_level"))
            return true;
    return false;
}

static bool needs_inner_offsets(pf_ctx *cx, pf_op op)
{
    pf_range counts = pf_operands_at(cx, op, pf_schema_of(cx, op)->operand_count - 1);
    return (pf_op_is(cx, op, "box_clip") || !counts.count || !pf_operand(cx, op, counts.first).id) &&
           !takes_sequences(cx);
}

static bool lacks_a_tolerance(pf_ctx *cx, pf_op op)
{
    return !pf_operand(cx, op, 2).id || lacks_last_operand(cx, op);
}

static bool reduces_losses(pf_ctx *cx, pf_op op)
{
    return !pf_attr_is(cx, op, "reduction", "none");
}

static bool is_unsorted(pf_ctx *cx, pf_op op)
{
    return !pf_attr_bool(cx, op, "is_sorted");
}

static bool has_own_limit(pf_ctx *cx, pf_op op)
{
    return levels_of(cx, op).limit != ldexp(1, (int)pf_attr_int(cx, op, "bit_length") - 1) - 1;
}

/* Whether an einsum may broadcast. Each release's exporter decomposes some such equations to suit its own
 * kernel. */
static bool may_broadcast_labels(pf_ctx *cx, pf_op op)
{
    einsum_equation equation;
    if (strstr(pf_attr_string(cx, op, "equation"), "...") || !read_equation(cx, op, &equation))
        return true;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        for (int axis = 0; axis < equation.operands[i].rank; axis++)
            if (pf_operand_type(cx, op, i).dims[axis] == 1 &&
                equation.sizes[equation.operands[i].labels[axis]] != 1)
                return true;
    return false;
}

enum { TO_LEGACY = 1, TO_PIR = 2, ANY_SOURCE = 4, ANY_NEW_OP = 8 };

// clang-format off
static const struct {
    const char *ops;
    unsigned when;
    bool (*is_met_by)(pf_ctx *cx, pf_op op); /* NULL: always */
    const char *reason;
} PITFALLS[] = {
    {"full_like", TO_LEGACY | ANY_SOURCE, fills_with_more_than_a_float, "the format takes its value only as a float"},
    {"set_value", TO_LEGACY, sets_small_integers, "Paddle 2 lacks it for this dtype"},
    {"grid_sample", TO_LEGACY, samples_nearest, "Paddle 2 finds the nearest pixel otherwise"},
    {"array_to_tensor", TO_LEGACY, uses_second_result, "Paddle 2 does not give the sizes"},
    {"quantize_linear dequantize_linear", TO_LEGACY, has_own_limit, "Paddle 2 takes its range from bit_length"},
    {"isclose allclose", TO_PIR, lacks_a_tolerance, "the format takes its tolerances only as tensors"},
    {"lod_reset", TO_PIR, lacks_last_operand, "Paddle 3 needs its second operand"},
    {"collect_fpn_proposals distribute_fpn_proposals roi_align roi_pool psroi_pool box_clip", TO_PIR, needs_inner_offsets,
     "it needs sequence offsets, which Paddle 3 does not hand on"},
    {"share_data", TO_LEGACY | TO_PIR, NULL, "a later op may overwrite the memory that it shares"},
    {"einsum", TO_LEGACY | TO_PIR, may_broadcast_labels, "releases broadcast its operands differently"},
    {"array_to_tensor", TO_PIR, joins_unequal_elements, "Paddle 3 joins only elements of one shape"},
    {"nll_loss", TO_LEGACY | TO_PIR, reduces_losses, "Paddle's predictor may corrupt its heap when it reduces"},
    {"quantize_linear moving_average_abs_max_scale fake_quantize_range_abs_max fake_quantize_moving_average_abs_max "
     "fake_quantize_dequantize_moving_average_abs_max", TO_PIR | ANY_NEW_OP, depends_on_constants_alone,
     "Paddle 3 folds it on loading, and fails on the results that it leaves unset"},
    {"batch_norm instance_norm group_norm layer_norm rms_norm unique unique_consecutive dropout rrelu rnn nll_loss",
     TO_PIR | ANY_NEW_OP, depends_on_constants_alone,
     "Paddle 3 folds it on loading, and mixes up its results"},
    {"unique", TO_PIR, is_unsorted, "Paddle 3 always sorts"},
};
// clang-format on

const char *pitfall_of(const target *t, pf_op op)
{
    const char *name = pf_op_name(t->cx, op);
    for (size_t i = 0; i < PF_COUNT(PITFALLS); i++) {
        bool applies = PITFALLS[i].when & (t->legacy ? TO_LEGACY : TO_PIR) &&
                       (t->converting || PITFALLS[i].when & ANY_SOURCE ||
                        (PITFALLS[i].when & ANY_NEW_OP && t->forms && !pf_origin(t->cx, op, t->format).len));
        if (applies && has_word(PITFALLS[i].ops, name) &&
            (!PITFALLS[i].is_met_by || PITFALLS[i].is_met_by(t->cx, op)))
            return PITFALLS[i].reason;
    }
    return disagreement_of(t, op);
}

/* Paddle 3 reads only the attribute `value`. Paddle 2 keeps all digits only in `str_value`. */
static void carry_fill_value(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    const char *text = pf_attr_string(cx, op, "str_value");
    if (t->legacy && !*text)
        pf_set_attr(cx, op,
                    pf_string_attr("str_value", pf_text(cx, "%.17g", pf_attr_float(cx, op, "value"))));
    else if (!t->legacy && *text)
        pf_set_attr(cx, op, pf_float_attr("value", strtod(text, NULL)));
}

/* Inference never reads an rnn's dropout state. PIR requires that operand, and the legacy format has no slot
 * for it. */
static void carry_dropout_state(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    pf_insert_before(cx, op);
    pf_value state =
        t->legacy ? (pf_value){0} : pf_constant(cx, pf_tensor_type(PF_U8, 1, &(int64_t){1}), NULL);
    pf_set_operand(cx, op, pf_operand_count(cx, op) - 1, state);
}

static void carry_range(pf_ctx *cx, pf_op op)
{
    int64_t limit = (int64_t)levels_of(cx, op).limit;
    pf_set_attr(cx, op, pf_int_attr("qmin", -limit - 1));
    pf_set_attr(cx, op, pf_int_attr("qmax", limit));
}

void carry_over(const target *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    int rank = pf_operand_count(cx, op) ? pf_operand_type(cx, op, 0).rank : PF_UNKNOWN;
    if (pf_op_is(cx, op, "full_batch_size_like"))
        carry_fill_value(t, op);
    /* Paddle 3 wants the attribute even where the operand overrides it. */
    if (!t->legacy && pf_op_is(cx, op, "lod_reset") && !pf_attr_ints(cx, op, "target_lod").len)
        pf_set_attr(cx, op, pf_ints_attr("target_lod", &(int64_t){0}, 1));
    if (pf_op_is(cx, op, "rnn"))
        carry_dropout_state(t, op);
    if (!t->legacy && (pf_op_is(cx, op, "quantize_linear") || pf_op_is(cx, op, "dequantize_linear")))
        carry_range(cx, op);
    if (!t->legacy && pf_op_is(cx, op, "arange"))
        pf_set_attr(cx, op, pf_dtype_attr("dtype", pf_type_of(cx, pf_result(cx, op, 0)).dtype));
    /* Paddle 2 corrupts its heap on a negative axis. */
    if (t->legacy && rank > 0 &&
        strncmp(pf_op_name(cx, op), "repeat_interleave", strlen("repeat_interleave")) == 0)
        pf_set_attr(cx, op, pf_int_attr("axis", checked_axis(cx, pf_attr_int(cx, op, "axis"), rank)));
}
