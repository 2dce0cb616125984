/* The emulator catches faults that are planted: in small kernels, and in the real ones. */
#include "cuda/queue.h"
#include "gpu/on_device.h"
#include "gpu/stand_in/stand_in.h"

#include <glob.h>
#include <stdlib.h>

void launch_named(const char *name, pfg_queue *queue, float *x);

// clang-format off
static const struct { const char *kernel, *message; } FAULTY[] = {
    {"sound", NULL},
    {"divergent_barrier", "thread 31 at its end"},
    {"two_barriers", "a barrier is divergent"},
    {"race_in_block", "races with a write in its block, in global memory"},
    {"race_between_blocks", "races with a write in another block"},
    {"write_after_other_blocks_read", "races with a read in another block"},
    {"atomic_and_plain", "races with a write in its block"},
    {"static_overrun", "overruns an array"},
    {"dynamic_overrun", "overruns its 128 bytes of dynamic shared memory"},
    {"unwritten_shared", "reads shared memory that its block has not written"},
    {"global_overrun", "out of bounds"},
    {"misaligned", "makes a misaligned access"},
    {"starts_too_early", "before cudaGridDependencySynchronize"},
    {"host_pointer", "a host pointer is used"},
    {"storage_reused", "CUB's temporary storage"},
};

/* For each source that has a barrier or a wait, a graph that needs them all. */
static const struct { const char *file, *graph; bool has_dynamic_shared_memory; } NEEDS[] = {
    {"tile.cuh", "%x: f32[20,200]\n%w: f32[200,20]\n%y = matmul(%x, %w)", true},
    {"attention.cu", "%q: f32[3,8]\n%k: f32[70,8]\n%s = matmul(%q, %k) {transpose_y = true}\n%p = softmax(%s)\n%y = matmul(%p, %k)", true},
    {"collectives.cuh", "%x: f32[20,4]\n%y = nms(%x)"},
    {"copy.cu", "%x: f32[9,10]\n%y = transpose(%x) {perm = [1, 0]}"},
    {"pool.cu", "%x: f32[1,5,7,8]\n%k = constant [1, 1] : i64[2]\n%y = pool2d(%x, %k) {pooling_type = \"avg\", adaptive = true, data_format = \"NHWC\"}"},
    {"along_axis.cu", "%x: f32[70]\n%k = constant [0] : i64[1]\n%y = cumsum(%x, %k)"},
    {"recurrent.cu", "%x: f32[4,18]\n%w: f32[6,18]\n%s = lod_reset(%x, _) {target_lod = [0, 4]}\n%y = gru(%s, _, %w, _)", true},
    {"sort.cu", "%x: f32[100]\n%y, %y2 = argsort(%x)", true},
    {"nms.cu", "%b: f32[1,20,4]\n%s: f32[1,2,20]\n%y, %y2, %y3 = matrix_nms(%b, %s) {score_threshold = 0.0, nms_top_k = 9, keep_top_k = 9}"},
    {"viterbi.cu", "%x: f32[1,3,9]\n%w: f32[9,9]\n%n = constant [3] : i64[1]\n%y, %y2 = viterbi_decode(%x, %w, %n)", true},
    {"inverse.cu", "%x: f32[5,5]\n%y = inverse(%x)"},
};
// clang-format on

static glob_t sources;

START_TEST(a_faulty_kernel_is_caught)
{
    cu_context primary;
    cu_address x;
    pfg_queue queue = {.capability = 90};
    cuDevicePrimaryCtxRetain(&primary, 0);
    cuCtxPushCurrent_v2(primary);
    ck_assert_int_eq(cuStreamCreate(&queue.stream, 0) | cuMemAlloc_v2(&x, 128 * sizeof(float)),
                     DRIVER_SUCCESS);
    launch_named(FAULTY[_i].kernel, &queue, (float *)(uintptr_t)x);
    ck_assert_pstr_eq(queue.error, NULL);
    cu_result result = cuStreamSynchronize(queue.stream);
    const char *message;
    cuGetErrorString(result, &message);
    ck_assert_int_eq(result != DRIVER_SUCCESS, FAULTY[_i].message != NULL);
    if (FAULTY[_i].message)
        ASSERT_CONTAINS(message, FAULTY[_i].message);
}
END_TEST

static outcome run_with(const char *variable, const char *value)
{
    setenv(variable, value, 1);
    outcome ran = PASSFORGE("run", "graph.pfir", "--device", device);
    unsetenv(variable);
    return ran;
}

static void load_graph_for(const char *file)
{
    size_t i = 0;
    while (i < PF_COUNT(NEEDS) && strcmp(NEEDS[i].file, file) != 0)
        i++;
    ck_assert_msg(i < PF_COUNT(NEEDS), "no graph is listed for %s", file);
    load_graph(NEEDS[i].graph);
}

START_TEST(every_missing_barrier_or_wait_is_caught)
{
    const char *path = sources.gl_pathv[_i], *file = strrchr(path, '/') + 1, *at = read_text(path);
    for (int number = 1; *at; number++, at = strchr(at, '\n') + 1) {
        const char *line = text_of("%.*s", (int)strcspn(at, "\n"), at);
        bool waits = strstr(line, "__pipeline_wait_prior(");
        if (!waits && !strstr(line, "__syncthreads("))
            continue;
        load_graph_for(file);
        outcome ran = run_with("STAND_IN_DROPPED_LINE", text_of("%s:%d", file, number));
        ck_assert_msg(ran.status == 1, "%s:%d is never missed", file, number);
        ASSERT_CONTAINS(ran.err, waits ? "was not awaited" : "the GPU failed");
    }
}
END_TEST

START_TEST(an_overrun_of_shared_memory_is_caught)
{
    load_graph(NEEDS[_i].graph);
    ASSERT_DONE(run_with("STAND_IN_SHORT_SHARED", "0"));
    if (NEEDS[_i].has_dynamic_shared_memory)
        ASSERT_EXIT(run_with("STAND_IN_SHORT_SHARED", "1"), 1, "bytes of dynamic shared memory");
}
END_TEST

void add_tests(TCase *tests)
{
    choose_device();
    time_kernels(NULL);
    if (glob(KERNEL_SOURCES "/*.cu", 0, NULL, &sources) ||
        glob(KERNEL_SOURCES "/internal/*.cuh", GLOB_APPEND, NULL, &sources))
        abort();
    tcase_add_loop_test(tests, a_faulty_kernel_is_caught, 0, PF_COUNT(FAULTY));
    tcase_add_loop_test(tests, every_missing_barrier_or_wait_is_caught, 0, (int)sources.gl_pathc);
    tcase_add_loop_test(tests, an_overrun_of_shared_memory_is_caught, 0, PF_COUNT(NEEDS));
}
