/* Pipeline files, the pass manager and the rewrite driver. */
#include "support/support.h"

#include <stdio.h>

#define GRAPH                                                                                         \
    "%x = input {name = \"x\"} : f32[3]\n%k = constant [1, 2, 3] : f32[3]\n"                          \
    "%a = tanh(%x) %b = tanh(%a) %c = tanh(%b) %d = add(%c, %k) %e = add(%d, %d) output(%e) {name = " \
    "\"y\"}\n"

#define OPT(...) PASSFORGE("opt", "loaded.pfir", "-o", "out.pfir", "--plugin-path", PLUGIN_DIR, __VA_ARGS__)

static const char *pipeline(const char *steps)
{
    write_text("steps.json", text_of("{\"pipeline\": 1, \"steps\": [%s]}", steps));
    return "steps.json";
}

static int count_of(const char *op)
{
    int count = 0;
    PF_EACH_OP_DEEP(host, each, pf_root(host))
        count += pf_op_is(host, each, op);
    return count;
}

START_TEST(a_group_repeats_until_nothing_changes)
{
    load_text(GRAPH);
    pf_run_pipeline(host, pipeline("{\"repeat\": [\"swap_one_tanh\"], \"max_rounds\": 2}"));
    ck_assert_int_eq(count_of("tanh"), 1);
    load_text(GRAPH);
    pf_run_pipeline(
        host, pipeline("{\"repeat\": [{\"pass\": \"swap_one_tanh\", \"options\": {\"to\": \"cos\"}}]}"));
    ASSERT_NO_ERROR();
    ck_assert_int_eq(count_of("cos"), 3);
}
END_TEST

START_TEST(a_required_property_is_established)
{
    load_text(GRAPH);
    pf_run_pipeline(host, pipeline("\"swap_one_tanh\""));
    ck_assert_int_eq(count_of("stranger.twice"), 1);
    ck_assert_int_eq(count_of("sin"), 1);
}
END_TEST

START_TEST(pipelines_include_others)
{
    load_text(GRAPH "%unused = tanh(%x)");
    write_text("other.json", "\xEF\xBB\xBF{\"steps\": [\"use_twice\"],\r\n \"pipeline\": 1}");
    pf_run_pipeline(host, pipeline("{\"include\": \"default\"}, {\"include\": \"other.json\"}, {\"pass\": "
                                   "\"absent\", \"optional\": true}"));
    ASSERT_NO_ERROR();
    ck_assert_int_eq(count_of("tanh"), 3);
    ck_assert_int_eq(count_of("stranger.twice"), 1);
}
END_TEST

static const struct {
    const char *steps, *message;
} BAD_PIPELINES[] = {
    {"\"identity_claen\"", "steps.json: no pass named 'identity_claen'; did you mean 'identity_clean'?"},
    {"{\"pass\": \"identity_clean\", \"options\": {\"lossy_cast\": true}}", "did you mean 'lossy_casts'?"},
    {"{\"pass\": \"identity_clean\", \"options\": {\"lossy_casts\": 1}}",
     "option lossy_casts takes true or false"},
    {"{\"pass\": \"toposort\", \"optoins\": {}}", "no key named 'optoins'; did you mean 'options'?"},
    {"{\"repaet\": []}", "did you mean 'repeat'?"},
    {"{\"repeat\": [], \"max_rounds\": 0}", "max_rounds"},
    {"{\"include\": \"defualt\"}", "did you mean 'default'?"},
    {"{\"include\": \"steps.json\"}", "nest more than 16 deep"},
    {"\"toposort\",", "line 1, column"},
    {"3", "expected a string under \"pass\""},
};

START_TEST(bad_pipelines_are_refused)
{
    load_text(GRAPH);
    ASSERT_EXIT(OPT("--pipeline", pipeline(BAD_PIPELINES[_i].steps)), 1, BAD_PIPELINES[_i].message);
    ck_assert(!exists("out.pfir"));
}
END_TEST

START_TEST(a_later_pipeline_version_is_refused)
{
    load_text(GRAPH);
    write_text("future.json", "{\"pipeline\": 2, \"steps\": []}");
    ASSERT_EXIT(OPT("--pipeline", "future.json"), 1, "pipeline version 2 is newer");
}
END_TEST

START_TEST(flags_amend_the_pipeline)
{
    load_text(GRAPH "%copy = assign(%x) output(%copy) {name = \"copy\"}");
    outcome done = OPT("--print-after", "identity_clean");
    ASSERT_EXIT(done, 0, " ms  assign -1");
    ASSERT_CONTAINS(done.err, "; after identity_clean\npfir 1\n");
    ck_assert(!strstr(done.err, "; after toposort"));
    ASSERT_EXIT(OPT("--print-after", "all"), 0, "; after toposort");
    ASSERT_DONE(OPT("--skip", "identity_clean"));
    ASSERT_CONTAINS(read_text("out.pfir"), "assign(%x)");
    ASSERT_DONE(OPT("--passes", "swap_one_tanh", "--option", "swap_one_tanh.to=exp"));
    ASSERT_CONTAINS(read_text("out.pfir"), "%a = exp(%x)");
    ASSERT_EXIT(OPT("--skip", "dead_cod"), 1, "did you mean 'dead_code'?");
    ASSERT_EXIT(OPT("--print-after", "topsort"), 1, "did you mean 'toposort'?");
    ASSERT_EXIT(OPT("--option", "identity_clean.merge=true"), 1, "did you mean 'merge_scales'?");
    ASSERT_EXIT(OPT("--option", "swap_one_tanh.to=exp"), 1, "is not in the pipeline");
}
END_TEST

static const struct {
    const char *pass, *message;
} BAD_PASSES[] = {
    {"fail_late", "pass fail_late: it gave up"},
    {"use_stale_handle", "pass use_stale_handle: op tanh (a): op handle 4 is stale"},
    {"break_scope", "pass break_scope: it left the graph broken: op output"},
    {"never_settle", "its patterns never settle"},
    {"edit_and_decline", "edited the graph and then declined (second thoughts)"},
};

START_TEST(a_failed_pass_is_undone)
{
    load_text(GRAPH);
    const char *before = graph_text();
    ck_assert_int_eq(pf_run_pipeline(host, pipeline(text_of("\"%s\"", BAD_PASSES[_i].pass))), PF_FAILED);
    ASSERT_CONTAINS(pf_host_error(host), BAD_PASSES[_i].message);
    pf_host_reset(host);
    ck_assert(pf_is_untouched(host));
    ck_assert_str_eq(graph_text(), before);
    pf_run_pipeline(host, pipeline("\"use_twice\", \"dead_code\"")); /* the use lists are back too */
    ASSERT_NO_ERROR();
    ck_assert_int_eq(count_of("tanh") + count_of("constant") + count_of("add"), 5);
}
END_TEST

START_TEST(a_cycle_is_named)
{
    load_text("%x = input {name = \"x\"} : f32[3]\n%a = add(%x, %c) %b = tanh(%a) %c = sin(%b) output(%c) "
              "{name = \"y\"}");
    ASSERT_EXIT(
        OPT("--passes", "toposort"), 1,
        "3 ops are in a cycle: add (a), which reads sin (c), which reads tanh (b), which reads add (a)");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", "--reference"), 1, "3 ops are in a cycle");
}
END_TEST

/* A walk that recursed along the chain would overflow the stack. */
START_TEST(long_chains_are_sorted_and_cleaned)
{
    enum { LENGTH = 100000 };
    FILE *file = fopen("chain.pfir", "w");
    fprintf(file, "pfir 1\noutput(%%%d) {name = \"y\"}\n", LENGTH);
    for (int i = LENGTH; i > 0; i--)
        fprintf(file, "%%%d = assign(%%%d)\n", i, i - 1);
    fputs("%0 = input {name = \"x\"} : f32[1]\n", file);
    fclose(file);
    pf_load(host, "chain.pfir", NULL);
    pf_run_pipeline(host, "default");
    ck_assert_str_eq(graph_text(), "pfir 1\n%1 = input {name = \"x\"} : f32[1]\noutput(%1) {name = \"y\"}\n");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_group_repeats_until_nothing_changes);
    tcase_add_test(tests, a_required_property_is_established);
    tcase_add_test(tests, pipelines_include_others);
    tcase_add_loop_test(tests, bad_pipelines_are_refused, 0, PF_COUNT(BAD_PIPELINES));
    tcase_add_test(tests, a_later_pipeline_version_is_refused);
    tcase_add_test(tests, flags_amend_the_pipeline);
    tcase_add_loop_test(tests, a_failed_pass_is_undone, 0, PF_COUNT(BAD_PASSES));
    tcase_add_test(tests, a_cycle_is_named);
    tcase_add_test(tests, long_chains_are_sorted_and_cleaned);
}
