/* When two tensors agree. */
#ifndef HOST_TOLERANCE_H
#define HOST_TOLERANCE_H

#include "request/inputs.h"

/* How far an element may be off, as a share of its size, and pass for a rounded copy. */
#define ROUNDING 1e-5

typedef struct {
    double error;     /* the largest difference; infinite where types, infinities or NaNs do not match */
    double bound;     /* how far rounding may take the expected tensor; 0 for anything but floats */
    double magnitude; /* its largest finite absolute value */
    bool telling;     /* it is neither zero nor saturated, and the other is close even without the floor */
    bool clear;       /* telling, and above the floor */
    bool tolerated;   /* the error is beyond the default bound */
} difference;

/* In all these, `tolerance` is the relative bound for floats, or NaN for each type's default. */
difference measure(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double tolerance);
/* Whether two matrices have the same rows, to within `bound`, in any order. */
bool have_same_rows(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double bound);

/* Gives each element of `actual` that is off only by rounding the value that `expected` has. Returns whether
 * the two are then equal. */
bool undo_rounding(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double tolerance);
/* Moves floats at random, by about `share` of their size. Whole numbers are taken to be exact. */
void nudge(pf_ctx *cx, const pf_tensor *tensor, double share, double tolerance, noise *source);

#endif
