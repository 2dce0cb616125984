/* Walks a selection beside a plain view, a whole row at a time where the indices do not change along it. */
#include "cpu/reference/selection.h"

#include "common/totals.h"

#include <string.h>

pfk_selection pfk_select(pfk_view x, int axis, const pfk_view *indices, int count, const pfk_view *shape)
{
    pfk_selection made = {.origin = x, .count = count};
    made.origin.rank = axis;
    for (int i = 0; i < shape->rank; i++)
        made.origin = pfk_view_repeat(made.origin, made.origin.rank, shape->dims[i]);
    for (int i = axis + count; i < x.rank; i++) {
        made.origin.dims[made.origin.rank] = x.dims[i];
        made.origin.strides[made.origin.rank++] = x.strides[i];
    }
    for (int i = 0; i < count; i++) {
        pfk_view index = indices[i];
        for (int after = axis + count; after < x.rank; after++)
            index = pfk_view_repeat(index, index.rank, 1);
        made.indices[i] = pfk_view_broadcast(index, &made.origin);
        made.sizes[i] = x.dims[axis + i];
        made.strides[i] = x.strides[axis + i];
    }
    return made;
}

pfk_selection pfk_select_along(pfk_view x, int axis, pfk_view indices)
{
    pfk_selection made = {pfk_view_broadcast(x, &indices), 1, {indices}, {x.dims[axis]}, {x.strides[axis]}};
    made.origin.strides[axis] = 0;
    return made;
}

static void assign_row(pfk_row from, pfk_row to, int64_t item_size)
{
    if (from.dtype == to.dtype && from.step == item_size && to.step == item_size)
        memcpy(to.at, from.at, (size_t)(to.length * item_size));
    else
        for (int64_t i = 0; i < to.length; i++)
            if (from.dtype == to.dtype)
                memcpy(to.at + i * to.step, from.at + i * from.step, (size_t)item_size);
            else if (pfk_is_float(from.dtype))
                pfk_store(to, i, pfk_load(from, i));
            else
                pfk_store_int(to, i, pfk_load_int(from, i));
}

static void put_row(pfk_put_mode mode, pfk_row from, pfk_row to, int64_t item_size)
{
    if (mode == PFK_PUT_ASSIGN)
        assign_row(from, to, item_size);
    else if (pfk_is_float(to.dtype))
        for (int64_t i = 0; i < to.length; i++)
            pfk_store(to, i, combine_reals(mode, pfk_load(to, i), pfk_load(from, i)));
    else
        for (int64_t i = 0; i < to.length; i++)
            pfk_store_int(to, i,
                          combine_integers(mode, to.dtype, pfk_load_int(to, i), pfk_load_int(from, i)));
}

static pfk_row part_of_row(pfk_row row, int64_t start, int64_t length)
{
    return (pfk_row){row.at + start * row.step, row.step, length, row.dtype};
}

static pfk_bad_index walk(const pfk_selection *selection, pfk_view plain, bool taking, pfk_put_mode mode)
{
    enum { ORIGIN, PLAIN, INDICES };
    int count = INDICES + selection->count;
    pfk_view views[INDICES + PFK_SELECTION_INDICES] = {selection->origin,
                                                       pfk_view_broadcast(plain, &selection->origin)};
    memcpy(&views[INDICES], selection->indices, (size_t)selection->count * sizeof *views);
    pfk_view_merge_axes(views, (size_t)count);
    int last = views[ORIGIN].rank - 1;
    int64_t run = views[ORIGIN].dims[last];
    for (int v = INDICES; v < count; v++)
        run = views[v].strides[last] ? 1 : run;

    pfk_row rows[INDICES + PFK_SELECTION_INDICES] = {0};
    for (int64_t row = 0, end = pfk_view_row_count(&views[ORIGIN]); row < end; row++) {
        for (int v = 0; v < count; v++)
            rows[v] = pfk_view_row(&views[v], row);
        for (int64_t at = 0; at < rows[ORIGIN].length; at += run) {
            pfk_row picked = part_of_row(rows[ORIGIN], at, run), other = part_of_row(rows[PLAIN], at, run);
            for (int i = 0; i < selection->count; i++) {
                int64_t index = pfk_load_int(rows[INDICES + i], at), size = selection->sizes[i];
                if (index < -size || index >= size)
                    return (pfk_bad_index){true, index, size};
                picked.at += (index < 0 ? index + size : index) * selection->strides[i];
            }
            put_row(mode, taking ? picked : other, taking ? other : picked, selection->origin.item_size);
        }
    }
    return (pfk_bad_index){0};
}

pfk_bad_index pfk_ref_take(const pfk_selection *from, pfk_view out)
{
    return walk(from, out, true, PFK_PUT_ASSIGN);
}

pfk_bad_index pfk_ref_put(pfk_put_mode mode, pfk_view values, const pfk_selection *to)
{
    return walk(to, values, false, mode);
}
