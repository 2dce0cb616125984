/* `verify` and `opt --verify`: each verdict, and the traps that would give the wrong one. */
#include "support/support.h"

#define X "pfir 1\n%x = input {name = \"x\"} : f32[?,64]\n"
#define OUT "\noutput(%y) {name = \"y\"}"
/* Whatever %h holds, the output is next to nothing. */
#define SMOTHER "%one = constant [1] : f32[1]\n%low = scale(%h, %one) {bias = -60} %y = sigmoid(%low)" OUT

static outcome verify(const char *a, const char *b)
{
    write_text("a.pfir", a);
    write_text("b.pfir", b);
    return PASSFORGE("verify", "a.pfir", "b.pfir");
}

START_TEST(rounding_agrees_and_more_differs)
{
    const char *exact = X "%k = constant [1] : f32[1]\n%y = scale(%x, %k)" OUT;
    ASSERT_EXIT(
        verify(exact, X "%k = constant [1.00005] : f32[1]\n%1 = scale(%x, %k) output(%1) {name = \"y\"}"), 0,
        "verify: agree");
    ASSERT_EXIT(
        verify(exact, X "%k = constant [1.0003] : f32[1]\n%1 = scale(%x, %k) output(%1) {name = \"y\"}"), 1,
        "output y is off by");
}
END_TEST

START_TEST(types_names_and_nans_must_match)
{
    const char *plain = X "%y = tanh(%x)" OUT;
    ASSERT_EXIT(verify(plain, X "%t = tanh(%x) %y = cast(%t) {dtype = f64}" OUT), 1,
                "output y is f64[1,64], expected f32[1,64]");
    ASSERT_EXIT(verify(plain, X "%y = tanh(%x) output(%y) {name = \"z\"}"), 1,
                "the outputs are (z), expected (y)");
    ASSERT_EXIT(verify(X "%y = relu(%x)" OUT, X "%r = sqrt(%x) %y = square(%r)" OUT), 1, "off by inf");
}
END_TEST

START_TEST(inner_values_show_what_a_blank_output_hides)
{
    const char *sound = X "%h = tanh(%x) " SMOTHER;
    ASSERT_EXIT(verify(sound, X "%h = sin(%x) " SMOTHER), 1, "inner value h is off by");
    ASSERT_EXIT(verify(sound, sound), 0, "verify: agree");
}
END_TEST

START_TEST(a_comparison_that_could_not_fail_is_inconclusive)
{
    ASSERT_EXIT(
        verify(
            X "%h = tanh(%x) " SMOTHER, X
            "%1 = sin(%x) %2 = constant [1] : f32[1]\n%3 = scale(%1, %2) {bias = -60} %y = sigmoid(%3)" OUT),
        3, "output y is lost in its tolerance");
}
END_TEST

START_TEST(magnified_rounding_is_no_alarm)
{
    const char *gain = "%gain = constant [30000] : f32[1]\n%2 = scale(%1, %gain) %y = sin(%2)" OUT;
    ASSERT_EXIT(verify(text_of("%s%%1 = assign(%%x) %s", X, gain),
                       text_of("%s%%k = constant [1.0000001] : f32[1]\n%%1 = scale(%%x, %%k) %s", X, gain)),
                0, "verify: agree");
}
END_TEST

START_TEST(a_second_batch_size_is_tried)
{
    ASSERT_EXIT(verify(X "%y = assign(%x)" OUT,
                       X "%rows = constant [0] : i64[1]\n%m = mean(%x, %rows) {keepdim = true}\n"
                         "%y = maximum(%x, %m)" OUT),
                1, "x=f32[2,64]");
}
END_TEST

START_TEST(opt_writes_nothing_after_a_wrong_pass)
{
    write_text("a.pfir", X "%y = relu(%x)" OUT);
    outcome done = PASSFORGE("opt", "a.pfir", "-o", "out/b.json", "--passes", "drop_relu", "--verify",
                             "--json", "--plugin-path", PLUGIN_DIR);
    ASSERT_EXIT(done, 1, "out/b.json was not written");
    ck_assert_str_eq(
        json_string_value(json_object_get(json_object_get(json_printed(done), "verify"), "verdict")),
        "differ");
    ck_assert(!exists("out"));
}
END_TEST

/* The file starts with the first filter, whose first nine taps are zeroed. */
START_TEST(a_damaged_weight_is_found)
{
    pf_bytes weights = read_bytes(EXAMPLE "/model.pdiparams");
    memset((char *)weights.at + 32, 0, 9 * sizeof(float));
    write_bytes("damaged.pdiparams", weights.at, weights.len);
    copy_file(EXAMPLE "/model.pdmodel", "damaged.pdmodel");
    ASSERT_EXIT(PASSFORGE("verify", EXAMPLE, "damaged"), 1, "inner value conv2d_0.tmp_0 is off by");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, rounding_agrees_and_more_differs);
    tcase_add_test(tests, types_names_and_nans_must_match);
    tcase_add_test(tests, inner_values_show_what_a_blank_output_hides);
    tcase_add_test(tests, a_comparison_that_could_not_fail_is_inconclusive);
    tcase_add_test(tests, magnified_rounding_is_no_alarm);
    tcase_add_test(tests, a_second_batch_size_is_tried);
    tcase_add_test(tests, opt_writes_nothing_after_a_wrong_pass);
    tcase_add_test(tests, a_damaged_weight_is_found);
}
