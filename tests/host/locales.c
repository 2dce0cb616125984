/* A program's locale changes nothing that Passforge reads, computes or writes. */
#include "support/support.h"

#include <dlfcn.h>
#include <locale.h>
#include <pf_compare.h>
#include <pf_json.h>
#include <sys/stat.h>

#define REALS                                                                                      \
    "%x = input {name = \"x\"} : f32[2]\n%w = weight [0.5, 1.5] : f32[2]\n%p = multiply(%x, %w)\n" \
    "%y = leaky_relu(%p) {negative_slope = 0.25}\noutput(%y) {name = \"y\"}\n"

static bool another_thread_asked;

/* Every thread's call fills one static struct, so a caller may read another thread's answer. */
PF_EXPORT struct lconv *localeconv(void)
{
    static struct lconv comma = {.decimal_point = ","};
    return another_thread_asked ? &comma : ((__typeof__(localeconv) *)dlsym(RTLD_NEXT, "localeconv"))();
}

/* It has a decimal comma, and its I is not the capital of i. */
static void use_turkish(void)
{
    /* NOLINTNEXTLINE(cert-env33-c) */
    ck_assert_msg(system("localedef -i tr_TR -f ISO-8859-9 ./made") == 0, "install the package `locales`");
    setenv("LOCPATH", ".", 1);
    ck_assert_ptr_nonnull(setlocale(LC_ALL, "made"));
    unsetenv("LOCPATH");
}

static void assert_computes_reals(const char *path)
{
    pf_load(host, path, NULL);
    pf_run_pipeline(host, "default");
    pf_tensor x = {pf_tensor_type(PF_F32, 1, &(int64_t){2}), (float[]){-1, 1}}, y = {0};
    pf_session_run(host, pf_session_open(host, &(pf_run_options){0}), &x, 1, &y, 1);
    ASSERT_FLOATS(y, -0.125F, 1.5F);
}

START_TEST(files_and_numbers_are_the_same_in_any_locale)
{
    static const char *const NAMES[] = {"a.json", "b.pdmodel", "C.PFIR", "model.py"};
    load_text(REALS);
    for (size_t i = 0; i < PF_COUNT(NAMES); i++) {
        pf_save(host, text_of("plain/%s", NAMES[i]));
        ASSERT_DONE(PASSFORGE("convert", "loaded.pfir", "-o", text_of("plain_command/%s", NAMES[i])));
    }
    use_turkish();
    pf_host_close(host);
    host = pf_host_open(NULL, 0);
    load_text(REALS);
    for (size_t i = 0; i < PF_COUNT(NAMES); i++) {
        pf_save(host, text_of("host/%s", NAMES[i]));
        ASSERT_NO_ERROR();
        ASSERT_DONE(PASSFORGE("convert", "loaded.pfir", "-o", text_of("command/%s", NAMES[i])));
        ck_assert(same_files(text_of("host/%s", NAMES[i]), text_of("plain/%s", NAMES[i])));
        ck_assert(same_files(text_of("command/%s", NAMES[i]), text_of("plain_command/%s", NAMES[i])));
    }
    for (size_t i = 0; i + 1 < PF_COUNT(NAMES); i++)
        assert_computes_reals(text_of("host/%s", NAMES[i]));
    char own[8];
    snprintf(own, sizeof own, "%.1f", 0.5);
    ck_assert_str_eq(own, "0,5");
    setlocale(LC_ALL, "C");
}
END_TEST

START_TEST(another_threads_locale_does_not_reach_the_json_parser)
{
    load_text(REALS);
    pf_save(host, "m.json");
    write_text("spaced.json", text_of(" %s", read_text("m.json"))); /* which the fast parser declines */
    copy_file("m.pdiparams", "spaced.pdiparams");
    mkdir("plugin", 0700);
    write_text("plugin/plugin.json", "{\"manifest\": 1, \"name\": \"p\", \"version\": 1.5}");
    another_thread_asked = true;
    assert_computes_reals("m.json");
    assert_computes_reals("spaced.json");
    ASSERT_CONTAINS(PASSFORGE("plugins", "--plugin-path", "plugin").out,
                    "expected a string under \"version\"");
}
END_TEST

static void assert_parses_as_jansson_does(const char *text)
{
    json_error_t want, got;
    json_t *expected = json_loads(text, JSON_DECODE_ANY, &want),
           *actual = pf_json_parse(text, strlen(text), JSON_DECODE_ANY, &got);
    ck_assert_msg(expected ? json_equal(expected, actual) : !actual, "%s", text);
    json_decref(expected);
    json_decref(actual);
}

START_TEST(reals_without_their_point_are_the_same_reals)
{
    static const char *const TEXTS[] = {
        "[0.1, -0.0, 1.5E+3, 4.9e-324, 1.7976931348623157e308, 1.8e308]",
        "[0.30000000000000004, 0.000, 100.001e-0002, 1.0e-99999999999999999999]",
        "{\"1.5\": \"a\\\"2.5\\\\\", \"b\": 3.5}"};
    static const char LETTERS[] = "0019..e-+,\"\\ ";
    for (size_t i = 0; i < PF_COUNT(TEXTS); i++)
        assert_parses_as_jansson_does(TEXTS[i]);
    unsigned seed = 1;
    for (int round = 0; round < 20000; round++) {
        char text[8] = {0};
        for (int i = rand_r(&seed) % 7; i >= 0; i--)
            text[i] = LETTERS[(size_t)rand_r(&seed) % (sizeof LETTERS - 1)];
        assert_parses_as_jansson_does(round % 2 ? text : text_of("[%s]", text));
    }
    json_error_t error;
    ck_assert_ptr_null(pf_json_parse("[0.5, 1.25,]", 12, 0, &error));
    ck_assert_int_eq(error.column, 12);
}
END_TEST

START_TEST(a_comparison_is_reported_with_decimal_points)
{
    pf_graph reference = load_text("%y = weight [1.0] : f32[1]\noutput(%y) {name = \"y\"}"),
             candidate = load_text("%y = weight [1.5] : f32[1]\noutput(%y) {name = \"y\"}");
    use_turkish();
    const pf_comparison *result = pf_compare_graphs(host, reference, candidate, NULL, NULL);
    ASSERT_NO_ERROR();
    ck_assert_str_eq(result->reason, "output y is off by 0.5, allowed 0.0001");
    ASSERT_CONTAINS(pf_comparison_json(host, result), "\"worst_share_of_bound\": 4995.");
    ck_assert_str_eq(text_of("%g", 0.5), "0,5");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_comparison_is_reported_with_decimal_points);
    tcase_add_test(tests, files_and_numbers_are_the_same_in_any_locale);
    tcase_add_test(tests, another_threads_locale_does_not_reach_the_json_parser);
    tcase_add_test(tests, reals_without_their_point_are_the_same_reals);
}
