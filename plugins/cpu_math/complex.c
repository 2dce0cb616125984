/* The ops that make or take complex numbers, which are pairs of floats to the kernels. */
#include "cpu/reference/fourier.h"
#include "lowerings.h"
#include "support/lowering/dense_views.h"

#include <math.h>

/* The real parts of a complex tensor, or its imaginary ones. */
static pfk_row part_of(const pf_tensor *tensor, bool imaginary)
{
    int64_t size = (int64_t)pf_dtype_size(tensor->type.dtype);
    return (pfk_row){(char *)tensor->data + imaginary * size / 2, size, pf_element_count(&tensor->type),
                     tensor->type.dtype == PF_C64 ? PFK_F32 : PFK_F64};
}

static pf_status accept_complex(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return x.dtype == PF_C64 || x.dtype == PF_C128
               ? PF_OK
               : pf_skip(cx, "it needs complex numbers, not %s", pf_type_text(cx, x));
}

static pf_status accept_real(pf_ctx *cx, pf_op op)
{
    pf_type x = pf_operand_type(cx, op, 0);
    return pf_is_float(x.dtype) ? PF_OK : pf_skip(cx, "it needs floats, not %s", pf_type_text(cx, x));
}

static pf_status run_part(pf_ctx *cx, pf_call *call)
{
    pfk_row part = part_of(&call->in[0], pf_op_is(cx, call->op, "imag")),
            out = elements_of_tensor(&call->out[0]);
    for (int64_t i = 0; i < part.length; i++)
        pfk_store(out, i, pfk_load(part, i));
    return pf_check(cx);
}

static pf_status run_magnitude(pf_ctx *cx, pf_call *call)
{
    pfk_row real = part_of(&call->in[0], false), imaginary = part_of(&call->in[0], true),
            out = elements_of_tensor(&call->out[0]);
    for (int64_t i = 0; i < real.length; i++)
        pfk_store(out, i, hypot(pfk_load(real, i), pfk_load(imaginary, i)));
    return pf_check(cx);
}

/* The whole spectrum, and the kernel's room for a line that is no longer than that. */
static pf_status size_fourier(pf_ctx *cx, pf_call *call)
{
    int64_t count = pf_element_count(&call->in[0].type), longest = 0;
    for (int axis = 0; count && axis < call->in[0].type.rank; axis++)
        longest = call->in[0].type.dims[axis] > longest ? call->in[0].type.dims[axis] : longest;
    return reserve_numbers(cx, call, 2 * (count + PFK_FOURIER_ROOM * longest));
}

static double fourier_scale(pf_ctx *cx, pf_op op, double points)
{
    if (pf_attr_is(cx, op, "normalization", "ortho"))
        return 1 / sqrt(points);
    return pf_attr_is(cx, op, "normalization", "forward") == pf_attr_bool(cx, op, "forward") ? 1 / points : 1;
}

static pf_status run_fourier(pf_ctx *cx, pf_call *call)
{
    const pf_type *type = &call->in[0].type;
    pf_ints axes = pf_attr_ints(cx, call->op, "axes");
    pfk_row x = elements_of_tensor(&call->in[0]), real = part_of(&call->out[0], false),
            imaginary = part_of(&call->out[0], true);
    double _Complex *spectrum = call->workspace;
    double points = 1;
    int axis = 0;
    for (int64_t i = 0; i < x.length; i++)
        spectrum[i] = pfk_load(x, i);
    for (size_t i = 0; i < axes.len && x.length; i++) {
        axis = checked_axis(cx, axes.at[i], type->rank);
        points *= (double)type->dims[axis];
        pfk_ref_fourier(spectrum, size_product(type, 0, axis), type->dims[axis],
                        size_product(type, axis + 1, type->rank), pf_attr_bool(cx, call->op, "forward"),
                        spectrum + x.length);
    }
    /* A one-sided result has only the start of the last axis that was transformed. */
    int64_t whole = size_product(type, axis, type->rank),
            kept = size_product(&call->out[0].type, axis, type->rank);
    double scale = fourier_scale(cx, call->op, points);
    for (int64_t i = 0; i < real.length; i++) {
        const double *pair = (const double *)&spectrum[i / kept * whole + i % kept];
        pfk_store(real, i, pair[0] * scale);
        pfk_store(imaginary, i, pair[1] * scale);
    }
    return pf_check(cx);
}

void add_complex_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("real"), .accept = accept_complex, .run = run_part},
        {REFERENCE("imag"), .accept = accept_complex, .run = run_part},
        {REFERENCE("abs"), .accept = accept_complex, .run = run_magnitude},
        {REFERENCE("fft_r2c"), .accept = accept_real, .reshape = size_fourier, .run = run_fourier},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
