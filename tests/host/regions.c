/* Ops that own regions: the verifier, inference, passes and writers. */
#include "support/support.h"

#define X "%x = input {name = \"x\"} : f32[s0,3]\n"
#define REGION(body) "%y = region(%x) {device = \"accelerator\"} block(%a) {" body "}\n"
#define OUT "output(%y) {name = \"y\"}\n"

static const char TWO_REGIONS[] =
    X "%p = region(%x) {device = \"accelerator\"} : f32[s0,3] block(%1: f32[s0,3]) {\n"
      "  %w = weight [1.0, 2.0, 3.0] : f32[3]\n"
      "  %2 = add(%1, %w) : f32[s0,3]\n"
      "  yield(%2)\n"
      "}\n"
      "%q = region(%x) {device = \"accelerator\"} : f32[s0,3] block(%3: f32[s0,3]) {\n"
      "  %v = weight [1.0, 2.0, 3.0] : f32[3]\n"
      "  %4 = multiply(%3, %v) : f32[s0,3]\n"
      "  yield(%4)\n"
      "}\n"
      "%y = subtract(%p, %q) : f32[s0,3]\n" OUT;

static void assert_computes_two_regions(const char *model, const char *device)
{
    pf_load(host, model, NULL);
    pf_tensor x = {pf_tensor_type(PF_F32, 2, (int64_t[]){1, 3}), (float[]){4, 5, 6}}, y;
    pf_session_run(host, pf_session_open(host, &(pf_run_options){.device = device}), &x, 1, &y, 1);
    ASSERT_FLOATS(y, 1, -3, -9);
}

START_TEST(the_text_form_keeps_bodies_and_their_weights)
{
    load_text(TWO_REGIONS);
    const char *printed = graph_text();
    ASSERT_CONTAINS(printed, "block(%1: f32[s0,3]) {\n  %w = weight @0 : f32[3]\n  %2 = add(%1, %w)");
    assert_computes_two_regions("printed.pfir", "cpu");
    assert_computes_two_regions("printed.pfir", "accelerator");
    ck_assert_str_eq(graph_text(), printed);
}
END_TEST

START_TEST(types_flow_through_the_body)
{
    load_text(X REGION("%t = transpose(%a) {perm = [1, 0]} yield(%t)") OUT);
    ASSERT_CONTAINS(graph_text(), "%y = region(%x) {device = \"accelerator\"} : f32[3,s0]");
}
END_TEST

/* The two regions have the same operands and attributes, and equal weights. */
START_TEST(passes_neither_merge_regions_nor_share_their_values)
{
    load_text(TWO_REGIONS);
    const char *before = graph_text();
    pf_clone(host);
    pf_run_pipeline(host, "default");
    pf_run_pipeline(host, "cpu");
    ck_assert_str_eq(graph_text(), before);
}
END_TEST

START_TEST(an_unused_region_is_removed)
{
    load_text(X REGION("%t = tanh(%a) yield(%t)") "output(%x) {name = \"y\"}");
    pf_run_pipeline(host, "default");
    ck_assert_ptr_null(strstr(graph_text(), "tanh"));
}
END_TEST

START_TEST(other_formats_get_the_ops_of_the_body)
{
    const char *path = (const char *[]){"out.pdmodel", "out.json"}[_i];
    load_text(TWO_REGIONS);
    pf_save(host, path);
    assert_computes_two_regions(path, "cpu");
    ck_assert_ptr_null(strstr(graph_text(), "region"));
}
END_TEST

static const struct {
    const char *body, *message;
} REFUSED[] = {
    {X REGION("%t = add(%a, %x) yield(%t)"), "reads 'x', which is defined outside its region"},
    {X REGION("%c = constant [1] : bool[1] %t = if(%c) block { yield(%x) } block { yield(%a) } yield(%t)"),
     "reads 'x', which is defined outside its region"},
    {X REGION("%t = tanh(%a) yield(%t)") "%z = tanh(%t)", "reads 't'"},
    {X REGION("%t = tanh(%a)"), "its block does not end in a yield"},
    {X REGION("yield(%a, %a)"), "its block yields 2 values, expected 1"},
    {X REGION("%t = mystery(%a) : f32[1] yield(%t)"),
     "may have effects, which region around it does not declare"},
    {X REGION("%w = constant [1.0, 2.0] : f32[2] %t = add(%a, %w) yield(%t)"), "op region (y): op add (t): "},
    {X "%y = region(%x, %x) {device = \"a\"} block(%a) { yield(%a) }",
     "its block takes 1 arguments, expected 2"},
    {X "%y = region(%x) {device = \"a\"}", "has 0 blocks, expected 1"},
};

START_TEST(malformed_regions_are_refused)
{
    load_text(REFUSED[_i].body);
    ASSERT_CONTAINS(pf_host_error(host), REFUSED[_i].message);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, the_text_form_keeps_bodies_and_their_weights);
    tcase_add_test(tests, types_flow_through_the_body);
    tcase_add_test(tests, passes_neither_merge_regions_nor_share_their_values);
    tcase_add_test(tests, an_unused_region_is_removed);
    tcase_add_loop_test(tests, other_formats_get_the_ops_of_the_body, 0, 2);
    tcase_add_loop_test(tests, malformed_regions_are_refused, 0, PF_COUNT(REFUSED));
}
