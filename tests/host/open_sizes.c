/* What `opt --input-shape` says of the dimensions that stay dynamic. */
#include "support/support.h"

START_TEST(each_cause_is_named_with_its_outputs)
{
    load_text(
        "%x = input {name = \"x\"} : f32[?]\n%free = input {name = \"free\"} : f32[?]\n"
        "%flag = input {name = \"flag\"} : bool[]\n%axis = constant [0] : i32[1]\n"
        "%found = nonzero(%x)\n%count = shape(%found)\n%filled = full(%axis, %count)\n"
        "%long = while(%flag, %x) block(%v) {\n  %more = concat(%v, %x, %axis)\n  yield(%flag, %more)\n}\n"
        "%strange = vendor.thing(%x) : f32[?]\n%unseen = vendor.sink(%strange) : f32[1]\n"
        "%sum = add(%long, %free)\noutput(%filled) {name = \"a\"}\noutput(%long) {name = \"b\"}\n"
        "output(%sum) {name = \"c\"}");
    outcome done = PASSFORGE("opt", "loaded.pfir", "-o", "out.pfir", "--input-shape", "x=3");
    ASSERT_EXIT(done, 0, "input free is f32[s0]: the input is dynamic; it reaches c\n");
    ASSERT_EXIT(done, 0, "nonzero found is i64[?,1]: its size depends on data; it reaches a\n");
    ASSERT_EXIT(done, 0, "while long is f32[?]: the loop changes its size; it reaches b, c\n");
    ASSERT_EXIT(done, 0, "strange is f32[?]: no plugin defines the op; it reaches no output\n");
    ck_assert(!strstr(done.err, "filled is"));
}
END_TEST

START_TEST(a_fixed_model_is_said_to_be)
{
    load_text("%x = input {name = \"x\"} : f32[?]\n%y = relu(%x)\noutput(%y) {name = \"y\"}");
    ASSERT_EXIT(PASSFORGE("opt", "loaded.pfir", "-o", "out.pfir", "--input-shape", "x=3"), 0,
                "every size is fixed");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, each_cause_is_named_with_its_outputs);
    tcase_add_test(tests, a_fixed_model_is_said_to_be);
}
