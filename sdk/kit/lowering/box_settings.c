/* Reads the box ops' attributes and shapes. */
#include "kit/lowering/box_settings.h"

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

pfk_prior_grid prior_grid_of(pf_ctx *cx, const pf_call *call)
{
    pfk_prior_grid grid = {.cells = {call->in[0].type.dims[3], call->in[0].type.dims[2]},
                           .unit = {1, 1},
                           .least = {-INFINITY, -INFINITY, -INFINITY, -INFINITY},
                           .most = {INFINITY, INFINITY, INFINITY, INFINITY}};
    (call->in_count == 1 ? read_anchor_grid : read_prior_grid)(cx, call, &grid);
    return grid;
}

pfk_box_coding box_coding_of(pf_ctx *cx, const pf_call *call)
{
    bool encodes = pf_attr_is(cx, call->op, "code_type", "encode_center_size");
    pfk_box_coding coding = {.encodes = encodes,
                             .prior_for_row = !encodes && pf_attr_int(cx, call->op, "axis") == 1,
                             .columns = call->out[0].type.dims[1],
                             .pixel = !pf_attr_bool(cx, call->op, "box_normalized"),
                             .common_variance = {1, 1, 1, 1},
                             .priors = call->in[0].data,
                             .variances = call->in[1].type.dtype ? call->in[1].data : NULL,
                             .targets = call->in[2].data,
                             .out = call->out[0].data};
    pf_floats listed = pf_attr_floats(cx, call->op, "variance");
    for (size_t i = 0; i < listed.len; i++)
        coding.common_variance[i] = (float)listed.at[i];
    return coding;
}

pfk_ref_yolo yolo_of(pf_ctx *cx, const pf_call *call)
{
    const int64_t *dims = call->in[0].type.dims;
    pf_ints anchors = pf_attr_ints(cx, call->op, "anchors");
    return (pfk_ref_yolo){.anchor_count = (int64_t)anchors.len / 2,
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
}

pfk_ref_nms nms_rule_of(pf_ctx *cx, const pf_call *call)
{
    if (pf_op_is(cx, call->op, "non_max_suppression")) {
        int64_t limit = pf_get_int(cx, &call->in[2], 0);
        return (pfk_ref_nms){call->in[0].data,
                             4,
                             .considered = -1,
                             .kept = limit < 0 ? 0 : limit,
                             .threshold = *(const float *)call->in[3].data,
                             .eta = 1};
    }
    pfk_ref_nms nms = {.boxes = call->in[0].data,
                       .coordinates = (int)call->in[0].type.dims[2],
                       .pixel = !pf_attr_bool(cx, call->op, "normalized"),
                       .considered = pf_attr_int(cx, call->op, "nms_top_k"),
                       .kept = pf_attr_int(cx, call->op, "keep_top_k")};
    if (pf_op_is(cx, call->op, "matrix_nms")) {
        nms.gaussian = pf_attr_bool(cx, call->op, "use_gaussian");
        nms.sigma = float_attr(cx, call, "gaussian_sigma");
        nms.least_score = float_attr(cx, call, "post_threshold");
    } else {
        nms.threshold = float_attr(cx, call, "nms_threshold");
        nms.eta = float_attr(cx, call, "nms_eta");
    }
    return nms;
}

pfk_ref_proposing proposing_of(pf_ctx *cx, const pf_call *call)
{
    const int64_t *dims = call->in[0].type.dims;
    bool old = pf_op_is(cx, call->op, "legacy_generate_proposals");
    return (pfk_ref_proposing){.cells = dims[2] * dims[3],
                               .anchors_per_cell = dims[1],
                               .anchors = call->in[3].data,
                               .variances = call->in[4].data,
                               .considered = pf_attr_int(cx, call->op, "pre_nms_top_n"),
                               .kept = pf_attr_int(cx, call->op, "post_nms_top_n"),
                               .threshold = float_attr(cx, call, "nms_thresh"),
                               .eta = float_attr(cx, call, "eta"),
                               .least_side = float_attr(cx, call, "min_size"),
                               .pixel = old || pf_attr_bool(cx, call->op, "pixel_offset"),
                               .scaled = old};
}

pfk_ref_pyramid pyramid_of(pf_ctx *cx, const pf_call *call)
{
    return (pfk_ref_pyramid){pf_attr_int(cx, call->op, "min_level"), pf_attr_int(cx, call->op, "max_level"),
                             pf_attr_int(cx, call->op, "refer_level"),
                             (float)pf_attr_int(cx, call->op, "refer_scale"),
                             pf_attr_bool(cx, call->op, "pixel_offset")};
}
