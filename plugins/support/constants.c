/* Looks at constants and at their uses. */
#include "support/constants.h"

static bool is_updated(pf_ctx *cx, pf_value weight)
{
    const char *name = pf_name(cx, weight);
    for (pf_use use = pf_first_use(cx, weight); use.id && *name; use = pf_next_use(cx, use)) {
        pf_op user = pf_user(cx, use, NULL);
        for (size_t i = 0; !pf_schema_of(cx, user) && i < pf_result_count(cx, user); i++)
            if (strcmp(pf_name(cx, pf_result(cx, user, i)), name) == 0)
                return true;
    }
    return false;
}

bool is_settled(pf_ctx *cx, pf_value value)
{
    return pf_constant_bytes(cx, value).at && !(pf_is_weight(cx, value) && is_updated(cx, value));
}

bool is_filled_with(pf_ctx *cx, pf_value value, double number)
{
    pf_op producer = pf_producer(cx, value);
    if (pf_op_is(cx, producer, "full") || pf_op_is(cx, producer, "full_like"))
        value = pf_operand(cx, producer, pf_op_is(cx, producer, "full_like"));
    pf_tensor tensor;
    pf_dtype dtype = pf_type_of(cx, value).dtype;
    if ((!pf_is_float(dtype) && !pf_is_integer(dtype)) || !is_settled(cx, value) ||
        !pf_known(cx, value, &tensor))
        return false;
    for (size_t i = 0; i < (size_t)pf_element_count(&tensor.type); i++)
        if (pf_get_float(cx, &tensor, i) != number)
            return false;
    return true;
}
