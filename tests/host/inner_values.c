/* Looking inside a run: dumps, the list of values, sequence offsets, and what loops do with memory. */
#include "support/support.h"

/* Sets row i of a tensor in round i, inside a branch. */
#define FILL_ROWS                                                                                    \
    "%x = input {name = \"x\"} : f32[2]\n%n = constant [3] : i64[1]\n%one = constant [1] : i64[1]\n" \
    "%zero = constant [0] : i64[1]\n%go = constant [1] : bool[1]\n%w = weight [1, 2, 3, 4, 5, 6] : " \
    "f32[3,2]\n"                                                                                     \
    "%\"../first\" = square(%w)\n"                                                                   \
    "%end, %filled = while(%go, %zero, %\"../first\") block(%i, %rows) {\n"                          \
    "  %next = add(%i, %one)\n  %row = cast(%next) {dtype = f32}\n"                                  \
    "  %kept = if(%go) block {\n"                                                                    \
    "    %set = set_value(%rows, %row, %i, %next, %one) {axes = [0]}\n    yield(%set)\n"             \
    "  } block { yield(%rows) }\n"                                                                   \
    "  %more = less_than(%next, %n)\n  yield(%more, %next, %kept)\n}\noutput(%filled) {name = \"y\"}"

static void assert_file_holds(const char *path, const double *expected, size_t count)
{
    pf_floats actual = read_float_npy(path);
    ck_assert_uint_eq(actual.len, count);
    for (size_t i = 0; i < count; i++)
        ck_assert_double_eq(actual.at[i], expected[i]);
}

START_TEST(a_dump_has_a_file_for_each_round)
{
    load_text(FILL_ROWS);
    ASSERT_DONE(PASSFORGE("run", "loaded.pfir", "--dump", "set,../first,w", "--output-dir", "out"));
    ck_assert_str_eq(listing("out"), "output_0.npy values");
    ck_assert_str_eq(listing("out/values"), "%2E.%2Ffirst.npy set#2.npy set#3.npy set.npy w.npy");
    assert_file_holds("out/values/set#2.npy", (double[]){1, 1, 2, 2, 25, 36}, 6);
    assert_file_holds("out/values/w.npy", (double[]){1, 2, 3, 4, 5, 6}, 6);

    ASSERT_DONE(PASSFORGE("run", "loaded.pfir", "--dump", "all", "--output-dir", "all"));
    ck_assert(exists("all/values/x.npy") && exists("all/values/more#3.npy") && !exists("all/values/w.npy"));
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", "--dump", "fillde", "--output-dir", "none"), 1, "filled");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", "--dump", "all"), 2, "--output-dir");
}
END_TEST

START_TEST(a_dump_outlives_a_failed_run)
{
    load_text("%x = input {name = \"x\"} : i64[1]\n%ten = constant [10] : i64[1]\n%id = add(%x, %ten)\n"
              "%w = weight [1, 2] : f32[2,1]\n%y = embedding(%id, %w)\noutput(%y) {name = \"y\"}");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", "--dump", "all", "--output-dir", "out"), 1,
                "outside a table");
    ck_assert_str_eq(listing("out/values"), "id.npy x.npy");
}
END_TEST

START_TEST(values_are_listed_with_types_and_producers)
{
    load_text(FILL_ROWS);
    const char *text = PASSFORGE("inspect", "loaded.pfir", "--values").out;
    ASSERT_CONTAINS(text, "\n  w: f32[3,2] from weight\n");
    ASSERT_CONTAINS(text, "\n      set: f32[3,2] from set_value\n");
    json_t *values =
        json_object_get(json_printed(PASSFORGE("inspect", "loaded.pfir", "--values", "--json")), "values");
    ck_assert_str_eq(json_string_value(json_object_get(json_array_get(values, 0), "producer")), "input");
}
END_TEST

static void note_address(pf_ctx *cx, void *addresses, const char *name, const pf_tensor *value)
{
    const void **next = addresses;
    (void)cx;
    while (*next)
        next++;
    if (strcmp(name, "set") == 0 || strcmp(name, "../first") == 0)
        *next = value->data;
}

START_TEST(an_update_in_a_loop_is_done_in_place)
{
    const void *addresses[5] = {0};
    pf_tensor x = {pf_tensor_type(PF_F32, 1, (int64_t[]){2}), (float[2]){0}}, y;
    load_text(FILL_ROWS);
    pf_run_options options = {
        .reference = true, .observe = note_address, .observer = addresses, .observe_nested = true};
    pf_session_run(host, pf_session_open(host, &options), &x, 1, &y, 1);
    ASSERT_NO_ERROR();
    ASSERT_FLOATS(y, 1, 1, 2, 2, 3, 3);
    for (int round = 1; round <= 3; round++)
        ck_assert_ptr_eq(addresses[round], addresses[0]);
}
END_TEST

START_TEST(offsets_follow_rows_through_the_graph)
{
    load_text("%x = input {name = \"x\", lod_level = 1} : f32[?,2]\n%y = tanh(%x)\n%z = transpose(%y) {perm "
              "= [1, 0]}\n"
              "output(%y) {name = \"y\"}\noutput(%z) {name = \"z\"}");
    json_t *outputs = json_object_get(
        json_printed(PASSFORGE("run", "loaded.pfir", "--lod", "x=0,3,7", "--json")), "outputs");
    int offsets[3];
    ck_assert_int_eq(json_unpack(outputs, "[{s:[iii]}]", "lod", &offsets[0], &offsets[1], &offsets[2]), 0);
    ck_assert(offsets[1] == 3 && offsets[2] == 7 && !json_object_get(json_array_get(outputs, 1), "lod"));
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", "--lod", "x=0,3,2"), 1, "input x: the sequence offsets");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", "--lod", "x=0;3"), 1, "not a list of offsets");
}
END_TEST

static const struct {
    const char *ops, *message;
} ARRAY_FAULTS[] = {
    {"%y = array_read(%b, %zero)", "element 0 of the array was never written"},
    {"%y = array_read(%a, %zero)", "index 0 is outside an array of 0 elements"},
    {"%y, %sizes = array_to_tensor(%a)", "outside an array of 0 elements"},
    {"%c = array_write(%b, %x, %minus)\n%y = array_length(%c)", "index -1 is not between 0 and"},
    {"%c = array_write(%b, %one, %zero)\n%y, %sizes = array_to_tensor(%c)", "differs in dtype or rank"},
    {"%y = tanh(%b)", "it cannot take array f32[?]"},
    {"%y = array_length(%x)", "operand 0 is f32[2], not an array"},
    {"%y = assign(%b)", "only a tensor can be returned"},
};

START_TEST(arrays_are_checked)
{
    write_text("bad.pfir",
               text_of("pfir 1\n%%x = input {name = \"x\"} : f32[2]\n%%zero = constant [0] : i64[1]\n"
                       "%%one = constant [1] : i64[1]\n%%minus = constant [-1] : i64[1]\n"
                       "%%a = create_array {dtype = f32}\n%%b = array_write(%%a, %%x, %%one)\n"
                       "%s\noutput(%%y) {name = \"y\"}\n",
                       ARRAY_FAULTS[_i].ops));
    ASSERT_EXIT(PASSFORGE("run", "bad.pfir"), 1, ARRAY_FAULTS[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_dump_has_a_file_for_each_round);
    tcase_add_test(tests, a_dump_outlives_a_failed_run);
    tcase_add_test(tests, values_are_listed_with_types_and_producers);
    tcase_add_test(tests, an_update_in_a_loop_is_done_in_place);
    tcase_add_test(tests, offsets_follow_rows_through_the_graph);
    tcase_add_loop_test(tests, arrays_are_checked, 0, PF_COUNT(ARRAY_FAULTS));
}
