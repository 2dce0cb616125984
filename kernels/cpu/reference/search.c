/* Each of these walks its views row by row. */
#include "cpu/reference/search.h"

#include <math.h>
#include <string.h>

int64_t pfk_count_nonzero(pfk_view x)
{
    int64_t count = 0;
    for (int64_t row = 0, end = pfk_view_row_count(&x); row < end; row++) {
        pfk_row elements = pfk_view_row(&x, row);
        for (int64_t i = 0; i < elements.length; i++)
            count += pfk_load(elements, i) != 0;
    }
    return count;
}

void pfk_ref_nonzero(pfk_view x, int64_t *coordinates)
{
    for (int64_t row = 0, end = pfk_view_row_count(&x); row < end; row++) {
        pfk_row elements = pfk_view_row(&x, row);
        for (int64_t i = 0; i < elements.length; i++) {
            if (pfk_load(elements, i) == 0)
                continue;
            int64_t position = row * elements.length + i;
            for (int axis = x.rank; axis--; position /= x.dims[axis])
                coordinates[axis] = position % x.dims[axis];
            coordinates += x.rank;
        }
    }
}

void pfk_ref_masked_select(pfk_view x, pfk_view mask, void *out)
{
    char *next = out;
    for (int64_t row = 0, end = pfk_view_row_count(&x); row < end; row++) {
        pfk_row elements = pfk_view_row(&x, row), wanted = pfk_view_row(&mask, row);
        for (int64_t i = 0; i < elements.length; i++)
            if (pfk_load(wanted, i) != 0) {
                memcpy(next, elements.at + i * elements.step, (size_t)x.item_size);
                next += x.item_size;
            }
    }
}

static bool is_below(pfk_row a, int64_t i, pfk_row b, int64_t j)
{
    if (pfk_is_float(a.dtype) || pfk_is_float(b.dtype))
        return pfk_load(a, i) < pfk_load(b, j);
    return pfk_sort_key(a, i) < pfk_sort_key(b, j);
}

/* As in Paddle, whatever is not finite goes last, even minus infinity. */
void pfk_ref_search_sorted(bool right, pfk_row sorted, pfk_row values, pfk_row out)
{
    for (int64_t i = 0; i < values.length; i++) {
        int64_t high = sorted.length, low = isfinite(pfk_load(values, i)) ? 0 : high;
        while (low < high) {
            int64_t middle = low + (high - low) / 2;
            if (right ? !is_below(values, i, sorted, middle) : is_below(sorted, middle, values, i))
                low = middle + 1;
            else
                high = middle;
        }
        pfk_store_int(out, i, low);
    }
}

/* Sorts by each of the slices' elements in turn, the least significant first. */
static void sort_slices(const pfk_view *x, int64_t *order, pfk_sort_entry *entries)
{
    for (int64_t row = pfk_view_row_count(x); row--;) {
        pfk_row elements = pfk_view_row(x, row);
        for (int64_t i = 0; i < elements.length; i++)
            entries[i] = (pfk_sort_entry){pfk_sort_key(elements, order[i]), i};
        pfk_sort_stably(entries, elements.length);
        for (int64_t i = 0; i < elements.length; i++)
            entries[i].position = order[entries[i].position];
        for (int64_t i = 0; i < elements.length; i++)
            order[i] = entries[i].position;
    }
}

static bool slices_equal(const pfk_view *x, int64_t a, int64_t b)
{
    for (int64_t row = 0, end = pfk_view_row_count(x); row < end; row++) {
        pfk_row elements = pfk_view_row(x, row);
        if (pfk_sort_key(elements, a) != pfk_sort_key(elements, b))
            return false;
    }
    return true;
}

int64_t pfk_ref_group_equal(pfk_grouping grouping, pfk_view x, pfk_groups groups)
{
    int64_t slices = x.dims[x.rank - 1], count = 0, *order = groups.order, *group_of = groups.group_of;
    for (int64_t i = 0; i < slices; i++)
        order[i] = i;
    if (grouping != PFK_GROUP_NEIGHBOURS)
        sort_slices(&x, order, groups.entries);
    /* Until it is numbered, a group goes by its first member. */
    for (int64_t i = 0; i < slices; i++)
        group_of[order[i]] =
            i && slices_equal(&x, order[i - 1], order[i]) ? group_of[order[i - 1]] : order[i];
    for (int64_t i = 0; i < slices; i++) {
        int64_t slice = grouping == PFK_GROUP_SORTED ? order[i] : i, first = group_of[slice];
        if (slice == first) {
            groups.firsts[count] = first;
            groups.sizes[count] = 0;
        }
        group_of[slice] = slice == first ? count++ : group_of[first];
        groups.sizes[group_of[slice]]++;
    }
    return count;
}
