/* CUDA's float16 conversions, by the FP16 library. A __half is its bits. */
#include <fp16.h>

#define __half2float fp16_ieee_to_fp32_value
#define __float2half_rn fp16_ieee_from_fp32_value
#define __ushort_as_half(bits) (bits)
#define __half_as_ushort(half) (half)
