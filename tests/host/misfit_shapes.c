/* A model on which shape inference fails: what can still be done with it, and what cannot. */
#include "support/support.h"

#define CAUSE "op transpose (t): perm has 3 axes, and the input is f32[2,3]"

static void write_misfit(const char *perm)
{
    write_text("m.pfir", text_of("pfir 1\n%%x = input {name = \"x\"} : f32[2,3]\n%%r = relu(%%x)\n%%t = "
                                 "transpose(%%r) {perm = %s}\n"
                                 "%%y = exp(%%t)\noutput(%%y) {name = \"y\"}\n",
                                 perm));
}

START_TEST(it_is_inspected_copied_and_cut_with_a_warning)
{
    write_misfit("[0, 2, 1]");
    ASSERT_EXIT(PASSFORGE("inspect", "m.pfir"), 0, "warning: the model cannot run, because of " CAUSE);
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", "copy.pfir", "--passes", ""), 0, CAUSE);
    ASSERT_CONTAINS(read_text("copy.pfir"), "transpose(%r) {perm = [0, 2, 1]}");
    ASSERT_EXIT(PASSFORGE("decompose", "m.pfir", "-o", "parts", "--parts", "3"), 0, CAUSE);
    ASSERT_EXIT(PASSFORGE("extract", "m.pfir", "-o", "head.pfir", "--outputs", "r"), 0, CAUSE);
    ASSERT_DONE(PASSFORGE("run", "head.pfir"));
}
END_TEST

START_TEST(it_is_not_run_optimised_or_converted)
{
    write_misfit("[0, 2, 1]");
    ASSERT_EXIT(PASSFORGE("run", "m.pfir"), 1, CAUSE);
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", "out.pfir"), 1, CAUSE);
    ASSERT_EXIT(PASSFORGE("convert", "m.pfir", "-o", "out.json"), 1, CAUSE);
}
END_TEST

START_TEST(a_bad_attribute_is_still_an_error)
{
    write_misfit("[0, 0]");
    ASSERT_EXIT(PASSFORGE("inspect", "m.pfir"), 1, "op transpose (t)");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, it_is_inspected_copied_and_cut_with_a_warning);
    tcase_add_test(tests, it_is_not_run_optimised_or_converted);
    tcase_add_test(tests, a_bad_attribute_is_still_an_error);
}
