/* Kernels that find elements: those that are not zero, the distinct ones, and places in sorted rows. */
#ifndef PFK_SEARCH_H
#define PFK_SEARCH_H

#include "cpu/reference/sort.h"

/* These three need views of rank 1 or more. */
int64_t pfk_count_nonzero(pfk_view x);
/* Writes x.rank coordinates for each. */
void pfk_ref_nonzero(pfk_view x, int64_t *coordinates);
/* The mask has x's shape, and `out` is dense. */
void pfk_ref_masked_select(pfk_view x, pfk_view mask, void *out);

/* How many of the sorted elements are below each value, or with `right`, not above it. */
void pfk_ref_search_sorted(bool right, pfk_row sorted, pfk_row values, pfk_row out);

typedef enum {
    PFK_GROUP_SORTED,     /* groups are numbered by their value */
    PFK_GROUP_AS_MET,     /* or by their first member */
    PFK_GROUP_NEIGHBOURS, /* and may be only runs */
} pfk_grouping;

/* Each array has an entry for every slice. */
typedef struct {
    int64_t *firsts, *sizes; /* for each group */
    int64_t *group_of;       /* for each slice */
    int64_t *order;          /* workspace, as is the next */
    pfk_sort_entry *entries;
} pfk_groups;

/* Groups equal slices along x's last axis, and returns the number of groups. */
int64_t pfk_ref_group_equal(pfk_grouping grouping, pfk_view x, pfk_groups groups);

#endif
