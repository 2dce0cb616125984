/* Conversions between double and the 16-bit floats, on every finite value and on both sides of every tie. */
#include "support/support.h"

#include <math.h>

static const struct {
    pf_dtype dtype;
    int fraction_bits, exponent_bias;
} FORMATS[] = {{PF_F16, 10, 15}, {PF_BF16, 7, 127}};

/* The value of a positive bit pattern by IEEE 754's definition. Infinity counts as the next power of two. */
static double value_of(unsigned bits, int format)
{
    unsigned unit = 1U << FORMATS[format].fraction_bits, exponent = bits / unit, fraction = bits % unit;
    return ldexp(exponent ? unit + fraction : 2 * fraction,
                 (int)exponent - FORMATS[format].exponent_bias - FORMATS[format].fraction_bits);
}

START_TEST(a_double_is_rounded_once_to_the_nearest_even)
{
    uint16_t stored;
    pf_tensor tensor = {pf_tensor_type(FORMATS[_i].dtype, 0, NULL), &stored};
    unsigned infinity = (2U * FORMATS[_i].exponent_bias + 1) << FORMATS[_i].fraction_bits, wrong = 0;
    for (unsigned bits = 0; bits < infinity; bits++) {
        double exact = value_of(bits, _i), tie = (exact + value_of(bits + 1, _i)) / 2;
        const double numbers[] = {exact, nextafter(tie, 0), tie, nextafter(tie, INFINITY), -exact, 1e300};
        const unsigned expected[] = {bits, bits, bits + bits % 2, bits + 1, bits | 0x8000, infinity};
        for (size_t i = 0; i < PF_COUNT(numbers); i++) {
            pf_put_float(host, &tensor, 0, numbers[i]);
            wrong += stored != expected[i];
        }
        stored = (uint16_t)bits;
        wrong += pf_get_float(host, &tensor, 0) != exact;
    }
    ck_assert_uint_eq(wrong, 0);
    pf_put_float(host, &tensor, 0, NAN);
    ck_assert(isnan(pf_get_float(host, &tensor, 0)));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_double_is_rounded_once_to_the_nearest_even, 0, PF_COUNT(FORMATS));
}
