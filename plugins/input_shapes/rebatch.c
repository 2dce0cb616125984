/* rebatch: follows the batch from the inputs to the outputs, and rewrites each op to take any batch size. */
#include "batch.h"
#include "kit/ops/shapes.h"
#include "kit/passes/build.h"
#include "passes.h"

#define LOSES_BATCH "its result has no axis for the batch, so it mixes the items or takes some of them"

static void trace_block(batch_trace *t, pf_block block);

static void set_size(pf_ctx *cx, pf_value value, int axis, int64_t size)
{
    pf_type type = pf_type_of(cx, value);
    if (axis >= 0 && axis < type.rank) {
        type.dims[axis] = size;
        pf_set_type(cx, value, type);
    }
}

static bool depends_on_other_input(const batch_trace *t, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(t->cx, op); i++)
        if (layout_of(t, pf_operand(t->cx, op, i)).from_input)
            return true;
    return false;
}

static void trace_input(batch_trace *t, pf_op op)
{
    pf_value input = pf_result(t->cx, op, 0);
    pf_attr batch = pf_note(t->cx, input, "batch");
    if (batch.kind != PF_ATTR_INTS || batch.len != 2) {
        set_layout(t, input, (batch_layout){SHARED, .from_input = true});
        return;
    }
    const int64_t *axis_and_size = batch.items;
    t->input = input;
    t->input_axis = (int)axis_and_size[0];
    t->old_batch = axis_and_size[1];
    set_size(t->cx, input, t->input_axis, t->probe);
    set_layout(t, input, (batch_layout){BATCHED, t->input_axis, 1});
}

/* The one axis whose size holds the batch, or -1. */
static int find_batch_axis(const batch_trace *t, const pf_type *type)
{
    int found = -1;
    for (int axis = 0; axis < type->rank; axis++) {
        if (holds_batch(t, type->dims[axis]) && found >= 0)
            pf_fail(t->cx, "it pairs each item of the batch with every other");
        found = holds_batch(t, type->dims[axis]) ? axis : found;
    }
    return found;
}

/* `source` is the op's first batched operand, if it has any. */
static int64_t inner_of_result(const batch_trace *t, pf_op op, batch_layout source, int axis,
                               int64_t per_item)
{
    const char *name = pf_op_name(t->cx, op);
    if (source.kind != BATCHED || has_word("repeat_interleave full_batch_size_like", name))
        return per_item;
    if (has_word("reshape flatten flatten2", name) && layout_of(t, pf_operand(t->cx, op, 0)).kind == BATCHED)
        return inner_after_reshape(t, op, axis);
    return per_item % source.inner ? 0 : source.inner;
}

static void trace_result(batch_trace *t, pf_op op, pf_value result)
{
    pf_ctx *cx = t->cx;
    int batched = first_operand_of_kind(t, op, BATCHED);
    batch_layout source = layout_of(t, batched < 0 ? pf_no_value() : pf_operand(cx, op, (size_t)batched));
    batch_layout layout = {SHARED, .from_input = depends_on_other_input(t, op)};
    pf_type type = pf_type_of(cx, result);
    int axis = find_batch_axis(t, &type);
    bool shape_only = has_word("shape shape64 numel is_empty prior_box density_prior_box anchor_generator "
                               "full_batch_size_like array_length",
                               pf_op_name(cx, op));
    bool is_dropout_state = pf_op_is(cx, op, "rnn") && result.id == pf_result(cx, op, 1).id;
    if (axis >= 0) {
        layout =
            (batch_layout){BATCHED, axis, inner_of_result(t, op, source, axis, type.dims[axis] / t->probe)};
        if (!layout.inner)
            pf_fail(cx, "it cuts through the items of the batch");
    } else if (batched >= 0 && !shape_only && !is_dropout_state && pf_use_count(cx, result)) {
        bool ragged =
            has_word("multiclass_nms multiclass_nms2 multiclass_nms3 matrix_nms", pf_op_name(cx, op));
        layout.kind = RAGGED;
        if (!ragged)
            pf_fail(cx, pf_element_count(&type) < 0 ? "the batch cannot be followed into its result"
                                                    : LOSES_BATCH);
    }
    set_layout(t, result, layout);
}

/* The batch cannot be traced through ragged rows, so only elementwise ops may use them. */
static void trace_ragged(batch_trace *t, pf_op op)
{
    bool maps = pf_schema_of(t->cx, op)->def->traits & PF_OP_ELEMENTWISE || pf_op_is(t->cx, op, "assign");
    if (!maps || first_operand_of_kind(t, op, BATCHED) >= 0)
        pf_fail(t->cx, "it reads rows whose number depends on data, and that it cannot assign to items");
    else
        set_layout(t, pf_result(t->cx, op, 0), (batch_layout){RAGGED});
}

/* The type of an array has no sizes, so its layout keeps those of the element that was last written. */
static void trace_array_op(batch_trace *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    bool writes = pf_op_is(cx, op, "array_write");
    batch_layout layout = layout_of(t, pf_operand(cx, op, writes));
    if (layout.kind != BATCHED) {
        pf_fail(cx, "its array holds elements with the batch, and others without");
        return;
    }
    if (writes)
        layout.element = pf_operand_type(cx, op, 1);
    pf_type taken = layout.element;
    bool joins = pf_op_is(cx, op, "array_to_tensor"), stacks = joins && pf_attr_bool(cx, op, "use_stack");
    int axis = joins ? checked_axis(cx, pf_attr_int(cx, op, "axis"), taken.rank + stacks) : 0;
    if (stacks)
        insert_axis(cx, &taken, axis, PF_UNKNOWN);
    else if (joins)
        taken.dims[axis] = PF_UNKNOWN;
    for (size_t i = 0; i < (joins ? 1 : pf_result_count(cx, op)); i++) {
        pf_value result = pf_result(cx, op, i);
        if (pf_type_of(cx, result).kind == PF_ARRAY) {
            set_layout(t, result, layout);
        } else {
            pf_set_type(cx, result, taken);
            trace_result(t, op, result);
        }
    }
}

static void trace_plain_op(batch_trace *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    if (!pf_schema_of(cx, op))
        pf_fail(cx, "no plugin defines it, so no item can be checked");
    if (pf_check(cx) || refuse_mixing(t, op))
        return;
    if (first_operand_of_kind(t, op, RAGGED) >= 0) {
        trace_ragged(t, op);
        return;
    }
    bool batched = first_operand_of_kind(t, op, BATCHED) >= 0;
    int64_t size = 0;
    int axis = pf_op_is(cx, op, "reshape") ? rebatch_reshape(t, op, &size) : -1;
    if (batched) {
        replicate_operands(t, op);
        rebatch_sizes(t, op);
    }
    if (!pf_check(cx) && pf_infer(cx, op))
        pf_locate_error(cx, "it does not take another batch, such as %lld", (long long)t->probe);
    if (axis >= 0) /* inference cannot solve for a -1 beside dynamic dimensions */
        set_size(cx, pf_result(cx, op, 0), axis, size);
    if (batched && !pf_op_is(cx, op, "array_length") &&
        (pf_operand_type(cx, op, 0).kind == PF_ARRAY ||
         pf_type_of(cx, pf_result(cx, op, 0)).kind == PF_ARRAY)) {
        trace_array_op(t, op);
        return;
    }
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        trace_result(t, op, pf_result(cx, op, i));
}

/* Gives a block's argument, or an op's result, the layout of a value that flows into it. */
static void propagate_layout(batch_trace *t, pf_value from, pf_value to)
{
    batch_layout layout = layout_of(t, from);
    pf_type source = pf_type_of(t->cx, from), joined = pf_type_of(t->cx, to);
    set_layout(t, to, layout);
    if (layout.kind != BATCHED || source.kind != PF_TENSOR)
        return;
    if (joined.rank != source.rank)
        pf_set_type(t->cx, to, pf_tensor_type(source.dtype, source.rank, NULL));
    set_size(t->cx, to, layout.axis, source.dims[layout.axis]);
}

/* Gives an operand the batch layout of `other`, since a branch or loop joins the two. */
static void match_layout(batch_trace *t, pf_op op, size_t position, pf_value other)
{
    batch_layout wanted = layout_of(t, other);
    if (wanted.kind != BATCHED)
        return;
    replicate_operand(t, op, position, wanted.axis, wanted.inner);
    for (pf_op write = pf_producer(t->cx, pf_operand(t->cx, op, position));
         pf_op_is(t->cx, write, "array_write"); write = pf_producer(t->cx, pf_operand(t->cx, write, 0))) {
        pf_insert_before(t->cx, write);
        replicate_operand(t, write, 1, wanted.axis, wanted.inner);
    }
    batch_layout found = layout_of(t, pf_operand(t->cx, op, position));
    if (found.kind != SHARED &&
        (found.kind != BATCHED || found.axis != wanted.axis || found.inner != wanted.inner))
        pf_fail(t->cx, "its paths put the batch in different places");
}

static pf_status check_condition(const batch_trace *t, pf_op op)
{
    return layout_of(t, pf_operand(t->cx, op, 0)).kind == SHARED
               ? pf_check(t->cx)
               : pf_fail(t->cx, "its condition depends on the items of the batch");
}

static void trace_if(batch_trace *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    pf_op yields[2];
    check_condition(t, op);
    for (size_t branch = 0; branch < 2; branch++) {
        trace_block(t, pf_block_at(cx, op, branch));
        yields[branch] = pf_last_op(cx, pf_block_at(cx, op, branch));
    }
    for (size_t i = 0; i < pf_result_count(cx, op) && !pf_check(cx); i++) {
        size_t branch = layout_of(t, pf_operand(cx, yields[0], i)).kind == SHARED;
        pf_insert_before(cx, yields[!branch]);
        match_layout(t, yields[!branch], i, pf_operand(cx, yields[branch], i));
        propagate_layout(t, pf_operand(cx, yields[branch], i), pf_result(cx, op, i));
    }
}

/* Erases what this pass has built inside an op, and nothing reads. */
static void erase_unused(const batch_trace *t, pf_op outer)
{
    LIST(pf_op) built = {0};
    PF_EACH_OP_DEEP(t->cx, op, outer)
        if (op.id > t->last_stored_op)
            PUSH(t->cx, built, op);
    while (built.len--)
        if (pf_is_removable(t->cx, built.at[built.len]))
            pf_erase(t->cx, built.at[built.len]);
}

static void undo_edits(batch_trace *t, pf_op loop, size_t kept)
{
    for (; t->edits.len > kept; t->edits.len--) {
        operand_edit edit = t->edits.at[t->edits.len - 1];
        pf_set_operand(t->cx, edit.op, edit.position, edit.old);
    }
    erase_unused(t, loop);
}

/* A carried value may start shared, as zeros do, and take the batch in the body. The body is then traced
 * again.
 */
static void trace_while(batch_trace *t, pf_op op)
{
    pf_ctx *cx = t->cx;
    pf_block body = pf_block_at(cx, op, 0);
    pf_op yield = pf_last_op(cx, body);
    size_t count = pf_result_count(cx, op), kept = t->edits.len;
    for (size_t i = 0; i < count; i++)
        propagate_layout(t, pf_operand(cx, op, i + 1), pf_argument(cx, body, i));
    for (bool widened = !check_condition(t, op); widened && !pf_check(cx);) {
        trace_block(t, body);
        widened = false;
        for (size_t i = 0; i < count; i++) {
            pf_value next = pf_operand(cx, yield, i + 1), argument = pf_argument(cx, body, i);
            if (layout_of(t, argument).kind == SHARED && layout_of(t, next).kind != SHARED) {
                propagate_layout(t, next, argument);
                widened = true;
            }
        }
        if (widened)
            undo_edits(t, op, kept);
    }
    check_condition(t, yield);
    for (size_t i = 0; i < count && !pf_check(cx); i++) {
        pf_value argument = pf_argument(cx, body, i);
        pf_insert_before(cx, op);
        match_layout(t, op, i + 1, argument);
        pf_insert_before(cx, yield);
        match_layout(t, yield, i + 1, argument);
        propagate_layout(t, argument, pf_result(cx, op, i));
    }
}

/* A constant output, such as a count of boxes, was made for the old batch too. With a batch of 1 nothing says
 * how items should interleave, so they must follow one another. */
static void trace_output(batch_trace *t, pf_op op)
{
    if (t->input.id && !layout_of(t, pf_operand(t->cx, op, 0)).from_input)
        replicate_operand(t, op, 0, 0, 1);
    batch_layout layout = layout_of(t, pf_operand(t->cx, op, 0));
    pf_type type = pf_operand_type(t->cx, op, 0);
    if (layout.kind == BATCHED && type.kind == PF_TENSOR && t->old_batch == 1 &&
        (type.dims[layout.axis] != t->probe * layout.inner || (layout.axis && layout.inner > 1)))
        pf_fail(t->cx, "the items of the batch would be interleaved along its axis %d", layout.axis);
}

static void trace_block(batch_trace *t, pf_block block)
{
    static const struct {
        const char *op;
        void (*trace)(batch_trace *t, pf_op op);
    } STRUCTURAL[] = {
        {"input", trace_input}, {"output", trace_output}, {"if", trace_if}, {"while", trace_while}};
    pf_ctx *cx = t->cx;
    PF_EACH_OP(cx, op, block) {
        const char *name = pf_op_name(cx, op);
        if (pf_check(cx))
            return;
        if (has_word("constant yield", name))
            continue;
        size_t row = 0;
        while (row < PF_COUNT(STRUCTURAL) && strcmp(name, STRUCTURAL[row].op) != 0)
            row++;
        pf_insert_before(cx, op);
        (row < PF_COUNT(STRUCTURAL) ? STRUCTURAL[row].trace : trace_plain_op)(t, op);
        if (pf_check(cx))
            pf_locate_error(cx, "op %s", pf_describe(cx, op));
    }
}

/* A prime that divides no size of the graph. A small one, since some ops limit their elements. */
static int64_t choose_probe(pf_ctx *cx, pf_op root)
{
    static const int64_t PRIMES[] = {37, 41, 43, 47, 53, 59, 61, 67, 71, 73, 79, 83, 89, 97, 101, 1009};
    unsigned taken = 0;
    PF_EACH_OP_DEEP(cx, op, root)
        for (size_t i = 0; i < pf_result_count(cx, op); i++) {
            pf_type type = pf_type_of(cx, pf_result(cx, op, i));
            for (int axis = 0; axis < type.rank; axis++)
                for (size_t k = 0; k < PF_COUNT(PRIMES); k++)
                    taken |= (unsigned)(type.dims[axis] > 0 && type.dims[axis] % PRIMES[k] == 0) << k;
        }
    return PRIMES[(size_t)__builtin_ctz(~taken) % PF_COUNT(PRIMES)];
}

static void note_layouts(const batch_trace *t, pf_op root)
{
    PF_EACH_OP_DEEP(t->cx, op, root)
        for (size_t i = 0; i < pf_result_count(t->cx, op); i++) {
            pf_value value = pf_result(t->cx, op, i);
            batch_layout layout = layout_of(t, value);
            pf_set_note(
                t->cx, value,
                pf_ints_attr("items", (int64_t[]){layout.axis, layout.inner}, layout.kind == SHARED ? 0 : 2));
        }
}

pf_status rebatch(pf_ctx *cx, pf_op root)
{
    bool asked = false;
    PF_EACH_OP(cx, op, pf_body(cx))
        asked |= pf_op_is(cx, op, "input") && pf_note(cx, pf_result(cx, op, 0), "batch").len;
    if (!asked)
        return PF_OK;
    batch_trace t = {cx, .probe = choose_probe(cx, root)};
    PF_EACH_OP_DEEP(cx, op, root)
        t.last_stored_op = op.id > t.last_stored_op ? op.id : t.last_stored_op;
    trace_block(&t, pf_body(cx));
    erase_unused(&t, root);
    note_layouts(&t, root);
    return pf_check(cx);
}
