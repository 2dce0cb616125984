/* Tests whether values are constants, and folds ops on constants. */
#include "kit/ops/constants.h"

#include "kit/ops/layers.h"

/* A weight with more uses than this counts as mutable, since checking all of them on each call would be
 * quadratic. */
enum { MAX_USES = 512 };

static bool may_be_updated(pf_ctx *cx, pf_value weight)
{
    const char *name = pf_name(cx, weight);
    if (*name && pf_use_count(cx, weight) > MAX_USES)
        return true;
    for (pf_use use = pf_first_use(cx, weight); use.id && *name; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, NULL);
        for (size_t i = 0; !pf_schema_of(cx, user) && i < pf_result_count(cx, user); i++)
            if (strcmp(pf_name(cx, pf_result(cx, user, i)), name) == 0)
                return true;
    }
    return false;
}

bool is_immutable(pf_ctx *cx, pf_value value)
{
    return pf_constant_bytes(cx, value).at && !(pf_is_weight(cx, value) && may_be_updated(cx, value));
}

bool is_filled_with(pf_ctx *cx, pf_value value, double number)
{
    pf_op producer = pf_producer(cx, value);
    if (pf_op_is(cx, producer, "full") || pf_op_is(cx, producer, "full_like"))
        value = pf_operand(cx, producer, pf_op_is(cx, producer, "full_like"));
    pf_tensor tensor;
    pf_dtype dtype = pf_type_of(cx, value).dtype;
    if ((!pf_is_float(dtype) && !pf_is_integer(dtype)) || !is_immutable(cx, value) ||
        !pf_known(cx, value, &tensor))
        return false;
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor.type); i++)
        if (pf_get_float(cx, &tensor, i) != number)
            return false;
    return true;
}

/* Returns the bytes that folding the op frees. An operand that has other uses stays in the model. */
static size_t bytes_freed(pf_ctx *cx, pf_op op)
{
    size_t freed = 0;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_value operand = pf_operand(cx, op, i);
        pf_use use = operand.id ? pf_first_use(cx, operand) : (pf_use){0};
        size_t place = 0;
        if (!use.id || pf_user(cx, use, &place).id != op.id || place != i) /* so that each counts once */
            continue;
        while (use.id && pf_user(cx, use, NULL).id == op.id)
            use = pf_next_use(cx, use);
        freed += use.id ? 0 : pf_constant_bytes(cx, operand).len;
    }
    return freed;
}

pf_status fold_op(pf_ctx *cx, pf_op op, int64_t max_growth)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    size_t made = 0, count = pf_result_count(cx, op);
    if (!schema || schema->def->traits & (PF_OP_EFFECTS | PF_OP_NO_FOLD) || !pf_operand_count(cx, op) ||
        !count)
        return PF_SKIPPED;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand(cx, op, i).id && !is_immutable(cx, pf_operand(cx, op, i)))
            return PF_SKIPPED;
    if (drops_at_random(cx, op))
        return pf_skip(cx, "it is in training mode, where it is random");
    if (pf_infer(cx, op))
        return PF_FAILED;
    for (size_t i = 0; i < count; i++) {
        pf_type type = pf_type_of(cx, pf_result(cx, op, i));
        made += pf_byte_count(&type);
    }
    int64_t growth = (int64_t)made - (int64_t)bytes_freed(cx, op);
    if (growth > 0 && growth > max_growth)
        return pf_skip(cx, "it would add %lld bytes to the model", (long long)growth);
    pf_value *results = pf_alloc(cx, count, sizeof *results);
    pf_status evaluated = results ? pf_evaluate(cx, op, results) : PF_FAILED;
    return evaluated == PF_OK ? pf_replace(cx, op, results, count) : evaluated;
}
