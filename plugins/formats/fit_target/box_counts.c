/* Old detectors separate one image's boxes from the next by sequence offsets, which Paddle 3 does not
 * propagate. The newer ops take a tensor that counts each image's boxes, so this file threads such tensors
 * through the graph. */
#include "rewrites.h"

typedef struct {
    pf_ctx *cx;
    bool keeps_offsets; /* the target can set sequence offsets on the final boxes */
    table counts;       /* by value */
} tracer;

static pf_value counts_of(const tracer *t, pf_op op, size_t operand)
{
    const pf_value *counts = table_get_number(&t->counts, pf_operand(t->cx, op, operand).id);
    return counts ? *counts : (pf_value){0};
}

static void record_counts(tracer *t, pf_value boxes, pf_value counts)
{
    if (counts.id)
        table_put_number(t->cx, &t->counts, boxes.id, scratch_copy(t->cx, &counts, sizeof counts));
}

static void thread_collect(tracer *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    int64_t levels = (int64_t)pf_operands_at(cx, op, 0).count;
    value_list operands = operands_of(cx, op);
    if (pf_operands_at(cx, op, 2).count) {
        record_counts(t, pf_result(cx, op, 0), pf_result(cx, op, 1));
        return;
    }
    for (size_t i = 0; i < (size_t)levels; i++) {
        if (!counts_of(t, op, i).id)
            return;
        PUSH(cx, operands, counts_of(t, op, i));
    }
    pf_attr attrs[] = {pf_attr_of(cx, op, "post_nms_topn"),
                       pf_ints_attr(PF_OPERAND_COUNTS, (int64_t[]){levels, levels, levels}, 3)};
    pf_op made = pf_create(cx, pf_op_name(cx, op), operands.at, operands.len, attrs, 2, 2);
    pf_infer(cx, made);
    record_counts(t, pf_result(cx, made, 0), pf_result(cx, made, 1));
    pf_replace(cx, op, (pf_value[]){pf_result(cx, made, 0), pf_result(cx, made, 1)}, 2);
}

static void thread_distribute(tracer *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    size_t levels = pf_results_at(cx, op, 0).count, count = pf_result_count(cx, op);
    if (pf_operand(cx, op, 1).id && pf_results_at(cx, op, 1).count == levels) {
        for (size_t i = 0; i < levels; i++)
            record_counts(t, pf_result(cx, op, i), pf_result(cx, op, levels + i));
        return;
    }
    pf_value operands[] = {pf_operand(cx, op, 0),
                           pf_operand(cx, op, 1).id ? pf_operand(cx, op, 1) : counts_of(t, op, 0)};
    pf_value *results = pf_alloc(cx, count, sizeof *results);
    if (!operands[1].id || !results)
        return;
    attr_list attrs = attrs_of(cx, op, PF_RESULT_COUNTS);
    PUSH(cx, attrs,
         pf_ints_attr(PF_RESULT_COUNTS,
                      scratch_copy(cx, (int64_t[]){(int64_t)levels, (int64_t)levels}, 2 * sizeof(int64_t)),
                      2));
    pf_op made = pf_create(cx, pf_op_name(cx, op), operands, 2, attrs.at, attrs.len, 2 * levels + 1);
    pf_infer(cx, made);
    for (size_t i = 0; i < count; i++)
        results[i] = pf_result(cx, made, i + 1 < count ? i : 2 * levels);
    for (size_t i = 0; i < levels; i++)
        record_counts(t, results[i], pf_result(cx, made, levels + i));
    pf_replace(cx, op, results, count);
}

static pf_value row_for_each_box(pf_ctx *cx, pf_value rows, pf_value counts)
{
    return pf_build(cx, "repeat_interleave_with_tensor_index", (pf_value[]){rows, counts}, 2, NULL, 0);
}

/* A row of im_info is the height and width of a resized image, and the scale. */
static pf_value clipped(pf_ctx *cx, pf_op op, pf_value counts)
{
    pf_value boxes = pf_operand(cx, op, 0), info = pf_operand(cx, op, 1);
    pf_value values[] = {build_gather(cx, info, pf_constant_ints(cx, (int64_t[]){1, 0, 1, 0}, 4), 1),
                         build_slice(cx, info, 1, 2, 3)};
    pf_value limits = row_for_each_box(
        cx, build_formula(cx, op, "subtract(floor(add(divide(x, y), 0.5)), 1)", values), counts);
    if (pf_type_of(cx, boxes).rank == 3)
        limits = build_binary(cx, "unsqueeze", limits, build_number(cx, 1));
    return build_formula(cx, op, "maximum(minimum(x, y), 0)", (pf_value[]){boxes, limits});
}

static void replace_counted(tracer *t, pf_op op, pf_value value, pf_value counts)
{
    record_counts(t, value, counts);
    pf_replace(t->cx, op, &value, 1);
}

static bool keeps_rows(pf_ctx *cx, pf_op op)
{
    const pf_schema *schema = pf_schema_of(cx, op);
    return schema &&
           (schema->def->traits & PF_OP_ELEMENTWISE ||
            has_word("assign reshape flatten flatten2 squeeze unsqueeze matmul fc softmax box_coder dropout "
                     "conv2d depthwise_conv2d conv2d_transpose pool2d batch_norm affine_channel group_norm",
                     schema->def->name));
}

static void thread_through(tracer *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    const char *name = pf_op_name(cx, op);
    pf_value first = pf_operand_count(cx, op) ? counts_of(t, op, 0) : (pf_value){0};
    pf_value second = pf_operand_count(cx, op) > 1 ? counts_of(t, op, 1) : (pf_value){0}, results[2];
    pf_insert_before(cx, op);
    if (strstr(name, "generate_proposals") && pf_schema_of(cx, op)) {
        record_counts(t, pf_result(cx, op, 0), pf_result(cx, op, 2));
    } else if (strcmp(name, "collect_fpn_proposals") == 0) {
        thread_collect(t, op);
    } else if (strcmp(name, "distribute_fpn_proposals") == 0) {
        thread_distribute(t, op);
    } else if (has_word("roi_align roi_pool psroi_pool", name) && second.id && !pf_operand(cx, op, 2).id) {
        pf_set_operand(cx, op, 2, second);
        record_counts(t, pf_result(cx, op, 0), second);
    } else if (strcmp(name, "lod_reset") == 0 && second.id) {
        replace_counted(t, op, build_unary(cx, "assign", pf_operand(cx, op, 0)), second);
    } else if (strcmp(name, "sequence_expand") == 0 && second.id && !first.id) {
        replace_counted(t, op, row_for_each_box(cx, pf_operand(cx, op, 0), second), second);
    } else if (strcmp(name, "box_clip") == 0 && first.id) {
        replace_counted(t, op, clipped(cx, op, first), first);
    } else if (has_word("multiclass_nms multiclass_nms2", name) && first.id &&
               pf_operand_type(cx, op, 1).rank == 2) {
        if (build_newest_nms(cx, op, first, t->keeps_offsets, results))
            pf_replace(cx, op, results, pf_result_count(cx, op));
    } else if (keeps_rows(cx, op)) {
        for (size_t i = pf_operand_count(cx, op); i--;)
            record_counts(t, pf_result(cx, op, 0), counts_of(t, op, i));
    }
}

void count_boxes(pf_ctx *cx, bool keeps_offsets)
{
    tracer t = {cx, keeps_offsets};
    for (pf_op op = pf_next_op_within(cx, pf_root(cx), pf_root(cx)), next; op.id && !pf_check(cx);
         op = next) {
        next = pf_next_op_within(cx, op, pf_root(cx));
        thread_through(&t, op);
    }
}
