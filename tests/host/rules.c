/* Rule files: what they match, what they refuse, and what `--why` says. */
#include "support/support.h"

#include <pf_ir.h>
#include <sys/stat.h>

#define ACME "--plugin-path", SOURCE_DIR "/examples/rule_file"

static void write_rules(const char *rules, const char *ops)
{
    mkdir("p", 0700);
    write_text(
        "p/plugin.json",
        text_of(
            "{\"manifest\": 1, \"name\": \"p\", \"rules\": \"p.rules\", \"passes\": [\"p\"], \"ops\": [%s]}",
            ops));
    write_text("p/p.rules", text_of("rules 1\n%s\n", rules));
}

static void write_model(const char *body)
{
    write_text(
        "m.pfir",
        text_of("pfir 1\n%%x = input {name = \"x\"} : f32[4,4]\n%s\noutput(%%y) {name = \"y\"}\n", body));
}

static outcome apply_rules(void)
{
    return PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--plugin-path", "p", "--passes", "p", "--why", "p",
                     "--verify");
}

// clang-format off
static const struct { const char *rule, *body, *result; } MATCHES[] = {
    {"relu(relu(%x)) => relu(%x)", "%a = relu(%x)\n%b = relu(%a)\n%y = relu(%b)", "%y = relu(%x)"},
    {"multiply(%x, sigmoid(%x)) => silu(%x)", "%s = sigmoid(%x)\n%y = multiply(%s, %x)", "%y = silu(%x)"},
    {"pow(%x) {y = $p} if $p == 2 => multiply(%x, %x)", "%y = pow(%x) {y = 2.0}", "%y = multiply(%x, %x)"},
    {"softmax(%x : f32[$n,$n]) {axis = 1} if $n >= 4, rank(%x) == 2 => softmax(%x)", "%y = softmax(%x) {axis = 1}", "%y = softmax(%x) :"},
    {"scale(%x, 2.0) => add(%x, %x)", "%k = constant [2.0] : f32[1]\n%y = scale(%x, %k)", "%y = add(%x, %x)"},
    {"%r = relu(%x) relu(%r) if uses(%r) > 1 => %r", "%r = relu(%x)\n%s = relu(%r)\n%y = add(%r, %s)", "%y = add(%r, %r)"},
    {"%a, %b = split_with_num(%x, 0) {num = 2} concat(%a, %b, 0) => %x",
     "%k = constant [0] : i64[1]\n%a, %b = split_with_num(%x, %k) {num = 2}\n%c = concat(%a, %b, %k)\n%y = exp(%c)", "%y = exp(%x)"},
};

static const struct { const char *rule, *body, *reason; } MISSES[] = {
    {"relu(exp(%x)) => exp(%x)", "%e = exp(%x)\n%r = relu(%e)\n%y = add(%r, %e)", "has other readers"},
    {"pow(%x) {y = 2.0} => multiply(%x, %x)", "%y = pow(%x) {y = 3.0}", "pow has y = 3.0, not 2.0"},
    {"softmax(%x) => exp(%x)", "%y = softmax(%x) {axis = 0}", "softmax has axis = 0, not -1"},
    {"relu(%x : f16[*]) => %x", "%y = relu(%x)", "%x is f32[4,4], not f16[*]"},
    {"matmul(%x, %w) if constant(%w) => %x", "%y = matmul(%x, %x)", "constant(%w) does not hold"},
    {"relu(%x : f32[?,$n]) if $n < 4 => %x", "%y = relu(%x)", "$n < 4 does not hold for 4 and 4"},
    {"scale(%x, 2.0) => add(%x, %x)", "%k = constant [3.0] : f32[1]\n%y = scale(%x, %k)", "a constant is 3.0, not 2.0"},
};

static const char *const MISTAKES[][2] = {
    {"rule p: relu(%x) => %z", "p.rules:2:21: nothing defines %z"},
    {"rule p: rellu(%x) => %x", "did you mean 'relu'"},
    {"rule q: relu(%x) => %x", "plugin.json does not list q under \"passes\""},
    {"rule p: relu(%x, %y) => %x", "the operands do not fit relu"},
    {"rule p: softmax(%x) {axis = \"last\"} => %x", "axis is of kind int"},
    {"rule p: relu(%x) => softmax(%x) {axis = $a}", "nothing gives $a a value"},
    {"rule p: relu(%x) %x", "expected '=>'"},
    {"rule p: while(%x) => %x", "blocks or effects"},
};
// clang-format on

START_TEST(a_rule_rewrites_what_it_matches)
{
    write_rules(text_of("rule p: %s", MATCHES[_i].rule), "");
    write_model(MATCHES[_i].body);
    ASSERT_EXIT(apply_rules(), 0, "agree");
    ASSERT_CONTAINS(read_text("out.pfir"), MATCHES[_i].result);
}
END_TEST

START_TEST(a_near_miss_is_explained)
{
    write_rules(text_of("rule p: %s", MISSES[_i].rule), "");
    write_model(MISSES[_i].body);
    outcome done = apply_rules();
    ASSERT_EXIT(done, 0, "p had 1 near miss\n");
    ASSERT_CONTAINS(done.err, MISSES[_i].reason);
    ASSERT_CONTAINS(done.err, "no change");
}
END_TEST

START_TEST(a_mistake_rejects_the_plugin_with_its_place)
{
    write_rules(MISTAKES[_i][0], "");
    write_model("%y = relu(%x)");
    ASSERT_EXIT(apply_rules(), 1, MISTAKES[_i][1]);
    ASSERT_DONE(PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--plugin-path", "p"));
}
END_TEST

/* A plugin hides a bundled one of its name, so those that the host relies on avoid the names that users pick.
 */
START_TEST(a_plugin_may_have_an_obvious_name)
{
    static const char *const NAMES[] = {"rules", "opt", "compare", "inputs", "pfir"};
    write_rules("rule p: relu(relu(%x)) => relu(%x)", "");
    write_model("%r = relu(%x)\n%y = relu(%r)");
    for (size_t i = 0; i < PF_COUNT(NAMES); i++) {
        json_t *manifest = json_load_file("p/plugin.json", 0, NULL);
        json_object_set_new(manifest, "name", json_string(NAMES[i]));
        ck_assert_int_eq(json_dump_file(manifest, "p/plugin.json", 0), 0);
        json_decref(manifest);
        ASSERT_EXIT(apply_rules(), 0, "agree");
    }
}
END_TEST

START_TEST(a_rule_replaces_several_results)
{
    write_rules("op sincos(%x) -> %s, %c means %s = sin(%x) %c = cos(%x)\n"
                "rule p: %s = sin(%x) %c = cos(%x) => %s, %c = sincos(%x)",
                "\"sincos\"");
    write_model("%s = sin(%x)\n%e = exp(%s)\n%c = cos(%x)\n%y = subtract(%e, %c)");
    ASSERT_EXIT(apply_rules(), 0, "agree");
    ASSERT_CONTAINS(read_text("out.pfir"), "%s, %c = sincos(%x)");
}
END_TEST

START_TEST(a_definition_gives_the_op_its_schema)
{
    write_rules("op mine(%x) {n: int = -3, ; a comment\n f: float = 2, on: bool = true, t: dtype = f16,\n"
                "  s: string = \"a,\\22}\", is: ints = [1, 2], fs: floats = [1, 0.5], none: floats = []}\n"
                "  any_layout means relu(%x)\n"
                "op plain(%x) means relu(%x) rule p: sin(%x) => plain(%x)",
                "\"mine\", \"plain\"");
    pf_ctx *cx = pf_host_open((const char *[]){"p"}, 1);
    const pf_schema *schema = pf_ir_of(cx)->require_schema(cx, "mine");
    ck_assert_msg(schema, "%s", pf_host_error(cx));
    ck_assert(schema->def->traits & PF_OP_ANY_LAYOUT);
    ck_assert(!(pf_ir_of(cx)->find_schema(cx, "plain")->def->traits & PF_OP_ANY_LAYOUT));
    const pf_attr *attrs = schema->attrs;
    ck_assert(attrs[0].integer == -3 && attrs[1].real == 2 && attrs[2].integer && attrs[3].integer == PF_F16);
    ck_assert_str_eq(attrs[4].items, "a,\"}");
    ck_assert(attrs[5].len == 2 && ((const int64_t *)attrs[5].items)[1] == 2);
    ck_assert(attrs[6].len == 2 && ((const double *)attrs[6].items)[1] == 0.5 && attrs[7].len == 0);
    pf_host_close(cx);
}
END_TEST

static const char *const BAD_ATTRIBUTES[][2] = {
    {"n: integer", "expected an attribute kind, found 'integer'"},
    {"n: int = 0.5", "the default 0.5 is not of kind int"},
    {"n: bool = 1", "the default 1 is not of kind bool"},
    {"n: dtype = 3", "the default 3 is not of kind dtype"},
    {"n: ints = 1", "expected a list"},
    {"n: string = 1", "expected a string"},
};

START_TEST(a_bad_attribute_is_refused)
{
    write_rules(text_of("op mine(%%x) {%s} means relu(%%x)", BAD_ATTRIBUTES[_i][0]), "\"mine\"");
    write_model("%y = relu(%x)");
    outcome done = apply_rules();
    ASSERT_EXIT(done, 1, "p.rules:2:4: the signature of mine");
    ASSERT_CONTAINS(done.err, BAD_ATTRIBUTES[_i][1]);
}
END_TEST

START_TEST(a_wrong_or_endless_rule_writes_nothing)
{
    write_model("%y = relu(%x)");
    write_rules("rule p: relu(%x) => abs(%x)", "");
    ASSERT_EXIT(apply_rules(), 1, "differ");
    write_rules("rule p: relu(%x) => relu(%x)", "");
    ASSERT_EXIT(apply_rules(), 1, "pass p");
    ck_assert(!exists("out.pfir"));
}
END_TEST

START_TEST(a_vendors_op_in_a_loop_survives_both_formats)
{
    const char *original = CASES "/while_captured_weights_pir", *saved = _i ? "out/m.json" : "out/m.pdmodel";
    ASSERT_EXIT(PASSFORGE("opt", original, "-o", saved, ACME, "--passes", "acme_fuse", "--verify"), 0,
                "agree");
    ASSERT_DONE(PASSFORGE("convert", saved, "-o", "text/m.pfir", ACME));
    const char *loop = strstr(read_text("text/m.pfir"), "while(");
    ASSERT_CONTAINS(loop, "= acme_linear(");
    ck_assert(!strstr(loop, "= matmul("));
    ASSERT_DONE(PASSFORGE("verify", original, saved, ACME, "--device", "cpu"));
}
END_TEST

START_TEST(a_pass_in_c_says_why_too)
{
    write_model("%y = softmax(%x)");
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--why", "fold_batchnorm"), 1,
                "fold_batch_norm");
    write_model("%k = constant [1.0] : f32[1]\n%y = scale(%x, %k) {bias = 0.5}");
    outcome done = PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--why", "identity_clean");
    ASSERT_EXIT(done, 0, "identity_clean had 1 near miss");
    ASSERT_CONTAINS(done.err, "it has a bias\n        scale (y)");
    write_model("%y = relu(%x)\n%z = vendor.log(%x) : f32[1]");
    ASSERT_EXIT(PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--why", "dead_code"), 0,
                "it may have effects\n        vendor.log (z)");
}
END_TEST

START_TEST(a_file_that_is_cut_short_never_crashes)
{
    const char *whole = read_text(SOURCE_DIR "/examples/rule_file/acme.rules");
    write_rules("", "");
    copy_file(SOURCE_DIR "/examples/rule_file/plugin.json", "p/plugin.json");
    write_model("%y = relu(%x)");
    for (size_t size = 0; size < (size_t)(strstr(whole, "=>") - whole); size += 3) {
        write_bytes("p/acme.rules", whole, size);
        ASSERT_EXIT(
            PASSFORGE("opt", "m.pfir", "-o", "out.pfir", "--plugin-path", "p", "--passes", "acme_fuse"), 1,
            "the plugin in p was rejected");
    }
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_loop_test(tests, a_rule_rewrites_what_it_matches, 0, PF_COUNT(MATCHES));
    tcase_add_loop_test(tests, a_near_miss_is_explained, 0, PF_COUNT(MISSES));
    tcase_add_loop_test(tests, a_mistake_rejects_the_plugin_with_its_place, 0, PF_COUNT(MISTAKES));
    tcase_add_test(tests, a_plugin_may_have_an_obvious_name);
    tcase_add_test(tests, a_rule_replaces_several_results);
    tcase_add_test(tests, a_definition_gives_the_op_its_schema);
    tcase_add_loop_test(tests, a_bad_attribute_is_refused, 0, PF_COUNT(BAD_ATTRIBUTES));
    tcase_add_test(tests, a_wrong_or_endless_rule_writes_nothing);
    tcase_add_loop_test(tests, a_vendors_op_in_a_loop_survives_both_formats, 0, 2);
    tcase_add_test(tests, a_pass_in_c_says_why_too);
    tcase_add_test(tests, a_file_that_is_cut_short_never_crashes);
}
