/* Ops that are a formula of the same name. */
#include "common/formulas.h"

#include "support/views/views.h"

static pf_status accept_formula(pf_ctx *cx, pf_op op)
{
    const pfk_formula *formula = pfk_formula_named(pf_op_name(cx, op));
    pf_type x = pf_operand_type(cx, op, 0);
    if (!formula->real && !pf_is_integer(x.dtype))
        return pf_skip(cx, "it needs integers, not %s", pf_type_text(cx, x));
    bool makes_floats = pf_is_float(pf_type_of(cx, pf_result(cx, op, 0)).dtype);
    return formula->whole || makes_floats ? accept_numbers(cx, op) : accept_floats(cx, op);
}

static pf_status run_formula(pf_ctx *cx, pf_call *call)
{
    return run_named_formula(cx, call, call->detail, pf_op_name(cx, call->op));
}

static pf_status run_bitwise_not(pf_ctx *cx, pf_call *call)
{
    return run_named_formula(cx, call, call->detail,
                             call->in[0].type.dtype == PF_BOOL ? "logical_not" : "bitwise_not");
}

static pf_status run_add_n(pf_ctx *cx, pf_call *call)
{
    pfk_view total = view_of(&call->out[0]);
    RUN_KERNEL(copy, cx, call, view_of(&call->in[0]), total);
    for (size_t i = 1; i < call->in_count; i++)
        RUN_KERNEL(map, cx, call, "add", (pfk_view[]){total, view_of(&call->in[i])}, 2, total);
    return pf_check(cx);
}

// clang-format off
#define REAL(name, real) #name,
#define WHOLE(name, whole) #name,
#define BOTH(name, real, whole) #name,
static const char *const FORMULA_OPS[] = {OP_FORMULAS};
// clang-format on

void add_formula_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    static const pf_lowering LOWERINGS[] = {
        {LIGHT("add_n"), .accept = accept_numbers, .run = run_add_n},
        {LIGHT("bitwise_not"), .accept = accept_formula, .run = run_bitwise_not},
    };
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
    for (size_t i = 0; i < PF_COUNT(FORMULA_OPS); i++)
        add_view_lowerings(
            cx, kernels, &(pf_lowering){LIGHT(FORMULA_OPS[i]), .accept = accept_formula, .run = run_formula},
            1);
}
