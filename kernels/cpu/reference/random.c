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

double pfk_random_fraction(uint64_t *state)
{
    return (double)(next_bits(state) >> 11) * 0x1p-53;
}

void pfk_ref_uniform(uint64_t *state, double low, double high, pfk_row out)
{
    for (int64_t i = 0; i < out.length; i++) {
        pfk_store(out, i, low + (high - low) * pfk_random_fraction(state));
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
double pfk_random_normal(uint64_t *state)
{
    double radius = sqrt(-2 * log(1 - pfk_random_fraction(state)));
    return radius * cos(2 * M_PI * pfk_random_fraction(state));
}

void pfk_ref_gaussian(uint64_t *state, double mean, double deviation, pfk_row out)
{
    for (int64_t i = 0; i < out.length; i++)
        pfk_store(out, i, mean + deviation * pfk_random_normal(state));
}

double pfk_random_exponential(uint64_t *state)
{
    return -log(pfk_random_fraction(state) + 0x1p-54);
}

/* Marsaglia and Tsang's method. */
double pfk_random_gamma(uint64_t *state, double shape)
{
    if (!(shape > 0 && isfinite(shape)))
        return shape >= 0 ? shape : NAN;
    double boost = shape < 1 ? exp(-pfk_random_exponential(state) / shape) : 1,
           d = shape + (shape < 1) - 1.0 / 3;
    for (;;) {
        double x = pfk_random_normal(state), cube = pow(1 + x / sqrt(9 * d), 3);
        if (cube > 0 && -pfk_random_exponential(state) < x * x / 2 + d * (1 - cube + log(cube)))
            return d * cube * boost;
    }
}

/* Draws the median of the trials' uniform numbers, and goes on in the half that is still undecided. */
double pfk_random_binomial(uint64_t *state, double trials, double chance)
{
    double successes = 0;
    if (!isfinite(trials) || isnan(chance))
        return NAN;
    while (trials >= 1) {
        double rank = floor((trials + 1) / 2), below = pfk_random_gamma(state, rank);
        double median = below / (below + pfk_random_gamma(state, trials + 1 - rank));
        bool succeeds = median < chance;
        successes += succeeds ? rank : 0;
        trials = succeeds ? trials - rank : rank - 1;
        chance = succeeds ? (chance - median) / (1 - median) : chance / median;
    }
    return successes;
}

/* Ahrens and Dieter's method: draws when a late event happens, and counts the events before or after it. */
double pfk_random_poisson(uint64_t *state, double rate)
{
    double events = 0;
    if (!(rate >= 0 && isfinite(rate)))
        return NAN;
    while (rate > 0) {
        double count = ceil(rate * 7 / 8), time = pfk_random_gamma(state, count);
        if (time >= rate)
            return events + pfk_random_binomial(state, count - 1, rate / time);
        events += count;
        rate -= time;
    }
    return events;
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
        pfk_store(out, i, pfk_random_fraction(state) < chance ? 0 : pfk_load(x, i) * factor);
}
