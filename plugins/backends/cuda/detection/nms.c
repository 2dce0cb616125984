/* Non-maximum suppression. Only the number of each image's survivors comes back to the host. */
#include "detection.h"

static pf_status accept_boxes(pf_ctx *cx, pf_op op)
{
    pf_type boxes = pf_operand_type(cx, op, 0);
    return boxes.rank > 0 && boxes.dims[boxes.rank - 1] == 4 ? accept_float32(cx, op)
                                                             : pf_skip(cx, "it may be given polygons");
}

/* Of scores that are [images][classes][rows]. */
static pfg_nms nms_of(pf_ctx *cx, const pf_call *call, pfg_nms_kind kind)
{
    const pf_tensor *scores = &call->in[1];
    const int64_t *dims = scores->type.dims;
    return (pfg_nms){kind, nms_rule_of(cx, call), dims[0], dims[1], dims[2], -1, .scores = scores->data};
}

/* Leaves what it found in `workspace`, which the caller releases. */
static pf_ints suppress(pf_ctx *cx, const pf_call *call, const pfg_nms *nms, void **workspace,
                        pfg_survivors *found)
{
    pfg_queue queue = queue_of(call);
    *workspace = pf_check(cx) ? NULL : pf_cuda_of(cx)->allocate(cx, call, pfg_nms_workspace_size(nms));
    if (!*workspace)
        return (pf_ints){0};
    *found = pfg_suppress(&queue, nms, *workspace);
    return download_starts(cx, call, &queue, found->starts, nms->images);
}

/* The form without an index result cannot return an empty tensor. */
static void give_placeholder(pf_ctx *cx, pf_call *call, pfg_queue *queue)
{
    if (size_box_rows(cx, call, 0, 1, 1))
        pfg_copy(queue, view_of_number(&(double){-1}), view_of(&call->out[0]));
    pf_set_offsets(cx, call, 0, (int64_t[]){0, 1}, 2);
}

static void give_detections(pf_ctx *cx, pf_call *call, pfg_queue *queue, const pfg_nms *nms,
                            pfg_survivors found, pf_ints starts)
{
    int64_t count = starts.at[nms->images];
    pfg_detections out = {size_box_rows(cx, call, 0, count, 6),
                          call->out_count > 1 ? size_box_rows(cx, call, 1, count, 1) : NULL};
    pfg_write_detections(queue, nms, found, count, out);
    for (size_t i = 0; i < call->out_count && i < 2; i++)
        pf_set_offsets(cx, call, i, starts.at, starts.len);
    if (call->out_count == 3)
        queue_counts(cx, call, queue, 2, found.starts, nms->images);
}

/* For scores that are [rows][classes]. */
static pfg_batch divide_into_images(pf_ctx *cx, const pf_call *call, pfg_nms *nms)
{
    pf_ints starts = image_starts(cx, &call->in[0], call->in_count == 3 ? &call->in[2] : NULL);
    pfg_batch batch = upload_batch(cx, call, starts);
    nms->starts = batch.starts;
    nms->images = batch.images;
    nms->longest = 0;
    for (int64_t i = 0; i < batch.images; i++)
        nms->longest =
            starts.at[i + 1] - starts.at[i] > nms->longest ? starts.at[i + 1] - starts.at[i] : nms->longest;
    return batch;
}

static pf_status run_multiclass_nms(pf_ctx *cx, pf_call *call)
{
    pfg_nms nms = nms_of(cx, call, pf_op_is(cx, call->op, "matrix_nms") ? PFG_MATRIX_NMS : PFG_GREEDY_NMS);
    nms.background = pf_attr_int(cx, call->op, "background_label");
    nms.score_threshold = float_attr(cx, call, "score_threshold");
    pfg_batch batch = call->in[1].type.rank == 2 ? divide_into_images(cx, call, &nms) : (pfg_batch){0};
    void *workspace;
    pfg_survivors found = {0};
    pf_ints starts = suppress(cx, call, &nms, &workspace, &found);
    pfg_queue queue = queue_of(call);
    if (starts.at && !starts.at[nms.images] && call->out_count == 1)
        give_placeholder(cx, call, &queue);
    else if (starts.at)
        give_detections(cx, call, &queue, &nms, found, starts);
    pf_cuda_of(cx)->release(call, workspace);
    return release_batch(cx, call, batch, &queue);
}

/* For the two ops whose one result lists the survivors: as triples, or as positions. */
static pf_status list_survivors(pf_ctx *cx, pf_call *call, const pfg_nms *nms)
{
    void *workspace;
    pfg_survivors found = {0};
    pf_ints starts = suppress(cx, call, nms, &workspace, &found);
    int64_t dims[] = {starts.at ? starts.at[nms->images] : 0, 3};
    bool triples = nms->kind == PFG_ONNX_NMS;
    pfg_queue queue = queue_of(call);
    if (!pf_check(cx) && !pf_size_result(cx, call, 0, pf_tensor_type(PF_I64, 1 + triples, dims))) {
        pfg_detections out = {0};
        *(triples ? &out.triples : &out.positions) = call->out[0].data;
        pfg_write_detections(&queue, nms, found, dims[0], out);
    }
    pf_cuda_of(cx)->release(call, workspace);
    return check_queue(cx, &queue);
}

static pf_status run_selection(pf_ctx *cx, pf_call *call)
{
    pfg_nms nms = nms_of(cx, call, PFG_ONNX_NMS);
    nms.takes_all = !call->in[4].type.dtype;
    nms.score_threshold = nms.takes_all ? 0 : *(const float *)call->in[4].data;
    return list_survivors(cx, call, &nms);
}

static pf_status run_nms(pf_ctx *cx, pf_call *call)
{
    pfk_ref_nms rule = {
        call->in[0].data, 4, .considered = -1, .kept = -1, .threshold = float_attr(cx, call, "threshold"),
        .eta = 1};
    return list_survivors(
        cx, call, &(pfg_nms){PFG_ORDERED_NMS, rule, 1, 1, call->in[0].type.dims[0], -1, .takes_all = true});
}

// clang-format off
#define MULTICLASS(name) {BY_IMAGE(name), .accept = accept_boxes, .run = run_multiclass_nms, .on_host = 1 << 2}

static const pf_lowering LOWERINGS[] = {
    MULTICLASS("multiclass_nms"), MULTICLASS("multiclass_nms2"), MULTICLASS("multiclass_nms3"), MULTICLASS("matrix_nms"),
    {BY_IMAGE("non_max_suppression"), .accept = accept_float32, .run = run_selection, .on_host = 7 << 2},
    {BY_IMAGE("nms"), .accept = accept_float32, .run = run_nms},
};
// clang-format on

void add_nms_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
