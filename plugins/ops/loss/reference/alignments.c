/* Reference lowerings that score all alignments of two sequences by dynamic programming, one row at a time.
 */
#include "common/totals.h"
#include "kit/lowering/dense_views.h"
#include "losses.h"

#include <inttypes.h>

/* One sequence of the batch. */
typedef struct {
    pfk_view steps; /* its first axis is time */
    pfk_row labels;
    int64_t blank;
    double *row; /* has two numbers for each label, and one more */
} alignment;

static double add_logs(double a, double b)
{
    return real_step(PFK_REDUCE_LOG_SUM_EXP, a, b);
}

/* The states are the labels, with a blank before and after each. */
static double ctc_loss(const alignment *one)
{
    int64_t states = 2 * one->labels.length + 1;
    double *alpha = one->row;
    for (int64_t s = 0; s < states; s++)
        alpha[s] = s ? -INFINITY : 0;
    for (int64_t t = 0; t < one->steps.dims[0]; t++) {
        pfk_row logits = pfk_view_row(&one->steps, t);
        double total = -INFINITY;
        for (int64_t k = 0; k < logits.length; k++)
            total = add_logs(total, pfk_load(logits, k));
        for (int64_t s = states; s--;) {
            int64_t symbol = s % 2 ? pfk_load_int(one->labels, s / 2) : one->blank;
            bool skips = s % 2 && s > 1 && symbol != pfk_load_int(one->labels, s / 2 - 1);
            alpha[s] =
                add_logs(add_logs(alpha[s], s ? alpha[s - 1] : -INFINITY), skips ? alpha[s - 2] : -INFINITY) +
                pfk_load(logits, symbol) - total;
        }
    }
    /* Paddle gives 0 where the labels need more steps than there are. */
    double likelihood = add_logs(alpha[states - 1], states > 1 ? alpha[states - 2] : -INFINITY);
    return likelihood == -INFINITY ? 0 : -likelihood;
}

/* The steps hold log probabilities, as [time][labels so far][symbols]. */
static double transducer_loss(const alignment *one)
{
    int64_t count = one->labels.length, width = one->steps.dims[1];
    double *alpha = one->row;
    for (int64_t u = 0; u <= count; u++)
        alpha[u] = u ? -INFINITY : 0;
    for (int64_t t = 0; t < one->steps.dims[0]; t++) {
        for (int64_t u = 0; u < count; u++)
            alpha[u + 1] =
                add_logs(alpha[u + 1], alpha[u] + pfk_load(pfk_view_row(&one->steps, t * width + u),
                                                           pfk_load_int(one->labels, u)));
        for (int64_t u = 0; u <= count; u++)
            alpha[u] += pfk_load(pfk_view_row(&one->steps, t * width + u), one->blank);
    }
    return -alpha[count];
}

static double edit_distance(const alignment *one)
{
    double *distances = one->row;
    for (int64_t j = 0; j <= one->labels.length; j++)
        distances[j] = (double)j;
    for (int64_t t = 0; t < one->steps.dims[0]; t++) {
        int64_t symbol = pfk_load_int(pfk_view_row(&one->steps, t), 0);
        double diagonal = distances[0]++;
        for (int64_t j = 1; j <= one->labels.length; j++) {
            double replaced = diagonal + (symbol != pfk_load_int(one->labels, j - 1));
            diagonal = distances[j];
            distances[j] = fmin(replaced, fmin(distances[j], distances[j - 1]) + 1);
        }
    }
    return distances[one->labels.length];
}

/* Sequence i of operand 0 or 1, with time as its first axis. */
static pfk_view sequence_at(pf_ctx *cx, const pf_call *call, size_t operand, int64_t i)
{
    const pf_tensor *all = &call->in[operand], *lengths = &call->in[2 + operand];
    pfk_view view = view_of(all);
    if (!lengths->type.dtype)
        return pfk_view_narrow(view, 0, all->offsets.at[i], all->offsets.at[i + 1] - all->offsets.at[i]);
    int batch_axis = operand == 0 && pf_op_is(cx, call->op, "warpctc");
    view = pfk_view_move_last(pfk_view_narrow(view, batch_axis, i, 1), batch_axis);
    view.rank -= view.rank > 2;
    return pfk_view_narrow(view, 0, 0, pf_get_int(cx, lengths, (size_t)i));
}

static int64_t checked_batch(pf_ctx *cx, const pf_call *call)
{
    const pf_tensor *x = &call->in[0], *labels = &call->in[1];
    if (!call->in[2].type.dtype) {
        if (!x->offsets.len || x->offsets.len != labels->offsets.len || labels->type.dims[1] != 1)
            pf_fail(cx, "without lengths, its operands need offsets for as many sequences, and one label in "
                        "each row");
        return pf_check(cx) ? 0 : (int64_t)x->offsets.len - 1;
    }
    checked_longest(cx, &call->in[2], x->type.dims[pf_op_is(cx, call->op, "warpctc") ? 0 : 1]);
    checked_longest(cx, &call->in[3], labels->type.dims[1]);
    if (x->type.rank == 4)
        checked_longest(cx, &call->in[3], x->type.dims[2] - 1);
    return pf_check(cx) ? 0 : labels->type.dims[0];
}

static pf_status check_symbols(pf_ctx *cx, const alignment *one)
{
    int64_t symbols = one->steps.dims[one->steps.rank - 1];
    for (int64_t i = -1; i < one->labels.length; i++) {
        int64_t symbol = i < 0 ? one->blank : pfk_load_int(one->labels, i);
        if (symbol < 0 || symbol >= symbols)
            return pf_fail(cx, "%" PRId64 " is not one of its %" PRId64 " symbols", symbol, symbols);
    }
    return PF_OK;
}

static double score_of(pf_ctx *cx, pf_op op, const alignment *one)
{
    if (pf_op_is(cx, op, "edit_distance")) {
        bool normalized = pf_attr_bool(cx, op, "normalized");
        if (normalized && !one->labels.length)
            pf_fail(cx, "it cannot divide by the length of an empty label");
        return edit_distance(one) / (normalized ? (double)one->labels.length : 1);
    }
    if (check_symbols(cx, one))
        return 0;
    return pf_op_is(cx, op, "warpctc") ? ctc_loss(one) : transducer_loss(one);
}

static pf_status size_row(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, 2 * pf_element_count(&call->in[1].type) + 1);
}

static pf_status run_alignment(pf_ctx *cx, pf_call *call)
{
    size_t scores = call->out_count - 1;
    int64_t batch = checked_batch(cx, call);
    size_dynamic_axis(cx, call, scores, batch);
    if (scores)
        pf_put_int(cx, &call->out[0], 0, batch);
    for (int64_t i = 0; i < batch && !pf_check(cx); i++) {
        pfk_view labels = sequence_at(cx, call, 1, i);
        alignment one = {sequence_at(cx, call, 0, i),
                         {labels.data, labels.strides[0], labels.dims[0], labels.dtype},
                         pf_attr_of(cx, call->op, "blank").integer,
                         call->workspace};
        pf_put_float(cx, &call->out[scores], (size_t)i, score_of(cx, call->op, &one));
    }
    return pf_check(cx) ? PF_FAILED : pf_set_offsets(cx, call, scores, NULL, 0);
}

void add_alignment_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("warpctc"), .accept = accept_floats, .reshape = size_row, .run = run_alignment},
        {REFERENCE("warprnnt"), .accept = accept_floats, .reshape = size_row, .run = run_alignment},
        {REFERENCE("edit_distance"), .accept = accept_numbers, .reshape = size_row, .run = run_alignment},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
