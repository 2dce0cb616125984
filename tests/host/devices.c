/* Device options and opaque device memory, on the mock device `handles`. */
#include "support/support.h"

#include <pf_exec.h>

/* Has a constant, a view, a CPU op between the device's, and values that are live together. */
static void load_sums(void)
{
    load_text("%x = input {name = \"x\"} : f32[?]\n%a = add(%x, %x)\n%b = add(%a, %x)\n%c = add(%a, %b)\n"
              "%s = constant [-1, 1] : i64[2]\n%v = reshape(%c, %s)\n%r = relu(%v)\n%d = add(%r, %v)\n"
              "%k = constant [10, 20] : f32[2]\n%z = input {name = \"z\"} : f32[2]\n%e = add(%z, %k)\n"
              "output(%d) {name = \"d\"}\noutput(%e) {name = \"e\"}");
}

static pf_session open_with(const char *first, const char *second)
{
    const char *words[] = {first, second};
    return pf_session_open(
        host, &(pf_run_options){.device = "handles", .device_options = {words, !!first + !!second}});
}

static void run_sums(pf_session session, int64_t length, pf_tensor *outputs)
{
    static float x[4096] = {1, -2};
    pf_tensor inputs[] = {{pf_tensor_type(PF_F32, 1, &length), x},
                          {pf_tensor_type(PF_F32, 1, &(int64_t){2}), x}};
    pf_session_run(host, session, inputs, 2, outputs, 2);
}

/* The device fails its fifth allocation, so buffers must be reused from run to run. */
START_TEST(opaque_buffers_are_whole_and_reused)
{
    load_sums();
    pf_session session = open_with("buffers=4", NULL);
    pf_tensor outputs[2];
    for (int64_t length = 64; length >= 2; length--)
        run_sums(session, length, outputs);
    ASSERT_NO_ERROR();
    ASSERT_FLOATS(outputs[0], 10, -10);
    ASSERT_FLOATS(outputs[1], 11, 18);
    run_sums(session, 4096, outputs);
    ASSERT_CONTAINS(pf_host_error(host), "out of memory on handles");
}
END_TEST

START_TEST(a_lowering_reads_the_last_value_given)
{
    load_sums();
    pf_session plain = open_with(NULL, NULL), shifted = open_with("offset=7", "offset=0.5");
    pf_tensor outputs[2];
    run_sums(shifted, 2, outputs);
    ASSERT_FLOATS(outputs[1], 11.5F, 18.5F);
    run_sums(plain, 2, outputs);
    ASSERT_FLOATS(outputs[1], 11, 18);
    ck_assert_int_eq(pf_device_option_int(host, "handles", "buffers"), 64);
    pf_device_option_string(host, "handles", "buffers");
    ASSERT_CONTAINS(pf_host_error(host), "option buffers of the device handles was read as the wrong kind");
}
END_TEST

static const char *const REFUSALS[][2] = {
    {"offline=true", "cannot run on handles: it is offline"},
    {"forbid=relu", "it is forbidden"},
    {"ofset=1", "device handles: no option named 'ofset'; did you mean 'offset'?"},
    {"buffers=many", "device handles: option buffers takes "},
    {"offline=1", "option offline takes true or false"},
    {"offline", "NAME=VALUE"},
};

START_TEST(options_are_checked_and_reach_open_and_passes)
{
    load_sums();
    outcome done = PASSFORGE("run", "loaded.pfir", "--input-shape", "x=2", "--device", "handles",
                             "--device-option", REFUSALS[_i][0], "--plugin-path", PLUGIN_DIR);
    ck_assert_int_ne(done.status, 0);
    ASSERT_CONTAINS(done.err, REFUSALS[_i][1]);
    ck_assert(!open_with(REFUSALS[_i][0], NULL).id);
    ASSERT_CONTAINS(pf_host_error(host), REFUSALS[_i][1]);
}
END_TEST

static void count_on_device(pf_ctx *cx, void *count, const pf_placement *placed)
{
    ck_assert(placed->in_device_memory == pf_op_is(cx, placed->op, "add"));
    *(int *)count += placed->in_device_memory;
}

START_TEST(a_preview_places_ops_without_opening_the_device)
{
    load_sums();
    const pf_exec *exec = pf_exec_of(host);
    pf_run_options options = {.device = "handles", .device_options = {(const char *[]){"offline=true"}, 1}};
    pf_session preview = exec->open(host, &options, sizeof options, PF_PLAN_PREVIEW, NULL);
    int count = 0;
    ck_assert_int_eq(exec->visit_placements(host, preview, count_on_device, &count), PF_OK);
    ck_assert_int_eq(count, 5);
    pf_tensor outputs[2];
    run_sums(preview, 2, outputs);
    ASSERT_CONTAINS(pf_host_error(host), "a preview cannot run");
}
END_TEST

void add_tests(TCase *tests)
{
    tcase_add_test(tests, opaque_buffers_are_whole_and_reused);
    tcase_add_test(tests, a_lowering_reads_the_last_value_given);
    tcase_add_loop_test(tests, options_are_checked_and_reach_open_and_passes, 0, PF_COUNT(REFUSALS));
    tcase_add_test(tests, a_preview_places_ops_without_opening_the_device);
}
