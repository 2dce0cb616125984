/* The discrete Fourier transform, of any length. */
#ifndef PFK_FOURIER_H
#define PFK_FOURIER_H

#include <stdbool.h>
#include <stdint.h>

enum { PFK_FOURIER_WORKSPACE = 3 };

/* Transforms a dense [before][length][after] array in place, along its middle axis, without scaling.
 * `workspace` holds PFK_FOURIER_WORKSPACE times `length` numbers. */
void pfk_ref_fourier(double _Complex *data, int64_t before, int64_t length, int64_t after, bool forward,
                     double _Complex *workspace);

#endif
