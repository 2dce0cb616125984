/* Which kernels `verify` trusts: tuned ones to agree, and reference ones to differ. */
#include "support/support.h"

#include <stdlib.h>

#define X "pfir 1\n%x = input {name = \"x\"} : f32[?,64]\n"
#define OUT "\noutput(%y) {name = \"y\"}"

static outcome verify(const char *a, const char *b)
{
    write_text("a.pfir", a);
    write_text("b.pfir", b);
    return PASSFORGE("verify", "a.pfir", "b.pfir", "--plugin-path", PLUGIN_DIR);
}

/* Summed in float32, 2^30 swallows the middle terms; the reference kernel sums in float64. */
#define CANCELLING                                                                                        \
    "pfir 1\n%x = input {name = \"x\"} : f32[8,1]\n%big = constant [0, 0, 0, 0, 0, 0, 0, 0] : f32[8,1]\n" \
    "%one = constant [1] : f32[1]\n%1 = scale(%big, %one) {bias = 1073741824}\n"                          \
    "%axis = constant [1] : i32[1]\n%row = concat(%1, %1, %x, %x, %1, %1, %axis)\n"

START_TEST(a_tuned_kernels_rounding_is_no_difference)
{
    const char *product = CANCELLING "%w = weight [1, 1, 1, 0, -1, -1] : f32[6,1]\n%y = matmul(%row, %w)" OUT;
    write_text("a.pfir", product);
    ASSERT_EXIT(PASSFORGE("verify", "a.pfir", "a.pfir", "--device", "cpu"), 1, "output y is off by");
    ASSERT_EXIT(verify(product, "pfir 1\n%x = input {name = \"x\"} : f32[8,1]\n%y = assign(%x)" OUT), 0,
                "verify: agree");
}
END_TEST

/* The plugin's softmax ignores its axis, so on that kernel the two would agree. */
START_TEST(a_kernel_from_another_plugin_hides_nothing)
{
    setenv("FAULTY_OP", "softmax", 1);
    ASSERT_EXIT(verify(X "%y = softmax(%x) {axis = 0}" OUT, X "%y = softmax(%x) {axis = 1}" OUT), 1,
                "output y is off by");
}
END_TEST

/* The pipeline would spoil both alike. */
START_TEST(no_pass_runs_on_the_original)
{
    write_text("a.pfir", X "%k = constant [2] : f32[1]\n%y = scale(%x, %k)" OUT);
    write_text("steps.json", "{\"pipeline\": 1, \"steps\": [\"misscale\"]}");
    ASSERT_EXIT(
        PASSFORGE("verify", "a.pfir", "a.pfir", "--pipeline", "steps.json", "--plugin-path", PLUGIN_DIR), 1,
        "output y is off by");
}
END_TEST

START_TEST(a_devices_fusions_can_be_verified)
{
    ASSERT_EXIT(PASSFORGE("opt", EXAMPLE, "-o", "fused.pfir", "--pipeline", "cpu", "--verify"), 0,
                "verify: agree");
    ASSERT_CONTAINS(read_text("fused.pfir"), "cpu.conv");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_tuned_kernels_rounding_is_no_difference);
    tcase_add_test(tests, a_kernel_from_another_plugin_hides_nothing);
    tcase_add_test(tests, no_pass_runs_on_the_original);
    tcase_add_test(tests, a_devices_fusions_can_be_verified);
}
