/* The steps of suppression, roi_align and Viterbi decoding, against the reference kernels. Those that choose
 * must choose exactly the same, ties included. */
#include "cpu/reference/box_nms.h"
#include "cpu/reference/viterbi.h"
#include "cpu/tuned/boxes.h"
#include "cpu/tuned/viterbi.h"
#include "harness.h"

#include <math.h>
#include <string.h>

enum { ROUNDS = 24 };

START_TEST(suppression)
{
    begin_case(_i);
    if (_i % 2)
        use_eighths(); /* for equal scores, empty boxes, and overlaps that equal the threshold */
    pfk_cpu cpu = test_cpu(0);
    size_t count = _i % 3 ? random_between(1, 70) : random_between(1100, 3000);
    float *boxes = random_floats(4 * count), *scores = random_floats(count);
    for (size_t i = 0; i < 4 * count; i++)
        boxes[i] = i % 4 < 2 ? 4 * boxes[i] : boxes[i - 2] + boxes[i] + 0.75F;
    pfk_candidate *lists[3];
    for (int k = 0; k < 3; k++) {
        lists[k] = unset_bytes(count * sizeof **lists);
        for (size_t i = 0; i < count; i++)
            lists[k][i] = (pfk_candidate){scores[i], 0, (int32_t)i};
    }
    pfk_ref_nms nms = {boxes, 4, random_flag(), (int64_t)random_between(1, 400), -1, 0.25F, 1};
    int64_t expected = pfk_ref_greedy_class(&nms, lists[0], (int64_t)count, lists[2]);
    int64_t left = pfk_drop_low_scores(lists[1], (int64_t)count, nms.considered);
    nms.clears = pfk_box_table_test_of(&cpu);
    ck_assert(count < 1100 || left < (int64_t)count);
    ck_assert_int_eq(pfk_ref_greedy_class(&nms, lists[1], left, lists[2]), expected);
    ck_assert_mem_eq(lists[1], lists[0], (size_t)expected * sizeof **lists);
}
END_TEST

START_TEST(roi_align)
{
    begin_case(_i);
    pfk_cpu cpu = test_cpu(0);
    size_t channels = _i % 4 ? random_edge_size() : 131, width = random_between(1, 9),
           height = random_between(1, 9);
    size_t across = random_between(1, 4), down = random_between(1, 4), area = width * height;
    pfk_ref_box_pooling pooling = {channels, {width, height},      {across, down},
                                   6,        random_between(0, 2), random_flag()};
    float *box = random_floats(4), *planes = random_floats(channels * area);
    float *pixels = random_floats(channels * area + PFK_ALIGN_OVERREAD);
    for (size_t i = 0; i < channels * area; i++)
        pixels[i] = planes[i % channels * area + i / channels];
    for (int i = 0; i < 2; i++)
        box[i + 2] = box[i] + fabsf(box[i + 2]) + 0.5F;
    size_t count = channels * across * down;
    float *expected = unset_floats(count), *actual = unset_floats(count);
    pfk_box_tap *lists = unset_bytes(pfk_ref_align_scratch_size(&pooling));
    pfk_ref_align_box(&pooling, planes, box, lists, expected);
    pfk_align_box(&cpu, &pooling, lists, pixels, unset_bytes(pfk_align_workspace_size(&pooling)), actual);
    for (size_t i = 0; i < count; i++)
        expect_near(actual, i, expected[i], 1e-6);
}
END_TEST

START_TEST(viterbi)
{
    begin_case(_i);
    if (_i % 2)
        use_eighths();
    pfk_cpu cpu = test_cpu(0);
    size_t tags = random_edge_size(), steps = random_between(1, 9);
    float *emissions = random_floats(steps * tags), *moves = random_floats(tags * tags);
    double *wide = unset_bytes(tags * tags * sizeof *wide);
    for (size_t i = 0; i < tags * tags; i++)
        wide[i] = moves[i];
    int64_t *expected = unset_bytes(steps * sizeof *expected), *actual = unset_bytes(steps * sizeof *actual);
    bool ends = random_flag();
    double score = pfk_ref_viterbi(
        (pfk_ref_transitions){wide, ends ? wide : NULL, ends ? wide + (tags - 1) * tags : NULL},
        pfk_view_dense(emissions, PFK_F32, sizeof(float), 2, (int64_t[]){steps, tags}), expected,
        unset_bytes(pfk_ref_viterbi_scratch(steps, tags) * sizeof(double)));
    pfk_transitions transitions = {tags, moves, ends ? moves : NULL, ends ? moves + (tags - 1) * tags : NULL};
    float found = pfk_viterbi(&cpu, &transitions, steps, emissions, actual,
                              unset_bytes(pfk_viterbi_workspace_size(steps, tags)));
    ck_assert_double_eq(found, score);
    ck_assert_mem_eq(actual, expected, steps * sizeof *actual);
}
END_TEST

void add_decoder_tests(TCase *tests)
{
    tcase_add_loop_test(tests, suppression, 0, ROUNDS);
    tcase_add_loop_test(tests, roi_align, 0, ROUNDS);
    tcase_add_loop_test(tests, viterbi, 0, ROUNDS);
}
