/* fold_constants: replaces an op whose operands are all constant by what it computes. */
#include "kit/ops/constants.h"

static pf_status fold(pf_ctx *cx, pf_op op)
{
    return fold_op(cx, op, pf_option_int(cx, "max_growth"));
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "fold_constants", NULL, fold);
}
