/* Rewrites Paddle's kinds of suppression into non_max_suppression, for any number of images, and that op into
 * multiclass_nms3. */
#include "boxes.h"

#include <float.h>
#include <math.h>

enum { BOXES, SCORES, ROW_COUNTS };
enum { DETECTIONS, INDEX, COUNTS };
enum { IMAGE, CLASS, BOX }; /* the axes of the scores, and the columns of a selection */

/* Scored boxes. Each member has a row for each. */
typedef struct {
    pf_value images, labels, scores, boxes, index;
} detections;

static bool has_rectangles(pf_ctx *cx, pf_op op)
{
    return has_ranked_operands(cx, op) && pf_operand_type(cx, op, BOXES).dims[2] == 4;
}

static bool is_plainly_greedy(pf_ctx *cx, pf_op op)
{
    return has_rectangles(cx, op) &&
           is_fixed_threshold(pf_attr_float(cx, op, "nms_threshold"), pf_attr_float(cx, op, "nms_eta"));
}

/* A score of -inf passes no threshold. */
static pf_value without_background(pf_ctx *cx, pf_op op, pf_value scores, int class_axis)
{
    int64_t background = pf_attr_int(cx, op, "background_label"),
            classes = pf_type_of(cx, scores).dims[class_axis];
    if (background < 0 || (classes >= 0 && background >= classes))
        return scores;
    pf_value labels = build_positions_along(cx, scores, class_axis);
    return build_filled_where(cx, build_binary(cx, "equal", labels, build_number(cx, background)), scores,
                              -INFINITY);
}

static pf_value without_lesser_scores(pf_ctx *cx, pf_op op, pf_value scores)
{
    int64_t considered = pf_attr_int(cx, op, "nms_top_k"), boxes = pf_type_of(cx, scores).dims[BOX];
    if (considered < 0 || considered >= (boxes < 0 ? INT32_MAX : boxes))
        return scores;
    ranking best = build_best(cx, scores, build_number(cx, considered));
    pf_value none = build_binary(cx, "minimum", scores, build_scalar_like(cx, scores, -INFINITY));
    pf_attr axis = pf_int_attr("axis", BOX);
    return pf_build(cx, "put_along_axis", LISTED(pf_value, none, best.places, best.scores), &axis, 1);
}

/* No class can give an image more than keep_top_k boxes, so each stops there. */
static pf_value suppress_classes(pf_ctx *cx, pf_op op, pf_value boxes, pf_value scores, int class_axis)
{
    scores = without_lesser_scores(cx, op, without_background(cx, op, scores, class_axis));
    return build_suppression(
        cx, boxes, scores,
        (suppression){pf_attr_int(cx, op, "keep_top_k"), pf_attr_float(cx, op, "nms_threshold"),
                      pf_attr_float(cx, op, "score_threshold"), !pf_attr_bool(cx, op, "normalized")});
}

/* The rows of each image's best `keep_top_k` members, by image and then by score. A suppression that allows
 * any overlap finds them, with each image as a class. */
static pf_value best_of_each_image(pf_ctx *cx, pf_op op, const detections *found, pf_value membership)
{
    pf_value scores =
        build_filled_where(cx, build_unary(cx, "logical_not", membership), found->scores, -INFINITY);
    suppression settings = {pf_attr_int(cx, op, "keep_top_k"), 1, -INFINITY};
    return build_column(cx, build_suppression(cx, build_unsqueeze(cx, found->boxes, 0), scores, settings),
                        BOX);
}

/* `rows` picks and orders the detections, unless it is none. */
static bool give_detections(pf_ctx *cx, pf_op op, const detections *found, pf_value membership, pf_value rows,
                            pf_value *results)
{
    pf_value labels = build_cast(cx, found->labels, dtype_of_value(cx, found->scores));
    results[DETECTIONS] = SIDE_BY_SIDE(cx, labels, build_unsqueeze(cx, found->scores, 1), found->boxes);
    results[INDEX] = build_cast(cx, found->index, PF_I32);
    for (size_t i = 0; rows.id && i < COUNTS; i++)
        results[i] = build_take(cx, results[i], rows, 0);
    results[COUNTS] = build_row_counts(cx, membership);
    int64_t kept = pf_attr_int(cx, op, "keep_top_k");
    if (kept >= 0)
        results[COUNTS] = build_binary(cx, "minimum", results[COUNTS],
                                       build_scalar_like(cx, results[COUNTS], (double)kept));
    return true;
}

/* The rows of `selected` are places in the scores. */
static detections detections_at(pf_ctx *cx, pf_op op, pf_value selected)
{
    pf_value scores = pf_operand(cx, op, SCORES);
    detections found = {.images = build_column(cx, selected, IMAGE)};
    found.labels = COLUMNS(cx, selected, CLASS);
    found.scores = build_binary(cx, "gather_nd", scores, selected);
    found.boxes = build_binary(cx, "gather_nd", pf_operand(cx, op, BOXES), COLUMNS(cx, selected, IMAGE, BOX));
    found.index =
        build_binary(cx, "multiply", build_unsqueeze(cx, found.images, 1), build_size(cx, scores, BOX));
    found.index = build_binary(cx, "add", found.index, COLUMNS(cx, selected, BOX));
    return found;
}

/* A selection is already in Paddle's order: by image, class and score. */
static bool suppress_shared_boxes(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value scores = pf_operand(cx, op, SCORES), rows = {0};
    if (rank_of_value(cx, scores) != 3)
        return false;
    detections found =
        detections_at(cx, op, suppress_classes(cx, op, pf_operand(cx, op, BOXES), scores, CLASS));
    pf_value membership = build_membership(cx, found.images, build_size(cx, scores, IMAGE));
    if (pf_attr_int(cx, op, "keep_top_k") >= 0 && pf_type_of(cx, scores).dims[CLASS] != 1)
        rows = pf_result(cx, build_sort(cx, best_of_each_image(cx, op, &found, membership)), 0);
    return give_detections(cx, op, &found, membership, rows, results);
}

/* Here each class has boxes of its own, so classes and images change places for the suppression. Paddle's
 * order is by image, class and row. */
static bool suppress_boxes_of_each_class(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value boxes = pf_operand(cx, op, BOXES), scores = pf_operand(cx, op, SCORES),
             counts = pf_operand(cx, op, ROW_COUNTS);
    if (rank_of_value(cx, scores) != 2 || !counts.id)
        return false;
    pf_value images = build_size(cx, build_flat(cx, counts), 0), classes = build_size(cx, scores, 1);
    pf_value others = build_unary(cx, "logical_not",
                                  build_membership(cx, build_images_of_rows(cx, scores, counts), images));
    pf_value by_class =
        build_filled_where(cx, others, build_unsqueeze(cx, build_move_axis(cx, scores, 1, 0), 1), -INFINITY);
    pf_value selected = suppress_classes(cx, op, build_move_axis(cx, boxes, 1, 0), by_class, 0);

    pf_value places = COLUMNS(cx, selected, BOX, 0), row = COLUMNS(cx, selected, BOX);
    detections found = {.images = build_column(cx, selected, 1)};
    found.labels = COLUMNS(cx, selected, 0);
    found.scores = build_binary(cx, "gather_nd", scores, places);
    found.boxes = build_binary(cx, "gather_nd", boxes, places);
    found.index = EXPRESSION(cx, "add(multiply(row, classes), label)", row, classes, found.labels);
    pf_value membership = build_membership(cx, found.images, images);
    pf_value best = best_of_each_image(cx, op, &found, membership), rows = build_size(cx, scores, 0);
    pf_value keys = EXPRESSION(cx, "add(multiply(add(multiply(image, classes), label), rows), row)",
                               build_unsqueeze(cx, found.images, 1), classes, found.labels, rows, row);
    pf_value order = pf_result(cx, build_sort(cx, build_take(cx, build_column(cx, keys, 0), best, 0)), 1);
    return give_detections(cx, op, &found, membership, build_take(cx, best, order, 0), results);
}

/* The boxes come best first. */
static bool suppress_in_turn(pf_ctx *cx, pf_op op, pf_value *results)
{
    pf_value boxes = build_unsqueeze(cx, pf_operand(cx, op, BOXES), 0);
    suppression settings = {-1, pf_attr_float(cx, op, "threshold"), -INFINITY};
    if (!is_fixed_threshold(settings.iou_threshold, 1))
        return false;
    pf_value ranks = build_along(cx, build_positions(cx, build_size(cx, boxes, 1)), BOX, 3);
    pf_value scores = EXPRESSION(cx, "subtract(0, rank)", build_cast(cx, ranks, dtype_of_value(cx, boxes)));
    results[0] = build_column(cx, build_suppression(cx, boxes, scores, settings), BOX);
    return true;
}

/* Each class's best boxes, [images][classes][rivals], with no more rivals than some class has candidates. */
static ranking build_rivals(pf_ctx *cx, pf_op op, pf_value scores, pf_value threshold)
{
    pf_value passing = build_cast(cx, build_binary(cx, "greater_than", scores, threshold), PF_I64);
    pf_value most =
        build_reduction(cx, "max", build_flat(cx, build_reduction(cx, "sum", passing, BOX, false)), 0, true);
    int64_t considered = pf_attr_int(cx, op, "nms_top_k");
    if (considered > 0)
        most = build_binary(cx, "minimum", most, build_number(cx, considered));
    return build_best(cx, scores, EXPRESSION(cx, "maximum(most, 1)", most));
}

/* The factor of each candidate's score. `overlaps` is [candidates][rivals], and `ranks` a column. The
 * candidates of a class are consecutive rows, best first. */
static pf_value build_decay(pf_ctx *cx, pf_op op, pf_value overlaps, pf_value ranks)
{
    pf_value rivals = build_positions_along(cx, overlaps, 1), own = build_positions_along(cx, overlaps, 0);
    pf_value is_better = build_binary(cx, "less_than", rivals, ranks);
    pf_value ignored =
        EXPRESSION(cx, "logical_not(logical_and(greater_than(overlap, 0), better))", overlaps, is_better);
    pf_value largest = build_reduction(cx, "max", build_filled_where(cx, ignored, overlaps, 0), 1, false);
    pf_value rows = EXPRESSION(cx, "add(own, minimum(subtract(rival, rank), 0))", own, rivals, ranks);
    largest = build_binary(cx, "gather_nd", largest, build_unsqueeze(cx, rows, 2));
    pf_value decay =
        pf_attr_bool(cx, op, "use_gaussian")
            ? build_formula(cx, op, "exp(multiply(subtract(multiply(y, y), multiply(x, x)), gaussian_sigma))",
                            (pf_value[]){overlaps, largest})
            : EXPRESSION(cx, "divide(subtract(1, overlap), subtract(1, largest))", overlaps, largest);
    ignored = EXPRESSION(cx, "logical_not(logical_and(less_than(decay, 1), better))", decay, is_better);
    return build_reduction(cx, "min", build_filled_where(cx, ignored, decay, 1), 1, false);
}

static bool decompose_matrix_nms(pf_ctx *cx, pf_op op, pf_value *results)
{
    if (pf_attr_int(cx, op, "nms_top_k") == 0)
        return false;
    pf_value boxes = pf_operand(cx, op, BOXES),
             scores = without_background(cx, op, pf_operand(cx, op, SCORES), CLASS);
    pf_value threshold = build_scalar_like(cx, scores, pf_attr_float(cx, op, "score_threshold"));
    ranking rivals = build_rivals(cx, op, scores, threshold);
    pf_value places = build_unary(cx, "nonzero", build_binary(cx, "greater_than", rivals.scores, threshold));
    pf_value classes = COLUMNS(cx, places, IMAGE, CLASS), best = rivals.places;
    pf_value own = build_unsqueeze(cx, build_binary(cx, "gather_nd", best, places), 1);
    detections found = detections_at(cx, op, SIDE_BY_SIDE(cx, classes, own));

    pf_value first = build_binary(cx, "subtract", found.index, own); /* of the image's boxes */
    pf_value others = build_binary(cx, "add", build_binary(cx, "gather_nd", best, classes), first);
    boxes = build_merge_axes(cx, boxes, 0, 2);
    others = build_binary(cx, "gather_nd", boxes, build_unsqueeze(cx, others, 2));
    pf_value overlaps =
        build_overlap(cx, build_unsqueeze(cx, found.boxes, 1), others, !pf_attr_bool(cx, op, "normalized"));
    found.scores =
        build_binary(cx, "multiply", found.scores, build_decay(cx, op, overlaps, COLUMNS(cx, places, BOX)));

    pf_value membership = build_membership(cx, found.images, build_size(cx, scores, IMAGE));
    membership = build_formula(cx, op, "logical_and(y, greater_than(x, post_threshold))",
                               (pf_value[]){found.scores, membership});
    return give_detections(cx, op, &found, membership, best_of_each_image(cx, op, &found, membership),
                           results);
}

/* As pfk_box_order_corners. Unlike slices, gathers give a static last axis, which OpenVINO needs. */
static pf_value build_ordered_corners(pf_ctx *cx, pf_value boxes)
{
    pf_value one = build_take(cx, boxes, pf_constant_ints(cx, (int64_t[]){0, 1}, 2), 2),
             other = build_take(cx, boxes, pf_constant_ints(cx, (int64_t[]){2, 3}, 2), 2);
    pf_value near = build_binary(cx, "minimum", one, other), far = build_binary(cx, "maximum", one, other);
    pf_value area = build_reduction(cx, "prod", build_binary(cx, "subtract", far, near), 2, true);
    boxes = SIDE_BY_SIDE(cx, near, far);
    pf_value nowhere = VECTOR_LIKE(cx, boxes, FLT_MAX, FLT_MAX, -FLT_MAX, -FLT_MAX);
    return build_select(cx, EXPRESSION(cx, "greater_than(area, 0)", area), boxes, nowhere);
}

/* The rows of a selection that are among the first `limit` of their image and class. */
static pf_value build_leading_rows(pf_ctx *cx, pf_value groups, pf_value limit)
{
    pf_value earlier = build_binary(cx, "subtract", build_positions(cx, build_size(cx, groups, 0)), limit);
    pf_value group_there = build_take(cx, groups, EXPRESSION(cx, "maximum(earlier, 0)", earlier), 0);
    pf_value leads = EXPRESSION(cx, "logical_or(less_than(earlier, 0), not_equal(there, here))", earlier,
                                group_there, groups);
    return build_flat(cx, build_unary(cx, "nonzero", leads));
}

static bool is_known_real(pf_ctx *cx, pf_value value, double *number)
{
    pf_tensor known;
    if (!pf_known(cx, value, &known))
        return false;
    *number = fmax(pf_get_float(cx, &known, 0), -FLT_MAX);
    return true;
}

/* multiclass_nms3 has no limit for each class, and takes its thresholds as attributes. */
static bool select_by_multiclass_nms(pf_ctx *cx, pf_op op, pf_value *results)
{
    enum { LIMIT = 2, IOU_THRESHOLD, SCORE_THRESHOLD };
    double overlap, least = -FLT_MAX;
    pf_value scores = pf_operand(cx, op, SCORES), threshold = pf_operand(cx, op, SCORE_THRESHOLD);
    if (!is_known_real(cx, pf_operand(cx, op, IOU_THRESHOLD), &overlap))
        return false;
    if (threshold.id && !is_known_real(cx, threshold, &least))
        scores = build_select(cx, build_binary(cx, "greater_than", scores, build_flat(cx, threshold)), scores,
                              build_scalar_like(cx, scores, -FLT_MAX));
    pf_attr attrs[] = {pf_float_attr("score_threshold", least), pf_float_attr("nms_threshold", overlap),
                       pf_int_attr("nms_top_k", -1), pf_int_attr("keep_top_k", -1),
                       pf_int_attr("background_label", -1)};
    pf_value operands[] = {build_ordered_corners(cx, pf_operand(cx, op, BOXES)), scores, {0}};
    pf_op made = pf_create(cx, "multiclass_nms3", operands, PF_COUNT(operands), attrs, PF_COUNT(attrs), 3);
    pf_infer(cx, made);
    pf_value index = build_cast(cx, pf_result(cx, made, INDEX), PF_I64), boxes = build_size(cx, scores, BOX);
    pf_value label = build_cast(cx, build_slice(cx, pf_result(cx, made, DETECTIONS), 1, 0, 1), PF_I64);
    pf_value image = build_binary(cx, "floor_divide", index, boxes);
    pf_value box = EXPRESSION(cx, "subtract(index, multiply(image, boxes))", index, image, boxes);
    pf_value groups =
        EXPRESSION(cx, "add(multiply(image, classes), label)", image, build_size(cx, scores, CLASS), label);
    pf_value limit = EXPRESSION(cx, "maximum(limit, 0)", build_item(cx, pf_operand(cx, op, LIMIT), 0));
    pf_value rows = build_leading_rows(cx, build_flat(cx, groups), limit);
    results[0] = build_take(cx, SIDE_BY_SIDE(cx, image, label, box), rows, 0);
    return true;
}

const rewrite SELECTION_REWRITES[] = {
    {"multiclass_nms3", .build = suppress_shared_boxes, .applies = is_plainly_greedy, .onnx_only = true},
    {"multiclass_nms3", .build = suppress_boxes_of_each_class, .applies = is_plainly_greedy,
     .onnx_only = true},
    {"matrix_nms", .build = decompose_matrix_nms, .applies = has_rectangles, .onnx_only = true},
    {"nms", .build = suppress_in_turn, .applies = has_ranked_operands, .onnx_only = true},
    {"non_max_suppression", .build = select_by_multiclass_nms, .applies = has_ranked_operands},
    {0},
};
