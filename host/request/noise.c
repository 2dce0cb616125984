/* Seeded random inputs, and what to try when a model does not take them. */
#include "request/inputs.h"

#include <math.h>

/* SplitMix64. */
double noise_uniform(noise *source)
{
    uint64_t bits = source->state += 0x9e3779b97f4a7c15U;
    bits = (bits ^ (bits >> 30)) * 0xbf58476d1ce4e5b9U;
    bits = (bits ^ (bits >> 27)) * 0x94d049bb133111ebU;
    return (double)(((bits ^ (bits >> 31)) >> 11) + 1) * 0x1p-53;
}

static double noise_normal(noise *source)
{
    double radius = sqrt(-2 * log(noise_uniform(source)));
    return radius * cos(2 * M_PI * noise_uniform(source));
}

static double last_size(const pf_type *type, int from_end)
{
    return type->rank > from_end ? (double)type->dims[type->rank - 1 - from_end] : 1;
}

static double whole_number(integer_style style, const pf_type *largest, noise *source)
{
    enum { MOST = 7 };
    switch (style) {
    case BITS:
        return noise_uniform(source) > 0.5;
    case SEVERAL:
        return ceil(MOST * noise_uniform(source));
    case ALL_ONE:
        return 1;
    case ALL_ZERO:
        return 0;
    default:
        return last_size(largest, 0);
    }
}

/* A few numbers for each image, beside images, are likely to be its size or scale. */
static bool is_hint(const pf_type *type, const pf_type *largest)
{
    return largest->rank >= 4 && type->rank <= 2 && last_size(type, 0) <= 4;
}

void fill_with_noise(pf_ctx *cx, const pf_tensor *tensor, const recipe *how, bool narrow,
                     const pf_type *largest, noise *source)
{
    const pf_type *type = &tensor->type;
    bool floats = pf_is_float(type->dtype);
    hint_style hints = is_hint(type, largest) && (floats || how->hints == SIZES) ? how->hints : NO_HINTS;
    integer_style integers = narrow || type->dtype == PF_BOOL ? BITS : how->integers;
    for (size_t i = 0; i < (size_t)pf_element_count(type) && !pf_check(cx); i++) {
        int column = hints ? (int)(i % (size_t)last_size(type, 0)) : 0;
        double number = hints == SIZES && type->dtype != PF_BOOL && !narrow
                            ? (column < 2 ? last_size(largest, 1 - column) : 1)
                        : hints == ONES ? 1 + noise_uniform(source) / 2
                        : floats        ? how->mean + how->spread * noise_normal(source)
                                        : whole_number(integers, largest, source);
        pf_put_float(cx, tensor, i, number);
    }
}

/* The next input after `narrowed` that holds integers, counted from 1; or 0. */
static size_t next_integer_input(pf_ctx *cx, port_list inputs, size_t narrowed)
{
    while (narrowed < inputs.len)
        if (pf_is_integer(pf_type_of(cx, inputs.at[narrowed++].value).dtype))
            return narrowed;
    return 0;
}

bool next_fallback(pf_ctx *cx, recipe *how)
{
    enum { OTHER_SIZES = 3 };
    port_list inputs = ports_of(cx, "input");
    bool has_integers = next_integer_input(cx, inputs, 0);
    if (how->integers == SEVERAL && (how->narrowed = next_integer_input(cx, inputs, how->narrowed)))
        return true;
    if (has_integers && how->integers != AS_LONG_AS_DATA) {
        how->integers = how->integers == SEVERAL ? BITS : how->integers == BITS ? ALL_ONE : how->integers + 1;
        return true;
    }
    how->integers = SEVERAL;
    if (how->oblong) {
        how->oblong = false;
        return true;
    }
    if (how->round > 0 || how->all_sequences)
        return false;
    how->all_sequences = how->sizes_skipped == OTHER_SIZES;
    how->sizes_skipped = how->all_sequences ? 0 : how->sizes_skipped + 1;
    return true;
}
