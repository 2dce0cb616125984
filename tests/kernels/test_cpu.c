/* The choice of instruction set. */
#include <stdlib.h>

#include "harness.h"

static const char *best_under(const char *limit)
{
    setenv("PASSFORGE_ISA", limit, 1);
    const pfk_isa *isa = pfk_isa_best();
    unsetenv("PASSFORGE_ISA");
    return isa ? pfk_isa_name(isa) : "none";
}

START_TEST(the_environment_sets_a_ceiling)
{
    const char *up_to_avx2 = pfk_isa_find("avx2") ? "avx2" : "baseline";
    const char *widest = pfk_isa_find("avx512") ? "avx512" : up_to_avx2;
    ck_assert_str_eq(best_under("baseline"), "baseline");
    ck_assert_str_eq(best_under("avx2"), up_to_avx2);
    ck_assert_str_eq(best_under("avx512"), widest);
    ck_assert_str_eq(best_under(""), widest);
}
END_TEST

START_TEST(an_unknown_name_is_refused)
{
    ck_assert_str_eq(best_under("avx3"), "none");
    ck_assert_ptr_null(pfk_isa_find("avx3"));
}
END_TEST

void add_cpu_tests(TCase *tests)
{
    tcase_add_test(tests, the_environment_sets_a_ceiling);
    tcase_add_test(tests, an_unknown_name_is_refused);
}
