/* Loads and stores along a row. */
#include "common/element.h"

double pfk_load(pfk_row row, int64_t i)
{
    return load_real(row.at + i * row.step, row.dtype);
}

int64_t pfk_load_whole(pfk_row row, int64_t i)
{
    return load_whole(row.at + i * row.step, row.dtype);
}

void pfk_store(pfk_row row, int64_t i, double number)
{
    store_real(row.at + i * row.step, row.dtype, number);
}

void pfk_store_whole(pfk_row row, int64_t i, int64_t number)
{
    store_whole(row.at + i * row.step, row.dtype, number);
}
