/* Normalisation, softmax, prelu and dropout: reductions and formulas over reshaped views. */
#include "cpu/reference/reduce.h"
#include "lowerings.h"
#include "support/layers.h"
#include "support/reference.h"
#include "support/shapes.h"

/* The tensor's elements as [before][along][after], cut at two axes. */
static pfk_view in_three(const pf_tensor *tensor, int first, int end)
{
    const pf_type *type = &tensor->type;
    int64_t dims[] = {size_product(type, 0, first), size_product(type, first, end),
                      size_product(type, end, type->rank)};
    return view_of(&(pf_tensor){pf_tensor_type(type->dtype, 3, dims), tensor->data});
}

/* A parameter that runs along the middle axis, or `fallback` everywhere if it is omitted. */
static pfk_view along_middle(const pf_tensor *parameter, double *fallback)
{
    return parameter->type.dtype ? in_three(parameter, 0, parameter->type.rank) : view_of_number(fallback);
}

static int channel_axis(pf_ctx *cx, const pf_call *call)
{
    return has_channels_last(cx, call->op) ? call->in[0].type.rank - 1 : 1;
}

/* `statistics` are the mean and the variance. The scale and the bias are the op's last two operands. */
static pf_status normalize(pf_ctx *cx, const pf_call *call, int first, int end, const pfk_view *statistics)
{
    double one = 1, zero = 0, epsilon = pf_attr_float(cx, call->op, "epsilon");
    pfk_view arguments[] = {in_three(&call->in[0], first, end),
                            statistics[0],
                            statistics[1],
                            along_middle(&call->in[call->in_count - 2], &one),
                            along_middle(&call->in[call->in_count - 1], &zero),
                            view_of_number(&epsilon)};
    map_in_parallel(cx, "normalize", arguments, PF_COUNT(arguments), in_three(&call->out[0], first, end));
    return pf_check(cx);
}

/* Measures x over its last two axes, into the workspace, as views of the given shape. */
static void measure(const pf_call *call, pfk_view x, const int64_t *dims, pfk_view *statistics)
{
    statistics[0] = pfk_view_doubles(call->workspace, 3, dims);
    statistics[1] = pfk_view_doubles((double *)call->workspace + x.dims[0], 3, dims);
    pfk_ref_reduce(PFK_REDUCE_MEAN, x, 2, statistics[0]);
    pfk_ref_reduce(PFK_REDUCE_VARIANCE, x, 2, statistics[1]);
}

static pf_status size_batch_norm(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(double) * (size_t)(2 * call->in[0].type.dims[channel_axis(cx, call)] + 1);
    return PF_OK;
}

static pf_status run_batch_norm(pf_ctx *cx, pf_call *call)
{
    int axis = channel_axis(cx, call);
    pfk_view statistics[] = {along_middle(&call->in[1], NULL), along_middle(&call->in[2], NULL)};
    pfk_view x = pfk_view_permute(in_three(&call->in[0], axis, axis + 1), (int64_t[]){1, 0, 2});
    if (!uses_stored_statistics(cx, call->op))
        measure(call, x, (int64_t[]){1, x.dims[0], 1}, statistics);
    return normalize(cx, call, axis, axis + 1, statistics);
}

static int first_normalized_axis(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_attr_int(cx, call->op, "begin_norm_axis"), call->in[0].type.rank);
}

static pf_status size_layer_norm(pf_ctx *cx, pf_call *call)
{
    call->workspace_size =
        sizeof(double) *
        (size_t)(2 * size_product(&call->in[0].type, 0, first_normalized_axis(cx, call)) + 1);
    return pf_check(cx);
}

static pf_status run_layer_norm(pf_ctx *cx, pf_call *call)
{
    int first = first_normalized_axis(cx, call), rank = call->in[0].type.rank;
    pfk_view statistics[2], x = in_three(&call->in[0], first, rank);
    measure(call, pfk_view_move_last(x, 1), (int64_t[]){x.dims[0], 1, 1}, statistics);
    return normalize(cx, call, first, rank, statistics);
}

static pf_status run_softmax(pf_ctx *cx, pf_call *call)
{
    int rank = call->in[0].type.rank, axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), rank);
    int end = rank ? axis + 1 : 0;
    pfk_ref_softmax(false, pfk_view_move_last(in_three(&call->in[0], axis, end), 1),
                    pfk_view_move_last(in_three(&call->out[0], axis, end), 1));
    return pf_check(cx);
}

static pf_status run_prelu(pf_ctx *cx, pf_call *call)
{
    int first = 0, end = 0;
    if (!pf_attr_is(cx, call->op, "mode", "all")) {
        bool by_channel = pf_attr_is(cx, call->op, "mode", "channel");
        first = by_channel ? channel_axis(cx, call) : 1;
        end = by_channel ? first + 1 : call->in[0].type.rank;
    }
    pfk_view arguments[] = {in_three(&call->in[0], first, end), along_middle(&call->in[1], NULL)};
    map_in_parallel(cx, "prelu", arguments, 2, in_three(&call->out[0], first, end));
    return pf_check(cx);
}

static pf_status accept_dropout(pf_ctx *cx, pf_op op)
{
    return pf_attr_bool(cx, op, "is_test") ? accept_floats(cx, op)
                                           : pf_skip(cx, "it is in training mode, where it is random");
}

static pf_status run_dropout(pf_ctx *cx, pf_call *call)
{
    double kept = dropout_factor(cx, call->op, pf_get_float(cx, &call->in[2], 0));
    pfk_view arguments[] = {view_of(&call->in[0]), view_of_number(&kept)};
    map_in_parallel(cx, "multiply", arguments, 2, view_of(&call->out[0]));
    return pf_check(cx);
}

void add_norm_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("batch_norm"), .accept = accept_floats, .reshape = size_batch_norm, .run = run_batch_norm},
        {REFERENCE("layer_norm"), .accept = accept_floats, .reshape = size_layer_norm, .run = run_layer_norm},
        {REFERENCE("softmax"), .accept = accept_floats, .run = run_softmax},
        {REFERENCE("prelu"), .accept = accept_floats, .run = run_prelu},
        {REFERENCE("dropout"), .accept = accept_dropout, .run = run_dropout},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
