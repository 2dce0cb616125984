/* Reference lowerings for ops that generate, encode or clip boxes. */
#include "cpu/reference/box_math.h"
#include "cpu/reference/box_nms.h"
#include "kit/ops/priors.h"
#include "lowerings.h"

#include <math.h>

static pf_status shape_priors(pf_ctx *cx, pf_call *call)
{
    call->workspace_size = sizeof(pfk_prior) * (size_t)list_priors(cx, call->op, NULL, NULL);
    return pf_check(cx);
}

/* Anchors are in pixels, and carry their own offset. */
static void read_anchor_grid(pf_ctx *cx, const pf_call *call, pfk_prior_grid *grid)
{
    for (int axis = 0; axis < 2; axis++)
        grid->step[axis] = (float)pf_attr_floats(cx, call->op, "stride").at[axis];
}

/* Priors are in fractions of the image. Density priors are always clipped to the image. */
static void read_prior_grid(pf_ctx *cx, const pf_call *call, pfk_prior_grid *grid)
{
    const float steps[] = {float_attr(cx, call, "step_w"), float_attr(cx, call, "step_h")};
    bool clip = pf_attr_bool(cx, call->op, "clip"), dense = pf_op_is(cx, call->op, "density_prior_box");
    grid->offset = float_attr(cx, call, "offset");
    for (int axis = 0; axis < 2; axis++) {
        grid->unit[axis] = (float)call->in[1].type.dims[3 - axis];
        grid->step[axis] =
            steps[0] == 0 || steps[1] == 0 ? grid->unit[axis] / (float)grid->cells[axis] : steps[axis];
        if (clip || dense) {
            grid->least[axis] = 0;
            grid->most[axis + 2] = 1;
        }
        if (clip) {
            grid->least[axis + 2] = 0;
            grid->most[axis] = 1;
        }
    }
}

static pf_status run_priors(pf_ctx *cx, pf_call *call)
{
    pfk_prior_grid grid = {.cells = {call->in[0].type.dims[3], call->in[0].type.dims[2]},
                           .unit = {1, 1},
                           .least = {-INFINITY, -INFINITY, -INFINITY, -INFINITY},
                           .most = {INFINITY, INFINITY, INFINITY, INFINITY}};
    (call->in_count == 1 ? read_anchor_grid : read_prior_grid)(cx, call, &grid);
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
    float common[] = {1, 1, 1, 1}, pixel = !pf_attr_bool(cx, call->op, "box_normalized");
    pf_floats listed = pf_attr_floats(cx, call->op, "variance");
    for (size_t i = 0; i < listed.len; i++)
        common[i] = (float)listed.at[i];
    bool encodes = pf_attr_is(cx, call->op, "code_type", "encode_center_size");
    bool prior_for_row = !encodes && pf_attr_int(cx, call->op, "axis") == 1;
    const float *priors = call->in[0].data, *variances = call->in[1].data, *targets = call->in[2].data;
    float *out = call->out[0].data;
    int64_t columns = call->out[0].type.dims[1], count = elements_of(&call->out[0]) / 4;
    for (int64_t i = 0; i < count; i++) {
        int64_t row = i / columns, prior = prior_for_row ? row : i % columns;
        const float *variance = call->in[1].type.dtype ? variances + 4 * prior : common;
        if (encodes)
            pfk_box_encode(priors + 4 * prior, variance, targets + 4 * row, pixel, out + 4 * i);
        else
            pfk_box_decode(priors + 4 * prior, variance, targets + 4 * i, pixel, INFINITY, out + 4 * i);
    }
    return pf_check(cx);
}

/* A row of im_info holds the height and width of a resized image, and the scale. Boxes are in the original
 * image's coordinates. */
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
        pfk_box_clip((const float *)call->in[0].data + 4 * i, roundf(info[1] / info[2]) - 1,
                     roundf(info[0] / info[2]) - 1, (float *)call->out[0].data + 4 * i);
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
    pf_ints anchors = pf_attr_ints(cx, call->op, "anchors");
    pfk_ref_yolo yolo = {.anchor_count = (int64_t)anchors.len / 2,
                         .classes = pf_attr_int(cx, call->op, "class_num"),
                         .height = dims[2],
                         .width = dims[3],
                         .downsample_ratio = pf_attr_int(cx, call->op, "downsample_ratio"),
                         .anchors = anchors.at,
                         .threshold = float_attr(cx, call, "conf_thresh"),
                         .centre_scale = float_attr(cx, call, "scale_x_y"),
                         .iou_share = float_attr(cx, call, "iou_aware_factor"),
                         .clip = pf_attr_bool(cx, call->op, "clip_bbox"),
                         .iou_aware = pf_attr_bool(cx, call->op, "iou_aware")};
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
        {FLOAT32("prior_box"), .reshape = shape_priors, .run = run_priors},
        {FLOAT32("density_prior_box"), .reshape = shape_priors, .run = run_priors},
        {FLOAT32("anchor_generator"), .reshape = shape_priors, .run = run_priors},
        {FLOAT32("box_coder"), .run = run_box_coder},
        {FLOAT32("box_clip"), .run = run_box_clip},
        {FLOAT32("iou_similarity"), .run = run_iou_similarity},
        {FLOAT32("yolo_box"), .reshape = shape_yolo_box, .run = run_yolo_box},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
