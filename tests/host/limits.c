/* A run stays within the time and the memory that it is given. */
#include "support/support.h"

START_TEST(an_endless_loop_ends_with_a_message)
{
    write_text("m.pfir", "pfir 1\n%x = input {name = \"x\"} : f32[4]\n%true = constant [true] : bool[1]\n"
                         "%y = while(%true, %x) block(%a: f32[4]) {\n  %b = sin(%a)\n  yield(%true, "
                         "%b)\n}\noutput(%y) {name = \"y\"}\n");
    ASSERT_EXIT(PASSFORGE("run", "m.pfir", "--timeout", "0.05"), 1,
                "the run has taken more than 0.05 seconds");
    ASSERT_EXIT(PASSFORGE("verify", "m.pfir", "m.pfir", "--timeout", "1e-9"), 1,
                "the run has taken more than");
    ASSERT_DONE(PASSFORGE("bench", EXAMPLE, "--timeout", "600", "--repeat", "1"));
    ASSERT_EXIT(PASSFORGE("run", EXAMPLE, "--timeout", "-1"), 2, "--timeout");
}
END_TEST

START_TEST(a_run_is_refused_more_memory_than_it_was_given)
{
    write_text("m.pfir", "pfir 1\n%x = input {name = \"x\"} : f32[?]\n%times = constant [3] : i64[1]\n"
                         "%y = tile(%x, %times)\noutput(%y) {name = \"y\"}\n");
    /* A MiB in, and three out. */
    ASSERT_DONE(PASSFORGE("run", "m.pfir", "--input-shape", "x=262144", "--max-memory", "3"));
    ASSERT_EXIT(PASSFORGE("run", "m.pfir", "--input-shape", "x=262145", "--max-memory", "3"), 1,
                "op tile (y): it needs 3145740 bytes beside the 0 in use, and the limit is 3145728");
    ASSERT_EXIT(PASSFORGE("run", "m.pfir", "--input-shape", "x=1000000000000", "--max-memory", "3"), 1,
                "f32[1000000000000] is more than --max-memory allows");
}
END_TEST

START_TEST(no_kernel_runs_without_the_size_of_its_result)
{
    write_text("m.pfir", "pfir 1\n%x = input {name = \"x\"} : f32[4]\n%start = constant [1] : i64[1]\n"
                         "%end = constant [1e38] : f64[1]\n%y = slice(%x, %start, %end) {axes = [0]}\n"
                         "output(%y) {name = \"y\"}\n");
    ASSERT_EXIT(PASSFORGE("run", "m.pfir"), 1, "op slice (y): its result 0 is f32[?]; a size or bound");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, no_kernel_runs_without_the_size_of_its_result);
    tcase_add_test(tests, an_endless_loop_ends_with_a_message);
    tcase_add_test(tests, a_run_is_refused_more_memory_than_it_was_given);
}
