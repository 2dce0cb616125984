/* A class token, an initial state or a mask is made at the old batch's size, and does not depend on the
 * items. Where it meets them, the first item's part of it is tiled over the batch. */
#include "batch.h"
#include "support/ops/shapes.h"
#include "support/passes/build.h"

/* The check on noise shows this too, but it may not enter a nested block. */
static bool differs_between_items(const batch_trace *t, pf_value value, int axis)
{
    pf_tensor known;
    if (!pf_known(t->cx, value, &known))
        return false;
    size_t row = pf_dtype_size(known.type.dtype) * (size_t)size_product(&known.type, axis, known.type.rank);
    size_t item = row / (size_t)t->old_batch;
    for (size_t at = 0; at < pf_byte_count(&known.type); at += row)
        if (memcmp((const char *)known.data + at, (const char *)known.data + at + item, row - item) != 0)
            return true;
    return false;
}

void replicate_operand(batch_trace *t, pf_op op, size_t position, int axis, int64_t inner)
{
    pf_ctx *cx = t->cx;
    pf_value value = pf_operand(cx, op, position), repeats[PF_MAX_RANK];
    pf_type type = pf_type_of(cx, value);
    batch_layout layout = layout_of(t, value);
    if (layout.kind != SHARED || type.kind != PF_TENSOR || is_unset(cx, value) || axis < 0 ||
        axis >= type.rank || type.dims[axis] != t->old_batch * inner)
        return;
    if (layout.from_input && t->old_batch > 1)
        pf_fail(cx, "operand %zu comes from another input that holds the batch; give that the same batch",
                position);
    if (pf_parent_block(cx, op).id != pf_body(cx).id && differs_between_items(t, value, axis))
        pf_fail(cx, "operand %zu is a constant that differs from item to item", position);
    for (int i = 0; i < type.rank; i++)
        repeats[i] = i == axis ? build_batch(t) : build_number(cx, 1);
    pf_value tiled = build_binary(cx, "tile", build_slice(cx, value, axis, 0, inner),
                                  build_list(cx, repeats, (size_t)type.rank));
    set_layout(t, tiled, (batch_layout){BATCHED, axis, inner});
    edit_operand(t, op, position, tiled);
}

/* Axes are aligned at the last. A size of 1 needs no copies, where the op broadcasts. */
static void replicate_broadcast(batch_trace *t, pf_op op, size_t batched)
{
    pf_ctx *cx = t->cx;
    batch_layout layout = layout_of(t, pf_operand(cx, op, batched));
    int from_end = pf_operand_type(cx, op, batched).rank - layout.axis;
    if ((pf_op_is(cx, op, "matmul") && from_end <= 2) ||
        (t->old_batch * layout.inner == 1 && !has_word("where add_n", pf_op_name(cx, op))))
        return;
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        replicate_operand(t, op, i, pf_operand_type(cx, op, i).rank - from_end, layout.inner);
}

static void replicate_for_rnn(batch_trace *t, pf_op op)
{
    enum { STATES = 1, LENGTHS = 3 };
    batch_layout x = layout_of(t, pf_operand(t->cx, op, 0));
    pf_range states = pf_operands_at(t->cx, op, STATES);
    if (x.kind != BATCHED || x.axis != 1)
        return;
    for (size_t i = states.first; i < states.first + states.count; i++)
        replicate_operand(t, op, i, 1, x.inner);
    replicate_operand(t, op, pf_operands_at(t->cx, op, LENGTHS).first, 0, x.inner);
}

void replicate_operands(batch_trace *t, pf_op op)
{
    /* The positions in each op's signature whose operands have the batch on the same axis. */
    static const struct {
        const char *ops;
        size_t first, last;
    } ALIGNED[] = {{"concat stack set_value", 0, 0},
                   {"select_input", 1, 1},
                   {"grid_sample yolo_box index_sample take_along_axis gru_unit dot bilinear", 0, 1},
                   {"put_along_axis", 0, 2},
                   {"deformable_conv", 1, 1}};
    pf_ctx *cx = t->cx;
    size_t batched = (size_t)first_operand_of_kind(t, op, BATCHED);
    batch_layout layout = layout_of(t, pf_operand(cx, op, batched));
    const char *name = pf_op_name(cx, op);
    if (pf_schema_of(cx, op)->def->traits & PF_OP_ELEMENTWISE || has_word("matmul masked_fill", name))
        replicate_broadcast(t, op, batched);
    if (strcmp(name, "rnn") == 0)
        replicate_for_rnn(t, op);
    for (size_t row = 0; row < PF_COUNT(ALIGNED); row++) {
        if (!has_word(ALIGNED[row].ops, name))
            continue;
        pf_range last = pf_operands_at(cx, op, ALIGNED[row].last);
        for (size_t i = pf_operands_at(cx, op, ALIGNED[row].first).first; i < last.first + last.count; i++)
            replicate_operand(t, op, i, layout.axis, layout.inner);
    }
}
