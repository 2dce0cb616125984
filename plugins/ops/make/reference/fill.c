/* Reference lowerings for ops that make a tensor from a few numbers. */
#include "kit/lowering/dense_views.h"
#include "lowerings.h"

#include <inttypes.h>
#include <stdlib.h>

static pf_status run_numel(pf_ctx *cx, pf_call *call)
{
    pf_put_int(cx, &call->out[0], 0, pf_element_count(&call->in[0].type));
    return pf_check(cx);
}

static pf_status run_is_empty(pf_ctx *cx, pf_call *call)
{
    pf_put_int(cx, &call->out[0], 0, pf_element_count(&call->in[0].type) == 0);
    return pf_check(cx);
}

/* `empty` also fills with zeros, so that runs are reproducible. */
static pf_status run_zeros(pf_ctx *cx, pf_call *call)
{
    memset(call->out[0].data, 0, pf_byte_count(&call->out[0].type));
    return pf_check(cx);
}

/* `str_value` wins over `value`, which legacy files hold only as a float. */
static pf_status run_batch_size_like(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *x = &call->in[0];
    const char *text = pf_attr_string(cx, call->op, "str_value");
    double value = *text ? strtod(text, NULL) : pf_attr_float(cx, call->op, "value");
    int64_t batch = x->offsets.len ? (int64_t)x->offsets.len - 1 : x->type.dims[0];
    if (size_dynamic_axis(cx, call, 0, batch) == PF_OK)
        pfk_ref_copy(view_of_number(&value), view_of(&call->out[0]));
    return pf_check(cx);
}

/* As in Paddle, each float is the previous one plus the step, so rounding errors accumulate. */
static pf_status run_arange(pf_ctx *cx, pf_call *call)
{
    pfk_row start = elements_of_tensor(&call->in[0]), step = elements_of_tensor(&call->in[2]),
            out = elements_of_tensor(&call->out[0]);
    double real = pfk_load(start, 0), real_step = pfk_load(step, 0);
    uint64_t integer = (uint64_t)pfk_load_int(start, 0), integer_step = (uint64_t)pfk_load_int(step, 0);
    for (int64_t i = 0; i < out.length; i++) {
        if (pfk_is_float(out.dtype))
            pfk_store(out, i, real);
        else
            pfk_store_int(out, i, (int64_t)integer);
        real = out.dtype == PFK_F64 ? real + real_step : (float)real + (float)real_step;
        integer += integer_step;
    }
    return pf_check(cx);
}

static double rounded_as_element(pfk_row row, double number)
{
    pfk_store(row, 0, number);
    return pfk_load(row, 0);
}

/* Each half of the range is computed from its own end, so both ends are exact. */
static pf_status run_linspace(pf_ctx *cx, pf_call *call)
{
    pfk_row out = elements_of_tensor(&call->out[0]);
    if (!out.length)
        return PF_OK;
    double stop = rounded_as_element(out, pf_get_float(cx, &call->in[1], 0));
    double start = rounded_as_element(out, pf_get_float(cx, &call->in[0], 0));
    for (int64_t i = 1, last = out.length - 1; i <= last; i++) {
        double step = (stop - start) / (double)last;
        pfk_store(out, i, i < out.length / 2 ? start + step * (double)i : stop - step * (double)(last - i));
    }
    return pf_check(cx);
}

static pf_status run_one_hot(pf_ctx *cx, pf_call *call)
{
    pfk_row classes = elements_of_tensor(&call->in[0]), out = elements_of_tensor(&call->out[0]);
    int64_t depth = pf_get_int(cx, &call->in[1], 0);
    bool lenient = pf_attr_bool(cx, call->op, "allow_out_of_range");
    run_zeros(cx, call);
    for (int64_t i = 0; i < classes.length; i++) {
        int64_t hot = pfk_load_int(classes, i);
        if (hot >= 0 && hot < depth)
            pfk_store_int(out, i * depth + hot, 1);
        else if (!lenient)
            return pf_fail(cx, "class %" PRId64 " is outside a depth of %" PRId64, hot, depth);
    }
    return pf_check(cx);
}

// clang-format off
static const pf_lowering LOWERINGS[] = {
    {REFERENCE("numel"), .run = run_numel, .measured = 1},
    {REFERENCE("is_empty"), .run = run_is_empty, .measured = 1},
    {REFERENCE("empty"), .run = run_zeros},
    {REFERENCE("empty_like"), .run = run_zeros, .measured = 1},
    {REFERENCE("full_batch_size_like"), .accept = accept_numbers, .run = run_batch_size_like, .measured = 1},
    {REFERENCE("arange"), .accept = accept_numbers, .run = run_arange},
    {REFERENCE("linspace"), .accept = accept_numbers, .run = run_linspace},
    {REFERENCE("one_hot"), .accept = accept_numbers, .run = run_one_hot},
    {REFERENCE("one_hot_v1"), .accept = accept_numbers, .run = run_one_hot},
};
// clang-format on

void add_fill_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
