/* Generates region proposals, distributes them to a pyramid's levels and collects them again. Only the number
 * of each image's boxes comes back to the host. */
#include "detection.h"
#include "kit/lowering/dense_views.h"

enum { BOX_BYTES = 4 * sizeof(float) };

static pf_status accept_generate(pf_ctx *cx, pf_op op)
{
    return pf_attr_float(cx, op, "nms_thresh") > 0
               ? accept_float32(cx, op)
               : pf_skip(cx, "without suppression, it leaves its boxes unsorted");
}

static pfg_proposals proposals_of(pf_ctx *cx, const pf_call *call)
{
    const pf_tensor *info = &call->in[2];
    return (pfg_proposals){
        proposing_of(cx, call), call->in[0].type.dims[0], size_product(&info->type, 1, info->type.rank),
        call->in[0].data,       call->in[1].data,         info->data};
}

static pf_status reshape_generate(pf_ctx *cx, pf_call *call)
{
    pfg_proposals proposals = proposals_of(cx, call);
    call->workspace_size = pfg_proposals_workspace_size(&proposals);
    return pf_check(cx);
}

static pf_status run_generate(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfg_proposals proposals = proposals_of(cx, call);
    pfg_survivors found = pfg_propose(&queue, &proposals, call->workspace);
    pf_ints starts = download_starts(cx, call, &queue, found.starts, proposals.images);
    int64_t count = starts.at ? starts.at[proposals.images] : 0;
    float *boxes = size_box_rows(cx, call, 0, count, 4), *scores = size_box_rows(cx, call, 1, count, 1);
    if (pf_check(cx))
        return PF_FAILED;
    pfg_write_proposals(&queue, &proposals, found, count, call->workspace, boxes, scores);
    for (size_t i = 0; i < 2; i++)
        pf_set_offsets(cx, call, i, starts.at, starts.len);
    queue_counts(cx, call, &queue, 2, found.starts, proposals.images);
    return check_queue(cx, &queue);
}

/* A workspace for sorting boxes, followed by room for the boxes and their scores. */
typedef struct {
    size_t boxes, scores;
} offsets;

static pf_status reserve_rows(pf_ctx *cx, pf_call *call)
{
    int64_t rows = 0;
    for (size_t level = 0; level < pf_operands_at(cx, call->op, 0).count; level++)
        rows += call->in[level].type.dims[0];
    offsets *at = call->state;
    call->workspace_size = pfg_sort_workspace_size(rows);
    at->boxes = extend_workspace(call, (size_t)(rows + 1) * BOX_BYTES);
    at->scores = extend_workspace(call, (size_t)rows * sizeof(float));
    return pf_check(cx);
}

static float *floats_at(const pf_call *call, size_t offset)
{
    return (float *)call->workspace + offset / sizeof(float);
}

static pfk_view flat_like(const pf_tensor *like, float *floats)
{
    return flat_view_of(&(pf_tensor){like->type, floats});
}

/* The counts follow two lists of operands, so `on_host` cannot name them. */
static pf_ints starts_by_counts(pf_ctx *cx, const pf_call *call, const pf_tensor *boxes, pf_tensor counts)
{
    const void *on_gpu = counts.data;
    size_t size = pf_byte_count(&counts.type);
    if ((counts.data = pf_alloc(cx, size + 1, 1)))
        pf_cuda_of(cx)->download(cx, call, counts.data, on_gpu, size);
    return image_starts(cx, boxes, &counts);
}

/* Concatenates the levels' boxes and scores, and gives the starts of each level's images in turn. */
static pf_ints join_levels(pf_ctx *cx, const pf_call *call, pfg_queue *queue)
{
    const offsets *at = call->state;
    pf_range scores = pf_operands_at(cx, call->op, 1), counts = pf_operands_at(cx, call->op, 2);
    int64_t *joined = NULL, images = 0, rows = 0;
    for (size_t level = 0; level < scores.count; level++) {
        const pf_tensor *boxes = &call->in[level], *own_scores = &call->in[scores.first + level];
        pf_ints starts = counts.count ? starts_by_counts(cx, call, boxes, call->in[counts.first + level])
                                      : image_starts(cx, boxes, NULL);
        images = level ? images : (int64_t)starts.len - 1;
        joined =
            level || pf_check(cx) ? joined : pf_alloc(cx, scores.count * (size_t)images + 1, sizeof *joined);
        if (check_image_count(cx, starts, images) || !joined)
            return (pf_ints){0};
        for (int64_t image = 1; image <= images; image++)
            joined[(int64_t)level * images + image] = rows + starts.at[image];
        pfg_copy(queue, flat_view_of(boxes), flat_like(boxes, floats_at(call, at->boxes) + 4 * rows));
        pfg_copy(queue, flat_view_of(own_scores), flat_like(own_scores, floats_at(call, at->scores) + rows));
        rows += boxes->type.dims[0];
    }
    return (pf_ints){joined, scores.count * (size_t)images + 1};
}

static pf_status run_collect(pf_ctx *cx, pf_call *call)
{
    const offsets *at = call->state;
    pfg_queue queue = queue_of(call);
    pfg_batch levels = upload_batch(cx, call, join_levels(cx, call, &queue));
    int64_t images = levels.images / (int64_t)pf_operands_at(cx, call->op, 0).count,
            kept = pfk_at_most(levels.rows, pf_attr_int(cx, call->op, "post_nms_topn"));
    float *out = size_box_rows(cx, call, 0, kept, 4);
    int64_t *found = out ? pf_cuda_of(cx)->allocate(cx, call, (size_t)(images + 1) * sizeof *found) : NULL;
    if (found) {
        pfg_collect(&queue, levels, images, kept, floats_at(call, at->boxes), floats_at(call, at->scores),
                    call->workspace, out, found);
        pf_ints starts = download_starts(cx, call, &queue, found, images);
        pf_set_offsets(cx, call, 0, starts.at, starts.len);
        queue_counts(cx, call, &queue, 1, found, images);
    }
    pf_cuda_of(cx)->release(call, found);
    return release_batch(cx, call, levels, &queue);
}

/* `starts` are the level's own, among those of all the levels. */
static void give_level(pf_ctx *cx, pf_call *call, pfg_queue *queue, size_t level, const int64_t *starts,
                       int64_t images)
{
    const pf_tensor *out = &call->out[level];
    int64_t *own = pf_alloc(cx, (size_t)images + 1, sizeof *own);
    if (!own || !size_box_rows(cx, call, level, starts[images] - starts[0], 4))
        return;
    for (int64_t image = 0; image <= images; image++)
        own[image] = starts[image] - starts[0];
    float *sorted = floats_at(call, ((const offsets *)call->state)->boxes);
    pfg_copy(queue, flat_like(out, sorted + 4 * starts[0]), flat_view_of(out));
    pf_set_offsets(cx, call, level, own, (size_t)images + 1);
}

static pf_status run_distribute(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfk_ref_pyramid pyramid = pyramid_of(cx, call);
    pf_range levels = pf_results_at(cx, call->op, 0), counts = pf_results_at(cx, call->op, 1);
    pfg_batch batch = upload_batch(cx, call, image_starts(cx, &call->in[0], &call->in[1]));
    int64_t segments = (int64_t)levels.count * batch.images,
            *found = batch.starts ? pf_cuda_of(cx)->allocate(cx, call, (size_t)(segments + 1) * sizeof *found)
                                  : NULL;
    if (found) {
        pfg_distribute(&queue, &pyramid, batch, call->in[0].data, call->workspace,
                       floats_at(call, ((const offsets *)call->state)->boxes),
                       call->out[call->out_count - 1].data, found);
        pf_ints starts = download_starts(cx, call, &queue, found, segments);
        for (size_t level = 0; level < levels.count && !pf_check(cx); level++) {
            int64_t first = (int64_t)level * batch.images;
            give_level(cx, call, &queue, level, starts.at + first, batch.images);
            if (counts.count)
                queue_counts(cx, call, &queue, counts.first + level, found + first, batch.images);
        }
    }
    pf_cuda_of(cx)->release(call, found);
    return release_batch(cx, call, batch, &queue);
}

void add_proposal_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {BY_IMAGE("generate_proposals"), .accept = accept_generate, .reshape = reshape_generate,
         .run = run_generate},
        {BY_IMAGE("legacy_generate_proposals"), .accept = accept_generate, .reshape = reshape_generate,
         .run = run_generate},
        {BY_IMAGE("collect_fpn_proposals"), .accept = accept_float32, .reshape = reserve_rows,
         .run = run_collect, .state_size = sizeof(offsets)},
        {BY_IMAGE("distribute_fpn_proposals"), .accept = accept_float32, .reshape = reserve_rows,
         .run = run_distribute, .state_size = sizeof(offsets), .on_host = 1 << 1},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
