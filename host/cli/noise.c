/* Seeded random inputs. */
#include "cli/inputs.h"

#include <math.h>

/* SplitMix64, scaled into (0, 1]. */
static double uniform(noise *source)
{
    uint64_t bits = source->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return (double)(((bits ^ (bits >> 31)) >> 11) + 1) * 0x1p-53;
}

double noise_normal(noise *source)
{
    double radius = sqrt(-2 * log(uniform(source)));
    return radius * cos(2 * M_PI * uniform(source));
}

void fill_with_noise(pf_ctx *cx, const pf_tensor *tensor, noise *source)
{
    size_t count = (size_t)pf_element_count(&tensor->type);
    for (size_t i = 0; i < count && !pf_check(cx); i++)
        pf_put_float(cx, tensor, i,
                     pf_is_float(tensor->type.dtype) ? noise_normal(source) : uniform(source) > 0.5);
}
