/* The extensions that commands are built on: pipelines, the registry and files. And the command, where one of
 * the plugins that it forwards to is missing. */
#include "support/support.h"

#include <pf_files.h>
#include <pf_ir.h>
#include <pf_pipeline.h>
#include <pf_registry.h>
#include <stdlib.h>
#include <sys/wait.h>

#define TWO_COPIES                                                                                           \
    "%x = input {name = \"x\"} : f32[2]\n%a = assign(%x)\n%b = assign(%a)\n%y = relu(%b)\noutput(%y) {name " \
    "= \"y\"}"

static void describe_pass(pf_ctx *cx, void *log, const pf_pass_report *report)
{
    const char **text = log;
    *text = text_of("%s%s:", *text, report->pass);
    for (size_t i = 0; i < report->tally_count; i++)
        *text = text_of("%s %s -%ld +%ld", *text, report->tallies[i].op, report->tallies[i].removed,
                        report->tallies[i].added);
    *text = text_of("%s;", *text);
    write_text(text_of("%s.json", report->pass), pf_pipeline_text(cx, report->step));
}

START_TEST(a_built_pipeline_reports_each_pass)
{
    load_text(TWO_COPIES);
    pf_pipeline *steps = pf_pipeline_create(host);
    pf_attr option = pf_int_attr("max_growth", 7);
    pf_pipeline_append(host, steps, "dead_code", NULL, 0);
    pf_pipeline_append(host, steps, "identity_clean", NULL, 0);
    pf_pipeline_append(host, steps, "fold_constants", &option, 1);
    pf_pipeline_set_option(host, steps, "identity_clean.merge_scales=true");
    pf_pipeline_remove(host, steps, "dead_code");
    const char *log = "";
    pf_pipeline_run(host, steps, &(pf_pass_observer){describe_pass, &log});
    pf_pipeline_release(host, steps);
    ASSERT_NO_ERROR();
    ck_assert_str_eq(log, "identity_clean: assign -2 +0;fold_constants:;");
    ASSERT_CONTAINS(read_text("identity_clean.json"), "\"merge_scales\": true");
    ASSERT_CONTAINS(read_text("fold_constants.json"), "\"max_growth\": 7");
    ck_assert_int_eq(pf_run_pipeline(host, "./fold_constants.json"), PF_OK);
}
END_TEST

START_TEST(a_step_is_checked_when_it_is_appended)
{
    pf_pipeline *steps = pf_pipeline_create(host);
    pf_attr option = pf_string_attr("max_growth", "much");
    pf_pipeline_append(host, steps, "fold_constants", &option, 1);
    ASSERT_CONTAINS(pf_take_error(host), "option max_growth takes an integer");
    pf_pipeline_append(host, steps, "dead_cod", NULL, 0);
    ASSERT_CONTAINS(pf_take_error(host), "did you mean 'dead_code'?");
    pf_pipeline_release(host, steps);
    pf_try_with_dynamic_inputs(host, NULL);
    ASSERT_CONTAINS(pf_take_error(host), "only a pass");
}
END_TEST

START_TEST(the_registry_lists_providers_without_opening_them)
{
    const pf_registration *pass = pf_provider_at(host, "passes", "dead_code", 0);
    ck_assert_str_eq(pass->plugin->name, "dead_code");
    ck_assert(pass->plugin->bundled && !pass->plugin->opened && !pass->hidden);
    ck_assert_ptr_null(pf_provider_at(host, "passes", "dead_code", 1));
    ck_assert(!pf_plugin_at(host, 0)->bundled);
    ASSERT_CONTAINS(pf_manifest_entry_text(host, "formats", "legacy"), "\".pdmodel\"");
    ASSERT_CONTAINS(read_text(pf_data_file(host, "pipelines", "default", NULL)), "\"steps\"");
    pf_open_plugins(host);
    ck_assert(pf_provider_at(host, "passes", "dead_code", 0)->plugin->opened);
    ASSERT_NO_ERROR();
    ck_assert_ptr_null(pf_registration_at(host, "pases", 0));
    ASSERT_CONTAINS(pf_host_error(host), "no list named 'pases'");
}
END_TEST

static void copy_example_with_sidecar(void)
{
    copy_file(EXAMPLE "/model.pdmodel", "m.pdmodel");
    copy_file(EXAMPLE "/model.pdiparams", "m.pdiparams");
    write_text("inference.yml", "size: 3\n");
}

START_TEST(only_one_way_of_saving_copies_sidecar_files)
{
    copy_example_with_sidecar();
    pf_load(host, "m.pdmodel", NULL);
    ck_assert_str_eq(pf_source_files(host)->format, "legacy");
    ck_assert_uint_eq(pf_source_files(host)->weight_bytes, read_bytes("m.pdiparams").len);
    pf_save(host, "bare/n.json");
    const pf_model_files *written = pf_save_with_sidecars(host, "full/n.json");
    ASSERT_NO_ERROR();
    ck_assert_str_eq(listing("bare"), "n.json n.pdiparams");
    ck_assert_str_eq(listing("full"), "inference.yml n.json n.pdiparams");
    ck_assert_str_eq(written->format, "pir");
    ck_assert_str_eq(written->weights, "full/n.pdiparams");
    ck_assert_uint_eq(written->graph_bytes, read_bytes("full/n.json").len);
}
END_TEST

START_TEST(nothing_is_written_if_the_write_guard_is_rejected)
{
    copy_example_with_sidecar();
    ck_assert_int_eq(system("mkdir guard"), 0);
    write_text("guard/libguard.so", "not a library");
    write_text("guard/plugin.json",
               "{\"manifest\": 1, \"name\": \"model_files\", \"abi\": {\"major\": 1, \"minor\": 1}, "
               "\"library\": \"libguard.so\", \"extensions\": [\"pf.write_guard/1\"]}");
    ASSERT_EXIT(PASSFORGE("convert", "m.pdmodel", "-o", "out/m.json", "--plugin-path", "guard"), 1,
                "rejected");
    ck_assert(!exists("out"));
}
END_TEST

static void describe_peeked(pf_ctx *cx, void *text, const pf_peeked *file)
{
    const pf_mapped_file *weights = pf_mapped_file_at(cx, 1);
    *(const char **)text =
        text_of("%s, %s, %s", file->format ? file->format : "no format",
                file->complete ? "complete" : "incomplete", weights ? weights->path : "no weights");
}

static const char *peeked(const char *path, bool read)
{
    const char *text = "not visited";
    ck_assert_int_eq(pf_peek(host, path, read, describe_peeked, &text), PF_OK);
    return text;
}

START_TEST(a_peek_reads_what_it_can_and_drops_errors)
{
    copy_example_with_sidecar();
    ck_assert_str_eq(peeked("m.pdmodel", false), "legacy, incomplete, no weights");
    ASSERT_CONTAINS(peeked("m.pdmodel", true), "legacy, complete, ");
    write_text("m.pdiparams", "cut short");
    ASSERT_CONTAINS(peeked("m.pdmodel", true), "legacy, incomplete, ");
    ASSERT_CONTAINS(peeked("m.pdmodel", true), "m.pdiparams");
    ck_assert_str_eq(peeked("inference.yml", true), "no format, incomplete, no weights");
    ck_assert_str_eq(peeked("missing", true), "not visited");
    ck_assert_ptr_null(pf_source_files(host)->graph);
}
END_TEST

static void rename_then_fail(pf_ctx *cx, void *taken)
{
    pf_set_name(cx, pf_result(cx, pf_first_op(cx, pf_body(cx)), 0), "renamed");
    pf_fail(cx, "first");
    *(bool *)taken = pf_take_error(cx) && !pf_check(cx);
    pf_fail(cx, "second");
}

START_TEST(a_trial_on_a_copy_leaves_the_graph_and_staged_files_alone)
{
    load_text(TWO_COPIES);
    const char *before = graph_text();
    bool taken = false;
    pf_begin_files(host);
    pf_create_file(host, "staged");
    ck_assert_str_eq(pf_ir_of(host)->try_on_copy(host, rename_then_fail, &taken), "second");
    ck_assert_int_eq(pf_end_files(host), PF_OK);
    ck_assert(taken && exists("staged"));
    ck_assert_str_eq(graph_text(), before);
}
END_TEST

START_TEST(the_help_lists_the_main_commands_first)
{
    static const char *const ORDER[] = {"opt",     "convert", "run", "bench", "verify",
                                        "inspect", "plugins", "ops", "bisect"};
    const char *rest = PASSFORGE("--help").out;
    for (size_t i = 0; i < PF_COUNT(ORDER); i++)
        ck_assert_msg((rest = strstr(rest, text_of("\n  %s ", ORDER[i]))), "%s is out of order", ORDER[i]);
}
END_TEST

START_TEST(commands_pass_device_options_to_their_children)
{
    copy_example_with_sidecar();
    write_text("case.pfir", "; run\npfir 1\n" TWO_COPIES);
    ASSERT_EXIT(PASSFORGE("bisect", "m.pdmodel", "-o", "out", "--device-option", "warp=9"), 1, "warp");
    ASSERT_EXIT(PASSFORGE("score", "m.pdmodel", "--baseline-device-option", "warp=9"), 1, "warp");
    ASSERT_DONE(PASSFORGE("test", "case.pfir"));
    ASSERT_EXIT(PASSFORGE("test", "case.pfir", "--device-option", "warp=9"), 1, "warp");
}
END_TEST

static const struct {
    const char *plugin, *arguments;
    int status;
    const char *message, *written;
} WITHOUT[] = {
    {"format_npy", "run m.pdmodel --output-dir out", 1, "no extension named 'pf.npy/1'"},
    {"format_npy", "run m.pdmodel", 0, ""},
    {"paddle_sidecars", "convert m.pdmodel -o out/m.pdmodel", 0, "", "m.pdiparams m.pdmodel"},
    {"file_diagnosis", "inspect inference.yml", 1, "not a model graph in any known format"},
    {"fit_target", "convert m.pdmodel -o out/m.json --target paddle-3.0", 1,
     "no extension named 'pf.targets/1'"},
    {"fit_target", "opt m.pdmodel -o out/m.pdmodel", 0, "", "inference.yml m.pdiparams m.pdmodel"},
    {"model_files", "convert m.pdmodel -o out/m.pdmodel", 1, "no extension named 'pf.write_guard/1'"},
    {"model_files", "run m.pdmodel", 0, ""},
    {"dynamic_inputs", "opt m.pdmodel -o out/m.pdmodel", 1, "no extension named 'pf.dynamic_inputs/1'"},
    {"dynamic_inputs", "run m.pdmodel", 0, ""},
    {"command_line", "--help", 1, "no extension named 'pf.command_line/1'"},
    {"command_line", "run m.pdmodel --threads 1", 0, ""},
    {"command_run", "run m.pdmodel", 2, "no command named 'run'"},
};

/* The host finds bundled plugins beside its library, so that is copied too. */
START_TEST(the_rest_works_without_a_plugin)
{
    copy_example_with_sidecar();
    int status = system(text_of("mkdir -p bin lib/passforge && cp '" COMMAND_DIR "/passforge' bin && "
                                "cp '" COMMAND_DIR "/../lib/libpassforge.so.1' lib && "
                                "ln -s '" COMMAND_DIR "/../lib/passforge/'* lib/passforge && "
                                "rm lib/passforge/%s && bin/passforge %s >log 2>&1",
                                WITHOUT[_i].plugin, WITHOUT[_i].arguments));
    ck_assert_msg(WEXITSTATUS(status) == WITHOUT[_i].status, "%s", read_text("log"));
    ASSERT_CONTAINS(read_text("log"), WITHOUT[_i].message);
    ck_assert_str_eq(exists("out") ? listing("out") : "", WITHOUT[_i].written ? WITHOUT[_i].written : "");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_built_pipeline_reports_each_pass);
    tcase_add_test(tests, a_step_is_checked_when_it_is_appended);
    tcase_add_test(tests, the_registry_lists_providers_without_opening_them);
    tcase_add_test(tests, only_one_way_of_saving_copies_sidecar_files);
    tcase_add_test(tests, nothing_is_written_if_the_write_guard_is_rejected);
    tcase_add_test(tests, a_peek_reads_what_it_can_and_drops_errors);
    tcase_add_test(tests, a_trial_on_a_copy_leaves_the_graph_and_staged_files_alone);
    tcase_add_test(tests, the_help_lists_the_main_commands_first);
    tcase_add_test(tests, commands_pass_device_options_to_their_children);
    tcase_add_loop_test(tests, the_rest_works_without_a_plugin, 0, PF_COUNT(WITHOUT));
}
