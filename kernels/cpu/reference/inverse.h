/* The inverse of a square matrix. */
#ifndef PFK_INVERSE_H
#define PFK_INVERSE_H

#include <stdbool.h>
#include <stdint.h>

/* `rows` is [size][2 * size], with the matrix in its left half. The inverse is left in its right half. False
 * if the matrix is singular. */
bool pfk_ref_invert(double *rows, int64_t size);

#endif
