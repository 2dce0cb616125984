/* channels_last: puts the channels of float32 images last, where the tuned kernels want them.
 *
 * One sweep gives each convolution, pooling and resizing a channels-last stand-in, and likewise each op after
 * them that can work in either layout. A sweep back removes the originals, and transposes a stand-in's result
 * only for the readers that are left. All the ops it makes are ordinary ones. */
#include "kit/ops/shapes.h"
#include "kit/passes/build.h"
#include "pool_means.h"
#include "twins.h"

static bool is_one_of(pf_ctx *cx, pf_op op, const char *const *names)
{
    while (*names && !pf_op_is(cx, op, *names))
        names++;
    return *names != NULL;
}

static bool reads_computed_twin(pf_ctx *cx, const twin_table *twins, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (has_computed_twin(twins, pf_operand(cx, op, i)))
            return true;
    return false;
}

/* Copies an op, with twins for its first `images` operands. Single numbers serve in either layout. */
static pf_op copy_onto_twins(pf_ctx *cx, twin_table *twins, pf_op op, size_t images)
{
    size_t count = pf_operand_count(cx, op);
    pf_value *operands = pf_alloc(cx, count, sizeof *operands);
    for (size_t i = 0; operands && i < count; i++) {
        pf_value operand = pf_operand(cx, op, i);
        pf_type type = pf_type_of(cx, operand);
        bool as_it_is = i >= images || (pf_element_count(&type) == 1 && !has_computed_twin(twins, operand));
        operands[i] = as_it_is ? operand : twin_of(cx, twins, operand);
    }
    pf_insert_before(cx, op);
    pf_op copy = pf_create(cx, pf_op_name(cx, op), operands, count, NULL, 0, 1);
    for (size_t i = 0; pf_attr_at(cx, op, i).kind != PF_ATTR_NONE; i++)
        pf_set_attr(cx, copy, pf_attr_at(cx, op, i));
    return copy;
}

static bool broadcasts_to_images(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (type.kind != PF_TENSOR || type.rank == PF_UNKNOWN || type.rank > IMAGE_RANK)
            return false;
    }
    return true;
}

static pf_op concat_stand_in(pf_ctx *cx, twin_table *twins, pf_op op)
{
    size_t parts = pf_operand_count(cx, op) - 1;
    int axis = axis_operand(cx, op, parts, IMAGE_RANK);
    for (size_t i = 0; i < parts; i++)
        if (axis == PF_UNKNOWN || !is_image(cx, pf_operand(cx, op, i)))
            return (pf_op){0};
    pf_op copy = copy_onto_twins(cx, twins, op, parts);
    pf_insert_before(cx, copy);
    pf_set_operand(cx, copy, parts, pf_constant_number(cx, PF_I32, (double)TWIN_AXIS[axis]));
    return copy;
}

static pf_op stand_in_with(pf_ctx *cx, twin_table *twins, pf_op op, pf_attr attr)
{
    pf_op copy = copy_onto_twins(cx, twins, op, 1);
    pf_set_attr(cx, copy, attr);
    return copy;
}

/* For an op whose result is an image. None if it stays as it is. */
static pf_op make_stand_in(pf_ctx *cx, twin_table *twins, pf_op op)
{
    static const char *const LEADERS[] = {
        "conv2d", "depthwise_conv2d", "conv2d_transpose", "depthwise_conv2d_transpose",
        "pool2d", "nearest_interp",   "bilinear_interp",  NULL};
    bool follows = has_computed_twin(twins, pf_operand(cx, op, 0));
    bool by_channel = pf_op_is(cx, op, "batch_norm") ||
                      (pf_op_is(cx, op, "prelu") && !pf_attr_is(cx, op, "mode", "element"));
    if ((is_one_of(cx, op, LEADERS) || (follows && by_channel)) && is_image(cx, pf_operand(cx, op, 0)) &&
        !has_channels_last(cx, op))
        return stand_in_with(cx, twins, op, pf_string_attr("data_format", "NHWC"));
    if (follows && pf_op_is(cx, op, "softmax")) {
        int axis = checked_axis(cx, pf_attr_int(cx, op, "axis"), IMAGE_RANK);
        return axis == 1 ? stand_in_with(cx, twins, op, pf_int_attr("axis", -1)) : (pf_op){0};
    }
    if (!reads_computed_twin(cx, twins, op))
        return (pf_op){0};
    if (pf_op_is(cx, op, "concat"))
        return concat_stand_in(cx, twins, op);
    if (pf_schema_of(cx, op)->def->traits & PF_OP_ELEMENTWISE && broadcasts_to_images(cx, op))
        return copy_onto_twins(cx, twins, op, pf_operand_count(cx, op));
    return (pf_op){0};
}

static void add_stand_ins(pf_ctx *cx, twin_table *twins, pf_op op)
{
    if (!pf_schema_of(cx, op) || pf_block_count(cx, op) || !pf_operand_count(cx, op) ||
        pf_result_count(cx, op) != 1 || !is_image(cx, pf_result(cx, op, 0)))
        return;
    pf_op stand_in = make_stand_in(cx, twins, op);
    if (stand_in.id && pf_infer(cx, stand_in) == PF_OK)
        twins->at[pf_result(cx, op, 0).id] = (twin){pf_result(cx, stand_in, 0), true};
}

/* transpose(x, perm), straight from x's twin. */
static pf_value transpose_from_twin(pf_ctx *cx, pf_op op, pf_value x)
{
    pf_ints perm = pf_attr_ints(cx, op, "perm");
    int64_t combined[IMAGE_RANK];
    bool moves = false;
    for (int i = 0; i < IMAGE_RANK; i++) {
        combined[i] = TWIN_AXIS[checked_axis(cx, perm.at[i], IMAGE_RANK)];
        moves |= combined[i] != i;
    }
    return moves ? build_transpose(cx, x, combined, IMAGE_RANK) : x;
}

/* shape(x), put together from pieces of the shape of x's twin. */
static pf_value shape_from_twin(pf_ctx *cx, pf_op op, pf_value x)
{
    static const int64_t BATCH_CHANNELS_PIXELS[3][2] = {{0, 1}, {3, 4}, {1, 3}};
    pf_value sizes = pf_build(cx, pf_op_name(cx, op), &x, 1, NULL, 0), pieces[4];
    pf_attr axes = pf_ints_attr("axes", (int64_t[]){0}, 1);
    for (int i = 0; i < 3; i++) {
        pf_value start = pf_constant_ints(cx, &BATCH_CHANNELS_PIXELS[i][0], 1);
        pf_value end = pf_constant_ints(cx, &BATCH_CHANNELS_PIXELS[i][1], 1);
        pieces[i] = pf_build(cx, "slice", (pf_value[]){sizes, start, end}, 3, &axes, 1);
    }
    pieces[3] = pf_constant_number(cx, PF_I32, 0);
    return pf_build(cx, "concat", pieces, 4, NULL, 0);
}

static void retire_original(pf_ctx *cx, const twin_table *twins, pf_op op)
{
    if (!pf_schema_of(cx, op) || pf_result_count(cx, op) != 1 || !pf_operand_count(cx, op))
        return;
    pf_value x = pf_operand(cx, op, 0), result = pf_result(cx, op, 0), replacement = {0};
    pf_insert_before(cx, op);
    if (has_computed_twin(twins, result)) {
        if (pf_use_count(cx, result))
            replacement = build_transpose(cx, twins->at[result.id].value, TWIN_AXIS, IMAGE_RANK);
    } else if (has_computed_twin(twins, x) && pf_op_is(cx, op, "transpose")) {
        replacement = transpose_from_twin(cx, op, twins->at[x.id].value);
    } else if (has_computed_twin(twins, x) && (pf_op_is(cx, op, "shape") || pf_op_is(cx, op, "shape64"))) {
        replacement = shape_from_twin(cx, op, twins->at[x.id].value);
    } else {
        return;
    }
    if (replacement.id)
        pf_replace(cx, op, &replacement, 1);
    else
        pf_erase(cx, op);
}

static pf_status put_channels_last(pf_ctx *cx, pf_op root)
{
    twin_table twins = {pf_alloc(cx, pf_id_limit(cx), sizeof *twins.at), pf_id_limit(cx)};
    pf_op *originals = pf_alloc(cx, pf_id_limit(cx), sizeof *originals);
    size_t count = 0;
    if (!twins.at || !originals)
        return PF_FAILED;
    PF_EACH_OP_DEEP(cx, op, root)
        originals[count++] = op;
    for (size_t i = 0; i < count && !pf_check(cx); i++)
        add_stand_ins(cx, &twins, originals[i]);
    while (count > 0 && !pf_check(cx))
        retire_original(cx, &twins, originals[--count]);
    return pf_check(cx);
}

PF_PLUGIN(cx)
{
    pf_add_pattern(cx, "pool_means", "mean", pool_instead_of_mean);
    pf_add_pass(cx, "channels_last", put_channels_last);
}
