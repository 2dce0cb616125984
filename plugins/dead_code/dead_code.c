/* dead_code: removes ops and weights whose results nothing uses. Inputs and opaque ops stay. */
#include <pf.h>

/* The host then erases whatever only this op read. */
static pf_status erase_if_unused(pf_ctx *cx, pf_op op)
{
    return pf_is_removable(cx, op) ? pf_erase(cx, op) : PF_SKIPPED;
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "dead_code", NULL, erase_if_unused);
}
