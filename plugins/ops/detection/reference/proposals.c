/* Reference lowerings that generate region proposals, distribute them to a pyramid's levels and collect them
 * again. */
#include "kit/lowering/box_settings.h"
#include "lowerings.h"

enum { BOX_BYTES = 4 * sizeof(float) };

/* Each image is a parallel task, with space for `capacity` boxes and candidates. */
typedef struct {
    pfk_ref_proposing proposing;
    const pf_tensor *scores, *codes, *images;
    int64_t capacity;
    float *boxes;
    pfk_candidate *list;
    int64_t *counts;
} proposal_job;

static int64_t image_capacity(const pf_call *call)
{
    return elements_of(&call->in[3]) / 4 + 1;
}

static pf_status shape_generate(pf_ctx *cx, pf_call *call)
{
    int64_t capacity = call->in[0].type.dims[0] * image_capacity(call);
    call->workspace_size = (BOX_BYTES + sizeof(pfk_candidate)) * (size_t)(capacity + 1);
    return pf_check(cx);
}

static void propose_for_image(void *arg, size_t task, unsigned worker)
{
    (void)worker;
    const proposal_job *job = arg;
    int64_t image = (int64_t)task;
    job->counts[image] =
        pfk_ref_propose(&job->proposing, slice_at(job->scores, image), slice_at(job->codes, image),
                        slice_at(job->images, image), job->list + image * job->capacity,
                        job->boxes + 4 * image * job->capacity);
}

static void add_up_counts(int64_t *starts, int64_t images)
{
    for (int64_t image = 0; image < images; image++)
        starts[image + 1] += starts[image];
}

static pf_status run_generate(pf_ctx *cx, pf_call *call)
{
    int64_t images = call->in[0].type.dims[0], capacity = image_capacity(call);
    int64_t *starts = pf_alloc(cx, (size_t)images + 1, sizeof *starts);
    if (!starts)
        return PF_FAILED;
    float *boxes = call->workspace;
    proposal_job job = {proposing_of(cx, call),
                        &call->in[0],
                        &call->in[1],
                        &call->in[2],
                        capacity,
                        boxes,
                        (pfk_candidate *)(boxes + 4 * images * capacity),
                        starts + 1};
    pf_parallel(cx, (size_t)images, propose_for_image, &job);
    add_up_counts(starts, images);
    float *rois = size_box_rows(cx, call, 0, starts[images], 4),
          *scores = size_box_rows(cx, call, 1, starts[images], 1);
    for (int64_t image = 0; image < images && !pf_check(cx); image++)
        for (int64_t row = starts[image]; row < starts[image + 1]; row++) {
            pfk_candidate chosen = job.list[image * capacity + row - starts[image]];
            memcpy(rois + 4 * row, boxes + 4 * (image * capacity + chosen.box), BOX_BYTES);
            scores[row] = chosen.score;
        }
    for (size_t i = 0; i < 2; i++)
        pf_set_offsets(cx, call, i, starts, (size_t)images + 1);
    return give_counts(cx, call, 2, (pf_ints){starts, (size_t)images + 1});
}

static int64_t rows_in_all_levels(pf_ctx *cx, const pf_call *call)
{
    int64_t rows = 0;
    for (size_t level = 0; level < pf_operands_at(cx, call->op, 0).count; level++)
        rows += call->in[level].type.dims[0];
    return rows;
}

static pf_status shape_collect(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = (BOX_BYTES + sizeof(pfk_candidate)) * (size_t)(rows_in_all_levels(cx, call) + 1);
    return pf_check(cx);
}

/* Concatenates the levels' boxes, and makes a candidate of each. Returns the number of images. */
static int64_t join_levels(pf_ctx *cx, const pf_call *call, float *boxes, pfk_candidate *list)
{
    pf_range scores = pf_operands_at(cx, call->op, 1), counts = pf_operands_at(cx, call->op, 2);
    int64_t images = 0, joined = 0;
    for (size_t level = 0; level < scores.count; level++) {
        const pf_tensor *own = &call->in[level];
        pf_ints starts = image_starts(cx, own, counts.count ? &call->in[counts.first + level] : NULL);
        images = level ? images : (int64_t)starts.len - 1;
        if (check_image_count(cx, starts, images))
            return 0;
        for (int64_t row = 0; row < own->type.dims[0]; row++, joined++) {
            memcpy(boxes + 4 * joined, (const float *)own->data + 4 * row, BOX_BYTES);
            list[joined] = (pfk_candidate){((const float *)call->in[scores.first + level].data)[row],
                                           (int32_t)image_of_row(starts, row), (int32_t)joined};
        }
    }
    return images;
}

static pf_status run_collect(pf_ctx *cx, pf_call *call)
{
    int64_t rows = rows_in_all_levels(cx, call),
            kept = pfk_at_most(rows, pf_attr_int(cx, call->op, "post_nms_topn"));
    float *boxes = call->workspace;
    pfk_candidate *list = (pfk_candidate *)(boxes + 4 * rows);
    int64_t images = join_levels(cx, call, boxes, list),
            *starts = pf_alloc(cx, (size_t)images + 1, sizeof *starts);
    float *out = size_box_rows(cx, call, 0, kept, 4);
    if (pf_check(cx))
        return PF_FAILED;
    pfk_ref_collect(list, rows, kept);
    for (int64_t i = 0; i < kept; i++) {
        memcpy(out + 4 * i, boxes + 4 * (int64_t)list[i].box, BOX_BYTES);
        starts[list[i].group + 1]++;
    }
    add_up_counts(starts, images);
    pf_set_offsets(cx, call, 0, starts, (size_t)images + 1);
    return give_counts(cx, call, 1, (pf_ints){starts, (size_t)images + 1});
}

/* The workspace holds each box's level. */
static pf_status shape_distribute(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(int64_t) * (size_t)call->in[0].type.dims[0];
    return pf_check(cx);
}

/* Fills a level's result, and records where each of its boxes will be once the levels are concatenated again.
 */
static void give_level(pf_ctx *cx, pf_call *call, size_t level, int64_t count, int64_t placed)
{
    const int64_t *levels = call->workspace;
    int32_t *places = call->out[call->out_count - 1].data;
    float *out = size_box_rows(cx, call, level, count, 4);
    for (int64_t row = 0, i = 0; out && i < count; row++)
        if (levels[row] == (int64_t)level) {
            memcpy(out + 4 * i, (const float *)call->in[0].data + 4 * row, BOX_BYTES);
            places[row] = (int32_t)(placed + i++);
        }
}

static pf_status run_distribute(pf_ctx *cx, pf_call *call)
{
    pfk_ref_pyramid pyramid = pyramid_of(cx, call);
    pf_range shares = pf_results_at(cx, call->op, 0), counts = pf_results_at(cx, call->op, 1);
    pf_ints all = image_starts(cx, &call->in[0], &call->in[1]);
    int64_t images = (int64_t)all.len - 1, *levels = call->workspace, placed = 0;
    int64_t *starts = pf_alloc(cx, shares.count * all.len, sizeof *starts); /* each level's in turn */
    if (pf_check(cx))
        return PF_FAILED;
    for (int64_t row = 0; row < call->in[0].type.dims[0]; row++) {
        levels[row] = pfk_ref_level_of(&pyramid, (const float *)call->in[0].data + 4 * row);
        starts[levels[row] * (images + 1) + image_of_row(all, row) + 1]++;
    }
    for (size_t level = 0; level < shares.count; level++, starts += all.len) {
        add_up_counts(starts, images);
        give_level(cx, call, level, starts[images], placed);
        placed += starts[images];
        pf_set_offsets(cx, call, level, starts, all.len);
        if (counts.count)
            give_counts(cx, call, counts.first + level, (pf_ints){starts, all.len});
    }
    return pf_check(cx);
}

void add_proposal_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {FLOAT32("generate_proposals"), .reshape = shape_generate, .run = run_generate},
        {FLOAT32("legacy_generate_proposals"), .reshape = shape_generate, .run = run_generate},
        {FLOAT32("collect_fpn_proposals"), .reshape = shape_collect, .run = run_collect},
        {FLOAT32("distribute_fpn_proposals"), .reshape = shape_distribute, .run = run_distribute},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
