/* Walks equally shaped views row by row. */
#include "cpu/reference/map.h"

#include <string.h>

/* Spelt out, since nearly every op of a model is on float32 alone. */
static bool map_float_row(const pfk_formula *formula, const pfk_row *rows, size_t count, pfk_row out)
{
    double reals[PFK_MAP_ARGUMENTS];
    bool floats = out.dtype == PFK_F32;
    for (size_t a = 0; a < count; a++)
        floats &= rows[a].dtype == PFK_F32;
    for (int64_t i = 0; floats && i < out.length; i++) {
        for (size_t a = 0; a < count; a++)
            reals[a] = *(const float *)(rows[a].at + i * rows[a].step);
        *(float *)(out.at + i * out.step) = (float)formula->real(reals);
    }
    return floats;
}

static void map_row(const pfk_formula *formula, const pfk_row *rows, size_t count, pfk_row out)
{
    if (map_float_row(formula, rows, count, out))
        return;
    double reals[PFK_MAP_ARGUMENTS];
    int64_t wholes[PFK_MAP_ARGUMENTS];
    bool whole = formula->whole && !pfk_is_float(out.dtype) && !pfk_is_float(rows[0].dtype);
    for (int64_t i = 0; i < out.length; i++) {
        for (size_t a = 0; a < count; a++)
            if (whole)
                wholes[a] = pfk_load_whole(rows[a], i);
            else if (i == 0 || rows[a].step)
                reals[a] = pfk_load(rows[a], i);
        if (whole)
            pfk_store_whole(out, i, formula->whole(wholes));
        else
            pfk_store(out, i, formula->real(reals));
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

/* Between float and double is spelt out, since every reference convolution does it three times. */
static void convert_row(pfk_row from, pfk_row to)
{
    if (from.dtype == PFK_F32 && to.dtype == PFK_F64)
        for (int64_t i = 0; i < to.length; i++)
            *(double *)(to.at + i * to.step) = *(const float *)(from.at + i * from.step);
    else if (from.dtype == PFK_F64 && to.dtype == PFK_F32)
        for (int64_t i = 0; i < to.length; i++)
            *(float *)(to.at + i * to.step) = (float)*(const double *)(from.at + i * from.step);
    else
        map_row(pfk_formula_named("cast"), &from, 1, to);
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
