/* Seeded random numbers, which are the same on every machine. */
#ifndef PF_KIT_NOISE_H
#define PF_KIT_NOISE_H

#include "kit/inputs/generate.h"

/* Any state is a valid seed. */
typedef struct {
    uint64_t state;
} noise;

/* In (0, 1]. */
double noise_uniform(noise *source);
/* Fills an input by the recipe. `binary` forces INTEGERS_BINARY, and `largest` is the type of the model's
 * largest input. */
void fill_with_noise(pf_ctx *cx, const pf_tensor *tensor, const input_recipe *recipe, bool binary,
                     const pf_type *largest, noise *source);

#endif
