/* Reference lowerings for matrix products, and for the layers that consist of one or two of them. */
#include "kit/ops/layers.h"
#include "lowerings.h"
#include "multiply.h"

/* Reserves workspace for a wide copy of each operand and of the result. */
static int64_t copies_size(const pf_call *call)
{
    int64_t count = pf_element_count(&call->out[0].type);
    for (size_t i = 0; i < call->in_count; i++)
        count += call->in[i].type.dtype ? pf_element_count(&call->in[i].type) : 0;
    return count;
}

static pf_status size_copies(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, copies_size(call));
}

/* Adds the bias, which is the operand at `position` if the op has one, along the last axis. */
static void finish(pf_ctx *cx, const pf_call *call, pfk_view product, size_t position)
{
    const pf_tensor *bias =
        position < call->in_count && call->in[position].type.dtype ? &call->in[position] : NULL;
    pfk_view out = view_shaped(&call->out[0], product.rank, product.dims);
    if (bias)
        map_in_parallel(
            cx, "add", (pfk_view[]){product, view_shaped(bias, 1, &(int64_t){pf_element_count(&bias->type)})},
            2, out);
    else
        pfk_ref_copy(product, out);
}

static pf_status run_matmul(pf_ctx *cx, pf_call *call)
{
    wide_memory memory = wide_memory_of(call);
    pfk_view a = widened(&memory, as_matrices(cx, call, 0)), b = widened(&memory, as_matrices(cx, call, 1));
    pfk_view product = multiply(cx, &memory, a, b), out = view_of(&call->out[0]);
    finish(cx, call, reshaped(product, out.rank, out.dims), 2);
    return pf_check(cx);
}

/* Computes the dot product of corresponding rows, each as a matrix product with a 1 by 1 result. */
static pfk_view multiply_rows(pf_ctx *cx, wide_memory *memory, pfk_view a, pfk_view b)
{
    return multiply(cx, memory, pfk_view_repeat(a, a.rank - 1, 1), pfk_view_repeat(b, b.rank, 1));
}

static pf_status run_dot(pf_ctx *cx, pf_call *call)
{
    wide_memory memory = wide_memory_of(call);
    pfk_view a = widened(&memory, view_of(&call->in[0])), b = widened(&memory, view_of(&call->in[1]));
    finish(cx, call, multiply_rows(cx, &memory, a, b), 2);
    return PF_OK;
}

static pf_status run_addmm(pf_ctx *cx, pf_call *call)
{
    wide_memory memory = wide_memory_of(call);
    pfk_view a = widened(&memory, view_of(&call->in[1])), b = widened(&memory, view_of(&call->in[2]));
    double alpha = pf_attr_float(cx, call->op, "alpha"), beta = pf_attr_float(cx, call->op, "beta");
    pfk_view arguments[] = {multiply(cx, &memory, a, b), view_of_number(&alpha), view_of(&call->in[0]),
                            view_of_number(&beta)};
    map_in_parallel(cx, "weighted_sum", arguments, PF_COUNT(arguments), view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_fc(pf_ctx *cx, pf_call *call)
{
    wide_memory memory = wide_memory_of(call);
    pfk_view out = view_of(&call->out[0]), x = view_in_three(&call->in[0], 0, out.rank - 1);
    pfk_view a = widened(&memory, x), b = widened(&memory, view_of(&call->in[1]));
    finish(cx, call, multiply(cx, &memory, a, b), 2);
    if (pf_attr_is(cx, call->op, "activation_type", "relu"))
        map_in_parallel(cx, "relu", &out, 1, out);
    return pf_check(cx);
}

/* The intermediate is x times the weight. It has a row as long as y's for each element of the result. */
static pf_status size_bilinear(pf_ctx *cx, pf_call *call)
{
    int64_t between = scaled_size(cx, pf_element_count(&call->out[0].type), call->in[1].type.dims[1]);
    return reserve_numbers(cx, call, between) ? PF_FAILED
                                              : reserve_numbers(cx, call, between + copies_size(call));
}

static pf_status run_bilinear(pf_ctx *cx, pf_call *call)
{
    wide_memory memory = wide_memory_of(call);
    pfk_view x = widened(&memory, view_of(&call->in[0])), y = widened(&memory, view_of(&call->in[1]));
    pfk_view weight = widened(&memory, view_of(&call->in[2]));
    pfk_view by_output = multiply_rows(cx, &memory, multiply(cx, &memory, x, weight), y);
    finish(cx, call, pfk_view_move_last(by_output, 0), 3);
    return PF_OK;
}

void add_product_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("matmul"), .accept = accept_numbers, .reshape = size_copies, .run = run_matmul},
        {REFERENCE("linear_v2"), .accept = accept_floats, .reshape = size_copies, .run = run_matmul},
        {REFERENCE("dot"), .accept = accept_numbers, .reshape = size_copies, .run = run_dot},
        {REFERENCE("addmm"), .accept = accept_floats, .reshape = size_copies, .run = run_addmm},
        {REFERENCE("fc"), .accept = accept_floats, .reshape = size_copies, .run = run_fc},
        {REFERENCE("bilinear"), .accept = accept_floats, .reshape = size_bilinear, .run = run_bilinear},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
