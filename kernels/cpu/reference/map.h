/* Kernels that make each element of the result from one element of each argument. */
#ifndef PFK_MAP_H
#define PFK_MAP_H

#include "common/view.h"

enum { PFK_MAP_ARGUMENTS = 7 };

typedef struct {
    const char *name;
    int id; /* as common/formulas.h numbers them */
    /* Either may be NULL. `integer` is used where the result and the first argument are integers. */
    double (*real)(const double *a);
    int64_t (*integer)(const int64_t *a);
} pfk_formula;

/* formulas.c. NULL if there is none. */
const pfk_formula *pfk_formula_named(const char *name);

/* Arguments are broadcast to the result, which may be one of them. */
void pfk_ref_map(const pfk_formula *formula, const pfk_view *arguments, size_t count, pfk_view out);
/* Broadcasts, and converts as a cast does. Types that are not numeric must be the same. */
void pfk_ref_copy(pfk_view from, pfk_view to);

#endif
