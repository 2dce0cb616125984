/* identity_clean: removes ops that return their input unchanged.
 *
 * Forwarding a value is always safe here, because tensors are immutable: the readers make in-place ops pure,
 * and the writers copy where a file needs a second variable or name. */
#include "rules.h"

pf_status forward_input(pf_ctx *cx, pf_op op)
{
    pf_value x = pf_operand(cx, op, 0);
    if (pf_type_of(cx, x).kind != PF_TENSOR)
        return pf_skip(cx, "its operand is not a tensor");
    return pf_replace(cx, op, &x, 1);
}

PF_PLUGIN(cx)
{
    add_arithmetic_rules(cx);
    add_cast_rules(cx);
    add_layout_rules(cx);
}
