/* A device that takes subgraphs, as its users and its author see it: reports, sizes, errors and the disk
 * cache. */
#include "support/support.h"

#include <pf_exec.h>
#include <pf_partition.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#define ON_DEVICE "--plugin-path", PLUGIN_DIR, "--device", "accelerator"
#define CACHED ON_DEVICE, "--device-option", "cache_dir=deep/cache", "--device-option", "log=log"

#define MODEL_WITH(weight, op, size)                                                      \
    "%x = input {name = \"x\"} : f32[" size ",2] %w = weight [1.0, " weight "] : f32[2] " \
    "%sum = add(%x, %w) %y = " op "(%sum) output(%y) {name = \"y\"}"
#define MODEL MODEL_WITH("2.0", "relu", "3")

static const char SPLIT_MODEL[] =
    "%x = input {name = \"x\"} : f32[3,2] %a = relu(%x) %b = tanh(%a) %cpu_c = sin(%b) "
    "%d = add(%cpu_c, %a) %e = nonzero(%d) output(%e) {name = \"y\"}";

START_TEST(inspect_shows_regions_and_reasons)
{
    load_text(SPLIT_MODEL);
    outcome done = PASSFORGE("inspect", "loaded.pfir", ON_DEVICE);
    ASSERT_CONTAINS(done.out, "2 regions on accelerator\n");
    ASSERT_CONTAINS(done.out, "region 0: 2 ops, from x to a, b\n       1 relu\n       1 tanh\n");
    ASSERT_CONTAINS(done.out, "outside the regions: its name starts with cpu\n       1 sin\n");
    json_t *report = json_printed(PASSFORGE("inspect", "loaded.pfir", ON_DEVICE, "--json"));
    json_t *expected =
        json_loads("[{\"op\": \"sin\", \"name\": \"cpu_c\", \"reason\": \"its name starts with cpu\"},"
                   " {\"op\": \"nonzero\", \"name\": \"e\", \"reason\": \"the sizes of its results may "
                   "depend on data\"}]",
                   0, NULL);
    ck_assert(json_equal(json_object_get(report, "declined"), expected));
    ck_assert_uint_eq(json_array_size(json_object_get(report, "regions")), 2);
    json_decref(expected);
}
END_TEST

START_TEST(small_regions_are_left_to_the_cpu)
{
    load_text(SPLIT_MODEL);
    outcome done = PASSFORGE("opt", "loaded.pfir", "-o", "out.pfir", "--plugin-path", PLUGIN_DIR, "--passes",
                             "partition", "--option", "partition.device=accelerator", "--option",
                             "partition.min_ops=2", "--why", "partition", "--verify");
    ASSERT_EXIT(done, 0, "its region would have fewer than 2 ops");
    ASSERT_CONTAINS(read_text("out.pfir"), "  %b#2 = tanh(");
    ASSERT_CONTAINS(read_text("out.pfir"), "\n%d = add(");
}
END_TEST

START_TEST(a_weight_that_an_opaque_op_overwrites_stays_outside)
{
    load_text(MODEL " %w#2 = mystery(%w) : f32[2]");
    ASSERT_CONTAINS(PASSFORGE("inspect", "loaded.pfir", ON_DEVICE).out,
                    "an opaque op may overwrite\n       1 add\n");
}
END_TEST

START_TEST(sessions_on_one_plan_each_have_their_own_sizes)
{
    load_text(MODEL_WITH("2.0", "relu", "?"));
    const pf_exec *exec = pf_exec_of(host);
    pf_run_options options = {.device = "accelerator"};
    pf_session sessions[2] = {exec->open(host, &options, sizeof options, PF_PLAN_SHAREABLE, NULL)};
    pf_plan *plan = exec->share_plan(host, sessions[0]);
    sessions[1] = exec->open_on_plan(host, plan);
    exec->release_plan(plan);
    for (int run = 0; run < 4; run++) {
        int64_t rows = 1 + run % 2;
        pf_tensor x = {pf_tensor_type(PF_F32, 2, (int64_t[]){rows, 2}), (float[]){1, -5, 2, 3}}, y;
        pf_session_run(host, sessions[run % 2], &x, 1, &y, 1);
        assert_floats(y, (float[]){2, 0, 3, 5}, 2 * rows);
    }
}
END_TEST

START_TEST(the_pass_needs_a_device_that_compiles_regions)
{
    ASSERT_EXIT(PASSFORGE("opt", EXAMPLE, "-o", "out.pfir", "--passes", "partition"), 1,
                "must name a device");
    ASSERT_EXIT(PASSFORGE("opt", EXAMPLE, "-o", "out.pfir", "--passes", "partition", "--option",
                          "partition.device=cpu"),
                1, "no plugin compiles regions for the device cpu");
}
END_TEST

START_TEST(a_model_agrees_whichever_ops_the_device_takes)
{
    ASSERT_DONE(PASSFORGE("run", EXAMPLE, ON_DEVICE, "--device-option", text_of("percent=%d", 25 * _i),
                          "--input", "x=" EXAMPLE "/x.npy", "--output-dir", "out"));
    assert_npy_close("out/output_0.npy", EXAMPLE "/expected.npy");
}
END_TEST

START_TEST(a_computed_shape_keeps_its_reader_outside)
{
    load_text("%x = input {name = \"x\"} : f32[6] %shape = input {name = \"shape\"} : i64[2] %a = relu(%x) "
              "%b = reshape(%a, %shape) %y = transpose(%b) {perm = [1, 0]} output(%y) {name = \"y\"}");
    pf_session session = pf_session_open(host, &(pf_run_options){.device = "accelerator"});
    int64_t shape[] = {2, 3};
    pf_tensor y, inputs[] = {{pf_tensor_type(PF_F32, 1, (int64_t[]){6}), (float[]){-1, 1, 2, 3, 4, 5}},
                             {pf_tensor_type(PF_I64, 1, (int64_t[]){2}), shape}};
    pf_session_run(host, session, inputs, 2, &y, 1);
    ASSERT_FLOATS(y, 0, 3, 1, 4, 2, 5);
    shape[0] = 3, shape[1] = 2;
    pf_session_run(host, session, inputs, 2, &y, 1);
    ASSERT_FLOATS(y, 0, 2, 4, 1, 3, 5);
}
END_TEST

/* Both results have as many rows as both inputs, so only the path through the body says whose offsets they
 * get. */
START_TEST(sequence_offsets_follow_the_ops_of_the_body)
{
    load_text("%p = input {name = \"p\", lod_level = 1} : f32[3,1] %q = input {name = \"q\", lod_level = 1} "
              ": f32[3,1] "
              "%a = relu(%p) %b = tanh(%q) output(%a) {name = \"a\"} output(%b) {name = \"b\"}");
    pf_type rows = pf_tensor_type(PF_F32, 2, (int64_t[]){3, 1});
    pf_tensor outputs[2], inputs[] = {{rows, (float[3]){0}, {(int64_t[]){0, 1, 3}, 3}},
                                      {rows, (float[3]){0}, {(int64_t[]){0, 2, 3}, 3}}};
    pf_session_run(host, pf_session_open(host, &(pf_run_options){.device = "accelerator"}), inputs, 2,
                   outputs, 2);
    ASSERT_NO_ERROR();
    for (int i = 0; i < 2; i++) {
        ck_assert_uint_eq(outputs[i].offsets.len, 3);
        ck_assert_mem_eq(outputs[i].offsets.at, inputs[i].offsets.at, 3 * sizeof(int64_t));
    }
}
END_TEST

START_TEST(new_sizes_reshape_or_compile_again)
{
    load_text(MODEL_WITH("2.0", "relu", "?"));
    const char *options[] = {"log=log", _i ? "reshapes=true" : "reshapes=false"};
    pf_session session =
        pf_session_open(host, &(pf_run_options){.device = "accelerator", .device_options = {options, 2}});
    for (int run = 0; run < 3; run++) {
        int64_t rows = run < 2 ? 1 : 2;
        pf_tensor x = {pf_tensor_type(PF_F32, 2, (int64_t[]){rows, 2}), (float[]){1, -5, 2, 3}}, y;
        pf_session_run(host, session, &x, 1, &y, 1);
        assert_floats(y, (float[]){2, 0, 3, 5}, 2 * rows);
    }
    ck_assert_str_eq(read_text("log"),
                     text_of("compile f32[1,2]\n%s f32[2,2]\n", _i ? "reshape" : "compile"));
}
END_TEST

START_TEST(failures_name_the_ops)
{
    load_text(MODEL);
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", ON_DEVICE, "--device-option", "fail=compile"), 1,
                "accelerator cannot compile the region of add (sum), relu (y): out of tiles");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", ON_DEVICE, "--device-option", "fail=run"), 1,
                "accelerator cannot run the region of add (sum), relu (y): it gave no reason");
}
END_TEST

/* Returns "compile" or "load". */
static const char *run_cached(const char *model, const char *option)
{
    unlink("log");
    load_text(model);
    ASSERT_DONE(PASSFORGE("run", "loaded.pfir", CACHED, "--device-option", option ? option : "percent=100"));
    const char *log = read_text("log");
    return text_of("%.*s", (int)strcspn(log, " "), log);
}

START_TEST(the_key_covers_ops_weights_types_and_options_but_not_names)
{
    ck_assert_str_eq(run_cached(MODEL, NULL), "compile");
    ck_assert_str_eq(run_cached(MODEL, NULL), "load");
    ck_assert_str_eq(run_cached("%in = input {name = \"in\"} : f32[3,2] %k = weight [1.0, 2.0] : f32[2] "
                                "%s = add(%in, %k) %r = relu(%s) output(%r) {name = \"r\"}",
                                NULL),
                     "load");
    ck_assert_str_eq(run_cached(MODEL_WITH("2.5", "relu", "3"), NULL), "compile");
    ck_assert_str_eq(run_cached(MODEL_WITH("2.0", "tanh", "3"), NULL), "compile");
    ck_assert_str_eq(run_cached(MODEL_WITH("2.0", "relu", "4"), NULL), "compile");
    ck_assert_str_eq(run_cached(MODEL, "reshapes=true"), "compile");
    ck_assert_str_eq(
        run_cached("%x = input {name = \"x\"} : f32[2] %y = elu(%x) output(%y) {name = \"y\"}", NULL),
        "compile");
    ck_assert_str_eq(
        run_cached("%x = input {name = \"x\"} : f32[2] %y = elu(%x) {alpha = 2.0} output(%y) {name = \"y\"}",
                   NULL),
        "compile");
}
END_TEST

START_TEST(the_cache_is_off_without_a_folder)
{
    load_text(MODEL);
    for (int run = 0; run < 2; run++)
        ASSERT_DONE(PASSFORGE("run", "loaded.pfir", ON_DEVICE, "--device-option", "log=log"));
    ck_assert_str_eq(read_text("log"), "compile f32[3,2]\ncompile f32[3,2]\n");
}
END_TEST

static const char *only_entry(void)
{
    ck_assert_ptr_null(strchr(listing("deep/cache"), ' '));
    return text_of("deep/cache/%s", listing("deep/cache"));
}

START_TEST(corrupt_entries_are_replaced)
{
    run_cached(MODEL, NULL);
    const char *entry = only_entry();
    pf_bytes sound = read_bytes(entry);
    for (size_t at = 0; at < sound.len; at += 8) {
        char *damaged = (char *)read_bytes(entry).at;
        damaged[at] ^= _i;
        write_bytes(entry, damaged, _i ? sound.len : at);
        ck_assert_str_eq(run_cached(MODEL, NULL), "compile");
        ck_assert_mem_eq(read_bytes(only_entry()).at, sound.at, sound.len);
    }
}
END_TEST

START_TEST(an_entry_of_another_key_or_a_pipe_is_a_miss)
{
    run_cached(MODEL_WITH("2.5", "relu", "3"), NULL);
    rename(only_entry(), "other");
    run_cached(MODEL, NULL);
    const char *entry = only_entry();
    rename("other", entry);
    ck_assert_str_eq(run_cached(MODEL, NULL), "compile");
    unlink(entry);
    ck_assert_int_eq(mkfifo(entry, 0600), 0);
    ck_assert_str_eq(run_cached(MODEL, NULL), "compile");
}
END_TEST

START_TEST(an_unwritable_cache_is_a_warning)
{
    load_text(MODEL);
    write_text("deep", "a file");
    ASSERT_EXIT(PASSFORGE("run", "loaded.pfir", CACHED), 0,
                "warning: cannot write the cache entry deep/cache/");
}
END_TEST

/* Each writer stores a content of its own size and byte, and every load must give one of them whole. */
START_TEST(concurrent_writers_never_tear_an_entry)
{
    enum { WRITERS = 4, ROUNDS = 25, UNIT = 50000 };
    static char content[WRITERS * UNIT];
    const pf_partition *partition = pf_partition_of(host);
    const pf_cache_key key = {"0123456789abcdef0123456789abcdef"};
    for (int writer = 1; writer <= WRITERS; writer++) {
        if (fork())
            continue;
        bool whole = true;
        memset(content, writer, sizeof content);
        for (int round = 0; round < ROUNDS && whole; round++) {
            partition->cache_store(host, "deep/cache", &key, (pf_bytes){content, (size_t)writer * UNIT});
            pf_bytes loaded = partition->cache_load(host, "deep/cache", &key);
            const char *bytes = loaded.at;
            whole =
                bytes && loaded.len == (size_t)bytes[0] * UNIT && !memcmp(bytes, bytes + 1, loaded.len - 1);
        }
        _exit(!whole);
    }
    for (int status; wait(&status) > 0;)
        ck_assert_int_eq(status, 0);
    ck_assert_str_eq(only_entry(), text_of("deep/cache/%s.pfcache", key.text));
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, inspect_shows_regions_and_reasons);
    tcase_add_test(tests, small_regions_are_left_to_the_cpu);
    tcase_add_test(tests, a_weight_that_an_opaque_op_overwrites_stays_outside);
    tcase_add_test(tests, sessions_on_one_plan_each_have_their_own_sizes);
    tcase_add_test(tests, the_pass_needs_a_device_that_compiles_regions);
    tcase_add_loop_test(tests, a_model_agrees_whichever_ops_the_device_takes, 0, 5);
    tcase_add_test(tests, a_computed_shape_keeps_its_reader_outside);
    tcase_add_test(tests, sequence_offsets_follow_the_ops_of_the_body);
    tcase_add_loop_test(tests, new_sizes_reshape_or_compile_again, 0, 2);
    tcase_add_test(tests, failures_name_the_ops);
    tcase_add_test(tests, the_key_covers_ops_weights_types_and_options_but_not_names);
    tcase_add_test(tests, the_cache_is_off_without_a_folder);
    tcase_add_loop_test(tests, corrupt_entries_are_replaced, 0, 2);
    tcase_add_test(tests, an_entry_of_another_key_or_a_pipe_is_a_miss);
    tcase_add_test(tests, an_unwritable_cache_is_a_warning);
    tcase_add_test(tests, concurrent_writers_never_tear_an_entry);
}
