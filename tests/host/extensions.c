/* What plugins give each other: extensions, user data, languages and op mappings. */
#include "plugins/services/services.h"
#include "support/support.h"

#include <dlfcn.h>
#include <pf_ir.h>
#include <pf_text_form.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SERVICES PLUGIN_DIR "/../optional_plugins/services"
#define NETLIST PLUGIN_DIR "/../optional_plugins/netlist"
#define WITH_NETLIST "--plugin-path", NETLIST, "--plugin-path", PLUGIN_DIR "/stranger"

static void write_model(const char *body)
{
    write_text(
        "m.pfir",
        text_of("pfir 1\n%%x = input {name = \"x\"} : f32[2,3]\n%s\noutput(%%y) {name = \"y\"}\n", body));
}

/* The library is held open, so that its log outlives the host. */
static pf_ctx *open_with_services(void)
{
    ck_assert(dlopen(SERVICES "/libservices.so", RTLD_NOW));
    return pf_host_open((const char *[]){SERVICES}, 1);
}

START_TEST(an_extension_is_found_by_name)
{
    pf_ctx *cx = open_with_services();
    ck_assert(!pf_extension(cx, "test.services/2") && !pf_host_error(cx));
    const services *found = pf_extension(cx, SERVICES_EXTENSION);
    ck_assert_str_eq(found->log(), "open:none ");
    ck_assert_ptr_eq(pf_require_extension(cx, SERVICES_EXTENSION), found);
    ck_assert(!pf_require_extension(cx, "test.services/2"));
    ASSERT_CONTAINS(pf_host_error(cx),
                    "no extension named 'test.services/2'; did you mean 'test.services/1'?");
    pf_host_close(cx);
    ck_assert_str_eq(found->log(), "open:none release:second release:first ");
}
END_TEST

START_TEST(each_callback_gets_the_data_that_it_was_registered_with)
{
    static const char *const EVENTS[] = {"infer:first",   "pass:first",   "pattern:second", "accept:second",
                                         "create:second", "write:second", "command:second"};
    pf_ctx *cx = open_with_services();
    const services *found = pf_extension(cx, SERVICES_EXTENSION);
    write_model("%y = logged(%x)");
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", "m.log", "--passes", "log", "--plugin-path", SERVICES));
    ASSERT_DONE(PASSFORGE("run", "m.pfir", "--plugin-path", SERVICES));
    ASSERT_DONE(PASSFORGE("--plugin-path", SERVICES, "log"));
    for (size_t i = 0; i < PF_COUNT(EVENTS); i++)
        ASSERT_CONTAINS(found->log(), EVENTS[i]);
    ck_assert(!strstr(found->log(), "pattern:first") && !strstr(found->log(), "infer:second"));
    ck_assert(!strstr(found->log(), "open:first") && !strstr(found->log(), "open:second"));
    pf_host_close(cx);
}
END_TEST

static const char *const MISUSES[][2] = {
    {"unlisted extension", "registers the extension test.unlisted/1, which its manifest does not list"},
    {"no table", "an incomplete extension test.services/1"},
    {"twice", "publishes the extension test.services/1 twice"},
    {"too early", "test.services/1 is needed before its plugin has published it"},
    {"unlisted mappings", "registers the op mappings for pir, which its manifest does not list"},
    {"no format", "an incomplete op mappings"},
};

START_TEST(misuse_rejects_the_plugin_and_still_releases_its_data)
{
    setenv("MISUSE", MISUSES[_i][0], 1);
    pf_ctx *cx = open_with_services();
    ck_assert(!pf_extension(cx, SERVICES_EXTENSION) && !pf_host_error(cx));
    ck_assert(!pf_require_extension(cx, SERVICES_EXTENSION));
    ASSERT_CONTAINS(pf_host_error(cx), MISUSES[_i][1]);
    pf_host_close(cx);
    unsetenv("MISUSE");
    cx = open_with_services();
    ASSERT_CONTAINS(((const services *)pf_extension(cx, SERVICES_EXTENSION))->log(),
                    "release:second release:first");
    pf_host_close(cx);
}
END_TEST

static void count_release(void *count)
{
    ++*(int *)count;
}

START_TEST(nothing_is_registered_after_a_plugin_has_opened)
{
    int releases = 0;
    pf_set_user_data(host, &releases, count_release);
    ASSERT_CONTAINS(pf_take_error(host), "only inside PF_PLUGIN");
    ck_assert_int_eq(releases, 1);
    pf_add_extension(host, "test.late/1", &releases);
    ASSERT_CONTAINS(pf_take_error(host), "only inside PF_PLUGIN");
    pf_add_op_mappings(host, "pir", &(pf_op_mapping){"relu", "3.late"}, 1);
    ASSERT_CONTAINS(pf_take_error(host), "only inside PF_PLUGIN");
}
END_TEST

static outcome run_swaps(const char *key, const char *swaps)
{
    mkdir("p", 0700);
    write_text("p/plugin.json", text_of("{\"manifest\": 1, \"name\": \"p\", %s, \"passes\": [\"p\"]}", key));
    write_text("p/p.swaps", swaps);
    write_model("%a = relu(%x)\n%y = sin(%a)");
    return PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--passes", "p", "--plugin-path", "p",
                     "--plugin-path", SERVICES);
}

START_TEST(a_stranger_adds_a_language)
{
    pf_ctx *cx = open_with_services();
    ASSERT_DONE(run_swaps("\"swaps\": \"p.swaps\"", "p relu abs\np sin cos\n"));
    ASSERT_CONTAINS(read_text("out.pfir"), "%a = abs(%x) : f32[2,3]\n%y = cos(%a)");
    ASSERT_CONTAINS(((const services *)pf_extension(cx, SERVICES_EXTENSION))->log(), "load:first");
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--passes", "p", "--plugin-path", "p"), 1,
                "no key or language plugin named 'swaps'");
    pf_host_close(cx);
}
END_TEST

static const char *const BAD_SOURCES[][3] = {
    {"\"swap\": \"p.swaps\"", "p relu abs", "did you mean 'swaps'?"},
    {"\"rule\": \"p.swaps\"", "p relu abs", "did you mean 'rules'?"},
    {"\"swaps\": 1", "p relu abs", "expected a string under \"swaps\""},
    {"\"swaps\": \"absent\"", "p relu abs", "its swaps file absent is missing"},
    {"\"swaps\": \"p.swaps\"", "q relu abs", "plugin.json does not list q under \"passes\""},
    {"\"swaps\": \"p.swaps\"", "", "the swaps loader failed without giving a reason"},
    {"\"swaps\": \"p.swaps\"", "p cos sin\np relu relu", "never settle; the last one, at p.swaps:2,"},
};

START_TEST(a_bad_source_file_is_explained)
{
    ASSERT_EXIT(run_swaps(BAD_SOURCES[_i][0], BAD_SOURCES[_i][1]), 1, BAD_SOURCES[_i][2]);
}
END_TEST

START_TEST(a_strangers_format_maps_bundled_ops)
{
    write_model("%a = relu(%x)\n%b = softmax(%a) {axis = 0}\n%c = stranger.twice(%b)\n%y = softmax(%c)");
    ASSERT_DONE(PASSFORGE("convert", "m.pfir", "-o", "m.net", WITH_NETLIST));
    ck_assert_str_eq(read_text("m.net"), "netlist\nRectify\nSoftmax dim=0\nTwice\nRowSoftmax\n");
    ASSERT_DONE(PASSFORGE("verify", "m.pfir", "m.net", WITH_NETLIST));
    write_model("%a = sin(%x)\n%y = cos(%a)");
    ASSERT_EXIT(PASSFORGE("convert", "m.pfir", "-o", "other.net", WITH_NETLIST), 1, "these ops: sin, cos");
    ck_assert(!exists("other.net"));
}
END_TEST

START_TEST(a_third_plugin_maps_an_op_to_paddles_formats)
{
    const char *saved = _i ? "out/m.json" : "out/m.pdmodel";
    write_model("%a = relu(%x)\n%y = stranger.twice(%a)");
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", saved, "--passes", "dead_code", "--plugin-path",
                          PLUGIN_DIR "/stranger"),
                1, "the format lacks it");
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", saved, "--passes", "dead_code", WITH_NETLIST));
    ASSERT_DONE(PASSFORGE("verify", "m.pfir", saved, WITH_NETLIST));
    ASSERT_EXIT(PASSFORGE("convert", "m.pfir", "-o", saved, WITH_NETLIST), 1, "the target lacks it");
    const char *ops = PASSFORGE("inspect", saved).out; /* without the plugins, the op is opaque */
    ASSERT_CONTAINS(ops, ".twice");
    ASSERT_CONTAINS(ops, " relu");
}
END_TEST

START_TEST(an_ops_own_mappings_come_first)
{
    pf_ctx *cx = pf_host_open((const char *[]){NETLIST}, 1);
    ck_assert_str_eq(pf_op_mapping_at(cx, "pir", "relu", 0), "relu");
    ck_assert_str_eq(pf_op_mapping_at(cx, "pir", "relu", 1), "3.rectify");
    ck_assert(!pf_op_mapping_at(cx, "pir", "relu", 2) && !pf_op_mapping_at(cx, "pi", "relu", 0));
    ck_assert(!pf_host_error(cx));
    pf_host_close(cx);
}
END_TEST

static const char *const BAD_MAPPINGS[][2] = {
    {"", "the op mapping of stranger.twice to '': it does not start with"},
    {"(X) -> Out", "the op mapping of stranger.twice to '': it does not start with"},
    {"twice(X, Y)", "the op mapping of stranger.twice to 'twice': it has 2 operands, and the signature 1"},
    {"twice(X) {axis}", "the op has no attribute axis"},
    {"twice", "has no way to say these ops: stranger.twice"},
};

START_TEST(a_bad_mapping_harms_only_its_op)
{
    setenv("LEGACY_MAPPING", BAD_MAPPINGS[_i][0], 1);
    write_model("%y = stranger.twice(%x)");
    outcome done = PASSFORGE("opt", "m.pfir", "-o", "out/m.pdmodel", "--passes", "dead_code", WITH_NETLIST);
    ASSERT_EXIT(done, 1, BAD_MAPPINGS[_i][1]);
    write_model("%y = relu(%x)");
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", "out/m.pdmodel", "--passes", "dead_code", WITH_NETLIST));
}
END_TEST

static void build_broken_op(pf_ctx *cx, void *was_empty)
{
    *(bool *)was_empty = !pf_first_op(cx, pf_body(cx)).id;
    pf_build(cx, "relu", NULL, 0, NULL, 0);
}

START_TEST(a_scratch_graph_leaves_the_real_one_alone)
{
    load_text("%x = input {name = \"x\"} : f32[2]\noutput(%x) {name = \"y\"}");
    bool was_empty = false;
    ASSERT_CONTAINS(pf_ir_of(host)->try_on_scratch_graph(host, build_broken_op, &was_empty), "relu");
    ck_assert(was_empty && pf_is_untouched(host));
    ck_assert_str_eq(pf_print_graph(host),
                     "pfir 1\n%x = input {name = \"x\"} : f32[2]\noutput(%x) {name = \"y\"}\n");
    ASSERT_NO_ERROR();
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, an_extension_is_found_by_name);
    tcase_add_test(tests, each_callback_gets_the_data_that_it_was_registered_with);
    tcase_add_loop_test(tests, misuse_rejects_the_plugin_and_still_releases_its_data, 0, PF_COUNT(MISUSES));
    tcase_add_test(tests, nothing_is_registered_after_a_plugin_has_opened);
    tcase_add_test(tests, a_stranger_adds_a_language);
    tcase_add_loop_test(tests, a_bad_source_file_is_explained, 0, PF_COUNT(BAD_SOURCES));
    tcase_add_test(tests, a_strangers_format_maps_bundled_ops);
    tcase_add_loop_test(tests, a_third_plugin_maps_an_op_to_paddles_formats, 0, 2);
    tcase_add_test(tests, an_ops_own_mappings_come_first);
    tcase_add_loop_test(tests, a_bad_mapping_harms_only_its_op, 0, PF_COUNT(BAD_MAPPINGS));
    tcase_add_test(tests, a_scratch_graph_leaves_the_real_one_alone);
}
