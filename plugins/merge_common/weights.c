/* A small constant stays with its op: files hold it as an attribute, and runtimes expect it to have one user.
 * Nor is a weight shared that a later fold would have to copy again. */
#include "weights.h"

enum { SMALLEST_SHARED = 256, MOST_USERS = 16 };

static bool shifts(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "add") || pf_op_is(cx, op, "subtract");
}

static bool takes_constant(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, 0)), "constant") ||
           pf_op_is(cx, pf_producer(cx, pf_operand(cx, op, 1)), "constant");
}

/* Whether the op multiplies by constants, or adds them. */
static bool is_affine(pf_ctx *cx, pf_op op)
{
    return pf_op_is(cx, op, "batch_norm") || pf_op_is(cx, op, "scale") ||
           pf_op_is(cx, op, "affine_channel") ||
           ((shifts(cx, op) || pf_op_is(cx, op, "multiply") || pf_op_is(cx, op, "divide")) &&
            takes_constant(cx, op));
}

static pf_op sole_user_of(pf_ctx *cx, pf_op op)
{
    if (pf_result_count(cx, op) != 1 || pf_use_count(cx, pf_result(cx, op, 0)) != 1)
        return (pf_op){0};
    return pf_user(cx, pf_first_use(cx, pf_result(cx, op, 0)), NULL);
}

/* Whether a later pass would fold constants into the layer's weights. A bias alone is never folded. */
static bool awaits_fold(pf_ctx *cx, pf_op layer)
{
    pf_op next = sole_user_of(cx, layer);
    if (is_affine(cx, next) && shifts(cx, next) && !is_affine(cx, layer))
        next = sole_user_of(cx, next);
    pf_op before = pf_producer(cx, pf_operand(cx, layer, 0));
    return pf_op_is(cx, layer, "batch_norm") || is_affine(cx, next) ||
           (is_affine(cx, before) && !shifts(cx, before));
}

/* Opaque ops, loops and quantisers may write to a variable that they are given. */
static bool may_overwrite(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    return !schema || schema->def->traits & (PF_OP_EFFECTS | PF_OP_NO_FOLD);
}

bool is_worth_sharing(pf_ctx *cx, pf_value constant)
{
    if (pf_constant_bytes(cx, constant).len < SMALLEST_SHARED)
        return false;
    pf_use use = pf_first_use(cx, constant);
    for (int asked = 0; use.id && asked < MOST_USERS; asked++, use = pf_next_use(cx, use))
        if (may_overwrite(cx, pf_user(cx, use, NULL)) || awaits_fold(cx, pf_user(cx, use, NULL)))
            return false;
    return !use.id;
}
