/* `opt --verify` on passes that are wrong on purpose: whom it blames, and the reproducer that it leaves. */
#include "support/support.h"

#include <stdlib.h>

#define X "pfir 1\n%x = input {name = \"x\"} : f32[?,64]\n%k = constant [2] : f32[1]\n"
#define OUT "\noutput(%y) {name = \"y\"}"

static outcome optimise(const char *model, const char *output, const char *steps)
{
    write_text("a.pfir", model);
    write_text("steps.json", text_of("{\"pipeline\": 1, \"steps\": [%s]}", steps));
    return PASSFORGE("opt", "a.pfir", "-o", output, "--pipeline", "steps.json", "--verify", "--json",
                     "--plugin-path", PLUGIN_DIR);
}

static json_t *verify_member(outcome done, const char *key)
{
    return json_object_get(json_object_get(json_printed(done), "verify"), key);
}

static const char *culprit_member(outcome done, const char *key)
{
    return json_string_value(json_object_get(verify_member(done, "culprit"), key));
}

static outcome reproduce(outcome done)
{
    const char *words[32] = {0};
    size_t i;
    const json_t *word;
    json_array_foreach(json_object_get(verify_member(done, "reproducer"), "command"), i, word)
        words[i] = json_string_value(word);
    ck_assert_str_eq(words[0], "passforge");
    return run_words(words);
}

#define LOOP                                                                                                \
    X "%go = constant [1] : bool[1]\n%n = constant [0] : i64[1]\n%first = scale(%x, %k)\n"                  \
      "%last, %y = while(%go, %n, %first) block(%i: i64[1], %state: f32[?,64]) {\n"                         \
      "  %inner = scale(%state, %k) %next = sign(%inner) %j = increment(%i) %end = constant [3] : i64[1]\n" \
      "  %more = less_than(%j, %end) yield(%more, %j, %next)\n}" OUT
#define BRANCH(threshold)                                                                       \
    X "%t = tanh(%x) %m = mean_all(%t) %limit = constant [" threshold                           \
      "] : f32[]\n%c = greater_than(%m, %limit)\n"                                              \
      "%y = if(%c) block() { %rare = scale(%x, %k) yield(%rare) } block() { %usual = tanh(%x) " \
      "yield(%usual) }" OUT
#define NESTED_ONLY "{\"pass\": \"misscale\", \"options\": {\"nested_only\": true}}"

static const struct {
    const char *model, *steps, *culprit, *fault;
} FAULTS[] = {
    {X "%h = scale(%x, %k) %1 = assign(%h) %y = tanh(%1)" OUT,
     "\"identity_clean\", \"misscale\", \"dead_code\"", "the pass misscale\n", "inner value h is off by"},
    {X "%h = relu(%x) %y = scale(%h, %k)" OUT, "\"drop_relu\", \"misscale\"", "the pass drop_relu\n",
     "output y is off by"},
    {X "%rows = constant [0] : i64[1]\n%m = mean(%x, %rows) {keepdim = true} %y = add(%x, %m)" OUT,
     "\"mean_of_one_row\"", "the pass mean_of_one_row\n", "differ on x=f32[2,64]"},
    {LOOP, NESTED_ONLY, "the pass misscale\n", "inner value inner is off by"},
    {BRANCH("0.99"), NESTED_ONLY, "the pass misscale\n", "inner value rare is off by"},
    {X "%h = scale(%x, %k) %y = tanh(%h)" OUT, "\"clear_names\", \"misscale\"", "the pass misscale\n",
     "output y is off by"},
    {X "%1 = assign(%x) %h = sin(%1) %y = tanh(%h)" OUT, "{\"repeat\": [\"lose_sine\", \"identity_clean\"]}",
     "the pass lose_sine, in round 2\n", "output y is off by"},
    {X "%y = scale(%x, %k)" OUT,
     "{\"repeat\": [{\"pass\": \"misscale\", \"options\": {\"by\": 1.00004}}], \"max_rounds\": 8}",
     "the passes together", "output y is off by"},
    {"pfir 1\n%x = input {name = \"x\", lod_level = 1} : f32[?,4]\n%k = constant [2] : f32[1]\n"
     "%p = sequence_pool(%x) {pooltype = \"SUM\"} %y = scale(%p, %k)" OUT,
     "\"misscale\"", "the pass misscale\n", "output y is off by"},
};

START_TEST(the_first_wrong_pass_is_named_and_can_be_run_again)
{
    outcome done = optimise(FAULTS[_i].model, "out/b.pdmodel", FAULTS[_i].steps);
    ASSERT_EXIT(done, 1, "out/b.pdmodel was not written");
    ASSERT_CONTAINS(done.err, FAULTS[_i].culprit);
    ASSERT_CONTAINS(done.err, FAULTS[_i].fault);
    ck_assert_str_eq(listing("out"), "b.pdmodel.repro");

    outcome again = reproduce(done);
    ASSERT_EXIT(again, 1, culprit_member(done, "reason"));
    ASSERT_CONTAINS(again.err, text_of("%.*s", (int)strcspn(FAULTS[_i].culprit, ",\n"), FAULTS[_i].culprit));
}
END_TEST

START_TEST(the_note_holds_a_command_for_a_shell)
{
    outcome done = PASSFORGE("opt", EXAMPLE, "-o", "it's here/det.json", "--passes",
                             "fold_batch_norm,misscale", "--verify", "--json", "--plugin-path", PLUGIN_DIR);
    ck_assert_str_eq(culprit_member(done, "pass"), "misscale");
    ck_assert_str_eq(listing("it's here/det.json.repro"),
                     "README.txt before.pfir before.pfweights input_0.npy pipeline.json");
    ck_assert_ptr_null(strstr(read_text("it's here/det.json.repro/before.pfir"), "= batch_norm("));
    const char *command = strstr(read_text("it's here/det.json.repro/README.txt"), "\npassforge opt ");
    ck_assert_ptr_nonnull(command);
    write_text("again.sh", text_of("PATH='%s/../../bin':$PATH\nexec 2>said\n%s", PLUGIN_DIR, command));
    ck_assert_int_ne(system("sh again.sh"), 0); /* NOLINT(cert-env33-c) */
    ASSERT_CONTAINS(read_text("said"), culprit_member(done, "reason"));
}
END_TEST

START_TEST(the_reproducer_keeps_the_tolerance)
{
    write_text("a.pfir", X "%y = scale(%x, %k)" OUT);
    outcome done =
        PASSFORGE("opt", "a.pfir", "-o", "b.pfir", "--passes", "misscale", "--option", "misscale.by=1.00001",
                  "--verify", "--tolerance", "1e-6", "--json", "--plugin-path", PLUGIN_DIR);
    ASSERT_EXIT(done, 1, "the pass misscale");
    ASSERT_EXIT(reproduce(done), 1, "the pass misscale");
}
END_TEST

START_TEST(the_writer_is_blamed_when_every_pass_is_innocent)
{
    outcome done = optimise(X "%1 = assign(%x) %y = tanh(%1)" OUT, "b.forgetful", "\"identity_clean\"");
    ASSERT_EXIT(done, 1, "the fault lies with the forgetful writer");
    ck_assert_str_eq(culprit_member(done, "kind"), "writer");
    ck_assert_str_eq(culprit_member(done, "value"), "y");
    ASSERT_EXIT(reproduce(done), 1, "the fault lies with the forgetful writer");
}
END_TEST

START_TEST(a_branch_that_no_input_takes_is_made_to_run)
{
    ASSERT_EXIT(optimise(BRANCH("2"), "b.pfir", NESTED_ONLY), 3,
                "when it is made to run, inner value rare is off by");
    ASSERT_EXIT(optimise(BRANCH("2"), "b.pfir", "{\"pass\": \"misscale\", \"options\": {\"by\": 1.000001}}"),
                0, "verify: agree");
}
END_TEST

/* There each branch becomes an op of its own. */
START_TEST(such_a_branch_is_found_in_the_legacy_format_too)
{
    ASSERT_EXIT(optimise(BRANCH("2"), "b.pdmodel", NESTED_ONLY), 3, "when it is made to run");
    ASSERT_EXIT(optimise(BRANCH("2"), "b.pdmodel", ""), 0, "verify: agree");
}
END_TEST

START_TEST(cleared_names_hide_nothing_behind_a_blank_output)
{
    const char *model =
        X "%h = scale(%x, %k) %1 = sin(%h) %2 = scale(%1, %k) {bias = -200} %y = relu(%2)" OUT;
    ASSERT_EXIT(optimise(model, "b.pfir", "\"clear_names\", \"misscale\""), 3, "verify: inconclusive");
    ASSERT_EXIT(optimise(model, "b.pfir", "\"clear_names\""), 0, "verify: agree");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, the_first_wrong_pass_is_named_and_can_be_run_again, 0, PF_COUNT(FAULTS));
    tcase_add_test(tests, the_note_holds_a_command_for_a_shell);
    tcase_add_test(tests, the_reproducer_keeps_the_tolerance);
    tcase_add_test(tests, the_writer_is_blamed_when_every_pass_is_innocent);
    tcase_add_test(tests, a_branch_that_no_input_takes_is_made_to_run);
    tcase_add_test(tests, such_a_branch_is_found_in_the_legacy_format_too);
    tcase_add_test(tests, cleared_names_hide_nothing_behind_a_blank_output);
}
