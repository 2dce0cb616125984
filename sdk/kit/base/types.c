#include "kit/base/types.h"

bool types_compatible(const pf_type *a, const pf_type *b)
{
    bool compatible = a->kind == b->kind && (a->dtype == b->dtype || !a->dtype || !b->dtype);
    if (a->kind != PF_TENSOR || a->rank == PF_UNKNOWN || b->rank == PF_UNKNOWN)
        return compatible;
    for (int axis = 0; axis < a->rank && axis < b->rank; axis++)
        compatible &= a->dims[axis] == b->dims[axis] || a->dims[axis] < 0 || b->dims[axis] < 0;
    return compatible && a->rank == b->rank;
}

static bool same_label(const char *a, const char *b)
{
    return a && b ? strcmp(a, b) == 0 : a == b;
}

bool types_identical(const pf_type *a, const pf_type *b)
{
    return a->kind == b->kind && a->dtype == b->dtype && a->rank == b->rank &&
           same_label(a->layout, b->layout) && same_label(a->device, b->device) &&
           (a->rank <= 0 || memcmp(a->dims, b->dims, (size_t)a->rank * sizeof *a->dims) == 0);
}
