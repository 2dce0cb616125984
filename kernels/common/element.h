/* Loads and stores of every numeric type. Stores convert as a cast does. */
#ifndef PFK_ELEMENT_H
#define PFK_ELEMENT_H

#include "common/view.h"

#include <fp16.h>
#include <math.h>
#include <string.h>

#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

PFK_ANYWHERE float float_of_bits(uint32_t bits)
{
    float number;
    memcpy(&number, &bits, sizeof number);
    return number;
}

PFK_ANYWHERE uint32_t bits_of_float(float number)
{
    uint32_t bits;
    memcpy(&bits, &number, sizeof bits);
    return bits;
}

/* Code for a GPU converts float16 with CUDA's intrinsics, and code for a CPU with the FP16 library. */
PFK_ANYWHERE float from_half(uint16_t bits)
{
#ifdef __CUDA_ARCH__
    return __half2float(__ushort_as_half(bits));
#else
    return fp16_ieee_to_fp32_value(bits);
#endif
}

PFK_ANYWHERE uint16_t to_half(float number)
{
#ifdef __CUDA_ARCH__
    return __half_as_ushort(__float2half_rn(number));
#else
    return fp16_ieee_from_fp32_value(number);
#endif
}

/* A bfloat16 is the upper half of a float, rounded to the nearest even. */
PFK_ANYWHERE uint16_t to_bfloat(float number)
{
    uint32_t bits = bits_of_float(number);
    return isnan(number) ? 0x7FC0 : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

PFK_ANYWHERE int64_t to_int64(double number)
{
    return fabs(number) < 0x1p63 ? (int64_t)number : INT64_MIN;
}

/* What does not fit becomes the lowest int32 or int64 before it is narrowed, as in Paddle on x86. */
PFK_ANYWHERE int64_t cast_to_integer(double number, pfk_dtype dtype)
{
    if (dtype == PFK_BOOL)
        return number != 0;
    if (dtype == PFK_U64 && number >= 0x1p63 && number < 0x1p64)
        return (int64_t)(uint64_t)number;
    return dtype <= PFK_I32 && !(fabs(number) < 0x1p31) ? INT32_MIN : to_int64(number);
}

PFK_ANYWHERE int64_t load_integer(const void *at, pfk_dtype dtype)
{
    switch (dtype) {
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
        return 0;
    }
}

PFK_ANYWHERE double load_real(const void *at, pfk_dtype dtype)
{
    switch (dtype) {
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
        return (double)load_integer(at, dtype);
    }
}

PFK_ANYWHERE int64_t load_as_int64(const void *at, pfk_dtype dtype)
{
    return pfk_is_float(dtype) ? to_int64(load_real(at, dtype)) : load_integer(at, dtype);
}

/* Sort keys compare as the elements do. A NaN counts as larger than any number. */
PFK_ANYWHERE int64_t real_sort_key(double number)
{
    double size = fabs(number);
    int64_t bits;
    memcpy(&bits, &size, sizeof bits);
    return isnan(number) ? INT64_MAX : number < 0 ? -bits : bits;
}

PFK_ANYWHERE int64_t sort_key(const void *at, pfk_dtype dtype)
{
    return pfk_is_float(dtype) ? real_sort_key(load_real(at, dtype))
                               : load_integer(at, dtype) ^ (dtype == PFK_U64 ? INT64_MIN : 0);
}

PFK_ANYWHERE void store_integer(void *at, pfk_dtype dtype, int64_t number)
{
    if (dtype >= PFK_I64)
        *(int64_t *)at = number;
    else if (dtype >= PFK_I32)
        *(uint32_t *)at = (uint32_t)number;
    else if (dtype >= PFK_I16)
        *(uint16_t *)at = (uint16_t)number;
    else
        *(uint8_t *)at = dtype == PFK_BOOL ? number != 0 : (uint8_t)number;
}

PFK_ANYWHERE void store_real(void *at, pfk_dtype dtype, double number)
{
    if (dtype == PFK_F32)
        *(float *)at = (float)number;
    else if (dtype == PFK_F64)
        *(double *)at = number;
    else if (pfk_is_float(dtype))
        *(uint16_t *)at = dtype == PFK_F16 ? to_half((float)number) : to_bfloat((float)number);
    else
        store_integer(at, dtype, cast_to_integer(number, dtype));
}

PFK_ANYWHERE void store_int64(void *at, pfk_dtype dtype, int64_t number)
{
    if (pfk_is_float(dtype))
        store_real(at, dtype, (double)number);
    else
        store_integer(at, dtype, number);
}

#endif
