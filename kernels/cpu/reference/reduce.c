/* Reductions and softmax. */
#include "cpu/reference/reduce.h"

#include <math.h>

/* The rows that make one element of the result. */
typedef struct {
    const pfk_view *x;
    int64_t first, count;
} row_range;

static double reduce_reals(pfk_reduction reduction, row_range rows)
{
    double total = reduction == PFK_REDUCE_MAX   ? -INFINITY
                   : reduction == PFK_REDUCE_MIN ? INFINITY
                                                 : 0,
           count = 0;
    double mean = reduction == PFK_REDUCE_VARIANCE ? reduce_reals(PFK_REDUCE_MEAN, rows) : 0;
    for (int64_t r = 0; r < rows.count; r++) {
        pfk_row row = pfk_view_row(rows.x, rows.first + r);
        count += (double)row.length;
        for (int64_t i = 0; i < row.length; i++) {
            double number = pfk_load(row, i);
            if (reduction == PFK_REDUCE_MAX || reduction == PFK_REDUCE_MIN)
                total = (reduction == PFK_REDUCE_MAX ? number > total : number < total) || isnan(number)
                            ? number
                            : total;
            else
                total += reduction == PFK_REDUCE_VARIANCE ? (number - mean) * (number - mean) : number;
        }
    }
    return reduction == PFK_REDUCE_MEAN || reduction == PFK_REDUCE_VARIANCE ? total / count : total;
}

static int64_t reduce_wholes(pfk_reduction reduction, row_range rows)
{
    int64_t total = reduction == PFK_REDUCE_MAX   ? INT64_MIN
                    : reduction == PFK_REDUCE_MIN ? INT64_MAX
                                                  : 0,
            count = 0;
    for (int64_t r = 0; r < rows.count; r++) {
        pfk_row row = pfk_view_row(rows.x, rows.first + r);
        count += row.length;
        for (int64_t i = 0; i < row.length; i++) {
            int64_t number = pfk_load_whole(row, i);
            if (reduction == PFK_REDUCE_MAX || reduction == PFK_REDUCE_MIN)
                total = (reduction == PFK_REDUCE_MAX ? number > total : number < total) ? number : total;
            else
                total = (int64_t)((uint64_t)total + (uint64_t)number);
        }
    }
    return reduction == PFK_REDUCE_MEAN && count ? total / count : total;
}

static pfk_row as_one_row(const pfk_view *dense)
{
    return (pfk_row){dense->data, dense->item_size, pfk_view_count(dense), dense->dtype};
}

void pfk_ref_reduce(pfk_reduction reduction, pfk_view x, int reduced_axes, pfk_view out)
{
    if (!reduced_axes)
        x = pfk_view_repeat(x, x.rank, 1);
    pfk_row results = as_one_row(&out);
    for (int64_t i = 0; i < results.length; i++) {
        int64_t each = pfk_view_row_count(&x) / results.length;
        row_range rows = {&x, i * each, each};
        if (pfk_is_float(out.dtype))
            pfk_store(results, i, reduce_reals(reduction, rows));
        else
            pfk_store_whole(results, i, reduce_wholes(reduction, rows));
    }
}

static bool is_greater(pfk_row row, int64_t i, int64_t j)
{
    return pfk_is_float(row.dtype) ? pfk_load(row, i) > pfk_load(row, j)
                                   : pfk_load_whole(row, i) > pfk_load_whole(row, j);
}

void pfk_ref_arg_extreme(bool largest, pfk_view x, pfk_view out)
{
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        pfk_row row = pfk_view_row(&x, r);
        int64_t best = 0;
        for (int64_t i = 1; i < row.length; i++)
            best = (largest ? is_greater(row, i, best) : is_greater(row, best, i)) ? i : best;
        pfk_store_whole(as_one_row(&out), r, best);
    }
}

void pfk_ref_cumsum(bool exclusive, bool reverse, pfk_view x, pfk_view out)
{
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        pfk_row from = pfk_view_row(&x, r), to = pfk_view_row(&out, r);
        double real = 0;
        uint64_t whole = 0;
        for (int64_t step = 0; step < from.length; step++) {
            int64_t i = reverse ? from.length - 1 - step : step, added = !exclusive ? i
                                                                         : reverse  ? i + 1
                                                                                    : i - 1;
            if (step || !exclusive) {
                real += pfk_load(from, added);
                whole += (uint64_t)pfk_load_whole(from, added);
            }
            pfk_is_float(to.dtype) ? pfk_store(to, i, real) : pfk_store_whole(to, i, (int64_t)whole);
        }
    }
}

void pfk_ref_softmax(pfk_view x, pfk_view out)
{
    for (int64_t r = 0; r < pfk_view_row_count(&x); r++) {
        pfk_row from = pfk_view_row(&x, r), to = pfk_view_row(&out, r);
        double largest = reduce_reals(PFK_REDUCE_MAX, (row_range){&x, r, 1}), total = 0;
        for (int64_t i = 0; i < from.length; i++)
            total += exp(pfk_load(from, i) - largest);
        for (int64_t i = 0; i < from.length; i++)
            pfk_store(to, i, exp(pfk_load(from, i) - largest) / total);
    }
}
