/* Indexing and tensor-making ops: the operands that they refuse, and the forms that Paddle cannot run for
 * comparison. */
#include "support/support.h"

static const char OPERANDS[] = "%x = constant [1, 2, 3, 4, 5, 6] : f32[2,3]\n"
                               "%row = constant [7, 8, 9] : f32[3]\n"
                               "%zero = constant [0] : i64[1]\n"
                               "%one = constant [1] : i64[1]\n"
                               "%far = constant [3] : i64[1]\n"
                               "%back = constant [-4] : i64[1]\n"
                               "%pair = constant [1, 3] : i64[2]\n"
                               "%signed = constant [2, -1] : i64[2]\n"
                               "%column = constant [1, 3] : i64[2,1]\n"
                               "%tall = constant [0, 0, 0] : i64[3,1]\n"
                               "%deep = constant [0, 0, 0] : i64[1,3]\n"
                               "%mask = constant [1, 0, 1] : bool[3]\n";

static void load_op(const char *line)
{
    load_text(text_of("%s%s\noutput(%%y) {name = \"y\"}", OPERANDS, line));
}

static const struct {
    const char *line, *message;
} REFUSED[] = {
    {"%y = gather(%x, %far, %one)", "index 3 is outside an axis of size 3"},
    {"%y = gather(%x, %back, %one)", "index -4 is outside an axis of size 3"},
    {"%y = gather(%x, %deep, %one)", "its index is i64[1,3], not a list"},
    {"%y = gather(%x, %row, %one)", "its index is f32[3], not integers"},
    {"%y = index_select(%x, %one) {axis = 2}", "axis 2 is out of range for rank 2"},
    {"%y = gather_nd(%x, %pair)", "index 3 is outside an axis of size 3"},
    {"%y = gather_nd(%x, %deep)", "f32[2,3] has too few axes to index 3"},
    {"%y = index_sample(%x, %column)", "index 3 is outside an axis of size 3"},
    {"%y = take_along_axis(%x, %tall) {axis = 1}", "an index of i64[3,1] does not fit f32[2,3]"},
    {"%y = scatter(%x, %pair, %x)", "index 3 is outside an axis of size 2"},
    {"%y = scatter(%x, %tall, %x)", "the sizes of its updates and of what they change do not match"},
    {"%y = scatter_nd_add(%x, %column, %row)",
     "the ranks of its updates and of what they change do not match"},
    {"%y = put_along_axis(%x, %deep, %pair) {axis = 0}", "values of i64[2] cannot fill f32[1,3]"},
    {"%y = put_along_axis(%x, %deep, %row) {axis = 0, reduce = \"mode\"}", "there is no reduction 'mode'"},
    {"%y = index_put(%x, %mask, %one)", "the sizes of a mask and of what it indexes do not match"},
    {"%y = index_put(%row, %mask, %row)", "values of f32[3] do not fit the 2 places that its indices pick"},
    {"%y = index_put(%row, %one, %one, %one)", "f32[3] has no axes left for an index of i64[1]"},
    {"%y = index_put(%x, %pair, %deep, %one)", "cannot be broadcast together"},
    {"%n = constant [50000, 1] : i64[2]\n%a = empty(%n) {dtype = i32}\n%b = transpose(%a) {perm = [1, 0]}\n"
     "%y = index_put(%x, %a, %b, %one)",
     "its indices pick too many places"},
    {"%y = masked_select(%x, %row)", "its mask is f32[3], not bools"},
    {"%y = searchsorted(%x, %tall)", "the sizes of its operands do not match"},
    {"%y, %i = topk(%x, %far) {axis = 0}", "k is 3, and the axis has only 2 elements"},
    {"%y, %i = topk(%x, %back)", "cannot be -4"},
    {"%y, %i = kthvalue(%x) {k = 0}", "k counts from 1"},
    {"%y = arange(%one, %far, %zero)", "there is no range from 1 to 3 in steps of 0"},
    {"%y = one_hot(%pair, %far)", "class 3 is outside a depth of 3"},
    {"%y = eye(%back, %one)", "a size cannot be -4"},
    {"%y = gaussian(%signed)", "its result 0 is f32[2,?]; a size or bound that it is given is negative"},
    {"%y = randint(%pair) {low = 2, high = 2}", "there is no integer from 2 and below 2"},
    {"%y = roll(%x, %pair) {axis = [0]}", "the numbers of shifts and axes do not match"},
    {"%y = crop(%x, %pair, %pair)", "its window at 3 does not fit a size of 3"},
    {"%y, %z = unbind(%x) {axis = 1}", "the numbers of slices and results do not match"},
    {"%y = expand_as(%x, %row)", "f32[2,3] cannot be expanded to f32[3]"},
    {"%y, %z = meshgrid(%row, %x)", "operand 1 is f32[2,3], not a vector"},
    {"%y = repeat_interleave_with_tensor_index(%x, %signed)", "a slice cannot be repeated -1 times"},
    {"%y = diagonal(%x) {axis1 = 1, axis2 = -1}", "it needs two different axes"},
    {"%y = diag_embed(%x) {dim1 = -1, dim2 = -1}", "it needs two different axes"},
    {"%half = constant [0.5] : f32[1]\n%y = slice(%row, %half, %one) {axes = [0], decrease_axis = [0]}",
     "its bounds on axis 0 are not integers"},
    {"%y = tril(%row)", "it needs two different axes"},
};

START_TEST(bad_operands_are_refused)
{
    load_op(REFUSED[_i].line);
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir"), 1, REFUSED[_i].message);
}
END_TEST

static pf_tensor next_result(pf_session session)
{
    pf_tensor result = {0};
    pf_session_run(host, session, NULL, 0, &result, 1);
    ASSERT_NO_ERROR();
    return result;
}

static pf_session open_op(const char *line)
{
    load_op(line);
    return pf_session_open(host, &(pf_run_options){0});
}

START_TEST(the_first_one_hot_replaces_the_last_axis)
{
    pf_tensor hot = next_result(open_op("%y = one_hot_v1(%column, %far) {allow_out_of_range = true}"));
    ck_assert_str_eq(pf_type_text(host, hot.type), "f32[2,3]");
    ASSERT_FLOATS(hot, 0, 1, 0, 0, 0, 0);
}
END_TEST

START_TEST(complex_numbers_can_be_moved)
{
    pf_tensor moved = next_result(open_op("%none = empty(%pair) {dtype = c128}\n%lower = tril(%none)\n"
                                          "%y = gather(%lower, %signed, %one)"));
    ck_assert_str_eq(pf_type_text(host, moved.type), "c128[1,2]");
}
END_TEST

START_TEST(a_folded_sum_is_no_mean)
{
    ASSERT_FLOATS(next_result(open_op("%y = put_along_axis(%x, %deep, %row) {axis = 1, reduce = \"add\"}")),
                  25, 2, 3, 4, 5, 6);
}
END_TEST

/* A file may hold any byte for true. */
START_TEST(a_bool_counts_as_one_whatever_its_byte)
{
    pf_session session = open_op("%n = input {name = \"n\"} : bool[3]\n"
                                 "%y = repeat_interleave_with_tensor_index(%row, %n)");
    pf_tensor repeats = {pf_tensor_type(PF_BOOL, 1, &(int64_t){3}), (uint8_t[]){200, 0, 1}}, y = {0};
    pf_session_run(host, session, &repeats, 1, &y, 1);
    ASSERT_NO_ERROR();
    ASSERT_FLOATS(y, 7, 9);
}
END_TEST

static float next_draw(pf_session session)
{
    return *(const float *)next_result(session).data;
}

START_TEST(only_a_seed_repeats_within_a_session)
{
    pf_session seeded = open_op("%y = gaussian(%one) {seed = 3}"), unseeded = open_op("%y = gaussian(%one)");
    float seeded_draw = next_draw(seeded), unseeded_draw = next_draw(unseeded);
    ck_assert(next_draw(seeded) == seeded_draw);
    ck_assert(next_draw(unseeded) != unseeded_draw);
    ck_assert(next_draw(open_op("%y = gaussian(%one)")) == unseeded_draw);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, bad_operands_are_refused, 0, PF_COUNT(REFUSED));
    tcase_add_test(tests, the_first_one_hot_replaces_the_last_axis);
    tcase_add_test(tests, complex_numbers_can_be_moved);
    tcase_add_test(tests, a_folded_sum_is_no_mean);
    tcase_add_test(tests, a_bool_counts_as_one_whatever_its_byte);
    tcase_add_test(tests, only_a_seed_repeats_within_a_session);
}
