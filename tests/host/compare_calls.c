/* pf_compare.h and pf_inputs.h, as a stranger's command or an embedding program calls them. */
#include "support/support.h"

#include <pf_compare.h>
#include <pf_inputs.h>
#include <pf_pipeline.h>

#define X "%x = input {name = \"x\"} : f32[?,4]\n"
#define OUT "\noutput(%y) {name = \"y\"}"
#define TIMES(factor) X "%k = constant [" factor "] : f32[1]\n%y = scale(%x, %k)" OUT

START_TEST(graphs_in_memory_are_compared)
{
    pf_graph reference = load_text(X "%y = add(%x, %x)" OUT), same = load_text(TIMES("2"));
    pf_graph other = load_text(TIMES("2.01"));
    const pf_comparison *result = pf_compare_graphs(host, reference, same, NULL, NULL);
    ASSERT_NO_ERROR();
    ck_assert_int_eq(result->verdict, PF_AGREE);
    ck_assert_ptr_null(result->counterexample);
    ck_assert_uint_eq(pf_current_graph(host).id, other.id);

    result = pf_compare_graphs(host, reference, other, NULL, NULL);
    ck_assert_int_eq(result->verdict, PF_DIFFER);
    ck_assert_str_eq(result->value, "y");
    ck_assert_str_eq(pf_type_text(host, result->counterexample[0].type), "f32[1,4]");
    ck_assert_double_eq_tol(result->worst, 0.005 / 1e-4, 0.5);
    ASSERT_CONTAINS(pf_comparison_json(host, result), "\"verdict\": \"differ\"");

    pf_compare_options loose = {.tolerance = &(double){0.01}};
    ck_assert_int_eq(pf_compare_graphs(host, reference, other, &loose, NULL)->verdict, PF_AGREE);
}
END_TEST

START_TEST(a_failed_comparison_keeps_the_current_graph)
{
    pf_graph reference = load_text(TIMES("2")), candidate = pf_clone(host);
    pf_compare_options options = {.files = {(const char *[]){"x=missing.npy"}, 1}};
    ck_assert_ptr_null(pf_compare_graphs(host, reference, candidate, &options, NULL));
    ASSERT_CONTAINS(pf_take_error(host), "missing.npy");
    ck_assert_uint_eq(pf_current_graph(host).id, candidate.id);
    ck_assert_ptr_null(pf_compare_graphs(host, reference, (pf_graph){99}, NULL, NULL));
    ASSERT_CONTAINS(pf_take_error(host), "graph handle 99 is stale");
}
END_TEST

/* The option makes the pass wrong: it drops a cast through float16. */
START_TEST(a_pipeline_is_verified_and_its_pass_blamed)
{
    pf_graph original = load_text(X "%1 = cast(%x) {dtype = f16} %y = cast(%1) {dtype = f32}" OUT);
    pf_pipeline *pipeline = pf_pipeline_create(host);
    pf_attr lossy = pf_bool_attr("lossy_casts", _i);
    pf_pipeline_append(host, pipeline, "identity_clean", &lossy, 1);
    pf_graph changed = pf_clone(host);
    pf_pipeline_run(host, pipeline, NULL);
    pf_compare_options exact = {.tolerance = &(double){0}};
    const pf_comparison *result = pf_verify_pipeline(host, original, pipeline, "m.pfir", &exact, NULL);
    pf_pipeline_release(host, pipeline);
    ASSERT_NO_ERROR();
    ck_assert_int_eq(result->verdict, _i ? PF_DIFFER : PF_AGREE);
    ck_assert_pstr_eq(result->blame ? result->blame->pass : NULL, _i ? "identity_clean" : NULL);
    ck_assert(exists("m.pfir.repro/before.pfir") == _i && !exists("m.pfir"));
    ck_assert_uint_eq(pf_current_graph(host).id, changed.id);
}
END_TEST

START_TEST(a_refused_shape_is_declared_only_if_lenient)
{
    load_text("%x = input {name = \"x\"} : f32[1,4]\n%y = softmax(%x) {axis = 0}" OUT);
    pf_value x = pf_result(host, pf_first_op(host, pf_body(host)), 0);
    pf_apply_input_shapes(host, (pf_words){(const char *[]){"x=3,4"}, 1}, _i ? PF_SHAPES_LENIENT : 0);
    ck_assert((pf_take_error(host) == NULL) == _i);
    ck_assert_int_eq(pf_type_of(host, x).dims[0], _i ? 3 : 1);
}
END_TEST

/* The first size tried, 96, does not fit, and finding that out must not spoil the files. */
START_TEST(inputs_are_made_while_files_are_staged)
{
    load_text("%x = input {name = \"x\"} : f32[1,?]\n%w = constant [1, 2, 3] : f32[3]\n%y = add(%x, %w)" OUT);
    pf_begin_files(host);
    pf_create_file(host, "kept");
    const pf_tensor *inputs = pf_make_inputs(host, &(pf_input_options){0});
    pf_end_files(host);
    ASSERT_NO_ERROR();
    ck_assert_int_eq(inputs[0].type.dims[1], 3);
    ck_assert(exists("kept"));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, graphs_in_memory_are_compared);
    tcase_add_test(tests, a_failed_comparison_keeps_the_current_graph);
    tcase_add_loop_test(tests, a_pipeline_is_verified_and_its_pass_blamed, 0, 2);
    tcase_add_loop_test(tests, a_refused_shape_is_declared_only_if_lenient, 0, 2);
    tcase_add_test(tests, inputs_are_made_while_files_are_staged);
}
