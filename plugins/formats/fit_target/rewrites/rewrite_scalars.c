/* Rewrites ops on tensors of rank 0, for readers whose kernels need an axis. */
#include "rewrites.h"

static bool makes_scalar(pf_ctx *cx, pf_op op)
{
    return rank_of_value(cx, pf_result(cx, op, 0)) == 0;
}

static bool takes_scalar(pf_ctx *cx, pf_op op)
{
    return pf_operand_type(cx, op, 0).rank == 0;
}

static bool squeeze_to_scalar(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value x = pf_operand(cx, op, 0);
    results[0] = build_binary(cx, "squeeze", build_reshape(cx, x, (pf_value[]){build_number(cx, 1)}, 1),
                              build_number(cx, 0));
    return true;
}

static bool pass_scalar_through(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = pf_operand(cx, op, 0);
    return pf_same_type(cx, results[0], pf_result(cx, op, 0));
}

static bool unsqueeze_scalar(pf_ctx *cx, pf_op op, pf_value *results)
{
    results[0] = build_unsqueeze(cx, pf_operand(cx, op, 0), 0);
    return result_type(cx, op).rank == 1;
}

const rewrite SCALAR_REWRITES[] = {
    {"reshape expand tile transpose flip sum mean max min prod all any", .build = pass_scalar_through,
     .applies = takes_scalar},
    {"reshape", .build = squeeze_to_scalar, .applies = makes_scalar},
    {"reshape", .build = unsqueeze_scalar, .applies = takes_scalar},
    {0},
};
