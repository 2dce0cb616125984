/* Reference lowerings for loss functions. */
#include "cpu/reference/classes.h"
#include "cpu/reference/reduce.h"
#include "kit/lowering/reference.h"
#include "kit/ops/shapes.h"
#include "kit/views/views.h"

#include <inttypes.h>
#include <math.h>

static pf_status run_formula(pf_ctx *cx, pf_call *call)
{
    return run_named_formula(cx, call, &CPU_VIEW_KERNELS, pf_op_name(cx, call->op));
}

static pf_status run_huber(pf_ctx *cx, pf_call *call)
{
    map_in_parallel(cx, "subtract", (pfk_view[]){view_of(&call->in[1]), view_of(&call->in[0])}, 2,
                    view_of(&call->out[1]));
    return run_formula(cx, call);
}

static double sum_of(pfk_view view)
{
    double sum = 0;
    pfk_ref_reduce(PFK_REDUCE_SUM, view, view.rank, view_of_number(&sum));
    return sum;
}

static void divide(pf_ctx *cx, pfk_view view, double divisor, pfk_view out)
{
    map_in_parallel(cx, "divide", (pfk_view[]){view, view_of_number(&divisor)}, 2, out);
}

static pf_status size_like_input(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, pf_element_count(&call->in[0].type));
}

static pfk_view workspace_like(const pf_call *call, const pf_tensor *tensor)
{
    return pfk_view_doubles(call->workspace, tensor->type.rank, tensor->type.dims);
}

static pf_status run_logistic(pf_ctx *cx, pf_call *call)
{
    double one = 1, ignored = (double)pf_attr_int(cx, call->op, "ignore_index");
    pfk_view label = view_of(&call->in[1]), out = view_of(&call->out[0]),
             counted = workspace_like(call, &call->in[0]);
    pfk_view weight = call->in[2].type.dtype ? view_of(&call->in[2]) : view_of_number(&one);
    double log_only = pf_attr_bool(cx, call->op, "weighs_log_only");
    pfk_view arguments[] = {view_of(&call->in[0]), label, weight, view_of_number(&ignored),
                            view_of_number(&log_only)};
    map_in_parallel(cx, "logistic_loss", arguments, PF_COUNT(arguments), out);
    if (pf_attr_bool(cx, call->op, "normalize")) {
        map_in_parallel(cx, "not_equal", (pfk_view[]){label, view_of_number(&ignored)}, 2, counted);
        divide(cx, out, fmax(sum_of(counted), 1), out);
    }
    return pf_check(cx);
}

/* Gives the losses, their sum, or for a mean their sum over `count`. */
static pf_status reduce_losses(pf_ctx *cx, const pf_call *call, pfk_view losses, double count)
{
    double sum = sum_of(losses);
    if (pf_attr_is(cx, call->op, "reduction", "none"))
        pfk_ref_copy(losses, view_of(&call->out[0]));
    else
        divide(cx, view_of_number(&sum),
               pf_attr_is(cx, call->op, "reduction", "sum") || count == 0 ? 1 : count,
               view_of(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_kldiv(pf_ctx *cx, pf_call *call)
{
    double log_target = pf_attr_bool(cx, call->op, "log_target");
    pfk_view x = view_of(&call->in[0]), losses = workspace_like(call, &call->in[0]);
    map_in_parallel(cx, "kldiv_loss", (pfk_view[]){x, view_of(&call->in[1]), view_of_number(&log_target)}, 3,
                    losses);
    bool by_batch = pf_attr_is(cx, call->op, "reduction", "batchmean") && x.rank > 0;
    return reduce_losses(cx, call, losses, (double)(by_batch ? x.dims[0] : pfk_view_count(&x)));
}

static pf_status run_label_smooth(pf_ctx *cx, pf_call *call)
{
    pfk_view label = view_of(&call->in[0]);
    const int64_t *classes = &label.dims[label.rank - 1];
    double epsilon = pf_attr_float(cx, call->op, "epsilon"), even = 1 / (double)*classes;
    pfk_view prior = call->in[1].type.dtype ? view_shaped(&call->in[1], 1, classes) : view_of_number(&even);
    map_in_parallel(cx, "lerp", (pfk_view[]){label, prior, view_of_number(&epsilon)}, 3,
                    view_of(&call->out[0]));
    return pf_check(cx);
}

/* Labels and losses have one element for each row of scores, unless the labels are soft. */
static pf_status find_losses(pf_ctx *cx, const pf_call *call, pfk_ref_classes classes, int axis,
                             pfk_view losses, double *total_weight)
{
    pfk_view x = view_rows_along(&call->in[0], axis);
    int64_t one_each[] = {x.dims[0], x.dims[1], 1};
    pfk_view labels =
        classes.soft ? view_rows_along(&call->in[1], axis) : view_shaped(&call->in[1], 3, one_each);
    classes.ignored = pf_attr_int(cx, call->op, "ignore_index");
    if (x.dims[2] == 0)
        return pf_fail(cx, "its input has no classes");
    if (!pfk_ref_cross_entropy(&classes, x, labels, reshaped(losses, 3, one_each), total_weight))
        return pf_fail(cx, "a label is not one of the %" PRId64 " classes", x.dims[2]);
    return pf_check(cx);
}

static pf_status run_nll(pf_ctx *cx, pf_call *call)
{
    pfk_view losses = workspace_like(call, &call->in[1]);
    pfk_ref_classes classes = {.scores = PFK_LOG_PROBABILITIES};
    double total_weight = 0;
    if (call->in[2].type.dtype) {
        pfk_view weights = view_shaped(&call->in[2], 1, &call->in[0].type.dims[1]);
        classes.weights = pfk_view_row(&weights, 0);
    }
    if (find_losses(cx, call, classes, 1, losses, &total_weight))
        return PF_FAILED;
    pf_put_float(cx, &call->out[1], 0, pf_attr_is(cx, call->op, "reduction", "none") ? 0 : total_weight);
    return reduce_losses(cx, call, losses, total_weight);
}

static pf_status run_cross_entropy(pf_ctx *cx, pf_call *call)
{
    pfk_ref_classes classes = {.scores = PFK_PROBABILITIES, .soft = pf_attr_bool(cx, call->op, "soft_label")};
    return find_losses(cx, call, classes, call->in[0].type.rank - 1, view_of(&call->out[0]), &(double){0});
}

static pf_status run_cross_entropy_with_softmax(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
    pfk_ref_classes classes = {.scores =
                                   pf_attr_bool(cx, call->op, "use_softmax") ? PFK_LOGITS : PFK_PROBABILITIES,
                               .soft = pf_attr_bool(cx, call->op, "soft_label")};
    if (classes.scores == PFK_LOGITS)
        pfk_ref_softmax(false, view_rows_along(&call->in[0], axis), view_rows_along(&call->out[0], axis));
    else
        pfk_ref_copy(view_of(&call->in[0]), view_of(&call->out[0]));
    return find_losses(cx, call, classes, axis, view_of(&call->out[1]), &(double){0});
}

#define LOSS(name) REFERENCE(name), .accept = accept_floats

void add_reference_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {LOSS("bce_loss"), .run = run_formula},
        {LOSS("log_loss"), .run = run_formula},
        {LOSS("huber_loss"), .run = run_huber},
        {LOSS("sigmoid_cross_entropy_with_logits"), .reshape = size_like_input, .run = run_logistic},
        {LOSS("kldiv_loss"), .reshape = size_like_input, .run = run_kldiv},
        {LOSS("label_smooth"), .run = run_label_smooth},
        {LOSS("nll_loss"), .reshape = size_like_input, .run = run_nll},
        {LOSS("cross_entropy"), .run = run_cross_entropy},
        {LOSS("cross_entropy_with_softmax"), .run = run_cross_entropy_with_softmax},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
