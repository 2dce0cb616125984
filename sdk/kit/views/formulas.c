/* Ops that are a formula of the same name. */
#include "common/formulas.h"

#include "kit/ops/releases.h"
#include "kit/views/views.h"

#include <stdio.h>

static pf_status accept_formula(pf_ctx *cx, pf_op op)
{
    const pfk_formula *formula = pfk_formula_named(pf_op_name(cx, op));
    pf_type x = pf_operand_type(cx, op, 0);
    if (!formula->real && !pf_is_integer(x.dtype))
        return pf_skip(cx, "it needs integers, not %s", pf_type_text(cx, x));
    pf_type y = pf_operand_count(cx, op) == 2 ? pf_operand_type(cx, op, 1) : x;
    /* These two take a float as a parameter. Any other would cut it to an integer, where Paddle fails. */
    if (pf_is_integer(x.dtype) && pf_is_float(y.dtype) && !pf_op_is(cx, op, "scale") &&
        !pf_op_is(cx, op, "elementwise_pow"))
        return pf_skip(cx, "its operands mix integers and floats: %s and %s", pf_type_text(cx, x),
                       pf_type_text(cx, y));
    bool makes_floats = pf_is_float(pf_type_of(cx, pf_result(cx, op, 0)).dtype);
    return formula->integer || makes_floats ? accept_numbers(cx, op) : accept_floats(cx, op);
}

static const char *formula_for(pf_ctx *cx, const pf_call *call)
{
    const char *name = pf_op_name(cx, call->op);
    pf_dtype made = call->out[0].type.dtype;
    if (call->in[0].type.dtype == PF_U64) {
        char variant[64];
        snprintf(variant, sizeof variant, "unsigned_%s", name);
        if (pfk_formula_named(variant))
            return pfk_formula_named(variant)->name;
    }
    if ((made == PF_F16 || made == PF_BF16) && strcmp(name, "cast") == 0 &&
        release_of(cx, call->op) == PADDLE_2)
        return made == PF_F16 ? "truncate_to_f16" : "truncate_to_bf16";
    return name;
}

static pf_status run_formula(pf_ctx *cx, pf_call *call)
{
    return run_named_formula(cx, call, call->detail, formula_for(cx, call));
}

/* A bound beyond the range of an integer x would wrap around. A bound that excludes nothing is replaced by x
 * itself, and any other by the end of the range. */
static pf_status run_clip(pf_ctx *cx, pf_call *call)
{
    pf_dtype dtype = call->in[0].type.dtype;
    pfk_view arguments[] = {view_of(&call->in[0]), view_of(&call->in[1]), view_of(&call->in[2])};
    arguments[1].immediate = arguments[2].immediate = true; /* they lie in host memory */
    bool is_signed = dtype == PF_I8 || dtype == PF_I16 || dtype == PF_I32 || dtype == PF_I64;
    double end = ldexp(1, 8 * (int)pf_dtype_size(dtype) - is_signed),
           range[] = {is_signed ? -end : 0, nextafter(end, 0)};
    for (size_t i = 1; pf_is_integer(dtype) && i <= 2; i++) {
        double bound = pf_get_float(cx, &call->in[i], 0);
        if (bound >= range[0] && bound <= range[1])
            continue;
        bool binds = i == 1 ? bound > range[1] : bound < range[0];
        arguments[i] = binds ? view_of_number(&range[i == 1]) : arguments[0];
    }
    RUN_KERNEL(map, cx, call, formula_for(cx, call), arguments, PF_COUNT(arguments), view_of(&call->out[0]));
    return pf_check(cx);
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
#define INTEGER(name, integer) #name,
#define BOTH(name, real, integer) #name,
static const char *const FORMULA_OPS[] = {OP_FORMULAS};
// clang-format on

void add_formula_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    static const pf_lowering LOWERINGS[] = {
        {LIGHT("add_n"), .accept = accept_numbers, .run = run_add_n},
        {LIGHT("clip"), .accept = accept_numbers, .run = run_clip, .on_host = 2 | 4},
        {LIGHT("bitwise_not"), .accept = accept_formula, .run = run_bitwise_not},
    };
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
    for (size_t i = 0; i < PF_COUNT(FORMULA_OPS); i++)
        add_view_lowerings(
            cx, kernels, &(pf_lowering){LIGHT(FORMULA_OPS[i]), .accept = accept_formula, .run = run_formula},
            1);
}
