/* Reference lowerings for ops on complex numbers. The kernels see a complex number as a pair of floats. */
#include "cpu/reference/fourier.h"
#include "kit/lowering/dense_views.h"
#include "kit/ops/signals.h"
#include "lowerings.h"

#include <math.h>

/* The real parts of a complex tensor, or its imaginary ones. */
static pfk_row part_of(const pf_tensor *tensor, bool imaginary)
{
    int64_t size = (int64_t)pf_dtype_size(tensor->type.dtype);
    return (pfk_row){(char *)tensor->data + imaginary * size / 2, size, pf_element_count(&tensor->type),
                     tensor->type.dtype == PF_C64 ? PFK_F32 : PFK_F64};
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

/* Returns the type of the operand or the result, whichever is not a one-sided spectrum. */
static const pf_type *full_signal(pf_ctx *cx, const pf_call *call)
{
    return pf_op_is(cx, call->op, "fft_c2r") ? &call->out[0].type : &call->in[0].type;
}

/* The workspace holds the full spectrum, and the kernel's scratch for a line of up to that length. */
static pf_status size_fourier(pf_ctx *cx, pf_call *call)
{
    const pf_type *type = full_signal(cx, call);
    int64_t count = pf_element_count(type), longest = 0;
    for (int axis = 0; count && axis < type->rank; axis++)
        longest = type->dims[axis] > longest ? type->dims[axis] : longest;
    return reserve_numbers(cx, call, 2 * (count + PFK_FOURIER_WORKSPACE * longest));
}

/* The transform of a one-sided spectrum has the same real part as that of the full spectrum, if each point
 * that has a mirror image along `axis` counts twice. */
static void load_spectrum(pf_ctx *cx, const pf_call *call, int axis, double *pairs)
{
    const pf_type *full = full_signal(cx, call);
    bool is_real = pf_op_is(cx, call->op, "fft_r2c"), half = pf_op_is(cx, call->op, "fft_c2r");
    pfk_row real = is_real ? elements_of_tensor(&call->in[0]) : part_of(&call->in[0], false);
    int64_t length = full->dims[axis], given = call->in[0].type.dims[axis],
            after = size_product(full, axis + 1, full->rank);
    for (int64_t i = 0; i < pf_element_count(full); i++) {
        int64_t k = i / after % length, source = (i / after / length * given + k) * after + i % after;
        double weight = !half ? 1 : k >= given || 2 * k > length ? 0 : k == 0 || 2 * k == length ? 1 : 2;
        pairs[2 * i] = weight != 0 ? weight * pfk_load(real, source) : 0;
        pairs[2 * i + 1] =
            weight != 0 && !is_real ? weight * pfk_load(part_of(&call->in[0], true), source) : 0;
    }
}

static pf_status run_fourier(pf_ctx *cx, pf_call *call)
{
    const pf_type *type = full_signal(cx, call);
    pf_ints axes = pf_attr_ints(cx, call->op, "axes");
    bool to_real = pf_op_is(cx, call->op, "fft_c2r");
    int last = checked_axis(cx, axes.at[axes.len - 1], type->rank);
    double _Complex *spectrum = call->workspace;
    double points = 1;
    if (!pf_element_count(type))
        return pf_check(cx);
    load_spectrum(cx, call, last, call->workspace);
    for (size_t i = 0; i < axes.len; i++) {
        int axis = checked_axis(cx, axes.at[i], type->rank);
        points *= (double)type->dims[axis];
        pfk_ref_fourier(spectrum, size_product(type, 0, axis), type->dims[axis],
                        size_product(type, axis + 1, type->rank), pf_attr_bool(cx, call->op, "forward"),
                        spectrum + pf_element_count(type));
    }
    /* A one-sided result has only the start of the last axis that was transformed. */
    int64_t full = size_product(type, last, type->rank),
            kept = size_product(&call->out[0].type, last, type->rank);
    double scale = fourier_scale(cx, call->op, points);
    pfk_row real = to_real ? elements_of_tensor(&call->out[0]) : part_of(&call->out[0], false);
    for (int64_t i = 0; i < real.length; i++) {
        const double *pair = (const double *)&spectrum[i / kept * full + i % kept];
        pfk_store(real, i, pair[0] * scale);
        if (!to_real)
            pfk_store(part_of(&call->out[0], true), i, pair[1] * scale);
    }
    return pf_check(cx);
}

static pf_status run_join(pf_ctx *cx, pf_call *call)
{
    for (size_t part = 0; part < 2; part++)
        pfk_ref_copy(view_of(&call->in[part]), view_of_part(&call->out[0], part));
    return pf_check(cx);
}

static pf_status run_reinterpret(pf_ctx *cx, pf_call *call)
{
    if (pf_byte_count(&call->in[0].type))
        memcpy(call->out[0].data, call->in[0].data, pf_byte_count(&call->in[0].type));
    return pf_check(cx);
}

void add_complex_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("real"), .accept = accept_complex, .run = run_part},
        {REFERENCE("imag"), .accept = accept_complex, .run = run_part},
        {REFERENCE("abs"), .accept = accept_complex, .run = run_magnitude},
        {REFERENCE("fft_r2c"), .accept = accept_real, .reshape = size_fourier, .run = run_fourier},
        {REFERENCE("fft_c2c"), .accept = accept_complex, .reshape = size_fourier, .run = run_fourier},
        {REFERENCE("fft_c2r"), .accept = accept_complex, .reshape = size_fourier, .run = run_fourier},
        {REFERENCE("complex"), .accept = accept_real, .run = run_join},
        {REFERENCE("as_real"), .run = run_reinterpret},
        {REFERENCE("as_complex"), .run = run_reinterpret},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
