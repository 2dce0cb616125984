/* Simulated quantisation. It computes in float32, in Paddle's order, since the last bit can decide a level.
 */
#ifndef PFK_QUANTIZE_H
#define PFK_QUANTIZE_H

#include "common/settings.h"

/* The greatest of `least` and the magnitudes of x. */
float pfk_ref_abs_max(const float *x, int64_t count, float least);

/* In both, `out` may be x. */
void pfk_ref_quantize(pfk_levels levels, float scale, const float *x, float *out, int64_t count);
/* x * scale * second_scale / limit */
void pfk_ref_dequantize(float limit, float scale, float second_scale, const float *x, float *out,
                        int64_t count);

#endif
