/* Normalisation, softmax, prelu and dropout: reductions and formulas over reshaped views. */
#include "cpu/reference/products.h"
#include "cpu/reference/reduce.h"
#include "lowerings.h"
#include "support/layers.h"
#include "support/reference.h"
#include "support/shapes.h"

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
    map_in_parallel(cx, "normalize", arguments, PF_COUNT(arguments),
                    view_in_three(&call->out[0], first, end));
    return pf_check(cx);
}

/* Measures x over its last two axes, into the workspace, as views of the given shape. */
static void measure(const pf_call *call, pfk_view x, const int64_t *dims, pfk_view *statistics)
{
    statistics[0] = pfk_view_doubles(call->workspace, x.rank, dims);
    statistics[1] =
        pfk_view_doubles((double *)call->workspace + pfk_view_count(&statistics[0]), x.rank, dims);
    pfk_ref_reduce(PFK_REDUCE_MEAN, x, 2, statistics[0]);
    pfk_ref_reduce(PFK_REDUCE_VARIANCE, x, 2, statistics[1]);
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
        measure(call, x, (int64_t[]){1, x.dims[0], 1}, statistics);
    return normalize(cx, call, axis, axis + 1, statistics);
}

/* instance_norm has a group for each channel. */
static int64_t group_count(pf_ctx *cx, const pf_call *call)
{
    return pf_op_is(cx, call->op, "group_norm") ? pf_attr_int(cx, call->op, "groups")
                                                : call->in[0].type.dims[1];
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
    measure(call, x, (int64_t[]){x.dims[0], x.dims[1], 1, 1}, &arguments[1]);
    for (int i = 0; i < 2; i++)
        arguments[3 + i] = call->in[1 + i].type.dtype
                               ? view_shaped(&call->in[1 + i], 3, (int64_t[]){x.dims[1], x.dims[2], 1})
                               : view_of_number(&fallbacks[i]);
    map_in_parallel(cx, "normalize", arguments, PF_COUNT(arguments), by_group(cx, call, &call->out[0]));
    return pf_check(cx);
}

static int named_axis(pf_ctx *cx, const pf_call *call)
{
    return checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
}

static pf_status run_lrn(pf_ctx *cx, pf_call *call)
{
    pfk_ref_response response = {pf_attr_int(cx, call->op, "n"), pf_attr_float(cx, call->op, "k"),
                                 pf_attr_float(cx, call->op, "alpha"), pf_attr_float(cx, call->op, "beta")};
    int axis = channel_axis(cx, call);
    pfk_ref_local_response_norm(&response, view_rows_along(&call->in[0], axis),
                                view_rows_along(&call->out[0], axis));
    return pf_check(cx);
}

/* The rows that `norm` or `rms_norm` measures. */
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
    pfk_ref_norm(2, x, 1, norms);
    map_in_parallel(cx, "over_norm", arguments, PF_COUNT(arguments), measured_rows(cx, call, &call->out[0]));
    return pf_check(cx);
}

static pf_status size_spectral_norm(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call,
                           pf_element_count(&call->in[0].type) + pf_element_count(&call->in[1].type) +
                               pf_element_count(&call->in[2].type));
}

static pf_status run_spectral_norm(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "dim"), call->in[0].type.rank);
    pfk_view by_row = pfk_view_permute(view_in_three(&call->in[0], axis, axis + 1), (int64_t[]){1, 0, 2});
    pfk_view given[] = {by_row, view_of(&call->in[1]), view_of(&call->in[2])};
    int64_t rows = by_row.dims[0], columns = by_row.dims[1] * by_row.dims[2];
    double *matrix = call->workspace,
           *wide[] = {matrix, matrix + rows * columns, matrix + rows * columns + rows};
    for (size_t i = 0; i < PF_COUNT(given); i++)
        pfk_ref_copy(given[i], pfk_view_doubles(wide[i], given[i].rank, given[i].dims));
    double sigma = pfk_ref_largest_singular_value(matrix, rows, columns, wide[1], wide[2],
                                                  pf_attr_int(cx, call->op, "power_iters"),
                                                  pf_attr_float(cx, call->op, "eps"));
    map_in_parallel(cx, "divide", (pfk_view[]){view_of(&call->in[0]), view_of_number(&sigma)}, 2,
                    view_of(&call->out[0]));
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
    measure(call, pfk_view_move_last(x, 1), (int64_t[]){x.dims[0], 1, 1}, statistics);
    return normalize(cx, call, first, rank, statistics);
}

static pf_status run_softmax(pf_ctx *cx, pf_call *call)
{
    int axis = named_axis(cx, call);
    pfk_ref_softmax(pf_op_is(cx, call->op, "log_softmax"), view_rows_along(&call->in[0], axis),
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
    map_in_parallel(cx, "prelu", arguments, 2, view_in_three(&call->out[0], first, end));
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
        {REFERENCE("group_norm"), .accept = accept_floats, .reshape = size_group_norm, .run = run_group_norm},
        {REFERENCE("instance_norm"), .accept = accept_floats, .reshape = size_group_norm,
         .run = run_group_norm},
        {REFERENCE("norm"), .accept = accept_floats, .reshape = size_over_norm, .run = run_over_norm},
        {REFERENCE("rms_norm"), .accept = accept_floats, .reshape = size_over_norm, .run = run_over_norm},
        {REFERENCE("spectral_norm"), .accept = accept_floats, .reshape = size_spectral_norm,
         .run = run_spectral_norm},
        {REFERENCE("lrn"), .accept = accept_floats, .run = run_lrn},
        {REFERENCE("log_softmax"), .accept = accept_floats, .run = run_softmax},
        {REFERENCE("softmax"), .accept = accept_floats, .run = run_softmax},
        {REFERENCE("prelu"), .accept = accept_floats, .run = run_prelu},
        {REFERENCE("dropout"), .accept = accept_dropout, .run = run_dropout},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
