/* `passforge test`, on cases that hold and on those that do not. */
#include "support/support.h"

#include <sys/stat.h>

#define X "pfir 1\n%x = input {name = \"x\"} : f32[2,3]\n"
#define COPIED X "%y = assign(%x)\n%z = relu(%y)\noutput(%z) {name = \"z\"}\n"
#define CLEANED X "%z = relu(%x) : f32[2,3]\noutput(%z) {name = \"z\"}\n"
#define CLEAN "; passes: identity_clean\n"
#define CASE "mine/cases/one.pfir"
#define TEST(...) PASSFORGE("test", "--plugin-path", (PLUGIN_DIR), __VA_ARGS__)

static void write_case(const char *text)
{
    mkdir("mine", 0700);
    mkdir("mine/cases", 0700);
    write_text(CASE, text);
}

START_TEST(a_case_holds_whatever_ends_its_lines)
{
    write_case("; passes: identity_clean \r\n" COPIED "; expect:\r\n" X
               "%z = relu(%x) : f32[2,3]\r\n\noutput(%z) {name = \"z\"}");
    ASSERT_EXIT(TEST("mine"), 0, "1 passed, 0 failed");
    ASSERT_EXIT(TEST(CASE, "--in-process"), 0, "passed  " CASE);
}
END_TEST

START_TEST(a_mismatch_gives_a_diff_and_the_other_cases_still_run)
{
    write_case(CLEAN COPIED);
    write_text("mine/cases/two.pfir", CLEAN CLEANED);
    outcome done = TEST("mine", "--json");
    ASSERT_EXIT(done, 1, "no change is expected");
    ASSERT_CONTAINS(done.err, "-%y = assign(%x)");
    ASSERT_CONTAINS(done.err, "+%z = relu(%x)");
    int passed, failed;
    const char *first;
    ck_assert_int_eq(json_unpack(json_printed(done), "{s:i, s:i, s:[{s:s}]}", "passed", &passed, "failed",
                                 &failed, "cases", "outcome", &first),
                     0);
    ck_assert(passed == 1 && failed == 1);
    ck_assert_str_eq(first, "failed");
}
END_TEST

START_TEST(update_writes_the_expectation_or_takes_it_away)
{
    write_case(CLEAN COPIED);
    ASSERT_EXIT(TEST("mine", "--update"), 0, "updated " CASE);
    ck_assert_str_eq(read_text(CASE), CLEAN COPIED "; expect:\n" CLEANED);
    ASSERT_EXIT(TEST("mine", "--update"), 0, "passed  " CASE);
    write_case(CLEAN CLEANED "; expect:\n" COPIED);
    ASSERT_EXIT(TEST("mine", "--update"), 0, "updated " CASE);
    ck_assert_str_eq(read_text(CASE), CLEAN CLEANED);
}
END_TEST

START_TEST(wrong_numbers_fail_and_are_never_written_down)
{
    write_case("; passes: drop_relu\n" CLEANED);
    ASSERT_EXIT(TEST("mine", "--update"), 1, "verify: differ");
    ck_assert_str_eq(read_text(CASE), "; passes: drop_relu\n" CLEANED);
    write_case("; passes: drop_relu\n; no numbers\n" CLEANED);
    ASSERT_EXIT(TEST("mine", "--update"), 0, "updated");
    write_case(text_of("; passes: drop_relu\n%s", strstr(read_text(CASE), "pfir 1")));
    ASSERT_EXIT(TEST("mine"), 1, "checking the numbers failed");
}
END_TEST

START_TEST(results_run_on_the_device_of_the_case_or_else_the_flag)
{
    write_case("; run\n" CLEANED);
    ASSERT_DONE(TEST("mine", "--device", "island"));
    ASSERT_EXIT(TEST("mine", "--device", "abacus"), 1, "no device named 'abacus'");
    write_case("; run\n; device: island\n" CLEANED);
    ASSERT_DONE(TEST("mine", "--device", "abacus"));
}
END_TEST

START_TEST(bad_cases_and_folders_are_explained)
{
    ASSERT_EXIT(PASSFORGE("test"), 2, "needs a plugin's folder");
    ASSERT_EXIT(TEST("mine"), 1, "mine: no such folder");
    ASSERT_EXIT(TEST("."), 1, "has no cases");
    static const char *const CASES_AND_ERRORS[][2] = {
        {CLEANED, "no `; passes:` line"},
        {"", "reading the graph failed"},
        {CLEAN X "%y = relu(%nothing)\n", "nothing"},
        {CLEAN X "%w = weight : f32[?]\n", "reading the graph failed"},
        {"; passes: identity_claen\n" CLEANED, "identity_clean"},
        {CLEAN "; option: identity_clean.zeal=1\n" CLEANED, "no option named 'zeal'"},
        {"; run\n" CLEAN CLEANED, "checks only numbers"},
    };
    for (size_t i = 0; i < PF_COUNT(CASES_AND_ERRORS); i++) {
        write_case(CASES_AND_ERRORS[i][0]);
        ASSERT_EXIT(TEST("mine"), 1, CASES_AND_ERRORS[i][1]);
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_case_holds_whatever_ends_its_lines);
    tcase_add_test(tests, a_mismatch_gives_a_diff_and_the_other_cases_still_run);
    tcase_add_test(tests, update_writes_the_expectation_or_takes_it_away);
    tcase_add_test(tests, wrong_numbers_fail_and_are_never_written_down);
    tcase_add_test(tests, results_run_on_the_device_of_the_case_or_else_the_flag);
    tcase_add_test(tests, bad_cases_and_folders_are_explained);
}
