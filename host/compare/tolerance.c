/* Errors are measured against a whole tensor's magnitude, as docs/verify.md says. */
#include "compare/tolerance.h"

#include "base/api.h"
#include "base/sort.h"
#include "ir/graph.h"

#include <float.h>
#include <math.h>

typedef struct {
    double relative, floor;
} tolerance;

static tolerance tolerance_of(pf_dtype dtype)
{
    switch (dtype) {
    case PF_BF16:
        return (tolerance){1.6e-2, 1e-6};
    case PF_F16:
        return (tolerance){2e-3, 1e-6};
    case PF_F32:
        return (tolerance){1e-4, 1e-7};
    case PF_F64:
        return (tolerance){1e-10, 0};
    default:
        return (tolerance){0, 0};
    }
}

static inline double element(pf_ctx *cx, const pf_tensor *tensor, size_t i)
{
    return tensor->type.dtype == PF_F32 ? ((const float *)tensor->data)[i] : pf_get_float(cx, tensor, i);
}

static inline void set_element(pf_ctx *cx, const pf_tensor *tensor, size_t i, double number)
{
    if (tensor->type.dtype == PF_F32)
        ((float *)tensor->data)[i] = (float)number;
    else
        pf_put_float(cx, tensor, i, number);
}

static size_t count_of(const pf_tensor *tensor)
{
    return (size_t)pf_element_count(&tensor->type);
}

static bool is_numeric(const pf_tensor *tensor)
{
    return pf_is_float(tensor->type.dtype) || pf_is_integer(tensor->type.dtype);
}

static double largest_gap(pf_ctx *cx, const pf_tensor *a, const pf_tensor *b, size_t first_a, size_t first_b,
                          size_t count)
{
    double largest = 0;
    for (size_t i = 0; i < count; i++) {
        double p = element(cx, a, first_a + i), q = element(cx, b, first_b + i), gap = fabs(p - q);
        if (!(gap <= largest) && p != q && !(isnan(p) && isnan(q)))
            largest = isnan(gap) ? INFINITY : gap;
    }
    return largest;
}

static double distance_between(pf_ctx *cx, const pf_tensor *a, const pf_tensor *b)
{
    if (!types_compatible(&a->type, &b->type))
        return INFINITY;
    if (memcmp(a->data, b->data, pf_byte_count(&a->type)) == 0)
        return 0;
    if (!is_numeric(a))
        return INFINITY;
    /* Integers may differ by less than a double can show. */
    return fmax(pf_is_integer(a->type.dtype), largest_gap(cx, a, b, 0, 0, count_of(a)));
}

difference measure(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    size_t count = count_of(expected);
    difference found = {.error = distance_between(cx, expected, actual), .telling = count > 0};
    if (!is_numeric(expected))
        return found;
    double least = INFINITY, most = -INFINITY;
    for (size_t i = 0; i < count; i++) {
        double number = element(cx, expected, i);
        least = number < least && number >= -DBL_MAX ? number : least;
        most = number > most && number <= DBL_MAX ? number : most;
    }
    tolerance allowed = tolerance_of(expected->type.dtype);
    found.magnitude = fmax(0, fmax(-least, most));
    double relative = allowed.relative * found.magnitude;
    double limit = count > 1 ? round(most) : copysign(1, most); /* a lone number may well be whole */
    bool saturated =
        pf_is_float(expected->type.dtype) && most - least <= relative && fabs(most - limit) <= relative;
    found.bound = relative + allowed.floor;
    found.telling = found.magnitude > 0 && !saturated && found.error <= relative;
    return found;
}

pf_difference sdk_compare(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    if (pf_element_count(&expected->type) < 0 || pf_element_count(&actual->type) < 0 || !expected->data ||
        !actual->data)
        return pf_fail(cx, "only tensors with elements can be compared"), (pf_difference){INFINITY};
    difference found = measure(cx, expected, actual);
    return (pf_difference){found.error, found.bound, found.magnitude};
}

bool have_same_rows(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double bound)
{
    enum { MOST_ROWS = 4096 };
    const pf_type *type = &expected->type;
    if (type->rank < 2 || !pf_is_float(type->dtype) || !count_of(expected) ||
        !types_compatible(type, &actual->type))
        return false;
    size_t width = (size_t)type->dims[type->rank - 1], rows = count_of(expected) / width;
    bool taken[MOST_ROWS] = {false};
    for (size_t row = 0; row < rows && rows <= MOST_ROWS; row++) {
        size_t other = 0;
        while (other < rows &&
               (taken[other] || largest_gap(cx, expected, actual, row * width, other * width, width) > bound))
            other++;
        if (other == rows)
            return false;
        taken[other] = true;
    }
    return rows <= MOST_ROWS;
}

/* An element near zero is what is left of larger terms, and carries their rounding. The lower quartile of a
 * sample stands for those: the largest would let a mask's -1e9 excuse anything. */
static double modest_size(pf_ctx *cx, const pf_tensor *tensor)
{
    enum { SAMPLES = 251 };
    double sizes[SAMPLES];
    size_t count = count_of(tensor), step = (count / SAMPLES + 1) | 1, kept = 0;
    for (size_t i = 0; i < count; i += step) {
        double size = fabs(element(cx, tensor, i));
        if (isfinite(size) && size != floor(size))
            sizes[kept++] = size;
    }
    sort_doubles(sizes, kept);
    return kept ? sizes[kept / 4] : 0;
}

/* Scales a share that is meant for float32. */
static double share_for(pf_dtype dtype, double share)
{
    return share * tolerance_of(dtype).relative / tolerance_of(PF_F32).relative *
           (pf_dtype_size(dtype) < sizeof(float) ? 5 : 1); /* their bounds are only two roundings wide */
}

void undo_rounding(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    if (!pf_is_float(expected->type.dtype))
        return;
    double share = share_for(expected->type.dtype, ROUNDING), modest = modest_size(cx, expected);
    for (size_t i = 0, count = count_of(expected); i < count; i++) {
        double wanted = element(cx, expected, i), got = element(cx, actual, i);
        set_element(cx, actual, i, fabs(wanted - got) < share * (fabs(wanted) + modest) ? wanted : got);
    }
}

void nudge(pf_ctx *cx, const pf_tensor *tensor, double share, noise *source)
{
    if (!pf_is_float(tensor->type.dtype))
        return;
    double reach = share_for(tensor->type.dtype, share), modest = modest_size(cx, tensor);
    for (size_t i = 0, count = count_of(tensor); i < count; i++) {
        double number = element(cx, tensor, i);
        if (number != floor(number))
            set_element(cx, tensor, i,
                        number + reach * (fabs(number) + modest) * (2 * noise_uniform(source) - 1));
    }
}
