/* NumPy's legacy generator, `numpy.random.RandomState`, number for number. */
#ifndef GRAPHNET_NUMPY_RANDOM_H
#define GRAPHNET_NUMPY_RANDOM_H

#include <stdbool.h>
#include <stdint.h>

enum { TWISTER_WORDS = 624 };

typedef struct {
    uint32_t words[TWISTER_WORDS];
    int next;
    bool has_spare; /* normals come in pairs */
    double spare;
} numpy_random;

void numpy_seed(numpy_random *source, uint32_t seed);
/* In [0, 1). */
double numpy_fraction(numpy_random *source);
double numpy_normal(numpy_random *source);
/* From `low` through `high`. */
int64_t numpy_integer(numpy_random *source, int64_t low, int64_t high);

#endif
