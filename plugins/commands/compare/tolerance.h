/* When two tensors agree. */
#ifndef COMPARE_TOLERANCE_H
#define COMPARE_TOLERANCE_H

#include "kit/inputs/noise.h"

/* How far an element may be off, as a share of its size, and still count as rounding. */
#define ROUNDING 1e-5

typedef struct {
    double error;     /* the largest difference; infinite where types, infinities or NaNs do not match */
    double bound;     /* how far rounding may take the expected tensor; 0 for anything but floats */
    double magnitude; /* its largest finite absolute value */
    bool informative; /* expected is neither zero nor saturated, and the error is within the relative bound */
    bool above_floor; /* informative, and larger than the floor of its bound */
    bool tolerated;   /* the error is beyond the default bound */
} difference;

/* As pf_compare. */
pf_difference compare_tensors(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual);

/* In the calls below, `tolerance` is the relative bound for floats, or NaN for each type's default. */
difference measure(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double tolerance);
/* Whether two matrices have the same rows, to within `bound`, in any order. */
bool have_same_rows(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double bound);

/* Gives each element of `actual` that is off only by rounding the value that `expected` has. Returns whether
 * the two are then equal. */
bool undo_rounding(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double tolerance);
/* Moves floats at random, by about `share` of their size. Integral values are taken to be exact, and are left
 * alone. */
void perturb(pf_ctx *cx, const pf_tensor *tensor, double share, double tolerance, noise *source);

#endif
