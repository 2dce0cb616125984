/* Loads and stores of every numeric type. */
#include "cpu/reference/view.h"

#include <math.h>
#include <string.h>

bool pfk_is_float(pfk_dtype dtype)
{
    return dtype >= PFK_F16;
}

static float float_of_bits(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

static uint32_t bits_of_float(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* Both half-precision conversions let a float multiplication move the exponent, which handles subnormals. */
static float from_half(uint16_t half)
{
    uint32_t shifted = (uint32_t)(half & 0x7FFF) << 13;
    float size =
        (half & 0x7C00) == 0x7C00 ? float_of_bits(shifted | 0x7F800000) : float_of_bits(shifted) * 0x1p112F;
    return half & 0x8000 ? -size : size;
}

static uint16_t to_half(float number)
{
    float size = fabsf(number);
    uint32_t bits = isnan(size) ? 0x7E00 : 0x7C00;
    if (size < 65520) {
        float rounder =
            size < 0x1p-14F ? 0.5F : ldexpf(1, ilogbf(size) + 13); /* its last place is a half's */
        bits = bits_of_float((size + rounder - rounder) * 0x1p-112F) >> 13;
    }
    return (uint16_t)(bits | (signbit(number) ? 0x8000 : 0));
}

static uint16_t to_bfloat(float number)
{
    uint32_t bits = bits_of_float(number);
    return isnan(number) ? 0x7FC0 : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static int64_t to_whole(double number)
{
    return fabs(number) < 0x1p63 ? (int64_t)number : INT64_MIN;
}

double pfk_load(pfk_row row, int64_t i)
{
    const void *at = row.at + i * row.step;
    switch (row.dtype) {
    case PFK_F32:
        return *(const float *)at;
    case PFK_F64:
        return *(const double *)at;
    case PFK_F16:
        return from_half(*(const uint16_t *)at);
    case PFK_BF16:
        return float_of_bits((uint32_t)(*(const uint16_t *)at) << 16);
    case PFK_U64:
        return (double)*(const uint64_t *)at;
    default:
        return (double)pfk_load_whole(row, i);
    }
}

int64_t pfk_load_whole(pfk_row row, int64_t i)
{
    const void *at = row.at + i * row.step;
    switch (row.dtype) {
    case PFK_NOT_NUMERIC:
        return 0;
    case PFK_BOOL:
    case PFK_U8:
        return *(const uint8_t *)at;
    case PFK_I8:
        return *(const int8_t *)at;
    case PFK_I16:
        return *(const int16_t *)at;
    case PFK_U16:
        return *(const uint16_t *)at;
    case PFK_I32:
        return *(const int32_t *)at;
    case PFK_U32:
        return *(const uint32_t *)at;
    case PFK_I64:
    case PFK_U64:
        return *(const int64_t *)at;
    default:
        return to_whole(pfk_load(row, i));
    }
}

void pfk_store(pfk_row row, int64_t i, double number)
{
    void *at = row.at + i * row.step;
    if (row.dtype == PFK_F32)
        *(float *)at = (float)number;
    else if (row.dtype == PFK_F64)
        *(double *)at = number;
    else if (pfk_is_float(row.dtype))
        *(uint16_t *)at = row.dtype == PFK_F16 ? to_half((float)number) : to_bfloat((float)number);
    else
        pfk_store_whole(row, i, row.dtype == PFK_BOOL ? number != 0 : to_whole(number));
}

void pfk_store_whole(pfk_row row, int64_t i, int64_t number)
{
    void *at = row.at + i * row.step;
    if (pfk_is_float(row.dtype))
        pfk_store(row, i, (double)number);
    else if (row.dtype >= PFK_I64)
        *(int64_t *)at = number;
    else if (row.dtype >= PFK_I32)
        *(uint32_t *)at = (uint32_t)number;
    else if (row.dtype >= PFK_I16)
        *(uint16_t *)at = (uint16_t)number;
    else
        *(uint8_t *)at = row.dtype == PFK_BOOL ? number != 0 : (uint8_t)number;
}
