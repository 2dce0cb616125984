/* Rewrites the sizes, bounds and indices that came from the batch, in ops other than reshape. */
#include "batch.h"
#include "kit/ops/shapes.h"
#include "kit/ops/strided.h"
#include "kit/passes/build.h"

pf_value build_scaled_item(const batch_trace *t, pf_value list, size_t i)
{
    pf_ctx *cx = t->cx;
    pf_value each = build_binary(cx, "floor_divide", build_item(cx, list, i), build_number(cx, t->old_batch));
    return build_binary(cx, "multiply", build_batch(t), each);
}

void edit_item(batch_trace *t, pf_op op, size_t position, size_t i, pf_value number)
{
    pf_value list = pf_operand(t->cx, op, position), numbers[PF_MAX_RANK];
    int count = list_length(t->cx, list);
    for (int k = 0; k < count; k++)
        numbers[k] = (size_t)k == i ? number : build_item(t->cx, list, (size_t)k);
    if (count > 0)
        edit_operand(t, op, position, build_list(t->cx, numbers, (size_t)count));
}

static int64_t batch_axis_size(const batch_trace *t, pf_op op, int axis)
{
    return pf_operand_type(t->cx, op, 0).dims[axis];
}

/* The second operand lists the result's sizes, aligned at the last axis. */
static void rebatch_expand(batch_trace *t, pf_op op, batch_layout x)
{
    pf_value shape = pf_operand(t->cx, op, 1);
    int i = x.axis + list_length(t->cx, shape) - pf_operand_type(t->cx, op, 0).rank;
    if (item_of(t->cx, shape, i).number == old_size(t, batch_axis_size(t, op, x.axis)))
        edit_item(t, op, 1, (size_t)i, build_number(t->cx, -1));
}

/* The second operand lists the result's sizes, aligned at the first axis. */
static void rebatch_result_shape(batch_trace *t, pf_op op, batch_layout x)
{
    pf_value shape = pf_operand(t->cx, op, 1);
    if (item_of(t->cx, shape, x.axis).number == old_size(t, batch_axis_size(t, op, x.axis)))
        edit_item(t, op, 1, (size_t)x.axis, build_scaled_item(t, shape, (size_t)x.axis));
}

/* Bounds may lie only between whole batches, as after a concat along the batch. */
static void rebatch_bound(batch_trace *t, pf_op op, size_t position, size_t i, batch_layout x)
{
    pf_value list = pf_operand(t->cx, op, position);
    int64_t bound, size = old_size(t, batch_axis_size(t, op, x.axis));
    if (!known_item(t->cx, list, i, &bound) || bound == 0 || bound >= INT32_MAX)
        return;
    if (bound >= size || bound <= -size) {
        edit_item(t, op, position, i, build_number(t->cx, bound > 0 ? INT32_MAX : 0));
    } else if (bound % (t->old_batch * x.inner)) {
        pf_fail(t->cx, "it takes a part of the batch");
    } else {
        edit_item(t, op, position, i, build_scaled_item(t, list, i));
        if (pf_op_is(t->cx, op, "slice"))
            pf_set_attr(t->cx, op,
                        pf_ints_attr("infer_flags", pf_tensor_type(PF_I64, PF_MAX_RANK, NULL).dims,
                                     pf_attr_ints(t->cx, op, "axes").len));
    }
}

static bool names_axis(pf_ctx *cx, pf_op op, int64_t named, int axis)
{
    return named == axis || named + pf_operand_type(cx, op, 0).rank == axis;
}

static bool drops_axis(pf_ctx *cx, pf_op op, const char *attr, int axis)
{
    pf_ints dropped = pf_attr_ints(cx, op, attr);
    for (size_t i = 0; i < dropped.len; i++)
        if (names_axis(cx, op, dropped.at[i], axis))
            return true;
    return false;
}

static void rebatch_slice(batch_trace *t, pf_op op, batch_layout x)
{
    pf_ints axes = pf_attr_ints(t->cx, op, "axes");
    if (drops_axis(t->cx, op, "decrease_axis", x.axis))
        pf_fail(t->cx, "it takes one item of the batch");
    for (size_t i = 0; i < axes.len; i++)
        for (size_t position = 1; position <= 2 && names_axis(t->cx, op, axes.at[i], x.axis); position++)
            rebatch_bound(t, op, position, i, x);
}

/* Nothing in the result's sizes shows which items are written, so the window must be known to take them all.
 */
static void rebatch_set_value(batch_trace *t, pf_op op, batch_layout x)
{
    enum { STARTS = 2, ENDS, STEPS };
    pf_ctx *cx = t->cx;
    pf_ints axes = pf_attr_ints(cx, op, "axes");
    for (size_t i = 0; i < axes.len; i++) {
        if (!names_axis(cx, op, axes.at[i], x.axis))
            continue;
        rebatch_bound(t, op, ENDS, i, x);
        list_item start = item_of(cx, pf_operand(cx, op, STARTS), (int64_t)i);
        if (!start.is_number || start.number != 0 || drops_axis(cx, op, "decrease_axes", x.axis) ||
            item_of(cx, pf_operand(cx, op, ENDS), (int64_t)i).number < batch_axis_size(t, op, x.axis) ||
            item_of(cx, pf_operand(cx, op, STEPS), (int64_t)i).number != 1)
            pf_fail(cx, "it writes to a part of the batch");
    }
}

static void rebatch_split(batch_trace *t, pf_op op, batch_layout x)
{
    pf_value sections = pf_operand(t->cx, op, 1);
    if (axis_operand(t->cx, op, 2, pf_operand_type(t->cx, op, 0).rank) != x.axis)
        return;
    for (size_t i = 0; i < pf_result_count(t->cx, op); i++) {
        int64_t size = item_of(t->cx, sections, (int64_t)i).number;
        if (size <= 0 || holds_batch(t, size))
            continue;
        if (size % (t->old_batch * x.inner))
            pf_fail(t->cx, "it takes a part of the batch");
        edit_item(t, op, 1, i, build_scaled_item(t, sections, i));
    }
}

/* A squeeze that names the batch, or no axis at all, would drop a batch of 1 and keep any other. */
static void rebatch_squeeze(batch_trace *t, pf_op op, batch_layout x)
{
    pf_type type = pf_operand_type(t->cx, op, 0);
    unsigned named;
    if (!reduced_axes_of(t->cx, op, &named) || !(named >> x.axis & 1))
        return;
    if (old_size(t, type.dims[x.axis]) == 1)
        pf_fail(t->cx, "it drops the batch's axis");
    int64_t axes[PF_MAX_RANK];
    size_t count = 0;
    for (int axis = 0; axis < type.rank; axis++)
        if (named >> axis & 1 && type.dims[axis] == 1)
            axes[count++] = axis;
    if (!count) /* an empty list would name every axis, so a new one is squeezed */
        edit_operand(
            t, op, 0,
            build_binary(t->cx, "unsqueeze", pf_operand(t->cx, op, 0), build_number(t->cx, type.rank)));
    edit_operand(t, op, 1, count ? pf_constant_ints(t->cx, axes, count) : build_number(t->cx, type.rank));
}

/* The first column of the index numbers the items, and exporters make it from the batch. */
static void rebatch_gather_nd(batch_trace *t, pf_op op, batch_layout x)
{
    pf_ctx *cx = t->cx;
    pf_value index = pf_operand(cx, op, 1);
    pf_type type = pf_type_of(cx, index);
    batch_layout rows = layout_of(t, index);
    if (x.axis || rows.kind != BATCHED || rows.axis || type.rank < 2 || type.dims[0] != t->probe ||
        batch_axis_size(t, op, 0) != t->probe)
        return;
    int64_t shape[PF_MAX_RANK] = {-1};
    for (int axis = 1; axis < type.rank; axis++)
        shape[axis] = 1;
    pf_value items = build_range(cx, build_number(cx, 0), build_batch(t), build_number(cx, 1));
    items = build_binary(cx, "reshape", items, pf_constant_ints(cx, shape, (size_t)type.rank));
    pf_value zeros = build_full_like(cx, build_slice(cx, index, type.rank - 1, 0, 1), type.dtype, 0);
    pf_value columns[] = {build_binary(cx, "add", zeros, build_cast(cx, items, type.dtype)),
                          build_slice(cx, index, type.rank - 1, 1, INT32_MAX)};
    pf_value renumbered = build_concat(cx, columns, 2, type.rank - 1);
    set_layout(t, renumbered, rows);
    edit_operand(t, op, 1, renumbered);
}

/* Even with `like`, Paddle takes a size from `target_shape` unless it is -1 there. */
static void rebatch_expand_as(batch_trace *t, pf_op op)
{
    batch_layout like = layout_of(t, pf_operand(t->cx, op, 1));
    pf_ints shape = pf_attr_ints(t->cx, op, "target_shape");
    if (like.kind != BATCHED || shape.len <= (size_t)like.axis || shape.len > PF_MAX_RANK)
        return;
    pf_type sizes = pf_tensor_type(PF_I64, (int)shape.len, shape.at);
    sizes.dims[like.axis] = -1;
    pf_set_attr(t->cx, op, pf_ints_attr("target_shape", sizes.dims, shape.len));
}

void rebatch_sizes(batch_trace *t, pf_op op)
{
    static const struct {
        const char *ops;
        void (*rebatch)(batch_trace *t, pf_op op, batch_layout x);
    } RULES[] = {{"expand", rebatch_expand},
                 {"affine_grid crop", rebatch_result_shape},
                 {"slice strided_slice", rebatch_slice},
                 {"set_value", rebatch_set_value},
                 {"split", rebatch_split},
                 {"squeeze", rebatch_squeeze},
                 {"gather_nd", rebatch_gather_nd}};
    batch_layout x = layout_of(t, pf_operand(t->cx, op, 0));
    for (size_t i = 0; x.kind == BATCHED && i < PF_COUNT(RULES); i++)
        if (has_word(RULES[i].ops, pf_op_name(t->cx, op)))
            RULES[i].rebatch(t, op, x);
    if (pf_op_is(t->cx, op, "expand_as"))
        rebatch_expand_as(t, op);
}
