/* Placement, copies, replay, the cache of choices, and failures. */
#include "gpu/on_device.h"

#include <dlfcn.h>
#include <pf_cuda.h>
#include <stdlib.h>

// clang-format off
#define CHAIN "%x: f32[4,32]\n%w: f32[32,32]\n%a = matmul(%x, %w)\n%b = softmax(%a)\n%c = matmul(%b, %x) {transpose_y = true}\n%y = erf(%c)\n"
#define ONE "%one = constant [1] : i64[1]\n%zero = constant [0] : i64[1]\n"
/* Writes row i of a tensor from row i - 1, for i from 1 to 7. */
#define LOOP "%x: f32[8,32]\n%w: f32[32,32]\n" ONE "%end = constant [8] : i64[1]\n%go = less_than(%one, %end)\n" \
    "%y, %n = while(%go, %x, %one) block(%rows: f32[8,32], %i: i64[1]) {\n" \
    "  %last = subtract(%i, %one)\n  %next = add(%i, %one)\n  %row = slice(%rows, %last, %i) {axes = [0]}\n" \
    "  %m = matmul(%row, %w)\n  %s = softmax(%m)\n  %e = erf(%s)\n" \
    "  %new = set_value(%rows, %e, %i, %next, %one) {axes = [0]}\n  %more = less_than(%next, %end)\n  yield(%more, %new, %next)\n}\n"
// clang-format on

/* The default pipeline would work out at once what follows from fixed sizes. */
static json_t *explained_unfolded(const char *sizes)
{
    write_text("none.json", "{\"pipeline\": 1, \"steps\": []}");
    return explained(sizes, "--pipeline=none.json");
}

START_TEST(a_run_copies_only_its_inputs_and_outputs_and_is_replayed)
{
    load_graph(CHAIN);
    json_t *explanation = explained(NULL, NULL);
    ck_assert_int_eq(traffic_of(explanation, "uploaded_bytes"), 4 * 32 * sizeof(float));
    ck_assert_int_eq(traffic_of(explanation, "downloaded_bytes"), 4 * 4 * sizeof(float));
    ck_assert_int_eq(traffic_of(explanation, "replays"), 1);
    ck_assert_int_eq(traffic_of(explanation, "replayed_ops"), 4);
    assert_agrees_with_reference(5);
}
END_TEST

START_TEST(a_constant_is_uploaded_once_even_through_a_view)
{
    load_graph("%x: f32[?,8]\n%w: f32[64]\n%s = shape(%x)\n%v = reshape(%w, %s)\n%y = multiply(%x, %v)");
    json_t *explanation = explained_unfolded("--input-shape=x=8,8");
    ck_assert_int_eq(traffic_of(explanation, "uploads"), 1);
    ck_assert_int_eq(traffic_of(explanation, "constant_bytes"), 64 * sizeof(float));
}
END_TEST

START_TEST(shape_arithmetic_stays_on_the_cpu_and_copies_nothing)
{
    load_graph("%x: f32[?,?]\n%r = relu(%x)\n%s = shape64(%r)\n%f = abs(%s)\n%v = reshape(%r, "
               "%f)\n%y = softmax(%v)");
    json_t *explanation = explained_unfolded("--input-shape=x=6,10");
    ck_assert_str_eq(places_of(explanation, "abs"), "cpu");
    ck_assert_str_eq(places_of(explanation, "relu"), "device");
    ck_assert_int_eq(traffic_of(explanation, "downloads"), 1);
}
END_TEST

START_TEST(a_loop_counts_on_the_cpu_and_replays_its_body)
{
    load_graph(LOOP);
    json_t *explanation = explained(NULL, NULL);
    ck_assert_str_eq(places_of(explanation, "less_than"), "cpu");
    ck_assert_str_eq(places_of(explanation, "set_value"), "device");
    ck_assert_int_eq(traffic_of(explanation, "waits"), 1);
    ck_assert_int_eq(traffic_of(explanation, "replays"), 7);
    assert_agrees_with_reference(4);
}
END_TEST

START_TEST(a_condition_on_data_costs_one_small_copy)
{
    load_graph(
        "%x: f32[4,32]\n%all = constant [] : i64[0]\n%limit = constant [0] : f32[]\n%total = sum(%x, "
        "%all)\n%c = less_than(%total, %limit)\n"
        "%y = if(%c) block {\n  %a = softmax(%x)\n  yield(%a)\n} block {\n  %b = erf(%x)\n  yield(%b)\n}");
    json_t *explanation = explained(NULL, NULL);
    ck_assert_str_eq(places_of(explanation, "sum"), "device");
    ck_assert_str_eq(places_of(explanation, "less_than"), "cpu");
    ck_assert_int_eq(traffic_of(explanation, "downloaded_bytes"), (1 + 4 * 32) * sizeof(float));
    assert_agrees_with_reference(8);
}
END_TEST

START_TEST(light_ops_between_the_cpus_stay_there)
{
    load_graph("%x: f32[4,32]\n%a = softmax(%x)\n%b = tril(%a)\n%c = erf(%b)\n%d = triu(%c)\n%e = "
               "exp(%d)\n%y = log_softmax(%e)\n%y2 = triu(%a)");
    json_t *explanation = explained(NULL, NULL);
    ck_assert_str_eq(places_of(explanation, "erf"), "cpu");
    ck_assert_str_eq(places_of(explanation, "exp"), "device");
    ck_assert_int_eq(traffic_of(explanation, "uploads"), 2);
    ck_assert_int_eq(traffic_of(explanation, "downloads"), 2); /* %a once for both its readers, and %y */
    assert_agrees_with_reference(4);
    ASSERT_CONTAINS(PASSFORGE("run", "graph.pfir", "--device", device, "--explain").out,
                    text_of("on %s, it has no lowering", device));
}
END_TEST

START_TEST(an_upload_larger_than_the_staging_ring_arrives_whole)
{
    load_graph("%x: f32[2300003]\n%y = relu(%x)");
    assert_agrees_with_reference(1);
}
END_TEST

START_TEST(the_cpu_never_does_everything_in_silence)
{
    load_graph("%x: f32[8,8]\n%y = tril(%x)");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device), 0,
                text_of("warning: no op runs on %s", device));
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device, "--reference"), 1,
                "the reference kernels run on the CPU");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", text_of("%s:99", device)), 1,
                "there is no GPU 99");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", "cpu:1"), 1, "there is only one cpu");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", "cuda:x"), 1, "NAME or NAME:NUMBER");
}
END_TEST

START_TEST(choices_are_timed_once_and_a_damaged_cache_is_harmless)
{
    load_graph(CHAIN);
    time_kernels("new/cache");
    assert_agrees_with_reference(1);
    const char *file = text_of("new/cache/%s", listing("new/cache")), *first = read_text(file);
    ASSERT_CONTAINS(first, "conv 4 x 32>32/1");
    assert_agrees_with_reference(1);
    ck_assert_str_eq(read_text(file), first);
    const char *damaged = text_of("\n\t\nno tab\n%.*s\ttiles 99 -1\n", (int)strcspn(first, "\t"), first);
    write_text(file, damaged);
    assert_agrees_with_reference(1);
    ck_assert_uint_gt(strlen(read_text(file)), strlen(damaged));
    time_kernels(NULL);
}
END_TEST

START_TEST(a_bad_index_names_its_op_and_the_session_goes_on)
{
    load_graph("%i: i64[20]\n%w: f32[4,8]\n%rows = embedding(%i, %w)\n%s = softmax(%rows)\n%y = erf(%s)");
    pf_session session = pf_session_open(host, &(pf_run_options){.device = device});
    int64_t ids[20] = {0};
    pf_tensor input = {pf_tensor_type(PF_I64, 1, (int64_t[]){20}), ids}, output;
    for (int run = 0; run < 6; run++) {
        ids[7] = run % 2 ? 4 : 3;
        ck_assert_int_eq(pf_session_run(host, session, &input, 1, &output, 1), run % 2 ? PF_FAILED : PF_OK);
        if (run % 2)
            ASSERT_CONTAINS(pf_host_error(host),
                            "pfir: op embedding (rows): index 4 is outside an axis of size 4");
        pf_host_reset(host);
    }
}
END_TEST

START_TEST(a_lack_of_memory_names_its_op)
{
    load_graph("%x: f32[32]\n%s = constant [1000000, 1000000, 32] : i64[3]\n%big = expand(%x, %s)\n%y = "
               "softmax(%big)");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device), 1,
                text_of("op expand (big): out of memory on %s", device));
}
END_TEST

START_TEST(little_memory_is_enough_for_a_small_model)
{
    load_graph(CHAIN);
    setenv("STAND_IN_MEMORY", "140000", 1);
    assert_agrees_with_reference(1);
    setenv("STAND_IN_MEMORY", text_of("%d", PF_CUDA_SCRATCH_SIZE + 1000), 1);
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device), 1,
                "op stand_in.linear (a): out of memory");
}
END_TEST

/* The first launch packs the weights, and each run has four. The second run is held back, and the third
 * recorded. */
START_TEST(a_failed_launch_names_its_op)
{
    load_graph(CHAIN);
    setenv("STAND_IN_REFUSED_LAUNCH", text_of("%d", 3 + 4 * _i), 1);
    ASSERT_EXIT(PASSFORGE("bench", "graph.pfir", "--device", device), 1,
                "pfir: op softmax (b): its kernel could not be launched: too many");
    unsetenv("STAND_IN_REFUSED_LAUNCH");
    setenv("STAND_IN_CRASHING_LAUNCH", "3", 1);
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device), 1,
                "between op stand_in.linear (a) and op erf (y): the GPU failed");
}
END_TEST

/* The third run is the first to be captured, and the fourth tries again. */
START_TEST(an_invalidated_capture_gives_way_to_plain_launches)
{
    load_graph(CHAIN);
    setenv("STAND_IN_INVALIDATED_LAUNCH", text_of("%d", 1 + _i), 1);
    assert_agrees_with_reference(5);
    ck_assert_int_eq(traffic_of(explained("--repeat=3", NULL), "replays"), 1);
    time_kernels("cache");
    assert_agrees_with_reference(1);
    time_kernels(NULL);
    unsetenv("STAND_IN_INVALIDATED_LAUNCH");
}
END_TEST

START_TEST(a_detector_downloads_only_its_count_and_its_boxes)
{
    load_graph(
        "%x: f32[1,16,4,4]\n%size = constant [90, 120] : i32[1,2]\n"
        "%b, %s = yolo_box(%x, %size) {anchors = [10, 13, 16, 30], class_num = 3}\n%t = transpose(%s) {perm "
        "= [0, 2, 1]}\n"
        "%y, %i, %n = multiclass_nms3(%b, %t, _) {score_threshold = 0.0, nms_top_k = 20, keep_top_k = 5}");
    ck_assert_int_eq(traffic_of(explained(NULL, NULL), "downloaded_bytes"),
                     2 * sizeof(int64_t) + 5 * 6 * sizeof(float));
}
END_TEST

START_TEST(other_faults_in_the_data_name_their_ops)
{
    load_graph("%x: f32[5,2,2]\n%z = subtract(%x, %x)\n%y = inverse(%z)");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device), 1,
                "op inverse (y): a matrix is singular");
    load_graph("%x: f32[1,1,5,5]\n%b = constant [0, 0, 1e9, 1] : f32[1,4]\n%n = constant [1] : i32[1]\n%y = "
               "roi_align(%x, %b, %n)");
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", device), 1,
                "op roi_align (y): a box is too large to align (number 0)");
}
END_TEST

START_TEST(without_a_driver_cuda_says_so_but_can_be_inspected)
{
    load_graph(CHAIN);
    ASSERT_EXIT(PASSFORGE("run", "graph.pfir", "--device", "cuda"), 1,
                "cannot run on cuda: no NVIDIA driver was found");
    outcome inspected = PASSFORGE("inspect", "graph.pfir", "--device", "cuda");
    if (HAS_CUDA)
        ASSERT_CONTAINS(inspected.out, "placed on cuda: it has a lowering there\n       1 cuda.linear");
    else
        ASSERT_EXIT(inspected, 1, "no plugin has lowerings for cuda");
}
END_TEST

void add_tests(TCase *tests)
{
    choose_device();
    time_kernels(NULL);
    tcase_add_test(tests, a_run_copies_only_its_inputs_and_outputs_and_is_replayed);
    tcase_add_test(tests, a_constant_is_uploaded_once_even_through_a_view);
    tcase_add_test(tests, shape_arithmetic_stays_on_the_cpu_and_copies_nothing);
    tcase_add_test(tests, a_loop_counts_on_the_cpu_and_replays_its_body);
    tcase_add_test(tests, a_condition_on_data_costs_one_small_copy);
    tcase_add_test(tests, light_ops_between_the_cpus_stay_there);
    tcase_add_test(tests, an_upload_larger_than_the_staging_ring_arrives_whole);
    tcase_add_test(tests, the_cpu_never_does_everything_in_silence);
    tcase_add_test(tests, choices_are_timed_once_and_a_damaged_cache_is_harmless);
    tcase_add_test(tests, a_bad_index_names_its_op_and_the_session_goes_on);
    tcase_add_test(tests, a_lack_of_memory_names_its_op);
    tcase_add_test(tests, a_detector_downloads_only_its_count_and_its_boxes);
    tcase_add_test(tests, other_faults_in_the_data_name_their_ops);
    if (is_stand_in()) {
        tcase_add_test(tests, little_memory_is_enough_for_a_small_model);
        tcase_add_loop_test(tests, a_failed_launch_names_its_op, 0, 3);
        tcase_add_loop_test(tests, an_invalidated_capture_gives_way_to_plain_launches, 0, 2);
    }
    if (!dlopen("libcuda.so.1", RTLD_LAZY))
        tcase_add_test(tests, without_a_driver_cuda_says_so_but_can_be_inspected);
}
