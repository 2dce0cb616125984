/* Errors are measured against a whole tensor's magnitude, as docs/verify.md says. */
#include "cli/tolerance.h"

#include "ir/graph.h"

#include <math.h>

static double element(pf_ctx *cx, const pf_tensor *tensor, size_t i)
{
    return tensor->type.dtype == PF_F32 ? ((const float *)tensor->data)[i] : pf_get_float(cx, tensor, i);
}

static bool is_numeric(const pf_tensor *tensor)
{
    return pf_is_float(tensor->type.dtype) || pf_is_integer(tensor->type.dtype);
}

double magnitude_of(pf_ctx *cx, const pf_tensor *tensor)
{
    double largest = 0;
    for (size_t i = 0, count = (size_t)pf_element_count(&tensor->type); is_numeric(tensor) && i < count;
         i++) {
        double size = fabs(element(cx, tensor, i));
        largest = size > largest && isfinite(size) ? size : largest;
    }
    return largest;
}

double distance_between(pf_ctx *cx, const pf_tensor *a, const pf_tensor *b)
{
    if (!types_compatible(&a->type, &b->type))
        return INFINITY;
    if (memcmp(a->data, b->data, pf_byte_count(&a->type)) == 0)
        return 0;
    if (!is_numeric(a))
        return INFINITY;
    double largest = pf_is_integer(a->type.dtype); /* integers may differ by less than a double can show */
    for (size_t i = 0, count = (size_t)pf_element_count(&a->type); i < count; i++) {
        double p = element(cx, a, i), q = element(cx, b, i), gap = fabs(p - q);
        if (p != q && !(isnan(p) && isnan(q)) && !(gap <= largest))
            largest = isnan(gap) ? INFINITY : gap;
    }
    return largest;
}

double rounding_bound(pf_dtype dtype, double magnitude)
{
    switch (dtype) {
    case PF_BF16:
        return 1.6e-2 * magnitude + 1e-6;
    case PF_F16:
        return 2e-3 * magnitude + 1e-6;
    case PF_F32:
        return 1e-4 * magnitude + 1e-7;
    case PF_F64:
        return 1e-10 * magnitude;
    default:
        return 0;
    }
}
