/* GraphNet's tolerance levels. At level t a float passes if |result - baseline| <= atol + rtol * |baseline|.
 */
#include "score.h"

#include <float.h>
#include <math.h>

typedef struct {
    double absolute, relative;
} tolerance;

static double power_in_three_digits(double exponent)
{
    char digits[32];
    snprintf(digits, sizeof digits, "%.3g", pow(10, exponent));
    return strtod(digits, NULL);
}

static tolerance tolerance_at(pf_dtype dtype, int level)
{
    static const tolerance EXPONENTS[] = {
        [PF_F16] = {1, 0.6}, [PF_BF16] = {1, 0.3592}, [PF_F32] = {1, 1.1772}, [PF_F64] = {1.4, 1.4}};
    return (tolerance){power_in_three_digits(EXPONENTS[dtype].absolute * level),
                       power_in_three_digits(EXPONENTS[dtype].relative * level)};
}

static agreement compare_floats(pf_ctx *cx, const pf_tensor *baseline, const pf_tensor *result)
{
    agreement found = {STRICTEST_LEVEL};
    tolerance allowed = tolerance_at(result->type.dtype, found.level);
    size_t count = (size_t)pf_element_count(&result->type);
    for (size_t i = 0; i < count; i++) {
        double want = pf_get_float(cx, baseline, i), got = pf_get_float(cx, result, i);
        if (got == want)
            continue;
        if (!isfinite(got) || !isfinite(want))
            return (agreement){NO_LEVEL, found.error,
                               isnan(got) && isnan(want) ? "holds NaN, as the baseline's does"
                                                         : pf_text(cx, "holds %g in place of %g", got, want)};
        double error = fmin(fabs(got - want), DBL_MAX);
        found.error = fmax(found.error, error);
        while (found.level < NO_LEVEL && error > allowed.absolute + allowed.relative * fabs(want))
            allowed = tolerance_at(result->type.dtype, ++found.level);
    }
    return found;
}

static agreement compare_exactly(pf_ctx *cx, const pf_tensor *baseline, const pf_tensor *result)
{
    size_t size = pf_byte_count(&result->type);
    agreement found = {size && memcmp(baseline->data, result->data, size) != 0 ? NO_LEVEL : STRICTEST_LEVEL};
    for (size_t i = 0; pf_is_integer(result->type.dtype) && i < (size_t)pf_element_count(&result->type); i++)
        found.error = fmax(found.error, fabs(pf_get_float(cx, result, i) - pf_get_float(cx, baseline, i)));
    return found;
}

agreement compare_output(pf_ctx *cx, const pf_tensor *baseline, const pf_tensor *result)
{
    pf_tensor wanted = *baseline;
    pf_type plain = pf_tensor_type(result->type.dtype, result->type.rank, result->type.dims);
    if (plain.dtype == PF_BF16 && wanted.type.dtype == PF_U16) /* as a .npy file holds it */
        wanted.type.dtype = PF_BF16;
    const char *want = pf_type_text(cx, wanted.type), *got = pf_type_text(cx, plain);
    if (strcmp(want, got) != 0)
        return (agreement){NO_LEVEL, 0, pf_text(cx, "is %s, not %s", got, want)};
    return (pf_is_float(plain.dtype) ? compare_floats : compare_exactly)(cx, &wanted, result);
}
