/* Sorts the elements of a row. A NaN counts as larger than any number. */
#ifndef PFK_SORT_H
#define PFK_SORT_H

#include "common/view.h"

/* Keys compare as the elements do. */
typedef struct {
    int64_t key, position;
} pfk_sort_entry;

int64_t pfk_sort_key(pfk_row row, int64_t i);
void pfk_sort_entries_of(pfk_row row, bool descending, pfk_sort_entry *entries);

/* Equal keys keep the order of their positions. */
void pfk_sort_stably(pfk_sort_entry *entries, int64_t count);

/* Paddle leaves the order of equal keys to std::sort, std::partial_sort and std::nth_element. These three
 * make the moves that the GNU library's do, so that ties fall the same way. */
void pfk_sort(pfk_sort_entry *entries, int64_t count);
/* Puts the `wanted` smallest first, in order. */
void pfk_sort_smallest(pfk_sort_entry *entries, int64_t count, int64_t wanted);
/* Puts at `place` what sorting would, with no larger key before it and no smaller one after it. */
void pfk_sort_around(pfk_sort_entry *entries, int64_t count, int64_t place);

#endif
