/* All are drawn from SplitMix64. */
#include "cpu/reference/random.h"

#include <math.h>

static uint64_t next_bits(uint64_t *state)
{
    uint64_t bits = *state += 0x9E3779B97F4A7C15;
    bits = (bits ^ bits >> 30) * 0xBF58476D1CE4E5B9;
    bits = (bits ^ bits >> 27) * 0x94D049BB133111EB;
    return bits ^ bits >> 31;
}

static double next_fraction(uint64_t *state)
{
    return (double)(next_bits(state) >> 11) * 0x1p-53;
}

void pfk_ref_uniform(uint64_t *state, double low, double high, pfk_row out)
{
    for (int64_t i = 0; i < out.length; i++) {
        pfk_store(out, i, low + (high - low) * next_fraction(state));
        if (low < high && pfk_load(out, i) >= high) /* by rounding */
            pfk_store(out, i, low);
    }
}

void pfk_ref_random_integers(uint64_t *state, int64_t low, int64_t high, pfk_row out)
{
    for (int64_t i = 0; i < out.length; i++)
        pfk_store_int(out, i, (int64_t)((uint64_t)low + next_bits(state) % ((uint64_t)high - (uint64_t)low)));
}

/* Box and Muller's method. */
void pfk_ref_gaussian(uint64_t *state, double mean, double deviation, pfk_row out)
{
    const double turn = 2 * acos(-1);
    for (int64_t i = 0; i < out.length; i++) {
        double radius = sqrt(-2 * log(1 - next_fraction(state)));
        pfk_store(out, i, mean + deviation * radius * cos(turn * next_fraction(state)));
    }
}

/* Each number in turn takes a random place, and what was there moves to the end. */
void pfk_ref_random_permutation(uint64_t *state, pfk_row out)
{
    for (int64_t i = 0; i < out.length; i++) {
        int64_t place = (int64_t)(next_bits(state) % (uint64_t)(i + 1));
        if (place < i)
            pfk_store_int(out, i, pfk_load_int(out, place));
        pfk_store_int(out, place, i);
    }
}

void pfk_ref_dropout(uint64_t *state, double chance, double factor, pfk_row x, pfk_row out)
{
    for (int64_t i = 0; i < out.length; i++)
        pfk_store(out, i, next_fraction(state) < chance ? 0 : pfk_load(x, i) * factor);
}
