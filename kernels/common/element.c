/* Loads and stores along a row. */
#include "common/element.h"

double pfk_load(pfk_row row, int64_t i)
{
    return load_real(row.at + i * row.step, row.dtype);
}

int64_t pfk_load_int(pfk_row row, int64_t i)
{
    return load_as_int64(row.at + i * row.step, row.dtype);
}

void pfk_store(pfk_row row, int64_t i, double number)
{
    store_real(row.at + i * row.step, row.dtype, number);
}

void pfk_store_int(pfk_row row, int64_t i, int64_t number)
{
    store_int64(row.at + i * row.step, row.dtype, number);
}

/* Gives the commonest types loops of their own. */
#define WITH_CONSTANT_TYPE(loop, row, ...)                        \
    ((row).dtype == PFK_F32    ? loop(PFK_F32, row, __VA_ARGS__)  \
     : (row).dtype == PFK_F64  ? loop(PFK_F64, row, __VA_ARGS__)  \
     : (row).dtype == PFK_BOOL ? loop(PFK_BOOL, row, __VA_ARGS__) \
                               : loop((row).dtype, row, __VA_ARGS__))

static inline __attribute__((always_inline)) void load_all(pfk_dtype dtype, pfk_row row, double *numbers,
                                                           int64_t step)
{
    for (int64_t i = 0; i < row.length; i++)
        numbers[i * step] = load_real(row.at + i * row.step, dtype);
}

static inline __attribute__((always_inline)) void store_all(pfk_dtype dtype, pfk_row row,
                                                            const double *numbers)
{
    for (int64_t i = 0; i < row.length; i++)
        store_real(row.at + i * row.step, dtype, numbers[i]);
}

void pfk_load_row(pfk_row row, double *numbers, int64_t step)
{
    WITH_CONSTANT_TYPE(load_all, row, numbers, step);
}

void pfk_store_row(pfk_row row, const double *numbers)
{
    WITH_CONSTANT_TYPE(store_all, row, numbers);
}
