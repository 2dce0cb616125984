/* Reads and writes the elements of a tensor that index tensors pick. Every gather and scatter is one of
 * these. */
#ifndef PFK_SELECTION_H
#define PFK_SELECTION_H

#include "common/settings.h"

enum { PFK_SELECTION_INDICES = PFK_VIEW_RANK / 2 };

/* Like a view, but each element lies further on by what the indices say there. All views have one shape. */
typedef struct {
    pfk_view origin;
    int count;
    pfk_view indices[PFK_SELECTION_INDICES];
    int64_t sizes[PFK_SELECTION_INDICES], strides[PFK_SELECTION_INDICES]; /* of the axis that each indexes */
} pfk_selection;

/* Indexes `count` of x's axes from `axis` on. They give way to `shape`'s, to which the indices are broadcast.
 */
pfk_selection pfk_select(pfk_view x, int axis, const pfk_view *indices, int count, const pfk_view *shape);
/* Has the indices' shape, and indexes one axis. Along the others x is at least as long, or is repeated. */
pfk_selection pfk_select_along(pfk_view x, int axis, pfk_view indices);

/* A negative index counts from the end. The kernels stop at the first that is out of range, and return it. */
typedef struct {
    bool found;
    int64_t index, size;
} pfk_bad_index;

pfk_bad_index pfk_ref_take(const pfk_selection *from, pfk_view out);
/* Broadcasts the values, and puts them in order, so the last to be assigned to an element stays. */
pfk_bad_index pfk_ref_put(pfk_put_mode mode, pfk_view values, const pfk_selection *to);

#endif
