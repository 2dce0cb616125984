/* The Mersenne Twister MT19937, with the polar method for normals and masked rejection for integers. */
#include "numpy_random.h"

#include <math.h>

void numpy_seed(numpy_random *source, uint32_t seed)
{
    *source = (numpy_random){.words = {seed}, .next = TWISTER_WORDS};
    for (uint32_t i = 1; i < TWISTER_WORDS; i++)
        source->words[i] = 1812433253U * (source->words[i - 1] ^ source->words[i - 1] >> 30) + i;
}

static void twist(uint32_t *words)
{
    enum { MIDDLE = 397 };
    for (int i = 0; i < TWISTER_WORDS; i++) {
        uint32_t joined = (words[i] & 0x80000000U) | (words[(i + 1) % TWISTER_WORDS] & 0x7FFFFFFFU);
        words[i] = words[(i + MIDDLE) % TWISTER_WORDS] ^ joined >> 1 ^ (joined & 1) * 0x9908B0DFU;
    }
}

static uint32_t next_word(numpy_random *source)
{
    if (source->next == TWISTER_WORDS) {
        twist(source->words);
        source->next = 0;
    }
    uint32_t word = source->words[source->next++];
    word ^= word >> 11;
    word ^= word << 7 & 0x9D2C5680U;
    word ^= word << 15 & 0xEFC60000U;
    return word ^ word >> 18;
}

double numpy_fraction(numpy_random *source)
{
    uint64_t high = next_word(source) >> 5;
    return (double)(high << 26 | next_word(source) >> 6) * 0x1p-53;
}

double numpy_normal(numpy_random *source)
{
    source->has_spare = !source->has_spare;
    if (!source->has_spare)
        return source->spare;
    double x, y, square;
    do {
        x = 2 * numpy_fraction(source) - 1;
        y = 2 * numpy_fraction(source) - 1;
        square = x * x + y * y;
    } while (square >= 1 || square == 0);
    double factor = sqrt(-2 * log(square) / square);
    source->spare = factor * x;
    return factor * y;
}

int64_t numpy_integer(numpy_random *source, int64_t low, int64_t high)
{
    uint64_t range = (uint64_t)high - (uint64_t)low, offset;
    if (!range)
        return low;
    do {
        offset = next_word(source);
        if (range > UINT32_MAX)
            offset = offset << 32 | next_word(source);
        offset &= UINT64_MAX >> __builtin_clzll(range);
    } while (offset > range);
    return (int64_t)((uint64_t)low + offset);
}
