/* Matrix products and convolutions on dense doubles, one row of the result at a time. */
#ifndef PFK_PRODUCTS_H
#define PFK_PRODUCTS_H

#include "cpu/reference/sliding.h"

/* out[columns] = a[depth] times b[depth][columns] */
void pfk_ref_matmul_row(const double *a, const double *b, double *out, int64_t depth, int64_t columns);

typedef struct {
    pfk_ref_axis height, width;
    int64_t groups, group_in, group_out; /* channels in each group */
    bool transposed;
    const double *x;      /* [batch][height][width][groups][group_in] */
    const double *filter; /* [kernel height][kernel width][groups][group_in][group_out] */
    double *out;          /* [batch][height][width][groups][group_out] */
} pfk_ref_conv;

/* `row` counts through the batch and the result's height. */
void pfk_ref_conv_row(const pfk_ref_conv *conv, int64_t row);

#endif
