/* Errors are measured against a whole tensor's magnitude, as docs/verify.md says. */
#include "tolerance.h"

#include "float32.h"
#include "kit/base/sort.h"
#include "kit/base/types.h"

#include <float.h>
#include <math.h>

typedef struct {
    double relative, floor;
} bounds;

static bounds default_bounds(pf_dtype dtype)
{
    switch (dtype) {
    case PF_BF16:
        return (bounds){1.6e-2, 1e-6};
    case PF_F16:
        return (bounds){2e-3, 1e-6};
    case PF_F32:
        return (bounds){1e-4, 1e-7};
    case PF_F64:
        return (bounds){1e-10, 0};
    default:
        return (bounds){0, 0};
    }
}

/* A tolerance below the default shrinks the floor and the allowance for rounding in proportion. */
static double tightening(pf_dtype dtype, double tolerance)
{
    return tolerance < default_bounds(dtype).relative ? tolerance / default_bounds(dtype).relative : 1;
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

static extremes extremes_of(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    size_t count = count_of(expected);
    bool comparable = types_compatible(&expected->type, &actual->type);
    if (comparable && expected->type.dtype == PF_F32)
        return float32_extremes(cx, expected->data, actual->data, count);
    extremes found = {INFINITY, -INFINITY, INFINITY};
    if (comparable && memcmp(expected->data, actual->data, pf_byte_count(&expected->type)) == 0)
        found.gap = 0;
    else if (comparable && is_numeric(expected)) /* integers may differ by less than a double can show */
        found.gap = fmax(pf_is_integer(expected->type.dtype), largest_gap(cx, expected, actual, 0, 0, count));
    for (size_t i = 0; is_numeric(expected) && i < count; i++) {
        double number = element(cx, expected, i);
        found.least = number < found.least && number >= -DBL_MAX ? number : found.least;
        found.most = number > found.most && number <= DBL_MAX ? number : found.most;
    }
    return found;
}

difference measure(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double tolerance)
{
    size_t count = count_of(expected);
    pf_dtype dtype = expected->type.dtype;
    extremes range = extremes_of(cx, expected, actual);
    difference found = {.error = range.gap, .informative = count > 0};
    if (!is_numeric(expected))
        return found;
    bounds usual = default_bounds(dtype);
    found.magnitude = fmax(0, fmax(-range.least, range.most));
    double rounding = usual.relative * found.magnitude, floor = usual.floor * tightening(dtype, tolerance);
    double relative = pf_is_float(dtype) && !isnan(tolerance) ? tolerance * found.magnitude : rounding;
    double limit =
        count > 1
            ? round(range.most)
            : copysign(1, range.most); /* a single integral number is not saturated, unless it is 1 or -1 */
    bool saturated =
        pf_is_float(dtype) && range.most - range.least <= rounding && fabs(range.most - limit) <= rounding;
    found.bound = relative + floor;
    found.informative = found.magnitude > 0 && !saturated && found.error <= relative;
    found.above_floor = found.informative && found.magnitude > rounding + floor;
    found.tolerated = found.error > rounding + usual.floor;
    return found;
}

pf_difference compare_tensors(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual)
{
    if (pf_element_count(&expected->type) < 0 || pf_element_count(&actual->type) < 0 || !expected->data ||
        !actual->data)
        return pf_fail(cx, "only tensors with elements can be compared"), (pf_difference){INFINITY};
    difference found = measure(cx, expected, actual, NAN);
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

/* An element near zero comes from the cancellation of larger terms, and carries their rounding error. The
 * lower quartile of a sample estimates those terms; with the maximum, a mask's -1e9 would excuse any error.
 */
static double lower_quartile(pf_ctx *cx, const pf_tensor *tensor)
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
static double share_for(pf_dtype dtype, double share, double tolerance)
{
    return share * tightening(dtype, tolerance) * default_bounds(dtype).relative /
           default_bounds(PF_F32).relative *
           (pf_dtype_size(dtype) < sizeof(float) ? 5 : 1); /* their bounds are only two roundings wide */
}

bool undo_rounding(pf_ctx *cx, const pf_tensor *expected, const pf_tensor *actual, double tolerance)
{
    if (!pf_is_float(expected->type.dtype))
        return false;
    double share = share_for(expected->type.dtype, ROUNDING, tolerance),
           quartile = lower_quartile(cx, expected);
    if (expected->type.dtype == PF_F32)
        return float32_copy_if_near(cx, expected->data, actual->data, count_of(expected), (float)share,
                                    (float)quartile);
    for (size_t i = 0, count = count_of(expected); i < count; i++) {
        double wanted = element(cx, expected, i), got = element(cx, actual, i);
        set_element(cx, actual, i, fabs(wanted - got) < share * (fabs(wanted) + quartile) ? wanted : got);
    }
    return memcmp(expected->data, actual->data, pf_byte_count(&expected->type)) == 0;
}

void perturb(pf_ctx *cx, const pf_tensor *tensor, double share, double tolerance, noise *source)
{
    if (!pf_is_float(tensor->type.dtype))
        return;
    double reach = share_for(tensor->type.dtype, share, tolerance), quartile = lower_quartile(cx, tensor);
    for (size_t i = 0, count = count_of(tensor); i < count; i++) {
        double number = element(cx, tensor, i);
        if (number != floor(number))
            set_element(cx, tensor, i,
                        number + reach * (fabs(number) + quartile) * (2 * noise_uniform(source) - 1));
    }
}
