/* Random tensors. The same state gives the same numbers, and each kernel moves it on. */
#ifndef PFK_RANDOM_H
#define PFK_RANDOM_H

#include "common/view.h"

/* One number of each distribution. A fraction is below 1, and an exponential number is above 0. */
double pfk_random_fraction(uint64_t *state);
double pfk_random_normal(uint64_t *state);
double pfk_random_exponential(uint64_t *state);
double pfk_random_gamma(uint64_t *state, double shape);
double pfk_random_binomial(uint64_t *state, double trials, double chance);
double pfk_random_poisson(uint64_t *state, double rate);

/* Both leave `high` itself out. For integers it must be above `low`. */
void pfk_ref_uniform(uint64_t *state, double low, double high, pfk_row out);
void pfk_ref_random_integers(uint64_t *state, int64_t low, int64_t high, pfk_row out);

void pfk_ref_gaussian(uint64_t *state, double mean, double deviation, pfk_row out);
void pfk_ref_random_permutation(uint64_t *state, pfk_row out);
/* Each element becomes 0 by that chance, and is otherwise multiplied by `factor`. */
void pfk_ref_dropout(uint64_t *state, double chance, double factor, pfk_row x, pfk_row out);

#endif
