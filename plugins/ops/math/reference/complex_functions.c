/* Reference lowerings for the transcendental functions of complex numbers, and for their products. */
#include "kit/lowering/dense_views.h"
#include "kit/ops/layers.h"
#include "lowerings.h"

#include <complex.h>
#include <math.h>

/* A function's arguments are its operands, and then its numeric attributes. */
typedef struct {
    double complex (*of)(const double complex *a);
} function;

static double complex load(pfk_row row, int64_t i, pf_dtype dtype)
{
    const void *at = row.at + i * row.step;
    return dtype == PF_C64    ? *(const float complex *)at
           : dtype == PF_C128 ? *(const double complex *)at
                              : pfk_load(row, i);
}

static void store(pfk_row row, int64_t i, pf_dtype dtype, double complex z)
{
    if (dtype == PF_C64)
        *(float complex *)(row.at + i * row.step) = (float complex)z;
    else
        *(double complex *)(row.at + i * row.step) = z;
}

static pf_status run_function(pf_ctx *cx, pf_call *call)
{
    enum { MOST_ARGUMENTS = 5 };
    const pf_schema *schema = pf_schema_of(cx, call->op);
    double complex arguments[MOST_ARGUMENTS] = {0};
    pfk_view views[MOST_ARGUMENTS + 1] = {view_of(&call->out[0])};
    for (size_t i = 0; i < call->in_count; i++)
        views[1 + i] = pfk_view_broadcast(view_of(&call->in[i]), &views[0]);
    for (size_t i = 0; i < schema->attr_count && call->in_count + i < MOST_ARGUMENTS; i++)
        arguments[call->in_count + i] = pf_attr_of(cx, call->op, schema->attrs[i].name).real;
    pfk_view_merge_axes(views, 1 + call->in_count);
    for (int64_t r = 0; r < pfk_view_row_count(&views[0]); r++)
        for (int64_t i = 0; i < views[0].dims[views[0].rank - 1]; i++) {
            for (size_t k = 0; k < call->in_count; k++)
                arguments[k] = load(pfk_view_row(&views[1 + k], r), i, call->in[k].type.dtype);
            store(pfk_view_row(&views[0], r), i, call->out[0].type.dtype,
                  ((const function *)call->detail)->of(arguments));
        }
    return pf_check(cx);
}

static pf_status run_cumprod(pf_ctx *cx, pf_call *call)
{
    int axis = scan_axis(cx, call->op, call->in[0].type.rank ? call->in[0].type.rank : 1);
    bool exclusive = pf_attr_bool(cx, call->op, "exclusive"), reverse = pf_attr_bool(cx, call->op, "reverse");
    pfk_view x = view_rows_along(&call->in[0], axis), out = view_rows_along(&call->out[0], axis);
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        double complex before = 1;
        for (int64_t step = 0; step < x.dims[2]; step++) {
            int64_t i = reverse ? x.dims[2] - 1 - step : step;
            double complex after = before * load(pfk_view_row(&x, r), i, call->in[0].type.dtype);
            store(pfk_view_row(&out, r), i, call->in[0].type.dtype, exclusive ? before : after);
            before = after;
        }
    }
    return pf_check(cx);
}

static pf_status run_product(pf_ctx *cx, pf_call *call)
{
    unsigned axes = 0;
    reduction_axes(cx, call->op, &axes);
    pfk_view x = view_of(&call->in[0]);
    for (int axis = 0, moved = 0; axis < x.rank; axis++)
        x = axes >> axis & 1 ? pfk_view_move_last(x, axis - moved++) : x;
    x = pfk_view_repeat(x, x.rank, 1);
    pfk_row out = as_one_row(&call->out[0]);
    for (int64_t i = 0; i < out.length; i++) {
        double complex product = 1;
        for (int64_t each = pfk_view_count(&x) / out.length, k = i * each; k < (i + 1) * each; k++)
            product *= load(pfk_view_row(&x, k), 0, call->in[0].type.dtype);
        store(out, i, call->in[0].type.dtype, product);
    }
    return pf_check(cx);
}

// clang-format off
#define Z a[0]
#define PLAIN(name) FUNCTION(name, c##name(Z))
#define FUNCTIONS \
    PLAIN(acos) PLAIN(acosh) PLAIN(asin) PLAIN(asinh) PLAIN(atan) PLAIN(atanh) PLAIN(cos) PLAIN(cosh) PLAIN(log) PLAIN(sin) \
    PLAIN(sinh) PLAIN(sqrt) PLAIN(tan) PLAIN(tanh) \
    FUNCTION(expm1, 2 * cexp(Z / 2) * csinh(Z / 2)) \
    FUNCTION(log2, clog(Z) / M_LN2) \
    FUNCTION(log10, clog(Z) / M_LN10) \
    FUNCTION(log1p, clog(1 + Z)) \
    FUNCTION(pow, a[1] == 0 ? 1 : cpow(Z, a[1])) \
    FUNCTION(elementwise_pow, a[1] == 0 ? 1 : cpow(Z, a[1])) \
    FUNCTION(sign, Z == 0 ? 0 : Z / cabs(Z)) \
    FUNCTION(sigmoid, 1 / (1 + cexp(-Z))) \
    FUNCTION(silu, Z / (1 + cexp(-Z))) \
    FUNCTION(logsigmoid, creal(Z) < 0 ? Z - clog(1 + cexp(Z)) : -clog(1 + cexp(-Z))) \
    FUNCTION(softplus, creal(a[1] * Z) > creal(a[2]) ? Z : clog(1 + cexp(a[1] * Z)) / a[1]) \
    FUNCTION(softsign, Z / (1 + cabs(Z))) \
    FUNCTION(stanh, a[2] * ctanh(a[1] * Z))

#define FUNCTION(name, formula) static double complex name##_of(const double complex *a) { return formula; }
FUNCTIONS
#undef FUNCTION
#define FUNCTION(name, formula) {REFERENCE(#name), .accept = accept_complex, .run = run_function, .detail = &(const function){name##_of}},

static const pf_lowering LOWERINGS[] = {
    FUNCTIONS
    {REFERENCE("cumprod"), .accept = accept_complex, .run = run_cumprod},
    {REFERENCE("prod"), .accept = accept_complex, .run = run_product},
};
// clang-format on

void add_complex_function_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
