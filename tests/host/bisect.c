/* `bisect`: it finds a wrong lowering, a wrong pass, a crash and whatever a check objects to, in few runs. */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>

#define FAULTY PLUGIN_DIR "/faulty"

/* A chain of `length` sines, with a cosine at each of the given positions. */
static void write_chain(int length, int first_cosine, int second_cosine)
{
    const char *text = "pfir 1\n%v0 = input {name = \"x\"} : f32[?,8]\n";
    for (int i = 0; i < length; i++)
        text = text_of("%s%%v%d = %s(%%v%d)\n", text, i + 1,
                       i == first_cosine || i == second_cosine ? "cos" : "sin", i);
    write_text("m.pfir", text_of("%soutput(%%v%d) {name = \"y\"}\n", text, length));
    setenv("FAULTY_OP", "cos", true);
}

/* Such as "37 cos, 38 sin". */
static const char *ops_found(outcome done)
{
    ASSERT_DONE(done);
    const json_t *ops = json_object_get(json_printed(done), "ops");
    const char *text = "";
    for (size_t i = 0; i < json_array_size(ops); i++)
        text = text_of("%s%s%d %s", text, i ? ", " : "",
                       (int)json_integer_value(json_object_get(json_array_get(ops, i), "position")),
                       json_string_value(json_object_get(json_array_get(ops, i), "op")));
    return text;
}

static int runs_of(outcome done)
{
    return (int)json_integer_value(json_object_get(json_printed(done), "runs"));
}

START_TEST(a_wrong_lowering_is_found_in_logarithmically_many_runs)
{
    static const int PLACES[] = {0, 37, 63};
    write_chain(64, PLACES[_i], -1);
    outcome done = PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugins", FAULTY, "--json");
    ck_assert_str_eq(ops_found(done), text_of("%d cos", PLACES[_i]));
    ck_assert_int_le(runs_of(done), 1 + 6 + 1);
    ck_assert_str_eq(listing("out"), "input_0.npy meta.json model.pfir output_0.npy");
}
END_TEST

START_TEST(the_reproducer_has_the_inputs_that_the_model_gave_the_op)
{
    write_chain(3, 1, -1);
    ASSERT_DONE(PASSFORGE("extract", "m.pfir", "-o", "whole.pfir", "--capture"));
    ASSERT_EXIT(
        PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugin-path", FAULTY, "--input", "x=whole.input_0.npy"),
        0, "passforge run out/model.pfir --input v1=out/input_0.npy --plugin-path " FAULTY);
    pf_floats x = read_float_npy("whole.input_0.npy"), in = read_float_npy("out/input_0.npy"),
              out = read_float_npy("out/output_0.npy");
    for (size_t i = 0; i < x.len; i++) {
        ck_assert_double_eq_tol(in.at[i], sin(x.at[i]), 1e-6);
        ck_assert_double_eq_tol(out.at[i], cos(sin(x.at[i])), 1e-6);
    }
}
END_TEST

START_TEST(a_uniform_search_finds_every_fault)
{
    write_chain(16, 3, 12);
    outcome done =
        PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugins", FAULTY, "--search", "uniform", "--json");
    ck_assert_str_eq(ops_found(done), "3 cos");
    json_t *expected = json_printed((outcome){.out = "{\"ranges\": [[3, 4], [12, 13]]}"});
    ck_assert(json_equal(json_object_get(json_printed(done), "failing_ranges"),
                         json_object_get(expected, "ranges")));
}
END_TEST

START_TEST(a_crash_is_a_failure)
{
    write_chain(4, 2, -1);
    setenv("FAULTY_CRASH", "yes", true);
    outcome done = PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugins", FAULTY, "--json");
    ck_assert_str_eq(ops_found(done), "2 cos");
    ASSERT_CONTAINS(done.err, "the suspect crashed");
}
END_TEST

START_TEST(a_hang_is_a_failure)
{
    write_chain(1, 0, -1);
    ASSERT_EXIT(PASSFORGE("bisect", "m.pfir", "-o", "out", "--check", "sleep 1000; true", "--timeout", "1"),
                0, "the check did not end within 1 s");
}
END_TEST

START_TEST(a_fault_that_the_outputs_hide_is_still_found)
{
    write_text(
        "m.pfir",
        "pfir 1\n%x = input {name = \"x\"} : f32[8]\n%a = sin(%x)\n%b = cos(%a)\n%c = subtract(%b, %b)\n"
        "%d = exp(%c)\noutput(%d) {name = \"y\"}\n");
    setenv("FAULTY_OP", "cos", true);
    ck_assert_str_eq(ops_found(PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugins", FAULTY, "--json")),
                     "1 cos");
}
END_TEST

START_TEST(two_pipelines_are_compared)
{
    write_text("m.pfir",
               "pfir 1\n%x = input {name = \"x\"} : f32[8]\n%a = sin(%x)\n%k = constant [3] : f32[1]\n"
               "%b = scale(%a, %k)\n%c = tanh(%b)\noutput(%c) {name = \"y\"}\n");
    write_text("p.json", "{\"pipeline\": 1, \"steps\": [\"misscale\"]}");
    ck_assert_str_eq(ops_found(PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugins", FAULTY, "--pipeline",
                                         "p.json", "--baseline-pipeline", "default", "--json")),
                     "2 scale");
    ASSERT_EXIT(PASSFORGE("bisect", "m.pfir", "-o", "none", "--plugins", FAULTY, "--pipeline", "p.json",
                          "--tolerance", "0.1"),
                3, "nothing fails");
    ck_assert(!exists("none"));
}
END_TEST

START_TEST(sequences_keep_their_offsets)
{
    write_text(
        "m.pfir",
        "pfir 1\n%x = input {name = \"x\", lod_level = 1} : f32[?,2]\n%a = sin(%x)\n"
        "%b = sequence_reverse(%a)\n%c = cos(%b)\n%d = sequence_pool(%c)\noutput(%d) {name = \"y\"}\n");
    setenv("FAULTY_OP", "cos", true);
    outcome done =
        PASSFORGE("bisect", "m.pfir", "-o", "out", "--plugins", FAULTY, "--lod", "x=0,2,5", "--json");
    ck_assert_str_eq(ops_found(done), "2 cos");
    ASSERT_CONTAINS(done.err, "--lod b=0,2,5");
}
END_TEST

/* The check objects only to two cosines together, so all between them must go. */
START_TEST(a_check_is_given_each_part)
{
    write_chain(24, 5, 17);
    outcome done =
        PASSFORGE("bisect", "m.pfir", "-o", "a b", "--search", _i ? "uniform" : "fixed-start", "--json",
                  "--check", "test -f \"$(dirname {})/input_0.npy\" && test $(grep -c cos {}) -lt 2");
    ck_assert_str_eq(ops_found(done), "5 cos, 17 cos");
    ASSERT_CONTAINS(done.err, "'a b/model.pfir'");
}
END_TEST

START_TEST(a_check_needs_no_model_that_runs)
{
    write_text("m.pfir",
               "pfir 1\n%x = input {name = \"x\"} : f32[2]\n%a = acme.blend(%x) : f32[2]\n%b = cos(%a)\n"
               "%c = relu(%b)\noutput(%c) {name = \"y\"}\n");
    ck_assert_str_eq(
        ops_found(PASSFORGE("bisect", "m.pfir", "-o", "out", "--check", "! grep -q cos", "--json")), "1 cos");
    ASSERT_EXIT(PASSFORGE("bisect", "m.pfir", "-o", "out"), 1,
                "the whole cannot be tested: the baseline exited with 1");
}
END_TEST

START_TEST(a_model_is_not_replaced_by_its_reproducer)
{
    write_chain(2, 1, -1);
    copy_file("m.pfir", "model.pfir");
    ASSERT_EXIT(PASSFORGE("bisect", "model.pfir", "-o", ".", "--plugins", FAULTY), 1,
                "choose another folder");
    ck_assert(same_files("m.pfir", "model.pfir"));
}
END_TEST

static const struct {
    const char *words[3];
    int status;
    const char *message;
} REFUSALS[] = {
    {{"--device", "cpuu"}, 1, "even on a graph without ops, the suspect exited with 1"},
    {{"--baseline-plugins", "nowhere"}, 1, "no such folder of plugins"},
    {{"--check", "./no-such-check"}, 1, "the check exited with 127"},
    {{"--check", "exit 125;"}, 1, "cannot be tested"},
    {{"--check=true", "--device=cpu"}, 2, "takes no configuration"},
    {{"--search", "linear"}, 2, "fixed-start or uniform"},
};

START_TEST(a_bad_request_blames_no_op)
{
    write_chain(4, 1, -1);
    ASSERT_EXIT(PASSFORGE("bisect", "m.pfir", "-o", "out", REFUSALS[_i].words[0], REFUSALS[_i].words[1]),
                REFUSALS[_i].status, REFUSALS[_i].message);
    ck_assert(!exists("out"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_wrong_lowering_is_found_in_logarithmically_many_runs, 0, 3);
    tcase_add_test(tests, the_reproducer_has_the_inputs_that_the_model_gave_the_op);
    tcase_add_test(tests, a_uniform_search_finds_every_fault);
    tcase_add_test(tests, a_crash_is_a_failure);
    tcase_add_test(tests, a_hang_is_a_failure);
    tcase_add_test(tests, a_fault_that_the_outputs_hide_is_still_found);
    tcase_add_test(tests, two_pipelines_are_compared);
    tcase_add_test(tests, sequences_keep_their_offsets);
    tcase_add_loop_test(tests, a_check_is_given_each_part, 0, 2);
    tcase_add_test(tests, a_check_needs_no_model_that_runs);
    tcase_add_test(tests, a_model_is_not_replaced_by_its_reproducer);
    tcase_add_loop_test(tests, a_bad_request_blames_no_op, 0, PF_COUNT(REFUSALS));
}
