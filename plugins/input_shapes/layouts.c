/* Records where the batch lies in each value. */
#include "batch.h"
#include "kit/passes/build.h"

batch_layout layout_of(const batch_trace *t, pf_value value)
{
    const batch_layout *found = table_get_number(&t->layouts, value.id);
    return found ? *found : (batch_layout){SHARED};
}

void set_layout(batch_trace *t, pf_value value, batch_layout layout)
{
    table_put_number(t->cx, &t->layouts, value.id, scratch_copy(t->cx, &layout, sizeof layout));
}

int first_operand_of_kind(const batch_trace *t, pf_op op, batch_kind kind)
{
    for (size_t i = 0; i < pf_operand_count(t->cx, op); i++)
        if (layout_of(t, pf_operand(t->cx, op, i)).kind == kind)
            return (int)i;
    return -1;
}

bool holds_batch(const batch_trace *t, int64_t size)
{
    return size > 0 && size % t->probe == 0;
}

int64_t old_size(const batch_trace *t, int64_t size)
{
    return holds_batch(t, size) ? size / t->probe * t->old_batch : size;
}

/* Not build_size, which would give the probe as a constant. */
pf_value build_batch(const batch_trace *t)
{
    return build_item(t->cx, build_unary(t->cx, "shape", t->input), (size_t)t->input_axis);
}

void edit_operand(batch_trace *t, pf_op op, size_t position, pf_value value)
{
    PUSH(t->cx, t->edits, (operand_edit){op, position, pf_operand(t->cx, op, position)});
    pf_set_operand(t->cx, op, position, value);
}
