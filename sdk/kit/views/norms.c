/* Normalisation, softmax, prelu and dropout: reductions and formulas over reshaped views. */
#include "kit/ops/layers.h"
#include "kit/views/views.h"

/* A parameter that runs along the middle axis, or `fallback` everywhere if it is omitted. */
static pfk_view along_middle(const pf_tensor *parameter, double *fallback)
{
    return parameter->type.dtype ? view_in_three(parameter, 0, parameter->type.rank)
                                 : view_of_number(fallback);
}

static int channel_axis(pf_ctx *cx, const pf_call *call)
{
    return has_channels_last(cx, call->op) ? call->in[0].type.rank - 1 : 1;
}

/* `statistics` are the mean and the variance. The scale and the bias are the op's last two operands. */
static pf_status normalize(pf_ctx *cx, const pf_call *call, int first, int end, const pfk_view *statistics)
{
    double one = 1, zero = 0, epsilon = pf_attr_float(cx, call->op, "epsilon");
    pfk_view arguments[] = {view_in_three(&call->in[0], first, end),
                            statistics[0],
                            statistics[1],
                            along_middle(&call->in[call->in_count - 2], &one),
                            along_middle(&call->in[call->in_count - 1], &zero),
                            view_of_number(&epsilon)};
    RUN_KERNEL(map, cx, call, "normalize", arguments, PF_COUNT(arguments),
               view_in_three(&call->out[0], first, end));
    return pf_check(cx);
}

/* Computes x's mean and variance over its last two axes, into the workspace, as views of the given shape. */
static void compute_statistics(pf_ctx *cx, const pf_call *call, pfk_view x, const int64_t *dims,
                               pfk_view *statistics)
{
    statistics[0] = pfk_view_doubles(call->workspace, x.rank, dims);
    statistics[1] =
        pfk_view_doubles((double *)call->workspace + pfk_view_count(&statistics[0]), x.rank, dims);
    RUN_KERNEL(reduce, cx, call, PFK_REDUCE_MEAN, x, 2, statistics[0]);
    RUN_KERNEL(reduce, cx, call, PFK_REDUCE_VARIANCE, x, 2, statistics[1]);
}

static pf_status size_batch_norm(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, 2 * call->in[0].type.dims[channel_axis(cx, call)]);
}

static pf_status run_batch_norm(pf_ctx *cx, pf_call *call)
{
    int axis = channel_axis(cx, call);
    pfk_view statistics[] = {along_middle(&call->in[1], NULL), along_middle(&call->in[2], NULL)};
    pfk_view x = pfk_view_permute(view_in_three(&call->in[0], axis, axis + 1), (int64_t[]){1, 0, 2});
    if (!uses_stored_statistics(cx, call->op))
        compute_statistics(cx, call, x, (int64_t[]){1, x.dims[0], 1}, statistics);
    return normalize(cx, call, axis, axis + 1, statistics);
}

/* instance_norm has a group for each channel. */
static int64_t group_count(pf_ctx *cx, const pf_call *call)
{
    return pf_op_is(cx, call->op, "group_norm") ? pf_attr_int(cx, call->op, "groups")
                                                : call->in[0].type.dims[channel_axis(cx, call)];
}

/* As [batch][groups][channels in each][pixels]. */
static pfk_view by_group(pf_ctx *cx, const pf_call *call, const pf_tensor *tensor)
{
    const pf_type *type = &tensor->type;
    int64_t groups = group_count(cx, call), each = type->dims[channel_axis(cx, call)] / groups;
    if (!has_channels_last(cx, call->op))
        return view_shaped(tensor, 4,
                           (int64_t[]){type->dims[0], groups, each, size_product(type, 2, type->rank)});
    int64_t dims[] = {type->dims[0], size_product(type, 1, type->rank - 1), groups, each};
    return pfk_view_permute(view_shaped(tensor, 4, dims), (int64_t[]){0, 2, 3, 1});
}

static pf_status size_group_norm(pf_ctx *cx, pf_call *call)
{
    bool empty = pf_element_count(&call->in[0].type) == 0;
    return reserve_numbers(cx, call, empty ? 0 : 2 * call->in[0].type.dims[0] * group_count(cx, call));
}

static pf_status run_group_norm(pf_ctx *cx, pf_call *call)
{
    if (pf_element_count(&call->in[0].type) == 0)
        return PF_OK;
    pfk_view x = by_group(cx, call, &call->in[0]);
    double fallbacks[] = {1, 0}, epsilon = pf_attr_float(cx, call->op, "epsilon");
    pfk_view arguments[6] = {x, [5] = view_of_number(&epsilon)};
    compute_statistics(cx, call, x, (int64_t[]){x.dims[0], x.dims[1], 1, 1}, &arguments[1]);
    for (int i = 0; i < 2; i++)
        arguments[3 + i] = call->in[1 + i].type.dtype
                               ? view_shaped(&call->in[1 + i], 3, (int64_t[]){x.dims[1], x.dims[2], 1})
                               : view_of_number(&fallbacks[i]);
    RUN_KERNEL(map, cx, call, "normalize", arguments, PF_COUNT(arguments), by_group(cx, call, &call->out[0]));
    return pf_check(cx);
}

static int named_axis(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
}

/* The rows that `norm` or `rms_norm` normalises. */
static pfk_view measured_rows(pf_ctx *cx, const pf_call *call, const pf_tensor *tensor)
{
    if (pf_op_is(cx, call->op, "norm"))
        return view_rows_along(tensor, named_axis(cx, call));
    int rank = tensor->type.rank, first = rank - (int)pf_attr_ints(cx, call->op, "normalized_shape").len;
    return pfk_view_move_last(view_in_three(tensor, first, rank), 1);
}

static pf_status size_over_norm(pf_ctx *cx, pf_call *call)
{
    pfk_view x = measured_rows(cx, call, &call->in[0]);
    return reserve_numbers(cx, call, x.dims[0] * x.dims[1]);
}

static pf_status run_over_norm(pf_ctx *cx, pf_call *call)
{
    pfk_view x = measured_rows(cx, call, &call->in[0]);
    pfk_view norms = pfk_view_doubles(call->workspace, 3, (int64_t[]){x.dims[0], x.dims[1], 1});
    bool rms = call->in_count == 2;
    double one = 1, count = rms ? (double)x.dims[2] : 1, epsilon = pf_attr_float(cx, call->op, "epsilon");
    pfk_view scale =
        rms && call->in[1].type.dtype ? view_shaped(&call->in[1], 1, &x.dims[2]) : view_of_number(&one);
    pfk_view arguments[] = {x, norms, view_of_number(&count), view_of_number(&epsilon), scale};
    RUN_KERNEL(norm, cx, call, 2, x, 1, norms);
    RUN_KERNEL(map, cx, call, "over_norm", arguments, PF_COUNT(arguments),
               measured_rows(cx, call, &call->out[0]));
    return pf_check(cx);
}

static int first_normalized_axis(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_attr_int(cx, call->op, "begin_norm_axis"), call->in[0].type.rank);
}

static pf_status size_layer_norm(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, 2 * size_product(&call->in[0].type, 0, first_normalized_axis(cx, call)));
}

static pf_status run_layer_norm(pf_ctx *cx, pf_call *call)
{
    int first = first_normalized_axis(cx, call), rank = call->in[0].type.rank;
    pfk_view statistics[2], x = view_in_three(&call->in[0], first, rank);
    compute_statistics(cx, call, pfk_view_move_last(x, 1), (int64_t[]){x.dims[0], 1, 1}, statistics);
    return normalize(cx, call, first, rank, statistics);
}

static pf_status run_softmax(pf_ctx *cx, pf_call *call)
{
    int axis = named_axis(cx, call);
    RUN_KERNEL(softmax, cx, call, pf_op_is(cx, call->op, "log_softmax"), view_rows_along(&call->in[0], axis),
               view_rows_along(&call->out[0], axis));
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
    pfk_view arguments[] = {view_in_three(&call->in[0], first, end), along_middle(&call->in[1], NULL)};
    RUN_KERNEL(map, cx, call, "prelu", arguments, 2, view_in_three(&call->out[0], first, end));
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
    RUN_KERNEL(map, cx, call, "multiply", arguments, 2, view_of(&call->out[0]));
    return pf_check(cx);
}

void add_norm_lowerings(pf_ctx *cx, const view_kernels *kernels)
{
    static const pf_lowering LOWERINGS[] = {
        {WEIGHTY("batch_norm"), .accept = accept_floats, .reshape = size_batch_norm, .run = run_batch_norm},
        {WEIGHTY("layer_norm"), .accept = accept_floats, .reshape = size_layer_norm, .run = run_layer_norm},
        {WEIGHTY("group_norm"), .accept = accept_floats, .reshape = size_group_norm, .run = run_group_norm},
        {WEIGHTY("instance_norm"), .accept = accept_floats, .reshape = size_group_norm,
         .run = run_group_norm},
        {WEIGHTY("norm"), .accept = accept_floats, .reshape = size_over_norm, .run = run_over_norm},
        {WEIGHTY("rms_norm"), .accept = accept_floats, .reshape = size_over_norm, .run = run_over_norm},
        {WEIGHTY("log_softmax"), .accept = accept_floats, .run = run_softmax},
        {WEIGHTY("softmax"), .accept = accept_floats, .run = run_softmax},
        {LIGHT("prelu"), .accept = accept_floats, .run = run_prelu},
        {LIGHT("dropout"), .accept = accept_dropout, .run = run_dropout, .on_host = 2 | 4},
    };
    add_view_lowerings(cx, kernels, LOWERINGS, PF_COUNT(LOWERINGS));
}
