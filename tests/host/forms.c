/* Forms files: what a target is shown to take, and what becomes of every other form. */
#include "support/support.h"

#include <sys/stat.h>

#define RELU(type) "%x = input {name = \"x\"} : " type "\n%y = relu(%x)\noutput(%y) {name = \"y\"}"

static outcome convert_for(const char *ops)
{
    write_text("chip.json", "{\"target\": 1, \"format\": \"legacy\", \"forms\": \"chip.forms.json\"}");
    write_text("chip.forms.json", text_of("{\"forms\": 1, \"ops\": {%s}}", ops));
    return PASSFORGE("convert", "loaded.pfir", "-o", "out/m.pdmodel", "--target", "chip.json", "--verify");
}

static int count_of(const char *op)
{
    json_t *ops = json_object_get(json_printed(PASSFORGE("inspect", "out/m.pdmodel", "--json")), "ops");
    return (int)json_integer_value(json_object_get(ops, op));
}

START_TEST(a_shown_form_is_written_as_it_is)
{
    load_text(RELU("f32[2,3]"));
    ASSERT_DONE(convert_for("\"relu\": {\"takes\": \"x.dtype=f64|f32 x.rank=2\"}"));
    ck_assert_int_eq(count_of("relu"), 1);
}
END_TEST

START_TEST(rewrites_are_chained_until_the_form_is_shown)
{
    load_text(RELU("f16[2,3]"));
    ASSERT_DONE(
        convert_for("\"relu\": {\"takes\": \"x.dtype=f32 x.rank=1\"}, \"cast\": {}, \"reshape\": {}"));
    ck_assert(count_of("relu") == 1 && count_of("cast") == 2 && count_of("reshape") == 2);
}
END_TEST

/* The cast is legal, but the op between the casts is not. */
START_TEST(a_rewrite_that_leads_nowhere_is_rolled_back)
{
    load_text(RELU("f16[2,3]"));
    ASSERT_DONE(
        convert_for("\"relu\": {\"takes\": \"x.dtype=f64\"}, \"cast\": {},"
                    " \"maximum\": {\"takes\": \"x.dtype=f16\"}, \"where\": {\"takes\": \"x.dtype=f16\"},"
                    " \"greater_than\": {}, \"expand\": {}, \"shape\": {}"));
    ck_assert(count_of("relu") == 0 && count_of("cast") == 0);
}
END_TEST

START_TEST(an_exception_needs_all_its_words)
{
    static const char OPS[] = "\"relu\": {\"except\": [\"x.dtype=f32 x.rank=1|3\"]}";
    load_text(RELU("f32[2,3]"));
    ASSERT_DONE(convert_for(OPS));
    load_text(RELU("f32[2]"));
    ASSERT_EXIT(convert_for(OPS), 1,
                "relu (1): the reader is not shown to get it right with x.dtype=f32 x.rank=1");
}
END_TEST

START_TEST(a_refusal_says_which_shapes_to_fix)
{
    load_text(RELU("f32[?,3]"));
    ASSERT_EXIT(convert_for("\"relu\": {\"takes\": \"x.shape=static\"}"), 1, "give --input-shape x=SIZE,3");
    ck_assert(!exists("out"));
    ASSERT_DONE(PASSFORGE("convert", "loaded.pfir", "-o", "m.pdmodel", "--target", "chip.json",
                          "--input-shape", "x=2,3"));
}
END_TEST

START_TEST(operands_are_folded_where_the_reader_needs_constants)
{
    load_text("%x = input {name = \"x\"} : f32[2,3]\n%one = constant [1] : i64[1]\n%two = add(%one, %one)\n"
              "%y = tile(%x, %two)\noutput(%y) {name = \"y\"}");
    ASSERT_DONE(convert_for("\"tile\": {\"takes\": \"repeats.source=constant\"}, \"add\": {}"));
    ck_assert(count_of("tile") == 1 && count_of("add") == 0);
}
END_TEST

static const struct {
    const char *ops, *message;
} BAD_FORMS[] = {
    {"\"relu\": {\"takes\": \"f32\"}",
     "chip.forms.json: relu: expected TRAIT=VALUE under \"takes\", got 'f32'"},
    {"\"relu\": {\"except\": \"x.rank=1\"}", "relu: expected a list under \"except\""},
    {"\"relu\": {\"take\": \"\"}", "relu: expected null, or an object"},
    {"\"relu\": {},", "chip.forms.json: line 1"},
};

START_TEST(a_bad_forms_file_is_named)
{
    load_text(RELU("f32[2]"));
    ASSERT_EXIT(convert_for(BAD_FORMS[_i].ops), 1, BAD_FORMS[_i].message);
}
END_TEST

START_TEST(a_plugins_op_is_expanded_unless_the_target_names_it)
{
    ck_assert_int_eq(mkdir("acme", 0700), 0);
    write_text("acme/plugin.json", "{\"manifest\": 1, \"name\": \"acme\", \"version\": \"1.0.0\","
                                   " \"rules\": \"acme.rules\", \"ops\": [\"acme_wave\"]}");
    write_text("acme/acme.rules", "rules 1\nop acme_wave(%x) means sin(exp(%x))");
    write_text("m.pfir",
               "pfir 1\n%x = input {name = \"x\"} : f32[2]\n%y = acme_wave(%x)\noutput(%y) {name = \"y\"}");
    write_text("chip.json", "{\"target\": 1, \"extends\": \"paddle-2.6\", \"ops\": [\"acme_wave\"]}");
    ASSERT_DONE(PASSFORGE("convert", "m.pfir", "-o", "out/m.pdmodel", "--plugin-path", "acme"));
    ck_assert(count_of("sin") == 1 && count_of("exp") == 1);
    ASSERT_DONE(PASSFORGE("convert", "m.pfir", "-o", "out/m.pdmodel", "--plugin-path", "acme", "--target",
                          "chip.json"));
    ck_assert_int_eq(count_of("legacy.acme_wave"), 1);
    ASSERT_EXIT(PASSFORGE("convert", "out/m.pdmodel", "-o", "again.pdmodel", "--target", "paddle-2.6"), 1,
                "legacy.acme_wave (1): the target lacks it");
}
END_TEST

/* Lite has no argmin, and the least integer has no negation. */
START_TEST(argmin_finds_the_least_integer)
{
    load_text("%x = input {name = \"x\"} : i32[3]\n%a = constant [0] : i64[]\n%y = argmin(%x, %a)\n"
              "output(%y) {name = \"y\"}");
    ASSERT_DONE(PASSFORGE("convert", "loaded.pfir", "-o", "out/m.pdmodel", "--target", "lite"));
    ck_assert_int_eq(count_of("argmin"), 0);
    pf_tensor x = {pf_tensor_type(PF_I32, 1, (int64_t[]){3}), (int32_t[]){5, INT32_MIN, -7}}, y;
    pf_load(host, "out/m.pdmodel", NULL);
    pf_session_run(host, pf_session_open(host, &(pf_run_options){0}), &x, 1, &y, 1);
    ASSERT_NO_ERROR();
    ck_assert_int_eq(pf_get_int(host, &y, 0), 1);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, a_shown_form_is_written_as_it_is);
    tcase_add_test(tests, rewrites_are_chained_until_the_form_is_shown);
    tcase_add_test(tests, a_rewrite_that_leads_nowhere_is_rolled_back);
    tcase_add_test(tests, an_exception_needs_all_its_words);
    tcase_add_test(tests, a_refusal_says_which_shapes_to_fix);
    tcase_add_test(tests, operands_are_folded_where_the_reader_needs_constants);
    tcase_add_loop_test(tests, a_bad_forms_file_is_named, 0, PF_COUNT(BAD_FORMS));
    tcase_add_test(tests, a_plugins_op_is_expanded_unless_the_target_names_it);
    tcase_add_test(tests, argmin_finds_the_least_integer);
}
