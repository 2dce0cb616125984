/* GraphNet's samples: what is drawn, what is refused, and what comes back when one is written. */
#include "support/support.h"

#include <stdlib.h>
#include <sys/stat.h>

#define META(name, shape, dtype, rest) \
    "class M_" name ":\n    name = \"" name "\"\n    shape = " shape "\n    dtype = \"" dtype "\"\n" rest "\n"
#define X META("x", "[2, 2]", "float32", "    data = [1, float(\"2\"), 3.0, -4]\n")
#define OP "paddle._C_ops."

/* `body` has a | before each statement. */
static void write_sample(const char *weights, const char *inputs, const char *parameters, const char *body)
{
    const char *text = text_of(
        "import paddle\n\nclass GraphModule(paddle.nn.Layer):\n    def forward(self, %s):", parameters);
    for (; *body; body += strcspn(body + 1, "|") + 1)
        text = text_of("%s\n        %.*s", text, (int)strcspn(body + 1, "|"), body + 1);
    mkdir("s", 0777);
    write_text("s/model.py", text);
    write_text("s/weight_meta.py", weights);
    write_text("s/input_meta.py", inputs);
    write_text("s/graph_net.json", "{\"framework\": \"paddle\", \"model_name\": \"m\"}");
}

/* The numbers are those of numpy.random.RandomState(123). */
START_TEST(tensors_are_drawn_weights_first)
{
    write_sample(META("u", "[None, 2]", "float32", "") META("listed", "[]", "int32", "    data = [7]\n"),
                 META("n", "[3]", "float64", "    max_val = 1.5\n    mean = 1\n    std = float(\"5\")\n")
                     META("i", "[4]", "int64", "    min_val = -3\n    max_val = 7\n"),
                 "i, n, listed, u", "|return u, listed, n, i");
    const char *out = PASSFORGE("run", "s").out;
    ASSERT_CONTAINS(out, "u: f32[1,2]  1.39294 0.572279\n");
    ASSERT_CONTAINS(out, "listed: i32[]  7\n");
    ASSERT_CONTAINS(out, "n: f64[3]  1.28298 0 0.4214\n");
    ASSERT_CONTAINS(out, "i: i64[4]  3 -2 -3 -2\n");
}
END_TEST

#define IN_PLACE                                                                                           \
    "|before = " OP "scale(x, 1, 0, True)|alias = x|shared = alias.detach()|zero = [0]|one = [1]"          \
    "|changed = " OP "set_value_(shared, zero, one, one, [0], [0], [], [1], [float(\"9\")])|del zero, one" \
    "|halves = " OP "split_with_num(x, 2, 1)|left, right = halves|return before, alias, right"

START_TEST(a_change_in_place_reaches_every_alias)
{
    write_sample("", X, "x", IN_PLACE);
    const char *out = PASSFORGE("run", "s").out;
    ASSERT_CONTAINS(out, "f32[2,2]  1 2 3 -4\n");
    ASSERT_CONTAINS(out, "f32[2,2]  9 9 3 -4\n");
    ASSERT_CONTAINS(out, "right: f32[2,1]  9 -4\n");
}
END_TEST

START_TEST(bad_samples_are_refused)
{
    static const char *const BAD[][3] = {
        {X, "|y = " OP "relu(z)|return y", "s/model.py: line 5: z is not defined"},
        {X, "|del x|return x", "line 6: x is not defined"},
        {X, "|for i in x:|  pass", "line 5: a sample is straight-line code"},
        {X, "|y = os.system(\"true\")|return y", "the method system is not among the forms"},
        {X, "|y = " OP "relu(x", "expected ')'"},
        {X, "|y = " OP "transpose(x, [0, 5])|return y", "line 5: op transpose"},
        {X, "|a, b, c = " OP "topk(x, 1, -1, True, True)|return a", "does not give the 3 values"},
        {X, "|a, b = " OP "norm(x, 0, 0.1, False)|return b", "it reads result 1 of norm"},
        {X, "|y = x", "forward returns nothing"},
        {"", "|return x", "forward takes x, which no meta describes"},
        {X X, "|return x", "two metas are named x"},
        {META("x", "[3]", "int64", "    data = [1]\n"), "|return x",
         "input_meta.py: line 1: M_x: its data has 1 elements"},
        {META("x", "[-1]", "int64", ""), "|return x", "only sizes and None"},
        {META("x", "[1]", "text", ""), "|return x", "its dtype is 'text'"},
        {X, "|return None", "it returns no tensor"},
    };
    for (size_t i = 0; i < PF_COUNT(BAD); i++) {
        write_sample("", BAD[i][0], "x", BAD[i][1]);
        ASSERT_EXIT(PASSFORGE("inspect", "s"), 1, BAD[i][2]);
    }
    write_text("s/graph_net.json", "{\"framework\": \"torch\"}");
    ASSERT_EXIT(PASSFORGE("inspect", "s"), 1, "its framework is torch");
    write_sample("", X, "x", text_of("|y = %0*d", 5000, 0));
    char *deep = (char *)read_text("s/model.py");
    memset(strstr(deep, "000"), '[', 5000);
    write_text("s/model.py", deep);
    ASSERT_EXIT(PASSFORGE("inspect", "s"), 1, "nests more than");
}
END_TEST

START_TEST(inspect_draws_nothing)
{
    write_sample(META("w", "[1000000, 1000000]", "int64", ""), X, "w, x", "|return x, w");
    ASSERT_CONTAINS(PASSFORGE("inspect", "s").out, "weights  1, of 8000000000000 bytes\n");
    ASSERT_EXIT(PASSFORGE("run", "s"), 1, "more than this machine's memory");
    write_sample("", META("x", "[3]", "int64", "    min_val = 5\n"), "x", "|return x");
    ASSERT_EXIT(PASSFORGE("run", "s"), 1, "its min_val is above its max_val");
}
END_TEST

START_TEST(none_is_no_output_and_the_framework_may_be_unnamed)
{
    write_sample("", X, "x", "|nothing = None|return None, x, nothing");
    write_text("s/graph_net.json", "{}");
    ck_assert_str_eq(PASSFORGE("run", "s").out, "input  x: f32[2,2]\noutput x: f32[2,2]  1 2 3 -4\n");
}
END_TEST

START_TEST(an_untouched_sample_is_copied_and_a_changed_one_loses_its_hash)
{
    write_sample("", X, "x", IN_PLACE);
    write_text("s/graph_hash.txt", "abc");
    ASSERT_DONE(PASSFORGE("convert", "s", "-o", "t/model.py"));
    ck_assert_str_eq(listing("t"), listing("s"));
    ck_assert(same_files("s/model.py", "t/model.py") && same_files("s/input_meta.py", "t/input_meta.py"));
    ASSERT_DONE(PASSFORGE("opt", "s", "-o", "t/model.py", "--verify"));
    ck_assert_str_eq(listing("t"), "graph_net.json input_meta.py model.py weight_meta.py");
}
END_TEST

#define OPAQUE                                                                                              \
    "|unused = " OP "relu(x)|# pd_op.odd: (-1x2xf32, [xi64, 3xb]) <- ([2x2xf32], None)"                     \
    "|y, rest = " OP "odd([x], None, \"a\\\"b\", [1, 2], paddle.int64, paddle.core.CPUPlace())|a, b = rest" \
    "|return y, b"

START_TEST(an_unknown_function_is_kept)
{
    write_sample("", X, "x", OPAQUE);
    ASSERT_EXIT(PASSFORGE("run", "s"), 1, "graphnet.odd");
    ASSERT_EXIT(PASSFORGE("convert", "s", "-o", "t.json"), 1, "graphnet.odd");
    ASSERT_DONE(PASSFORGE("opt", "s", "-o", "t.pfir"));
    ASSERT_CONTAINS(read_text("t.pfir"), ": f32[?,2], i64[], bool[3]");
    ASSERT_DONE(PASSFORGE("convert", "t.pfir", "-o", "t/model.py"));
    ASSERT_CONTAINS(read_text("t/model.py"),
                    "odd(combine_0, None, \"a\\x22b\", [1, 2], paddle.int64, paddle.");
    ASSERT_DONE(PASSFORGE("inspect", "t"));
}
END_TEST

START_TEST(names_never_become_code)
{
    write_text("a.pfir", "pfir 1\n%for = input {name = \"\\22)\\0Aimport os #\\FF\"} : f32[?,2]\n"
                         "%paddle = weight [1, 2] : f32[2]\n%lambda = add(%for, %paddle)\n"
                         "output(%lambda) {name = \"a\\0Ab\"}");
    ASSERT_DONE(PASSFORGE("convert", "a.pfir", "-o", "t/model.py"));
    ASSERT_CONTAINS(read_text("t/model.py"), "add_0 = " OP "add(data_0, parameter_0)\n");
    ASSERT_CONTAINS(read_text("t/input_meta.py"),
                    "original_name = \"\\x22)\\x0aimport os #\\xff\"\n    shape = [1, 2]\n");
    ASSERT_CONTAINS(PASSFORGE("run", "t", "--json").out, "\"name\": \"a\\nb\"");
}
END_TEST

START_TEST(what_a_sample_cannot_hold_is_refused)
{
    ASSERT_EXIT(PASSFORGE("convert", CASES "/nested_while_pir", "-o", "t/model.py"), 1,
                "while (2): the target lacks it");
    write_text("a.pfir", "pfir 1\n%x = input {name = \"x\"} : f32[2,?]\noutput(%x) {name = \"y\"}");
    ASSERT_EXIT(PASSFORGE("convert", "a.pfir", "-o", "t/model.py"), 1, "give them with --input-shape");
    ck_assert(!exists("t"));
}
END_TEST

/* Each damaged sample is refused, or else can be written and read again. */
START_TEST(damage_never_crashes)
{
    static const char MARKS[] = "()[],.=-\"\\#\n 019x_";
    const char *path = _i == 2 ? "s/input_meta.py" : "s/model.py", *rounds = getenv("DAMAGE_ROUNDS");
    write_sample("", X, "x", _i ? IN_PLACE : OPAQUE);
    pf_bytes sound = read_bytes(path);
    char *bytes = (char *)read_text(path);
    unsigned seed = (unsigned)_i, accepted = 0, total = rounds ? (unsigned)strtoul(rounds, NULL, 10) : 300;
    for (unsigned round = 0; round < total; round++) {
        memcpy(bytes, sound.at, sound.len);
        for (unsigned changes = 1 + round % 2; changes; changes--)
            bytes[(size_t)rand_r(&seed) % sound.len] = MARKS[(size_t)rand_r(&seed) % sizeof MARKS];
        write_bytes(path, bytes, round % 10 ? sound.len : (size_t)rand_r(&seed) % sound.len);
        pf_graph graph = pf_load(host, "s", NULL);
        accepted += graph.id != 0;
        if (graph.id && !pf_set_attr(host, pf_root(host), pf_bool_attr("edited", true)) &&
            !pf_save(host, "t/model.py")) {
            pf_close(host, pf_load(host, "t", NULL));
            ck_assert_msg(!pf_host_error(host), "round %u: %s", round, pf_host_error(host));
        }
        pf_host_reset(host);
        pf_close(host, graph);
    }
    ck_assert(accepted > 0 && accepted < total);
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, tensors_are_drawn_weights_first);
    tcase_add_test(tests, a_change_in_place_reaches_every_alias);
    tcase_add_test(tests, bad_samples_are_refused);
    tcase_add_test(tests, inspect_draws_nothing);
    tcase_add_test(tests, none_is_no_output_and_the_framework_may_be_unnamed);
    tcase_add_test(tests, an_untouched_sample_is_copied_and_a_changed_one_loses_its_hash);
    tcase_add_test(tests, an_unknown_function_is_kept);
    tcase_add_test(tests, names_never_become_code);
    tcase_add_test(tests, what_a_sample_cannot_hold_is_refused);
    tcase_add_loop_test(tests, damage_never_crashes, 0, 3);
}
