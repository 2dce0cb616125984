/* Reading and writing single elements of any numeric type. */
#include "base/api.h"
#include "ir/graph.h"

#include <fp16.h>
#include <math.h>

/* A bfloat16 is the upper half of a float. */
static double widen(uint16_t bits, pf_dtype dtype)
{
    return dtype == PF_F16 ? fp16_ieee_to_fp32_value(bits) : fp32_from_bits((uint32_t)bits << 16);
}

/* Rounds to odd: an inexact result has its last bit set. Rounding that again to 16 bits gives what rounding
 * the double once would. */
static float round_to_odd(double number)
{
    float nearest = (float)number;
    uint32_t toward_zero = fp32_to_bits(nearest) - (fabsf(nearest) > fabs(number));
    return fp32_from_bits(toward_zero | (nearest != number));
}

static uint16_t narrow(double number, pf_dtype dtype)
{
    if (isnan(number))
        return 0x7FFF;
    float single = round_to_odd(number);
    uint32_t bits = fp32_to_bits(single);
    return dtype == PF_F16 ? fp16_ieee_from_fp32_value(single)
                           : (uint16_t)((bits + 0x7FFF + (bits >> 16 & 1)) >> 16);
}

static int64_t truncate_float(double number)
{
    return number >= -0x1p63 && number < 0x1p63 ? (int64_t)number : INT64_MIN;
}

static bool has_element(pf_ctx *cx, const pf_tensor *tensor, size_t i)
{
    if (!pf_is_float(tensor->type.dtype) && !pf_is_integer(tensor->type.dtype))
        pf_fail(cx, "cannot compute with elements of type %s",
                pf_dtype_name(pf_dtype_name(tensor->type.dtype) ? tensor->type.dtype : PF_NO_DTYPE));
    else if (!tensor->data || pf_element_count(&tensor->type) < 0 ||
             i >= (size_t)pf_element_count(&tensor->type))
        pf_fail(cx, "asked for element %zu of %s", i, pf_type_text(cx, tensor->type));
    else
        return true;
    return false;
}

double sdk_get_float(pf_ctx *cx, const pf_tensor *tensor, size_t i)
{
    pf_dtype dtype = tensor->type.dtype;
    if (!has_element(cx, tensor, i))
        return 0;
    if (dtype == PF_F32)
        return ((const float *)tensor->data)[i];
    if (dtype == PF_F64)
        return ((const double *)tensor->data)[i];
    if (pf_is_float(dtype))
        return widen(((const uint16_t *)tensor->data)[i], dtype);
    return dtype == PF_U64 ? (double)((const uint64_t *)tensor->data)[i] : (double)sdk_get_int(cx, tensor, i);
}

int64_t sdk_get_int(pf_ctx *cx, const pf_tensor *tensor, size_t i)
{
    if (!has_element(cx, tensor, i))
        return 0;
    switch (tensor->type.dtype) {
    case PF_BOOL:
        return ((const uint8_t *)tensor->data)[i] != 0;
    case PF_U8:
        return ((const uint8_t *)tensor->data)[i];
    case PF_I8:
        return ((const int8_t *)tensor->data)[i];
    case PF_I16:
        return ((const int16_t *)tensor->data)[i];
    case PF_U16:
        return ((const uint16_t *)tensor->data)[i];
    case PF_I32:
        return ((const int32_t *)tensor->data)[i];
    case PF_U32:
        return ((const uint32_t *)tensor->data)[i];
    case PF_I64:
    case PF_U64:
        return ((const int64_t *)tensor->data)[i];
    default:
        return truncate_float(sdk_get_float(cx, tensor, i));
    }
}

void sdk_put_float(pf_ctx *cx, const pf_tensor *tensor, size_t i, double number)
{
    pf_dtype dtype = tensor->type.dtype;
    if (!has_element(cx, tensor, i))
        return;
    if (dtype == PF_F32)
        ((float *)tensor->data)[i] = (float)number;
    else if (dtype == PF_F64)
        ((double *)tensor->data)[i] = number;
    else if (pf_is_float(dtype))
        ((uint16_t *)tensor->data)[i] = narrow(number, dtype);
    else if (dtype == PF_U64 && number >= 0x1p63 && number < 0x1p64)
        ((uint64_t *)tensor->data)[i] = (uint64_t)number;
    else
        sdk_put_int(cx, tensor, i, dtype == PF_BOOL ? number != 0 : truncate_float(number));
}

void sdk_put_int(pf_ctx *cx, const pf_tensor *tensor, size_t i, int64_t number)
{
    pf_dtype dtype = tensor->type.dtype;
    if (pf_is_float(dtype)) {
        sdk_put_float(cx, tensor, i, (double)number);
    } else if (has_element(cx, tensor, i)) {
        int64_t stored = dtype == PF_BOOL ? number != 0 : number;
        /* Little-endian, as every model file is, so the low bytes come first. */
        memcpy((char *)tensor->data + i * pf_dtype_size(dtype), &stored, pf_dtype_size(dtype));
    }
}
