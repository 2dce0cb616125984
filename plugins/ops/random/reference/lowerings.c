/* Reference lowerings that sample from distributions. */
#include "cpu/reference/reduce.h"
#include "cpu/reference/sort.h"
#include "cpu/reference/special.h"
#include "kit/lowering/dense_views.h"
#include "kit/lowering/streams.h"

#include <float.h>
#include <math.h>

/* ---- Each element on its own ---- */

typedef struct {
    double (*draw)(uint64_t *state, double parameter);
} distribution;

static double draw_bernoulli(uint64_t *state, double chance)
{
    return pfk_random_fraction(state) < chance;
}

static pf_status run_distribution(pf_ctx *cx, pf_call *call)
{
    pfk_row x = as_one_row(&call->in[0]), out = as_one_row(&call->out[0]);
    for (int64_t i = 0; i < out.length; i++) {
        double parameter = pfk_load(x, i);
        if (pf_op_is(cx, call->op, "bernoulli") && !(parameter >= 0 && parameter <= 1))
            return pf_fail(cx, "%g is no probability", parameter);
        pfk_store(out, i, ((const distribution *)call->detail)->draw(call->state, parameter));
    }
    return pf_check(cx);
}

static pf_status run_binomial(pf_ctx *cx, pf_call *call)
{
    pfk_row counts = as_one_row(&call->in[0]), chances = as_one_row(&call->in[1]),
            out = as_one_row(&call->out[0]);
    for (int64_t i = 0; i < out.length; i++)
        pfk_store(out, i, pfk_random_binomial(call->state, floor(pfk_load(counts, i)), pfk_load(chances, i)));
    return pf_check(cx);
}

static pf_status run_exponential(pf_ctx *cx, pf_call *call)
{
    pfk_row out = as_one_row(&call->out[0]);
    double rate = pf_attr_float(cx, call->op, "lambda");
    for (int64_t i = 0; i < out.length; i++)
        pfk_store(out, i, pfk_random_exponential(call->state) / rate);
    return pf_check(cx);
}

static pf_status run_gaussian(pf_ctx *cx, pf_call *call)
{
    pfk_ref_gaussian(stream_of(cx, call), pf_attr_float(cx, call->op, "mean"),
                     pf_attr_float(cx, call->op, "std"), as_one_row(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_uniform(pf_ctx *cx, pf_call *call)
{
    pfk_ref_uniform(stream_of(cx, call), pf_attr_float(cx, call->op, "min"),
                    pf_attr_float(cx, call->op, "max"), as_one_row(&call->out[0]));
    return pf_check(cx);
}

static pf_status run_randint(pf_ctx *cx, pf_call *call)
{
    int64_t low = pf_attr_int(cx, call->op, "low"), high = pf_attr_int(cx, call->op, "high");
    if (low >= high)
        return pf_fail(cx, "its range is empty");
    pfk_ref_random_integers(call->state, low, high, as_one_row(&call->out[0]));
    return pf_check(cx);
}

/* Inverts the normal distribution function, between its values at the bounds. */
static pf_status run_truncated_gaussian(pf_ctx *cx, pf_call *call)
{
    double mean = pf_attr_float(cx, call->op, "mean"), deviation = pf_attr_float(cx, call->op, "std");
    double low = pf_attr_float(cx, call->op, "a"), high = pf_attr_float(cx, call->op, "b");
    if (!pf_attr_bool(cx, call->op, "in_deviations"))
        low = (low - mean) / deviation, high = (high - mean) / deviation;
    double first = erf(low * M_SQRT1_2), span = erf(high * M_SQRT1_2) - first;
    uint64_t *state = stream_of(cx, call);
    pfk_row out = as_one_row(&call->out[0]);
    for (int64_t i = 0; i < out.length; i++) {
        double normal = M_SQRT2 * pfk_inverse_erf(first + span * pfk_random_fraction(state));
        pfk_store(out, i, mean + deviation * fmin(fmax(normal, low), high));
    }
    return pf_check(cx);
}

static pf_status run_seed(pf_ctx *cx, pf_call *call)
{
    pfk_ref_random_integers(call->state, 1, INT32_MAX, as_one_row(&call->out[0]));
    if (pf_attr_int(cx, call->op, "seed"))
        pf_put_int(cx, &call->out[0], 0, pf_attr_int(cx, call->op, "seed"));
    return pf_check(cx);
}

/* ---- A row at a time ---- */

static int row_axis(pf_ctx *cx, const pf_call *call)
{
    pf_attr axis = pf_attr_of(cx, call->op, "axis");
    return checked_axis(cx, axis.kind ? axis.integer : -1, call->in[0].type.rank);
}

/* The workspace holds a double, or a sort's entry, for each element of a row. */
static pf_status size_row(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_rows_along(&call->in[0], row_axis(cx, call));
    return reserve_numbers(cx, call, pfk_view_count(&x) ? 2 * x.dims[2] : 0);
}

static pf_status run_dirichlet(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_rows_along(&call->in[0], row_axis(cx, call)),
             out = view_rows_along(&call->out[0], row_axis(cx, call));
    double *drawn = call->workspace;
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        double total = 0;
        for (int64_t i = 0; i < x.dims[2]; i++)
            total += drawn[i] =
                fmax(pfk_random_gamma(call->state, pfk_load(pfk_view_row(&x, r), i)), DBL_MIN);
        for (int64_t i = 0; i < x.dims[2]; i++)
            pfk_store(pfk_view_row(&out, r), i, drawn[i] / total);
    }
    return pf_check(cx);
}

static pf_status run_gumbel_softmax(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_rows_along(&call->in[0], row_axis(cx, call)),
             out = view_rows_along(&call->out[0], row_axis(cx, call));
    double *scores = call->workspace, temperature = pf_attr_float(cx, call->op, "temperature");
    pfk_view noisy = pfk_view_doubles(scores, 1, &x.dims[2]);
    bool hard = pf_attr_bool(cx, call->op, "hard");
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        int64_t best = 0;
        for (int64_t i = 0; i < x.dims[2]; i++) {
            scores[i] =
                (pfk_load(pfk_view_row(&x, r), i) - log(pfk_random_exponential(call->state))) / temperature;
            best = scores[i] > scores[best] ? i : best;
        }
        pfk_ref_softmax(false, noisy, noisy);
        for (int64_t i = 0; i < x.dims[2]; i++)
            pfk_store(pfk_view_row(&out, r), i, hard ? i == best : scores[i]);
    }
    return pf_check(cx);
}

static void draw_with_replacement(uint64_t *state, pfk_row weights, double *totals, pfk_row out)
{
    for (int64_t i = 0; i < weights.length; i++)
        totals[i] = (i ? totals[i - 1] : 0) + pfk_load(weights, i);
    for (int64_t sample = 0; sample < out.length; sample++) {
        double point = (1 - pfk_random_fraction(state)) * totals[weights.length - 1];
        int64_t low = 0, high = weights.length - 1;
        while (low < high) {
            int64_t middle = (low + high) / 2;
            bool is_beyond = totals[middle] < point || totals[middle] == 0;
            low = is_beyond ? middle + 1 : low;
            high = is_beyond ? high : middle;
        }
        pfk_store_int(out, sample, low);
    }
}

/* Each category gets an exponential waiting time at its own rate, and the first to arrive are drawn. */
static void draw_without_replacement(uint64_t *state, pfk_row weights, pfk_sort_entry *entries, pfk_row out)
{
    for (int64_t i = 0; i < weights.length; i++) {
        double time = log(pfk_random_exponential(state)) - log(pfk_load(weights, i));
        entries[i] = (pfk_sort_entry){pfk_sort_key((pfk_row){(char *)&time, 0, 1, PFK_F64}, 0), i};
    }
    pfk_sort_smallest(entries, weights.length, out.length);
    for (int64_t sample = 0; sample < out.length; sample++)
        pfk_store_int(out, sample, entries[sample].position);
}

static pf_status run_multinomial(pf_ctx *cx, pf_call *call)
{
    pfk_view x = view_of(&call->in[0]), out = view_of(&call->out[0]);
    bool replaces = pf_attr_bool(cx, call->op, "replacement");
    if (pfk_view_count(&out) && !pfk_view_count(&x))
        return pf_fail(cx, "there is no category to draw");
    for (int64_t r = 0; r < pfk_view_row_count(&out); r++) {
        pfk_row weights = pfk_view_row(&x, r), samples = pfk_view_row(&out, r);
        int64_t possible = 0;
        for (int64_t i = 0; i < weights.length; i++) {
            if (!(pfk_load(weights, i) >= 0 && isfinite(pfk_load(weights, i))))
                return pf_fail(cx, "%g is no probability", pfk_load(weights, i));
            possible += pfk_load(weights, i) > 0;
        }
        if (possible < (replaces ? 1 : samples.length))
            return pf_fail(cx, "only %lld categories of distribution %lld can be drawn", (long long)possible,
                           (long long)r);
        if (replaces)
            draw_with_replacement(call->state, weights, call->workspace, samples);
        else
            draw_without_replacement(call->state, weights, call->workspace, samples);
    }
    return pf_check(cx);
}

// clang-format off
#define RANDOM(name) REFERENCE(name), STREAM, .accept = accept_numbers
#define DISTRIBUTION(name, draw) {RANDOM(name), .run = run_distribution, .detail = &(const distribution){draw}}

static const pf_lowering LOWERINGS[] = {
    DISTRIBUTION("bernoulli", draw_bernoulli),
    DISTRIBUTION("poisson", pfk_random_poisson),
    DISTRIBUTION("standard_gamma", pfk_random_gamma),
    {RANDOM("binomial"), .run = run_binomial},
    {RANDOM("exponential"), .run = run_exponential, .measured = 1},
    {RANDOM("gaussian_like"), .run = run_gaussian, .measured = 1},
    {RANDOM("uniform_like"), .run = run_uniform, .measured = 1},
    {RANDOM("uniform_batch_size_like"), .run = run_uniform, .measured = 1},
    {RANDOM("randint_like"), .run = run_randint, .measured = 1},
    {RANDOM("truncated_gaussian"), .run = run_truncated_gaussian},
    {RANDOM("seed"), .run = run_seed},
    {RANDOM("dirichlet"), .reshape = size_row, .run = run_dirichlet},
    {RANDOM("gumbel_softmax"), .reshape = size_row, .run = run_gumbel_softmax},
    {RANDOM("multinomial"), .reshape = size_row, .run = run_multinomial},
};
// clang-format on

void add_reference_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
