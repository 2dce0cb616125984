/* Walks equally shaped views row by row. */
#include "cpu/reference/map.h"

#include <string.h>

enum { RUN = 128 }; /* elements that are converted at a time, so that their type is looked at once */

static pfk_row run_of(pfk_row row, int64_t first)
{
    return (pfk_row){row.at + first * row.step, row.step, row.length - first < RUN ? row.length - first : RUN,
                     row.dtype};
}

static void map_integers(const pfk_formula *formula, const pfk_row *rows, size_t count, pfk_row out)
{
    int64_t integers[PFK_MAP_ARGUMENTS];
    for (int64_t i = 0; i < out.length; i++) {
        for (size_t a = 0; a < count; a++)
            integers[a] = pfk_load_int(rows[a], i);
        pfk_store_int(out, i, formula->integer(integers));
    }
}

static void map_row(const pfk_formula *formula, const pfk_row *rows, size_t count, pfk_row out)
{
    if (formula->integer && !pfk_is_float(out.dtype) && !pfk_is_float(rows[0].dtype)) {
        map_integers(formula, rows, count, out);
        return;
    }
    double reals[RUN][PFK_MAP_ARGUMENTS], results[RUN];
    for (int64_t first = 0; first < out.length; first += RUN) {
        pfk_row run = run_of(out, first);
        for (size_t a = 0; a < count; a++)
            pfk_load_row(run_of(rows[a], first), &reals[0][a], PFK_MAP_ARGUMENTS);
        for (int64_t i = 0; i < run.length; i++) {
            /* Paddle casts an integer to the result's float32 before it applies a function of reals. */
            if (count == 1 && out.dtype == PFK_F32 && !pfk_is_float(rows[0].dtype))
                reals[i][0] = (float)reals[i][0];
            results[i] = formula->real(reals[i]);
        }
        pfk_store_row(run, results);
    }
}

void pfk_ref_map(const pfk_formula *formula, const pfk_view *arguments, size_t count, pfk_view out)
{
    pfk_view views[PFK_MAP_ARGUMENTS + 1];
    pfk_row rows[PFK_MAP_ARGUMENTS] = {0};
    for (size_t a = 0; a < count; a++)
        views[a] = pfk_view_broadcast(arguments[a], &out);
    views[count] = out;
    pfk_view_merge_axes(views, count + 1);
    for (int64_t row = 0, end = pfk_view_row_count(&views[count]); row < end; row++) {
        for (size_t a = 0; a < count; a++)
            rows[a] = pfk_view_row(&views[a], row);
        map_row(formula, rows, count, pfk_view_row(&views[count], row));
    }
}

static void copy_row(pfk_row from, pfk_row to, int64_t item_size)
{
    if (from.step == item_size && to.step == item_size)
        memmove(to.at, from.at, (size_t)(to.length * item_size));
    else if (item_size == 4) /* a constant size makes the copy one move */
        for (int64_t i = 0; i < to.length; i++)
            memcpy(to.at + i * to.step, from.at + i * from.step, 4);
    else
        for (int64_t i = 0; i < to.length; i++)
            memcpy(to.at + i * to.step, from.at + i * from.step, (size_t)item_size);
}

static void convert_row(pfk_row from, pfk_row to)
{
    if (!pfk_is_float(from.dtype) && !pfk_is_float(to.dtype)) {
        for (int64_t i = 0; i < to.length; i++)
            pfk_store_int(to, i, pfk_load_int(from, i));
        return;
    }
    double reals[RUN];
    for (int64_t first = 0; first < to.length; first += RUN) {
        pfk_load_row(run_of(from, first), reals, 1);
        pfk_store_row(run_of(to, first), reals);
    }
}

void pfk_ref_copy(pfk_view from, pfk_view to)
{
    pfk_view views[] = {pfk_view_broadcast(from, &to), to};
    pfk_view_merge_axes(views, 2);
    for (int64_t row = 0, end = pfk_view_row_count(&views[1]); row < end; row++)
        if (from.dtype == to.dtype)
            copy_row(pfk_view_row(&views[0], row), pfk_view_row(&views[1], row), to.item_size);
        else
            convert_row(pfk_view_row(&views[0], row), pfk_view_row(&views[1], row));
}
