/* ops_special: gamma, Bessel and other special functions. docs/plugins.md explains the columns. */
#include "cpu/reference/special.h"
#include "kit/lowering/reference.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

#include <math.h>

static pf_status infer_function(pf_ctx *cx, pf_op op)
{
    enum { HIGHEST_ORDER = 170 }; /* its factorial is the last that a double holds */
    pf_type type = pf_operand_type(cx, op, 0);
    if (pf_operand_count(cx, op) == 2)
        type = broadcast_types(cx, type, pf_operand_type(cx, op, 1));
    if (pf_op_is(cx, op, "polygamma"))
        attr_within(cx, op, "n", 0, HIGHEST_ORDER);
    type.dtype = pf_is_integer(type.dtype) ? PF_F32 : type.dtype;
    return set_result(cx, op, type);
}

/* A formula's arguments are the operands, the attribute n, and whether the result is float32. */
static pf_status run_function(pf_ctx *cx, pf_call *call)
{
    double n = (double)pf_attr_of(cx, call->op, "n").integer, narrow = call->out[0].type.dtype == PF_F32;
    pfk_view arguments[] = {view_of(&call->in[0]),
                            call->in_count == 2 ? view_of(&call->in[1]) : view_of_number(&n),
                            view_of_number(&narrow)};
    pfk_ref_map(call->detail, arguments, PF_COUNT(arguments), view_of(&call->out[0]));
    return pf_check(cx);
}

// clang-format off
#define UNARY(name, legacy, formula) FUNCTION(name, "x -> out", "pir " #name legacy, formula)
#define FUNCTIONS \
    UNARY(lgamma, "; legacy lgamma(X) -> Out", pfk_log_gamma(a[0])) \
    UNARY(gammaln, "", pfk_log_gamma(a[0])) \
    UNARY(digamma, "; legacy digamma(X) -> Out", pfk_digamma(a[0])) \
    UNARY(erfinv, "; legacy erfinv(X) -> Out", pfk_inverse_erf(a[0])) \
    UNARY(i0, "; legacy i0(x) -> out", pfk_scaled_bessel(0, a[0]) * exp(fabs(a[0]))) \
    UNARY(i1, "; legacy i1(x) -> out", pfk_scaled_bessel(1, a[0]) * exp(fabs(a[0]))) \
    UNARY(i0e, "; legacy i0e(x) -> out", pfk_scaled_bessel(0, a[0])) \
    UNARY(i1e, "; legacy i1e(x) -> out", pfk_scaled_bessel(1, a[0])) \
    FUNCTION(polygamma, "x -> out {n: int}", "pir polygamma; legacy polygamma(x) -> out", \
             a[1] != 0 ? pfk_polygamma((int64_t)a[1], a[0]) : pfk_digamma(a[0])) \
    FUNCTION(gammaincc, "x, y -> out", "pir gammaincc", pfk_upper_gamma(a[0], a[1])) \
    FUNCTION(nextafter, "x, y -> out", "pir nextafter; legacy nextafter(x, y) -> out", \
             a[2] != 0 ? nextafterf((float)a[0], (float)a[1]) : nextafter(a[0], a[1]))

#define FUNCTION(name, signature, mappings, formula) static double name##_of(const double *a) { return formula; }
FUNCTIONS
#undef FUNCTION
#define FUNCTION(name, signature, mappings, formula) {#name, signature, infer_function, PF_OP_ELEMENTWISE, mappings},
static const pf_op_def OPS[] = {FUNCTIONS};
#undef FUNCTION
#define FUNCTION(name, signature, mappings, formula) \
    {REFERENCE(#name), .accept = accept_numbers, .run = run_function, .detail = &(const pfk_formula){.real = name##_of}},
static const pf_lowering LOWERINGS[] = {FUNCTIONS};
// clang-format on

PF_PLUGIN(cx)
{
    pf_add_ops(cx, OPS, PF_COUNT(OPS));
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
