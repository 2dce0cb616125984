/* Ops that are a formula of the same name. */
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
static const char *const FORMULA_OPS[] = {
    "abs", "acos", "acosh", "add", "asin", "asinh", "atan", "atan2", "atanh", "bitwise_and", "bitwise_or",
    "bitwise_xor", "cast", "ceil", "celu", "clip", "copysign", "cos", "cosh", "divide", "elementwise_pow", "elu",
    "equal", "erf", "exp", "expm1", "floor", "floor_divide", "fmax", "fmin", "gelu", "greater_equal",
    "greater_than", "hardshrink", "hardsigmoid", "hardswish", "hardtanh", "heaviside", "increment", "isfinite",
    "isinf", "isnan", "leaky_relu", "lerp", "less_equal", "less_than", "log", "log10", "log1p", "log2",
    "logical_and", "logical_not", "logical_or", "logical_xor", "logit", "logsigmoid", "maximum", "minimum", "mish",
    "multiply", "not_equal", "pow", "reciprocal", "relu", "relu6", "remainder", "round", "rrelu", "rsqrt", "scale",
    "scaled_hardswish", "scaled_swish", "selu", "sigmoid", "sign", "silu", "sin", "sinh", "soft_relu", "softplus",
    "softshrink", "softsign", "sqrt", "square", "stanh", "subtract", "swish", "tan", "tanh", "tanh_shrink",
    "thresholded_relu", "trunc", "trunc_divide", "where",
};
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
