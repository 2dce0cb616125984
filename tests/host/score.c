/* `score`: its arithmetic on given records, and sweeps in which models go wrong in each way. */
#include "support/support.h"

#include <math.h>
#include <stdlib.h>
#include <sys/stat.h>

#define RECORD(model, rest) "{\"score\": 1, \"model\": \"" model "\", " rest "}\n"
#define RAN(model, level, speedup) \
    RECORD(model, "\"status\": \"ran\", \"level\": " level ", \"speedup\": " speedup)
#define FAILED(model, status) RECORD(model, "\"status\": \"" status "\", \"reason\": \"why\"")

static double at_level(json_t *summary, int t, const char *key)
{
    json_t *row = json_array_get(json_object_get(summary, "levels"), (size_t)t + 10);
    ck_assert_int_eq(json_integer_value(json_object_get(row, "t")), t);
    return json_number_value(json_object_get(row, key));
}

#define ASSERT_NEAR(actual, expected) ck_assert_double_eq_tol(actual, expected, 1e-7)

static void write_six_records(void)
{
    write_text("a.jsonl", FAILED("fast", "run_failed") RAN("slow", "-5", "0.5") RAN("wrong", "2", "8"));
    write_text("b.jsonl", RAN("fast", "-10", "4") FAILED("shape", "mismatch") FAILED("crash", "run_failed")
                              FAILED("refused", "compile_failed"));
}

START_TEST(merged_records_give_the_scores)
{
    write_six_records();
    json_t *summary =
        json_printed(PASSFORGE("score", "--merge", "a.jsonl", "b.jsonl", "--json", "-o", "a.jsonl"));
    double strict = 4 * 1e-5, loose = 4 * 0.5 * 1e-4;
    ASSERT_NEAR(at_level(summary, -6, "S"), pow(strict, 1. / 6));
    ASSERT_NEAR(at_level(summary, -5, "S"), pow(loose, 1. / 6));
    ASSERT_NEAR(at_level(summary, 0, "ES"), pow(loose, 1. / 6));
    ASSERT_NEAR(at_level(summary, 2, "S"), pow(4 * 0.5 * 8 * 1e-3, 1. / 6));
    ASSERT_NEAR(at_level(summary, 2, "ES"), pow(4 * 0.5 * 1e-2, 1. / 6));
    ASSERT_NEAR(at_level(summary, 3, "ES"), pow(4 * 0.5, 1. / 6));
    ASSERT_NEAR(at_level(summary, 2, "speedup"), cbrt(16));
    ck_assert(at_level(summary, 2, "correct") == 3 && at_level(summary, 2, "slower") == 1);
    double weighted = 0.533 * log10(strict) + 0.48 * (6 * log10(loose) + 2 * log10(2e-2) + 2 * log10(2));
    ASSERT_NEAR(json_number_value(json_object_get(summary, "score")), weighted / 6 / 5.333);

    const char *table = PASSFORGE("score", "--merge", "a.jsonl").out;
    ASSERT_CONTAINS(table, "crash: run_failed: why\n");
    ASSERT_CONTAINS(table, "   3        3       1     2.520     0.502     1.122\n");
    ASSERT_CONTAINS(table, "6 models: 3 ran, 1 mismatch, 1 run_failed, 1 compile_failed\n");
}
END_TEST

START_TEST(penalties_can_be_chosen)
{
    write_six_records();
    json_t *summary =
        json_printed(PASSFORGE("score", "--merge", "a.jsonl", "b.jsonl", "--json", "--failure-penalty", "0.5",
                               "--slowdown-penalty", "2", "--mismatch-extended"));
    for (int t = 1; t <= 4; t++)
        ASSERT_NEAR(at_level(summary, t, "ES"), pow(4 * 0.125 * pow(0.5, 4 - t), 1. / 6));
}
END_TEST

START_TEST(bad_records_are_refused)
{
    static const char *const BAD[][2] = {
        {"{\n  \"x\": 1\n}\n", "line 1: this is no record"},
        {"{\"score\": 2}\n", "has version 2"},
        {RAN("a", "0", "0"), "lacks a model, a known status or a speed-up"},
        {FAILED("a", "lost"), "lacks a model, a known status or a speed-up"},
        {FAILED("a", "mismatch") RECORD("b", "\"status\": \"mismatch\", \"baseline\": \"x\""),
         "line 2: this record compares"},
        {"\n", "no record to score"},
    };
    for (size_t i = 0; i < PF_COUNT(BAD); i++) {
        write_text("bad.jsonl", BAD[i][0]);
        ASSERT_EXIT(PASSFORGE("score", "--merge", "bad.jsonl"), 1, BAD[i][1]);
    }
    write_text("notes.txt", "mine");
    ASSERT_EXIT(PASSFORGE("score", EXAMPLE, "-o", "notes.txt"), 1, "this is no record");
    ck_assert_str_eq(read_text("notes.txt"), "mine");
    ASSERT_EXIT(PASSFORGE("score"), 2, "needs a folder");
    ASSERT_EXIT(PASSFORGE("score", "."), 1, "holds no model");
    ASSERT_EXIT(PASSFORGE("score", EXAMPLE, "--device", "abacus"), 1, "even on a graph without ops");
}
END_TEST

static void write_model(const char *name, const char *type, const char *ops)
{
    mkdir("models", 0777);
    write_text(text_of("models/%s.pfir", name),
               text_of("pfir 1\n%%x = input {name = \"x\"} : %s\n%s\noutput(%%y) {name = \"y\"}", type, ops));
}

static json_t *record_for(json_t *summary, const char *name)
{
    size_t i;
    json_t *record;
    json_array_foreach(json_object_get(summary, "records"), i, record)
        if (strstr(json_string_value(json_object_get(record, "model")), name))
            return record;
    ck_abort_msg("no record of %s", name);
}

static void assert_record(json_t *summary, const char *name, const char *status, const char *reason)
{
    ck_assert_str_eq(json_string_value(json_object_get(record_for(summary, name), "status")), status);
    if (reason)
        ASSERT_CONTAINS(json_string_value(json_object_get(record_for(summary, name), "reason")), reason);
}

/* 100 becomes 100.1. A float is allowed 0.01 + 0.44 at t = -2 and 0.001 + 0.029 at -3; a double 0.16 and
 * 0.0064; and a half, which is off by 0.125, 0.40 at t = -4 and 0.1 at -5. */
START_TEST(levels_follow_the_dtype)
{
    static const char *const DTYPES[] = {"f32", "f64", "f16", "i32"};
    for (size_t i = 0; i < PF_COUNT(DTYPES); i++)
        write_model(
            DTYPES[i], "f32[1]",
            text_of("%%k = constant [%s] : f32[1] %%one = constant [1] : f32[1] %%a = full_like(%%x, %%k)\n"
                    "%%b = scale(%%a, %%one) %%y = cast(%%b) {dtype = %s}",
                    i == 3 ? "5000" : "100", DTYPES[i]));
    write_text("wrong.json",
               "{\"pipeline\": 1, \"steps\": [{\"pass\": \"misscale\", \"options\": {\"by\": 1.001}}]}");
    json_t *summary = json_printed(
        PASSFORGE("score", "models", "--plugins", PLUGIN_DIR, "--pipeline", "wrong.json", "--json"));
    ck_assert_int_eq(json_integer_value(json_object_get(record_for(summary, "f32"), "level")), -2);
    ck_assert_int_eq(json_integer_value(json_object_get(record_for(summary, "f64"), "level")), -2);
    ck_assert_int_eq(json_integer_value(json_object_get(record_for(summary, "f16"), "level")), -4);
    ck_assert(json_is_null(json_object_get(record_for(summary, "i32"), "level")));
}
END_TEST

START_TEST(a_crash_or_hang_costs_one_model)
{
    write_model("a_crash", "f32[4]", "%y = cos(%x)");
    write_model("b_damaged", "f32[4]", "%y = ");
    write_model("c_endless", "f32[4]",
                "%go = constant [1] : bool[] %y = while(%go, %x) block(%v: f32[4]) { yield(%go, %v) }");
    write_model("d_nan", "f32[64]", "%y = log(%x)");
    write_model("e_sound", "f32[4]", "%y = relu(%x)");
    write_text("models/meta.json", "{}");
    setenv("FAULTY_OP", "cos", 1);
    setenv("FAULTY_CRASH", "yes", 1);
    outcome done =
        PASSFORGE("score", "models", "--plugins", PLUGIN_DIR, "--timeout", "4", "--threads", "1", "--json");
    ASSERT_EXIT(done, 0, "[5/5] models/e_sound.pfir: correct from t = -10");
    assert_record(json_printed(done), "a_crash", "run_failed", "crashed");
    assert_record(json_printed(done), "b_damaged", "baseline_failed", "exited with 1");
    assert_record(json_printed(done), "c_endless", "baseline_failed", "did not end within 4 s");
    assert_record(json_printed(done), "d_nan", "mismatch", "output 0 holds NaN");
}
END_TEST

START_TEST(a_sweep_resumes)
{
#define SWEEP \
    "score", "./models/", "--plugins", PLUGIN_DIR, "--pipeline", "steps.json", "-o", "all.jsonl", "--json"
    write_model("a", "f32[4]", "%y = relu(%x)");
    write_model("b", "f32[4]", "%y = tanh(%x)");
    write_text("steps.json", "{\"pipeline\": 1, \"steps\": [\"use_stale_handle\"]}");
    assert_record(json_printed(PASSFORGE(SWEEP)), "/b", "compile_failed", NULL);

    const char *whole = read_text("all.jsonl");
    write_bytes("all.jsonl", whole, strlen(whole) - 20);
    outcome resumed = PASSFORGE(SWEEP);
    ASSERT_EXIT(resumed, 0, "1 of 2 models are in all.jsonl already");
    ASSERT_CONTAINS(resumed.err, "[2/2] models/b.pfir");
    ck_assert_int_eq(strncmp(read_text("all.jsonl"), whole, strlen(whole) - 20), 0);
    ck_assert_ptr_null(strstr(PASSFORGE(SWEEP).err, "/2]"));

    write_text("steps.json", "{\"pipeline\": 1, \"steps\": []}");
    assert_record(json_printed(PASSFORGE(SWEEP, "--retry")), "/b", "ran", NULL);
    ASSERT_EXIT(PASSFORGE("score", "models", "-o", "all.jsonl"), 1, "keep each comparison in its own file");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, merged_records_give_the_scores);
    tcase_add_test(tests, penalties_can_be_chosen);
    tcase_add_test(tests, bad_records_are_refused);
    tcase_add_test(tests, levels_follow_the_dtype);
    tcase_add_test(tests, a_crash_or_hang_costs_one_model);
    tcase_add_test(tests, a_sweep_resumes);
}
