/* Matmuls and convolutions on dense doubles or int64s, mostly one row of the result at a time. */
#ifndef PFK_CONV_MATMUL_H
#define PFK_CONV_MATMUL_H

#include "cpu/reference/sliding.h"

/* out[columns] = a[depth] times b[depth][columns] */
void pfk_ref_matmul_row(const double *a, const double *b, double *out, int64_t depth, int64_t columns);
void pfk_ref_int_matmul_row(const int64_t *a, const int64_t *b, int64_t *out, int64_t depth, int64_t columns);

/* Estimates the largest singular value of matrix[rows][columns] by power iteration, which updates u[rows] and
 * v[columns]. */
double pfk_ref_largest_singular_value(const double *matrix, int64_t rows, int64_t columns, double *u,
                                      double *v, int64_t iterations, double epsilon);

typedef struct {
    pfk_slide depth, height, width;
    int64_t groups, group_in, group_out; /* channels in each group */
    bool transposed;
    const double *x;      /* [batch][depth][height][width][groups][group_in] */
    const double *filter; /* [taps: depth, height, width][groups][group_in][group_out] */
    double *out;          /* [batch][depth][height][width][groups][group_out] */
} pfk_ref_conv;

/* `row` counts through the batch and the result's depth and height. */
void pfk_ref_conv_row(const pfk_ref_conv *conv, int64_t row);

#endif
