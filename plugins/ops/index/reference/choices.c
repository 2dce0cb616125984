/* Reference lowerings that select elements by rank without sorting whole rows, or select rows by an index. */
#include "cpu/reference/sort.h"
#include "kit/lowering/dense_views.h"
#include "kit/ops/layers.h"
#include "lowerings.h"

#include <math.h>

static bool is_nan_at(pfk_row row, int64_t i)
{
    return pfk_is_float(row.dtype) && isnan(pfk_load(row, i));
}

/* Among equal elements the last one wins. Only another NaN replaces a NaN. */
static pf_status run_running_extreme(pf_ctx *cx, pf_call *call)
{
    int axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), call->in[0].type.rank);
    bool largest = pf_op_is(cx, call->op, "cummax");
    pfk_view x = view_rows_along(&call->in[0], axis), values = view_rows_along(&call->out[0], axis),
             indices = view_rows_along(&call->out[1], axis);
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        pfk_row row = pfk_view_row(&x, r), out = pfk_view_row(&values, r);
        for (int64_t i = 0, best = 0; i < row.length; i++) {
            int64_t key = pfk_sort_key(row, i), best_key = pfk_sort_key(row, best);
            if (is_nan_at(row, i) || (!is_nan_at(row, best) && (largest ? key >= best_key : key <= best_key)))
                best = i;
            memcpy(out.at + i * out.step, row.at + best * row.step, (size_t)x.item_size);
            pfk_store_int(pfk_view_row(&indices, r), i, best);
        }
    }
    return pf_check(cx);
}

/* The workspace holds a copy of x with the reduced axes last, and an entry for each element of a row. */
static pf_status size_median(pf_ctx *cx, pf_call *call)
{
    return reserve_numbers(cx, call, 3 * pf_element_count(&call->in[0].type));
}

static double median_of(pfk_row row, bool averages, pfk_sort_entry *entries)
{
    pfk_sort_entries_of(row, false, entries);
    pfk_sort(entries, row.length);
    double low = pfk_load(row, entries[(row.length - 1) / 2].position),
           high = pfk_load(row, entries[row.length / 2].position);
    return is_nan_at(row, entries[row.length - 1].position) ? NAN : averages ? (low + high) / 2 : low;
}

static pf_status run_median(pf_ctx *cx, pf_call *call)
{
    unsigned axes = 0;
    reduction_axes(cx, call->op, &axes);
    pfk_view x = view_of(&call->in[0]);
    for (int axis = 0, moved = 0; axis < x.rank; axis++)
        if (axes >> axis & 1)
            x = pfk_view_move_last(x, axis - moved++);
    double *copy = call->workspace;
    pfk_ref_copy(x, pfk_view_doubles(copy, x.rank, x.dims));
    pfk_row out = elements_of_tensor(&call->out[0]);
    for (int64_t i = 0; i < out.length; i++) {
        int64_t length = pfk_view_count(&x) / out.length;
        pfk_row row = {(char *)(copy + i * length), sizeof *copy, length, PFK_F64};
        pfk_store(out, i,
                  median_of(row, pf_attr_is(cx, call->op, "mode", "avg"),
                            (pfk_sort_entry *)(copy + pfk_view_count(&x))));
    }
    return pf_check(cx);
}

static pf_status run_multiplex(pf_ctx *cx, pf_call *call)
{
    size_t count = call->in_count - 1;
    for (int64_t row = 0; row < call->out[0].type.dims[0]; row++) {
        int64_t chosen = pf_get_int(cx, &call->in[count], (size_t)row);
        if (chosen < 0 || (size_t)chosen >= count)
            return pf_fail(cx, "it is asked for tensor %lld of %zu", (long long)chosen, count);
        pfk_ref_copy(pfk_view_narrow(view_of(&call->in[chosen]), 0, row, 1),
                     pfk_view_narrow(view_of(&call->out[0]), 0, row, 1));
    }
    return pf_check(cx);
}

void add_choice_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("cummax"), .accept = accept_numbers, .run = run_running_extreme},
        {REFERENCE("cummin"), .accept = accept_numbers, .run = run_running_extreme},
        {REFERENCE("median"), .accept = accept_numbers, .reshape = size_median, .run = run_median},
        {REFERENCE("multiplex"), .run = run_multiplex},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
