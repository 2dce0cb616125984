/* `verify` finds inputs that take each side of a branch. */
#include "support/support.h"

#define FLOATS "%x = input {name = \"x\"} : f32[?,8]\n"
#define COUNT "%n = input {name = \"n\"} : i64[1]\n"
#define MEAN_ABOVE(limit) \
    "%m = mean_all(%x) %limit = constant [" limit "] : f32[]\n%c = greater_than(%m, %limit)\n"
#define OUT "\noutput(%y) {name = \"y\"}"

static const char *branching(const char *condition, const char *rare)
{
    return text_of("pfir 1\n"
                   "%s%s%%y = if(%%c) block() { %%rare = %s(%%x) yield(%%rare) }\n"
                   "block() { %%usual = tanh(%%x) yield(%%usual) }%s",
                   FLOATS, condition, rare, OUT);
}

static outcome verify(const char *a, const char *b)
{
    write_text("a.pfir", a);
    write_text("b.pfir", b);
    return PASSFORGE("verify", "a.pfir", "b.pfir");
}

/* None holds on any of the usual noise. */
static const char *const CONDITIONS[] = {
    MEAN_ABOVE("300"),
    "%1 = square(%x) %m = mean_all(%1) %limit = constant [1e-4] : f32[]\n%c = less_than(%m, %limit)\n",
    "%m = mean_all(%x) %low = constant [-41] : f32[]\n%high = constant [-40] : f32[]\n"
    "%1 = less_equal(%m, %low) %2 = greater_equal(%m, %high) %3 = logical_or(%1, %2) %c = logical_not(%3)\n",
    "%limit = constant [90] : f32[1]\n%1 = greater_than(%x, %limit) %c = all(%1)\n",
    COUNT "%code = constant [417] : i64[1]\n%c = equal(%n, %code)\n",
    COUNT "%m = mean_all(%x) %limit = constant [20] : f32[]\n%code = constant [-9] : i64[1]\n"
          "%1 = greater_than(%m, %limit) %2 = less_than(%n, %code) %c = logical_and(%1, %2)\n",
    "%1 = shape64(%x) %0 = constant [0] : i64[1]\n%2 = gather(%1, %0, %0) %many = constant [37] : i64[1]\n"
    "%c = equal(%2, %many)\n",
};

START_TEST(a_rare_side_is_reached_by_real_inputs)
{
    const char *sound = branching(CONDITIONS[_i], "sin");
    ASSERT_EXIT(verify(sound, branching(CONDITIONS[_i], "cos")), 1, "inner value rare is off by");
    ASSERT_EXIT(verify(sound, sound), 0, "verify: agree");
}
END_TEST

static const char *nested(const char *rare)
{
    return text_of(
        "pfir 1\n%s%%y = if(%%c) block() {\n%%code = constant [50] : i64[1]\n%%d = greater_than(%%n, "
        "%%code)\n"
        "%%z = if(%%d) block() { %%rare = %s(%%x) yield(%%rare) } block() { yield(%%x) }\nyield(%%z)\n"
        "} block() { yield(%%x) }%s",
        FLOATS COUNT MEAN_ABOVE("30"), rare, OUT);
}

START_TEST(so_is_a_branch_within_a_branch)
{
    ASSERT_EXIT(verify(nested("sin"), nested("cos")), 1, "inner value rare is off by");
}
END_TEST

START_TEST(given_inputs_are_steered_too)
{
    const char *start = "pfir 1\n%x = input {name = \"x\"} : f32[?,3,?,?]\n" MEAN_ABOVE(
        "300") "%y = if(%c) block() { %rare = ";
    const char *end = "(%x) yield(%rare) } block() { yield(%x) }" OUT;
    write_text("a.pfir", text_of("%ssin%s", start, end));
    write_text("b.pfir", text_of("%scos%s", start, end));
    ASSERT_EXIT(PASSFORGE("verify", "a.pfir", "b.pfir", "--input", "x=" EXAMPLE "/x.npy"), 1,
                "inner value rare is off by");
}
END_TEST

START_TEST(a_threshold_that_has_moved_is_found_either_way)
{
    const char *low = branching(MEAN_ABOVE("30"), "sin"), *high = branching(MEAN_ABOVE("30.5"), "sin");
    ASSERT_EXIT(verify(low, high), 1, "inner value c is off by");
    ASSERT_EXIT(verify(high, low), 1, "inner value c is off by");
    ASSERT_EXIT(verify(branching(COUNT "%k = constant [70] : i64[1]\n%c = greater_than(%n, %k)\n", "sin"),
                       branching(COUNT "%k = constant [70] : i64[1]\n%c = greater_equal(%n, %k)\n", "sin")),
                1, "inner value c is off by");
}
END_TEST

#define OUT_OF_REACH \
    "%1 = tanh(%x) %m = mean_all(%1) %limit = constant [2] : f32[]\n%c = greater_than(%m, %limit)\n"

START_TEST(a_side_that_the_second_model_has_lost_is_missed)
{
    const char *straight = "pfir 1\n" FLOATS "%y = tanh(%x)" OUT;
    ASSERT_EXIT(verify(branching(MEAN_ABOVE("300"), "sin"), straight), 1, "output y is off by");
    ASSERT_EXIT(verify(branching(OUT_OF_REACH, "sin"), straight), 3, "only the first model has");
    ASSERT_EXIT(verify(branching(OUT_OF_REACH, "tanh"), straight), 0, "verify: agree");
}
END_TEST

START_TEST(a_branch_may_become_a_selection)
{
    ASSERT_EXIT(verify(branching(OUT_OF_REACH, "sin"),
                       "pfir 1\n" FLOATS OUT_OF_REACH "%2 = sin(%x) %y = where(%c, %2, %1)" OUT),
                0, "verify: agree");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_rare_side_is_reached_by_real_inputs, 0, PF_COUNT(CONDITIONS));
    tcase_add_test(tests, so_is_a_branch_within_a_branch);
    tcase_add_test(tests, given_inputs_are_steered_too);
    tcase_add_test(tests, a_threshold_that_has_moved_is_found_either_way);
    tcase_add_test(tests, a_side_that_the_second_model_has_lost_is_missed);
    tcase_add_test(tests, a_branch_may_become_a_selection);
}
