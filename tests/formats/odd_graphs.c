/* Graphs that a format cannot hold as they are. None may become a file that means something else. */
#include "support/support.h"

#define X "pfir 1\n%x = input {name = \"x\"} : f32[2]\n"

START_TEST(what_cannot_be_said_is_refused)
{
    static const char *const BAD[][3] = {
        {X "%a = exp(%x)\noutput(%a) {name = \"y\"}\noutput(%x) {name = \"y\"}\n", "out.pdmodel",
         "two different outputs are named 'y'"},
        {X "output(%x) {name = \"fetch\"}\n", "out.pdmodel", "an output cannot be named 'fetch'"},
        {X "output(%x) {name = \"@EMPTY@\"}\n", "out.pdmodel", "an output cannot be named '@EMPTY@'"},
        {"pfir 1\n%x = input {name = \"feed\"} : f32[2]\noutput(%x) {name = \"y\"}\n", "out.pdmodel",
         "an input cannot be named 'feed'"},
        {X "%u = undefined : f32[2]\n%y = add(%x, %u)\noutput(%y) {name = \"y\"}\n", "out.pdmodel",
         "reads a value that no op sets"},
    };
    for (size_t i = 0; i < PF_COUNT(BAD); i++) {
        write_text("m.pfir", BAD[i][0]);
        ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", BAD[i][1], "--passes", ""), 1, BAD[i][2]);
        ck_assert(!exists(BAD[i][1]));
    }
}
END_TEST

START_TEST(one_value_may_be_fetched_twice)
{
    write_text("m.pfir",
               X "%a = exp(%x)\n%b = assign(%a)\noutput(%a) {name = \"y\"}\noutput(%b) {name = \"y\"}\n");
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", "out.pdmodel", "--passes", ""));
}
END_TEST

START_TEST(an_inner_value_leaves_paddle_its_list_of_fetches)
{
    write_text("m.pfir", X "%fetch = relu(%x)\n%y = exp(%fetch)\noutput(%y) {name = \"y\"}\n");
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", "out.pdmodel", "--passes", ""));
    pf_load(host, "out.pdmodel", NULL);
    ASSERT_CONTAINS(graph_text(), PF_INVENTED_NAME "0 = relu");
}
END_TEST

START_TEST(one_number_is_not_spread_over_a_large_tensor)
{
    write_text(
        "m.json",
        "{\"base_code\":{\"magic\":\"pir\",\"version\":1},\"program\":{\"regions\":[{\"blocks\":[{\"ops\":["
        "{\"#\":\"1.assign_value\",\"I\":[],\"O\":[{\"%\":1,\"TT\":{\"#\":\"0.t_dtensor\"}}],\"A\":["
        "{\"N\":\"shape\",\"AT\":{\"#\":\"1.a_intarray\",\"D\":[1000,1000]}},"
        "{\"N\":\"dtype\",\"AT\":{\"#\":\"1.a_dtype\",\"D\":\"float32\"}},"
        "{\"N\":\"values\",\"AT\":{\"#\":\"0.a_f32\",\"D\":1.0}}]}]}]}]}}");
    ASSERT_EXIT(PASSFORGE("inspect", "m.json"), 1, "its values are not a list");
}
END_TEST

START_TEST(a_number_that_a_constant_cannot_hold_is_refused)
{
    static const char *const BAD[] = {"[1, 256] : u8[2]", "[1, 2147483648] : i32[2]", "[1, 0.5] : i64[2]",
                                      "[1, 1e30] : i64[2]"};
    write_text("m.pfir", text_of("pfir 1\n%%c = constant %s\noutput(%%c) {name = \"y\"}\n", BAD[_i]));
    ASSERT_EXIT(PASSFORGE("inspect", "m.pfir"), 1, "element 1 does not fit");
}
END_TEST

START_TEST(sorting_excuses_no_malformed_op)
{
    write_text("m.pfir", "pfir 1\n"
                         "%y = if(%f) : f32[2] block {\n"
                         "%c = constant [1, 2] : f32[2]\n"
                         "%t = transpose(%c) {perm = [0, 1, 1]} : f32[2]\n"
                         "yield(%t)\n"
                         "} block {\nyield(%x)\n}\n"
                         "%f = input {name = \"f\"} : bool[]\n"
                         "%x = input {name = \"x\"} : f32[2]\n"
                         "output(%y) {name = \"y\"}\n");
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--passes", "toposort"), 1, "op transpose");
}
END_TEST

START_TEST(sizes_folded_into_a_branch_are_read_back)
{
    write_text("m.pfir",
               "pfir 1 {pir_version = 4, legacy_version = 2006000}\n" /* so that no target refuses it */
               "%x = input {name = \"x\"} : f32[2]\n"
               "%f = input {name = \"f\"} : bool[1]\n"
               "%five = constant [5] : i32[1]\n"
               "%length = shape(%x)\n"
               "%extra = subtract(%length, %five)\n"
               "%y = if(%f) block {\n%more = tile(%x, %extra)\nyield(%more)\n} block {\nyield(%x)\n}\n"
               "output(%y) {name = \"y\"}\n");
    const char *path = (const char *[]){"out.pfir", "out.json", "out.pdmodel"}[_i];
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", path, "--input-shape", "x=2"));
    pf_load(host, path, NULL);
    ASSERT_CONTAINS(graph_text(), "[-3]");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, sizes_folded_into_a_branch_are_read_back, 0, 3);
    tcase_add_loop_test(tests, a_number_that_a_constant_cannot_hold_is_refused, 0, 4);
    tcase_add_test(tests, sorting_excuses_no_malformed_op);
    tcase_add_test(tests, what_cannot_be_said_is_refused);
    tcase_add_test(tests, one_value_may_be_fetched_twice);
    tcase_add_test(tests, an_inner_value_leaves_paddle_its_list_of_fetches);
    tcase_add_test(tests, one_number_is_not_spread_over_a_large_tensor);
}
