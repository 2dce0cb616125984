/* Shape inference for ops that generate, encode or clip boxes. */
#include "infer.h"
#include "kit/ops/priors.h"

pf_status infer_priors(pf_ctx *cx, pf_op op)
{
    pf_type map = float_operand(cx, op, 0, 4, "the feature map");
    if (pf_operand_count(cx, op) == 2)
        float_operand(cx, op, 1, 4, "the image");
    same_size(cx, (int64_t)pf_attr_floats(cx, op, "variances").len, 4, "the numbers of variances and sides");
    int64_t count = list_priors(cx, op, NULL, NULL);
    pf_type boxes = SIZED(map.dtype, map.dims[2], map.dims[3], count, 4);
    if (pf_op_is(cx, op, "density_prior_box") && pf_attr_bool(cx, op, "flatten_to_2d"))
        boxes = SIZED(map.dtype, scaled_size(cx, scaled_size(cx, map.dims[2], map.dims[3]), count), 4);
    return SET_RESULTS(cx, op, boxes, boxes);
}

pf_status infer_box_coder(pf_ctx *cx, pf_op op)
{
    int64_t priors =
        same_size(cx, box_operand(cx, op, 0, 2, "the priors").dims[0],
                  box_operand(cx, op, 1, 2, "the variances").dims[0], "the numbers of priors and variances");
    size_t listed = pf_attr_floats(cx, op, "variance").len;
    if (listed && (listed != 4 || pf_operand(cx, op, 1).id))
        return pf_fail(cx, "the variances must be either an operand or a list of 4");
    if (pf_attr_is(cx, op, "code_type", "encode_center_size")) {
        pf_type boxes = box_operand(cx, op, 2, 2, "the boxes");
        return set_result(cx, op, SIZED(boxes.dtype, boxes.dims[0], priors, 4));
    }
    if (!pf_attr_is(cx, op, "code_type", "decode_center_size"))
        return pf_fail(cx, "code_type is '%s', not encode_center_size or decode_center_size",
                       pf_attr_string(cx, op, "code_type"));
    pf_type codes = box_operand(cx, op, 2, 3, "the codes");
    int64_t *along = &codes.dims[1 - attr_within(cx, op, "axis", 0, 1)];
    *along = same_size(cx, *along, priors, "the numbers of codes and priors");
    return set_result(cx, op, SIZED(codes.dtype, codes.dims[0], codes.dims[1], 4));
}

pf_status infer_box_clip(pf_ctx *cx, pf_op op)
{
    if (box_operand(cx, op, 0, PF_UNKNOWN, "the boxes").rank == 1)
        return pf_fail(cx, "the boxes must be in rows");
    same_size(cx, float_operand(cx, op, 1, 2, "im_info").dims[1], 3,
              "the actual and expected widths of im_info");
    return infer_like_first_operand(cx, op);
}

pf_status infer_iou_similarity(pf_ctx *cx, pf_op op)
{
    pf_type x = box_operand(cx, op, 0, 2, "x"), y = box_operand(cx, op, 1, 2, "y");
    return set_result(cx, op, SIZED(x.dtype, x.dims[0], y.dims[0]));
}

pf_status infer_yolo_box(pf_ctx *cx, pf_op op)
{
    pf_type x = float_operand(cx, op, 0, 4, "the input"), sizes = integer_operand(cx, op, 1, 2, "img_size");
    int64_t batch = same_size(cx, x.dims[0], sizes.dims[0], "the numbers of images and of their sizes");
    same_size(cx, sizes.dims[1], 2, "the actual and expected widths of img_size");
    size_t listed = pf_attr_ints(cx, op, "anchors").len;
    if (!listed || listed % 2)
        return pf_fail(cx, "anchors has %zu elements, not pairs of a width and a height", listed);
    int64_t anchors = (int64_t)listed / 2, classes = attr_within(cx, op, "class_num", 1, INT32_MAX);
    attr_within(cx, op, "downsample_ratio", 1, INT32_MAX);
    same_size(cx, x.dims[1], scaled_size(cx, anchors, 5 + classes + pf_attr_bool(cx, op, "iou_aware")),
              "the channels that it has and that its anchors need");
    int64_t count = scaled_size(cx, anchors, scaled_size(cx, x.dims[2], x.dims[3]));
    return SET_RESULTS(cx, op, SIZED(x.dtype, batch, count, 4), SIZED(x.dtype, batch, count, classes));
}
