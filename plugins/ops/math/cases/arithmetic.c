/* Elements at the ends of their types' ranges. Paddle has no uint64 kernels, so those values are from
 * arithmetic. */
#include "support/support.h"

static const char OPERANDS[] = "%big = constant [9223372036854775809, 3] : u64[2]\n"
                               "%two = constant [2] : u64[1]\n"
                               "%ints = constant [5, -3, 2147483647] : i32[3]\n"
                               "%nan = constant [nan] : f32[1]\n"
                               "%one = constant [1.0] : f32[1]\n"
                               "%vast = constant [3.4e38] : f32[]\n"
                               "%least = constant [-3.4e38] : f32[]\n"
                               "%zero = constant [0] : i64[]\n";

static const struct {
    const char *line, *expected;
} RESULTS[] = {
    {"%y = greater_than(%big, %two)", "[1, 1] : bool[2]"},
    {"%y = less_equal(%big, %two)", "[0, 0] : bool[2]"},
    {"%y = divide(%big, %two)", "[4611686018427387904, 1] : u64[2]"},
    {"%y = floor_divide(%big, %two)", "[4611686018427387904, 1] : u64[2]"},
    {"%y = remainder(%two, %big)", "[2, 2] : u64[2]"},
    {"%y = maximum(%big, %two)", "[9223372036854775809, 3] : u64[2]"},
    {"%y = abs(%big)", "[9223372036854775809, 3] : u64[2]"},
    {"%y = sign(%big)", "[1, 1] : u64[2]"},
    {"%y = clip(%big, %zero, %two)", "[2, 2] : u64[2]"},
    {"%y = max(%big, %zero)", "[9223372036854775809] : u64[]"},
    {"%y = min(%big, %zero)", "[3] : u64[]"},
    {"%y = mean(%big, %zero)", "[4611686018427387906] : u64[]"},
    {"%y = argmin(%big, %zero)", "[1] : i64[]"},
    {"%row = constant [1, 18446744073709551615] : u64[2]\n%y = searchsorted(%row, %big)", "[1, 1] : i64[2]"},
    {"%f = cast(%big) {dtype = f64}\n%y = cast(%f) {dtype = u64}", "[9223372036854775808, 3] : u64[2]"},
    {"%y = clip(%ints, %zero, %vast)", "[5, 0, 2147483647] : i32[3]"},
    {"%y = clip(%ints, %least, %one)", "[1, -3, 1] : i32[3]"},
    {"%y = clip(%ints, %vast, %vast)", "[2147483647, 2147483647, 2147483647] : i32[3]"},
    {"%like = constant [0, 0, 0, 0] : i32[4]\n%y = tile_as(%big, %like)",
     "[9223372036854775809, 3, 9223372036854775809, 3] : u64[4]"},
    {"%y = maximum(%nan, %one)", "[nan] : f32[1]"},
    {"%y = minimum(%nan, %one) {release = 2}", "[1.0] : f32[1]"},
    {"%y = max(%nan, %zero)", "[nan] : f32[]"},
};

static void load_op(const char *line)
{
    load_text(text_of("%s%s\noutput(%%y) {name = \"y\"}", OPERANDS, line));
}

START_TEST(folding_gives_the_exact_result)
{
    load_op(RESULTS[_i].line);
    ASSERT_DONE(PASSFORGE("opt", "loaded.pfir", "-o", "folded.pfir", "--passes", "fold_constants,dead_code"));
    ASSERT_CONTAINS(read_text("folded.pfir"), text_of("%%y = constant %s", RESULTS[_i].expected));
}
END_TEST

START_TEST(mixed_operands_are_refused)
{
    load_op("%y = add(%ints, %one)");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir"), 1, "mix integers and floats: i32[3] and f32[1]");
}
END_TEST

START_TEST(the_summary_counts_nans_and_infinities)
{
    load_op("%y = constant [1, nan, inf, -2, nan, -inf, 0, 0, nan] : f32[9]");
    ASSERT_CONTAINS(PASSFORGE("run", "loaded.pfir").out, "from -2 to 1, 3 of 9 are NaN, 2 of 9 are infinite");
}
END_TEST

START_TEST(an_int_list_is_written_as_a_vector_where_it_is_data)
{
    load_text("%n = input {name = \"n\"} : i32[]\n%list = int_list(%n, %n)\n%y = add(%list, %list)\n"
              "output(%y) {name = \"y\"}\noutput(%list) {name = \"list\"}");
    const char *path = _i ? "model.json" : "model.pdmodel";
    ASSERT_DONE(PASSFORGE("convert", "loaded.pfir", "-o", path));
    ASSERT_DONE(PASSFORGE("opt", path, "-o", "back.pfir", "--passes", ""));
    ASSERT_CONTAINS(read_text("back.pfir"), "concat(");
    ck_assert_ptr_null(strstr(read_text("back.pfir"), "int_list("));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, an_int_list_is_written_as_a_vector_where_it_is_data, 0, 2);
    tcase_add_loop_test(tests, folding_gives_the_exact_result, 0, PF_COUNT(RESULTS));
    tcase_add_test(tests, mixed_operands_are_refused);
    tcase_add_test(tests, the_summary_counts_nans_and_infinities);
}
