/* The SDK's calls for commands: notes, sets of files, and errors that are taken back. */
#include "support/support.h"

#include <sys/stat.h>

#define COPY "%x = input {name = \"x\"} : f32[2]\n%y = assign(%x)\noutput(%y) {name = \"y\"}"

static void stage(const char *path, const char *text)
{
    pf_create_file(host, path);
    pf_write(host, text, strlen(text));
}

START_TEST(a_note_is_no_edit_and_stays_with_its_graph)
{
    pf_graph original = load_text(COPY);
    pf_value x = pf_result(host, pf_first_op(host, pf_body(host)), 0);
    pf_set_note(host, x, pf_int_attr("mine", 1));
    ck_assert(pf_is_untouched(host));
    pf_clone(host);
    ck_assert_int_eq(pf_note(host, x, "mine").integer, 1);
    pf_set_note(host, x, pf_int_attr("mine", 2));
    pf_select(host, original);
    ck_assert_int_eq(pf_note(host, x, "mine").integer, 1);
    ck_assert(!pf_note(host, PF_WHOLE_GRAPH, "mine").kind && !pf_note(host, x, "other").kind);
    ASSERT_NO_ERROR();
}
END_TEST

START_TEST(the_current_graph_has_a_handle_and_a_path)
{
    pf_graph original = pf_load(host, EXAMPLE "/model.pdmodel", NULL), copy = pf_clone(host);
    ck_assert_uint_eq(pf_current_graph(host).id, copy.id);
    ck_assert_str_eq(pf_source_path(host), EXAMPLE "/model.pdmodel");
    pf_close(host, copy);
    ck_assert_uint_eq(pf_current_graph(host).id, 0);
    pf_select(host, original);
    ck_assert_uint_eq(pf_current_graph(host).id, original.id);
    ASSERT_NO_ERROR();
}
END_TEST

static void run_out_of_memory(pf_ctx *cx, void *calls)
{
    *(int *)calls += pf_alloc(cx, 1 << 20, 1) != NULL;
    pf_fail_out_of_memory(cx);
}

START_TEST(a_lack_of_memory_cannot_be_taken_back)
{
    int calls = 0;
    const char *earlier = pf_text(host, "kept");
    ck_assert_int_eq(pf_with_scratch(host, run_out_of_memory, &calls), PF_FAILED);
    ck_assert_int_eq(calls, 1);
    ck_assert_str_eq(earlier, "kept");
    ck_assert_str_eq(pf_take_error(host), "out of memory");
    ck_assert_int_eq(pf_check(host), PF_FAILED);
}
END_TEST

START_TEST(notes_go_on_with_a_name)
{
    load_text(COPY);
    pf_op copy = pf_next_op(host, pf_first_op(host, pf_body(host)));
    pf_set_note(host, pf_result(host, copy, 0), pf_int_attr("mine", 1));
    pf_insert_before(host, copy);
    pf_value heir = pf_build(host, "relu", (pf_value[]){pf_operand(host, copy, 0)}, 1, NULL, 0);
    pf_replace(host, copy, &heir, 1);
    ck_assert_int_eq(pf_note(host, heir, "mine").integer, 1);
}
END_TEST

START_TEST(files_and_graphs_take_their_names_at_the_outermost_end)
{
    load_text(COPY);
    write_text("old", "old");
    pf_begin_files(host);
    pf_remove_file(host, "old");
    stage("old", "new");
    pf_save(host, "out/m.json");
    ck_assert(!exists("out/m.json"));
    if (_i)
        pf_fail(host, "on second thoughts");
    ck_assert(!pf_take_error(host) == !_i);
    ck_assert_int_eq(pf_end_files(host), _i ? PF_FAILED : PF_OK);
    ck_assert_str_eq(read_text("old"), _i ? "old" : "new");
    ck_assert(exists("out") == !_i);
    pf_take_error(host);
    ASSERT_NO_ERROR();
}
END_TEST

START_TEST(a_model_is_removed_with_the_files_beside_it)
{
    static const char *const GRAPHS[] = {"m/a.pdmodel", "m/a.json", "m/a.pfir", "m/model.py"};
    pf_load(host, EXAMPLE, NULL);
    pf_declare_input_shapes(host, (pf_words){(const char *[]){"x=1,3,32,32"}, 1});
    pf_save(host, GRAPHS[_i]);
    write_text("m/a.txt", "mine");
    pf_begin_files(host);
    pf_remove_model(host, GRAPHS[_i]);
    pf_remove_model(host, "m/a.txt");
    pf_end_files(host);
    ASSERT_NO_ERROR();
    ck_assert_str_eq(listing("m"), "a.txt");
}
END_TEST

START_TEST(each_begin_needs_its_end)
{
    pf_end_files(host);
    ASSERT_CONTAINS(pf_take_error(host), "without pf_begin_files");
    pf_ctx *other = pf_host_open(NULL, 0);
    pf_begin_files(other);
    pf_create_file(other, "out/left");
    pf_host_close(other);
    ck_assert(!exists("out"));
}
END_TEST

START_TEST(only_a_regular_file_is_replaced)
{
    ck_assert_int_eq(mkfifo("pipe", 0600), 0);
    pf_begin_files(host);
    stage("pipe", "text");
    pf_end_files(host);
    ASSERT_CONTAINS(pf_take_error(host), "pipe: this is not a regular file");
    pf_begin_files(host);
    stage("", "text");
    pf_end_files(host);
    ASSERT_CONTAINS(pf_take_error(host), "name is empty");
    ck_assert_str_eq(listing("."), "pipe");
}
END_TEST

START_TEST(npy_needs_sizes_and_elements)
{
    pf_begin_files(host);
    pf_write_npy(host, "x.npy", &(pf_tensor){pf_tensor_type(PF_F32, 1, NULL), (float[]){1}});
    ASSERT_CONTAINS(pf_take_error(host), ".npy cannot hold f32[?]");
    pf_write_npy(host, "x.npy", &(pf_tensor){pf_tensor_type(PF_F32, 0, NULL), NULL});
    ASSERT_CONTAINS(pf_take_error(host), "has no elements");
    pf_end_files(host);
}
END_TEST

START_TEST(flags_leave_a_list_of_defaults_alone_and_need_no_help_text)
{
    const char *defaults[] = {"a", "b", "c", "guard"};
    pf_words words = {defaults, 3}, operands;
    pf_usage usage = {.flags = &(pf_flag){"--word", "W", PF_FLAG_TEXTS, &words}, .flag_count = 1};
    pf_parse_flags(host, &usage, 2, (char *[]){"mine", "--word=d"}, &operands);
    ck_assert(words.len == 4 && strcmp(words.at[3], "d") == 0);
    ck_assert_str_eq(defaults[3], "guard");
    ck_assert_int_eq(pf_parse_flags(host, &usage, 2, (char *[]){"mine", "-h"}, &operands), PF_SKIPPED);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_note_is_no_edit_and_stays_with_its_graph);
    tcase_add_test(tests, notes_go_on_with_a_name);
    tcase_add_test(tests, the_current_graph_has_a_handle_and_a_path);
    tcase_add_test(tests, a_lack_of_memory_cannot_be_taken_back);
    tcase_add_loop_test(tests, files_and_graphs_take_their_names_at_the_outermost_end, 0, 2);
    tcase_add_loop_test(tests, a_model_is_removed_with_the_files_beside_it, 0, 4);
    tcase_add_test(tests, each_begin_needs_its_end);
    tcase_add_test(tests, only_a_regular_file_is_replaced);
    tcase_add_test(tests, npy_needs_sizes_and_elements);
    tcase_add_test(tests, flags_leave_a_list_of_defaults_alone_and_need_no_help_text);
}
