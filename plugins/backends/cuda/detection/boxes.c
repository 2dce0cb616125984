/* The ops that generate, encode, clip or pool boxes. */
#include "detection.h"
#include "kit/ops/priors.h"

static pf_status reshape_priors(pf_ctx *cx, pf_call *call)
{
    pfg_priors *state = call->state;
    pf_cuda_of(cx)->release(call, (void *)state->priors);
    *state = (pfg_priors){prior_grid_of(cx, call), NULL, list_priors(cx, call->op, NULL, NULL)};
    pfk_prior *listed = pf_alloc(cx, (size_t)state->count, sizeof *listed);
    if (pf_check(cx))
        return PF_FAILED;
    list_priors(cx, call->op, &state->grid, listed);
    state->priors = upload_copy(cx, call, listed, (size_t)state->count * sizeof *listed);
    for (size_t i = 0; i < PF_COUNT(state->variance); i++)
        state->variance[i] = (float)pf_attr_floats(cx, call->op, "variances").at[i];
    return pf_check(cx);
}

static pf_status run_priors(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfg_lay_priors(&queue, call->state, call->out[0].data, call->out[1].data);
    return check_queue(cx, &queue);
}

static pf_status run_box_coder(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfk_box_coding coding = box_coding_of(cx, call);
    pfg_code_boxes(&queue, &coding, elements_of(&call->out[0]) / 4);
    return check_queue(cx, &queue);
}

static pf_status run_iou_similarity(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    const int64_t *dims = call->out[0].type.dims;
    pfg_compare_boxes(&queue, dims[0], dims[1], !pf_attr_bool(cx, call->op, "box_normalized"),
                      call->in[0].data, call->in[1].data, call->out[0].data);
    return check_queue(cx, &queue);
}

static pf_status create_yolo_box(pf_ctx *cx, pf_call *call)
{
    pf_ints anchors = pf_attr_ints(cx, call->op, "anchors");
    *(void **)call->state = upload_copy(cx, call, anchors.at, anchors.len * sizeof *anchors.at);
    return pf_check(cx);
}

static pf_status run_yolo_box(pf_ctx *cx, pf_call *call)
{
    pfg_queue queue = queue_of(call);
    pfk_ref_yolo yolo = yolo_of(cx, call);
    yolo.anchors = *(void **)call->state;
    pfg_decode_yolo(&queue, &yolo, call->in[0].data, view_of(&call->in[1]), call->out[0].data,
                    call->out[1].data);
    return check_queue(cx, &queue);
}

static pfg_batch batch_of(pf_ctx *cx, const pf_call *call, const pf_tensor *boxes, const pf_tensor *counts,
                          int64_t images)
{
    pf_ints starts = image_starts(cx, boxes, counts);
    check_image_count(cx, starts, images);
    return upload_batch(cx, call, starts);
}

static pf_status run_box_clip(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *boxes = &call->in[0], *info = &call->in[1];
    if (!elements_of(boxes))
        return PF_OK;
    pfg_queue queue = queue_of(call);
    pfg_batch batch = batch_of(cx, call, boxes, NULL, info->type.dims[0]);
    if (batch.starts)
        pfg_clip_boxes(&queue, batch, elements_of(boxes) / 4 / batch.rows, boxes->data, info->data,
                       call->out[0].data);
    return release_batch(cx, call, batch, &queue);
}

static pf_status run_roi_align(pf_ctx *cx, pf_call *call)
{
    if (!elements_of(&call->out[0]))
        return PF_OK;
    pfg_queue queue = queue_of(call);
    pfk_ref_box_pooling pooling = box_pooling_of(cx, call);
    pfg_batch batch = batch_of(cx, call, &call->in[1], &call->in[2], call->in[0].type.dims[0]);
    if (batch.starts)
        pfg_align_boxes(&queue, &pooling, batch, call->in[0].data, call->in[1].data, call->out[0].data);
    return release_batch(cx, call, batch, &queue);
}

// clang-format off
#define FLOAT32(name) ON_GPU(name, PF_SCORE_TUNED), .accept = accept_float32
#define PRIORS(name) \
    {FLOAT32(name), .reshape = reshape_priors, .run = run_priors, .state_size = sizeof(pfg_priors), .measured = 3}

static const pf_lowering LOWERINGS[] = {
    PRIORS("prior_box"), PRIORS("density_prior_box"), PRIORS("anchor_generator"),
    {FLOAT32("box_coder"), .run = run_box_coder},
    {FLOAT32("iou_similarity"), .run = run_iou_similarity},
    {FLOAT32("yolo_box"), .create = create_yolo_box, .run = run_yolo_box, .state_size = sizeof(void *)},
    {BY_IMAGE("box_clip"), .accept = accept_float32, .run = run_box_clip},
    {BY_IMAGE("roi_align"), .accept = accept_float32, .run = run_roi_align, .on_host = 1 << 2},
};
// clang-format on

void add_box_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
