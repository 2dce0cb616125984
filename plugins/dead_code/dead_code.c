/* dead_code: removes ops and weights whose results nothing uses. Inputs and opaque ops stay. */
#include <pf.h>

/* The host then erases whatever only this op read. */
static pf_status erase_if_unused(pf_ctx *cx, pf_op op)
{
    if (pf_is_removable(cx, op))
        return pf_erase(cx, op);
    bool unused = pf_result_count(cx, op) && !pf_op_is(cx, op, "input");
    for (size_t i = 0; unused && i < pf_result_count(cx, op); i++)
        unused = !pf_use_count(cx, pf_result(cx, op, i));
    return unused ? pf_skip(cx, "nothing uses it, but it may have effects") : PF_SKIPPED;
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "dead_code", NULL, erase_if_unused);
}
