/* Gauss-Jordan elimination, with partial pivoting. */
#include "cpu/reference/inverse.h"

#include <math.h>

bool pfk_ref_invert(double *rows, int64_t size)
{
    int64_t width = 2 * size;
    for (int64_t i = 0; i < size * size; i++)
        rows[i / size * width + size + i % size] = i / size == i % size;
    for (int64_t k = 0; k < size; k++) {
        double *own = rows + k * width, *best = own;
        for (double *row = own; row < rows + size * width; row += width)
            best = fabs(row[k]) > fabs(best[k]) ? row : best;
        double pivot = best[k];
        if (pivot == 0)
            return false;
        for (int64_t j = 0; j < width; j++) {
            double scaled = best[j] / pivot;
            best[j] = own[j];
            own[j] = scaled;
        }
        for (double *row = rows; row < rows + size * width; row += width)
            for (int64_t j = width; row != own && j-- > k;) /* row[k] changes last */
                row[j] -= row[k] * own[j];
    }
    return true;
}
