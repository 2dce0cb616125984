/* Follows a value through the ops that may preserve the sign of a zero. After MOST_USERS ops, it assumes that
 * the sign matters.
 */
#include "kit/passes/zeros.h"

#include "kit/base/containers.h"

enum { MOST_USERS = 256 };

static bool tells_zeros_apart(pf_ctx *cx, pf_op op, size_t operand)
{
    const char *name = pf_op_name(cx, op);
    if (strcmp(name, "pow") == 0)
        return pf_attr_float(cx, op, "y") < 0;
    if (has_word("divide floor_divide trunc_divide copysign", name))
        return operand == 1;
    return has_word("reciprocal rsqrt atan2 elementwise_pow", name);
}

/* Whether the op gives the same result for both zeros, as any layer that sums does. */
static bool forgets_sign(pf_ctx *cx, pf_op op)
{
    static const char *const FAMILIES[] = {"conv", "norm", "matmul", "linear", "softmax", "shape", "rnn"};
    const char *name = pf_op_name(cx, op);
    for (size_t i = 0; i < PF_COUNT(FAMILIES); i++)
        if (strstr(name, FAMILIES[i]) && strcmp(name, "reshape") != 0)
            return true;
    return has_word("abs square exp cos sigmoid hardsigmoid softplus sum mean output", name) ||
           (strcmp(name, "scale") == 0 && pf_attr_bool(cx, op, "bias_after_scale"));
}

static bool search(pf_ctx *cx, pf_value value, table *seen);

/* What a block yields goes to its op's results, and in a loop also to the next iteration. */
static bool search_results(pf_ctx *cx, pf_op op, table *seen)
{
    if (pf_op_is(cx, op, "yield"))
        op = pf_parent_op(cx, pf_parent_block(cx, op));
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        if (search(cx, pf_result(cx, op, i), seen) ||
            (pf_op_is(cx, op, "while") && search(cx, pf_argument(cx, pf_block_at(cx, op, 0), i), seen)))
            return true;
    return false;
}

static bool search(pf_ctx *cx, pf_value value, table *seen)
{
    if (!pf_is_float(pf_type_of(cx, value).dtype))
        return false;
    for (pf_use use = pf_first_use(cx, value); use.id; use = pf_next_use(cx, use)) {
        size_t operand;
        pf_op user = pf_user(cx, use, &operand);
        if (tells_zeros_apart(cx, user, operand) || seen->len == MOST_USERS || pf_check(cx))
            return true;
        if (table_get_number(seen, user.id) || !pf_schema_of(cx, user) || forgets_sign(cx, user))
            continue;
        table_put_number(cx, seen, user.id, seen);
        if (search_results(cx, user, seen))
            return true;
    }
    return false;
}

bool sign_of_zero_matters(pf_ctx *cx, pf_value value)
{
    return search(cx, value, &(table){0});
}
