/* Reference lowerings for ops that generate, encode or clip boxes. */
#include "cpu/reference/box_math.h"
#include "cpu/reference/box_nms.h"
#include "kit/lowering/box_settings.h"
#include "kit/ops/priors.h"
#include "lowerings.h"

static pf_status shape_priors(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(pfk_prior) * (size_t)list_priors(cx, call->op, NULL, NULL);
    return pf_check(cx);
}

static pf_status run_priors(pf_ctx *cx, pf_call *call)
{
    pfk_prior_grid grid = prior_grid_of(cx, call);
    int64_t count = list_priors(cx, call->op, &grid, call->workspace);
    pfk_ref_lay_priors(&grid, call->workspace, count, call->out[0].data);
    pf_floats listed = pf_attr_floats(cx, call->op, "variances");
    float *variances = call->out[1].data;
    for (int64_t i = 0, end = elements_of(&call->out[1]); i < end; i++)
        variances[i] = (float)listed.at[i % 4];
    return pf_check(cx);
}

static pf_status run_box_coder(pf_ctx *cx, pf_call *call)
{
    pfk_box_coding coding = box_coding_of(cx, call);
    for (int64_t i = 0, count = elements_of(&call->out[0]) / 4; i < count; i++)
        pfk_code_box(&coding, i);
    return pf_check(cx);
}

static pf_status run_box_clip(pf_ctx *cx, pf_call *call)
{
    int64_t count = elements_of(&call->in[0]) / 4, rows = call->in[0].type.dims[0];
    if (!count)
        return PF_OK;
    pf_ints starts = image_starts(cx, &call->in[0], NULL);
    if (check_image_count(cx, starts, call->in[1].type.dims[0]))
        return PF_FAILED;
    for (int64_t i = 0; i < count; i++) {
        const float *info = (const float *)call->in[1].data + 3 * image_of_row(starts, i / (count / rows));
        pfk_box_clip_to_image((const float *)call->in[0].data + 4 * i, info,
                              (float *)call->out[0].data + 4 * i);
    }
    return PF_OK;
}

static pf_status run_iou_similarity(pf_ctx *cx, pf_call *call)
{
    const float *x = call->in[0].data, *y = call->in[1].data;
    float *out = call->out[0].data, pixel = !pf_attr_bool(cx, call->op, "box_normalized");
    for (int64_t row = 0; row < call->out[0].type.dims[0]; row++)
        for (int64_t column = 0; column < call->out[0].type.dims[1]; column++)
            *out++ = pfk_box_similarity(x + 4 * row, y + 4 * column, pixel, 1e-10F);
    return pf_check(cx);
}

typedef struct {
    pfk_ref_yolo yolo;
    const pf_call *call;
    const float *image_sizes; /* a width and a height for each */
} yolo_job;

static void decode_yolo_anchor(void *arg, size_t task, unsigned worker)
{
    (void)worker;
    const yolo_job *job = arg;
    int64_t image = (int64_t)task / job->yolo.anchor_count;
    pfk_ref_yolo_anchor(&job->yolo, (int64_t)task % job->yolo.anchor_count,
                        slice_at(&job->call->in[0], image), job->image_sizes + 2 * image,
                        slice_at(&job->call->out[0], image), slice_at(&job->call->out[1], image));
}

static pf_status shape_yolo_box(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(float) * (size_t)elements_of(&call->in[1]);
    return pf_check(cx);
}

static pf_status run_yolo_box(pf_ctx *cx, pf_call *call)
{
    const int64_t *dims = call->in[0].type.dims;
    float *image_sizes = call->workspace;
    for (size_t i = 0; i < 2 * (size_t)dims[0]; i++)
        image_sizes[i] = (float)pf_get_int(cx, &call->in[1], i ^ 1); /* given with the height first */
    pfk_ref_yolo yolo = yolo_of(cx, call);
    pf_parallel(cx, (size_t)(dims[0] * yolo.anchor_count), decode_yolo_anchor,
                &(yolo_job){yolo, call, image_sizes});
    return pf_check(cx);
}

static pf_status shape_nms(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(int64_t) * (size_t)(call->in[0].type.dims[0] + 1);
    return pf_check(cx);
}

static pf_status run_nms(pf_ctx *cx, pf_call *call)
{
    int64_t count = pfk_ref_suppress_in_turn(call->in[0].data, call->in[0].type.dims[0],
                                             float_attr(cx, call, "threshold"), call->workspace);
    if (!pf_size_result(cx, call, 0, pf_tensor_type(PF_I64, 1, &count)))
        memcpy(call->out[0].data, call->workspace, pf_byte_count(&call->out[0].type));
    return pf_check(cx);
}

void add_box_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {FLOAT32("nms"), .reshape = shape_nms, .run = run_nms},
        {FLOAT32("prior_box"), .reshape = shape_priors, .run = run_priors, .measured = 3},
        {FLOAT32("density_prior_box"), .reshape = shape_priors, .run = run_priors, .measured = 3},
        {FLOAT32("anchor_generator"), .reshape = shape_priors, .run = run_priors, .measured = 3},
        {FLOAT32("box_coder"), .run = run_box_coder},
        {FLOAT32("box_clip"), .run = run_box_clip},
        {FLOAT32("iou_similarity"), .run = run_iou_similarity},
        {FLOAT32("yolo_box"), .reshape = shape_yolo_box, .run = run_yolo_box},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
