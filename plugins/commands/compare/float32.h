/* The loops over float32 elements that a comparison spends its time in. They use the running session's
 * threads. */
#ifndef COMPARE_FLOAT32_H
#define COMPARE_FLOAT32_H

#include <pf.h>

typedef struct {
    double least, most; /* of the expected elements that are finite; infinite if there is none */
    double gap;         /* the largest difference; infinite where infinities or NaNs do not match */
} extremes;

extremes float32_extremes(pf_ctx *cx, const float *expected, const float *actual, size_t count);

/* Copies each expected element that is within share * (its size + base) of the actual one. Returns whether
 * the two then have the same bits. */
bool float32_copy_if_near(pf_ctx *cx, const float *expected, float *actual, size_t count, float share,
                          float base);

#endif
