/* What `opt` and `convert` put beside a model, and what they say of its size. */
#include "support/support.h"

#include <sys/stat.h>

#define DEPLOY(model, params)                                       \
    "Deploy:\n  model: " model "  # the graph\r\n  params: " params \
    "\n  # model: model.pdmodel\n  name: model.pdmodel"

static void make_model_folder(void)
{
    mkdir("in", 0777);
    copy_file(EXAMPLE "/model.pdmodel", "in/model.pdmodel");
    copy_file(EXAMPLE "/model.pdiparams", "in/model.pdiparams");
    write_bytes("in/model.pdiparams.info", "\x80\2}\0\n.", 6);
    write_text("in/inference.yml", "Global:\n  model_name: det\n");
    write_text("in/infer_cfg.yml", "arch: GFL\n");
    write_text("in/deploy.yaml", DEPLOY("model.pdmodel", "\"model.pdiparams\""));
    write_text("in/training.yml", "epochs: 3\n");
}

START_TEST(configurations_go_along_and_name_the_new_files)
{
    make_model_folder();
    ASSERT_DONE(PASSFORGE(_i ? "convert" : "opt", "in", "-o", "out/det.json"));
    ck_assert_str_eq(listing("out"), "deploy.yaml det.json det.pdiparams infer_cfg.yml inference.yml");
    ck_assert(same_files("in/inference.yml", "out/inference.yml"));
    ck_assert_str_eq(read_text("out/deploy.yaml"), DEPLOY("det.json", "det.pdiparams"));
    ASSERT_DONE(PASSFORGE("opt", "out", "-o", "back/a #1.pdmodel"));
    ck_assert_str_eq(read_text("back/deploy.yaml"), DEPLOY("'a #1.pdmodel'", "'a #1.pdiparams'"));
}
END_TEST

// clang-format off
static const struct {
    const char *before, *after;
} YAML[] = {
    {"Deploy: {model: model.pdmodel, 'params': model.pdiparams}\n", "Deploy: {model: 'a,b.json', 'params': 'a,b.pdiparams'}\n"},
    {"\xEF\xBB\xBF# 检测\r\nname: 模型\nmodel: model.pdmodel # é\n", "\xEF\xBB\xBF# 检测\r\nname: 模型\nmodel: 'a,b.json' # é\n"},
    {"- model: &graph\n    model.pdmodel\n- model: *graph\n", "- model: &graph\n    'a,b.json'\n- model: *graph\n"},
    {"model: >-\n  model.pdmodel\nmean: 0\n", "model: 'a,b.json'\nmean: 0\n"},
    /* These do not change. The last is not YAML. */
    {"notes: |\n  model: model.pdmodel\nmodel:\n- model.pdmodel\n"},
    {"model:\nmodel.pdmodel: 1\n"},
    {""},
    {"label: \xB2\xE2\n"},
};
// clang-format on

START_TEST(only_the_names_change_in_any_style_of_yaml)
{
    make_model_folder();
    write_text("in/deploy.yaml", YAML[_i].before);
    ASSERT_DONE(PASSFORGE("convert", "in", "-o", "out/a,b.json"));
    ck_assert_str_eq(read_text("out/deploy.yaml"), YAML[_i].after ? YAML[_i].after : YAML[_i].before);
}
END_TEST

START_TEST(invalid_yaml_is_refused_if_it_would_name_the_old_files)
{
    make_model_folder();
    write_text("in/deploy.yaml", "model: model.pdmodel\nmean: @\n");
    ASSERT_EXIT(PASSFORGE("convert", "in", "-o", "out/det.json"), 1, "in/deploy.yaml is not valid YAML");
    ck_assert(!exists("out/det.json"));
    ASSERT_DONE(PASSFORGE("opt", "in", "-o", "out/model.pdmodel"));
    ck_assert(same_files("in/deploy.yaml", "out/deploy.yaml"));
}
END_TEST

START_TEST(the_list_of_weights_goes_along_only_while_it_holds)
{
    make_model_folder();
    ASSERT_DONE(PASSFORGE("convert", "in", "-o", "out/det.pdmodel"));
    ck_assert(same_files("in/model.pdiparams.info", "out/det.pdiparams.info"));
    ASSERT_DONE(PASSFORGE("opt", "in", "-o", "out/det.pdmodel"));
    ck_assert(!exists("out/det.pdiparams.info"));
}
END_TEST

START_TEST(the_inputs_own_copies_are_left_alone)
{
    make_model_folder();
    ASSERT_DONE(PASSFORGE("opt", "in/model.pdmodel", "-o", "in/../in/small.json"));
    ASSERT_DONE(PASSFORGE("opt", "in/model.pdmodel", "-o", "in/model.pdmodel"));
    ck_assert_str_eq(read_text("in/deploy.yaml"), DEPLOY("model.pdmodel", "\"model.pdiparams\""));
    ck_assert(exists("in/model.pdiparams.info"));
}
END_TEST

START_TEST(a_companion_that_cannot_be_written_leaves_nothing)
{
    make_model_folder();
    mkdir("out", 0777);
    mkdir("out/inference.yml", 0777);
    ASSERT_EXIT(PASSFORGE("opt", "in", "-o", "out/det.json"), 1, "out/inference.yml: this is a folder");
    ck_assert_str_eq(listing("out"), "inference.yml");
}
END_TEST

static void assert_size(json_t *summary, const char *when, const char *part, const char *file)
{
    ck_assert_int_eq(json_integer_value(json_object_get(json_object_get(summary, when), part)),
                     read_bytes(file).len);
}

START_TEST(the_summary_gives_the_sizes_of_the_files)
{
    make_model_folder();
    outcome done = PASSFORGE("opt", "in", "-o", "out/det.json", "--json", "--input-shape", "x=-1,3,32,32");
    json_t *summary = json_printed(done);
    assert_size(summary, "bytes_before", "graph", "in/model.pdmodel");
    assert_size(summary, "bytes_before", "weights", "in/model.pdiparams");
    assert_size(summary, "bytes_after", "graph", "out/det.json");
    assert_size(summary, "bytes_after", "weights", "out/det.pdiparams");
    ASSERT_EXIT(done, 0,
                text_of("graph %zu bytes, from %zu", read_bytes("out/det.json").len,
                        read_bytes("in/model.pdmodel").len));
    ck_assert_uint_eq(json_array_size(json_object_get(summary, "open_sizes")), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, configurations_go_along_and_name_the_new_files, 0, 2);
    tcase_add_loop_test(tests, only_the_names_change_in_any_style_of_yaml, 0, PF_COUNT(YAML));
    tcase_add_test(tests, invalid_yaml_is_refused_if_it_would_name_the_old_files);
    tcase_add_test(tests, the_list_of_weights_goes_along_only_while_it_holds);
    tcase_add_test(tests, the_inputs_own_copies_are_left_alone);
    tcase_add_test(tests, a_companion_that_cannot_be_written_leaves_nothing);
    tcase_add_test(tests, the_summary_gives_the_sizes_of_the_files);
}
