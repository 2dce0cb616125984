/* A class token, an initial state or a mask is made at the old batch's size, and does not depend on the
 * items. Where an op combines it with batched values, its first item is tiled over the batch. */
#include "batch.h"
#include "kit/ops/shapes.h"
#include "kit/passes/build.h"

enum { DEEPEST_SEARCH = 8 };

static bool has_equal_items(const batch_trace *t, const pf_tensor *known, int axis)
{
    const char *bytes = known->data;
    size_t row =
        pf_dtype_size(known->type.dtype) * (size_t)size_product(&known->type, axis, known->type.rank);
    size_t item = row / (size_t)t->old_batch;
    for (size_t at = 0; at < pf_byte_count(&known->type); at += row)
        if (memcmp(bytes + at, bytes + at + item, row - item) != 0)
            return false;
    return true;
}

/* batch_check.c tests this too, but its inputs might not enter a nested block. A loop's own values are
 * replicated where they enter it. */
static bool is_same_for_each_item(const batch_trace *t, pf_value value, int from_end, int depth)
{
    pf_ctx *cx = t->cx;
    pf_op op = pf_producer(cx, value);
    pf_type type = pf_type_of(cx, value);
    pf_tensor known;
    if (t->old_batch == 1 || !op.id || type.rank < from_end ||
        type.dims[type.rank - from_end] % t->old_batch ||
        has_word("full full_like full_batch_size_like", pf_op_name(cx, op)))
        return true;
    if (pf_known(cx, value, &known))
        return has_equal_items(t, &known, type.rank - from_end);
    if (from_end == type.rank && has_word("reshape flatten squeeze unsqueeze", pf_op_name(cx, op))) {
        /* If the batch is the first axis of both shapes, each item keeps its elements. */
        pf_type source = pf_operand_type(cx, op, 0);
        return depth < DEEPEST_SEARCH && source.rank > 0 && source.dims[0] % t->old_batch == 0 &&
               is_same_for_each_item(t, pf_operand(cx, op, 0), source.rank, depth + 1);
    }
    bool copies = has_word("assign expand tile", pf_op_name(cx, op));
    const pf_schema *schema = pf_schema_of(cx, op);
    bool same = depth < DEEPEST_SEARCH && (copies || (schema && schema->def->traits & PF_OP_ELEMENTWISE));
    for (size_t i = 0; same && i < (copies ? 1 : pf_operand_count(cx, op)); i++)
        same = is_same_for_each_item(t, pf_operand(cx, op, i), from_end, depth + 1);
    return same;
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
    if (pf_parent_block(cx, op).id != pf_body(cx).id && !is_same_for_each_item(t, value, type.rank - axis, 0))
        pf_fail(cx, "operand %zu was made for the old batch, and may differ from item to item", position);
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
