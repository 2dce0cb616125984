/* What the files of this folder share. */
#include "kit/views/views.h"

void add_view_lowerings(pf_ctx *cx, const view_kernels *kernels, const pf_lowering *rows, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        pf_lowering row = rows[i];
        row.device = kernels->device;
        row.score = kernels->score ? kernels->score : row.score;
        row.detail = kernels;
        row.replayable = !row.nested_offsets; /* offsets can change while shapes do not */
        pf_add_lowerings(cx, &row, 1);
    }
}

pfk_view result_from_operand(pf_ctx *cx, const pf_call *call, size_t operand)
{
    if (call->out[0].data != call->in[operand].data)
        RUN_KERNEL(copy, cx, call, flat_view_of(&call->in[operand]), flat_view_of(&call->out[0]));
    return view_of(&call->out[0]);
}

pf_status run_named_formula(pf_ctx *cx, const pf_call *call, const view_kernels *kernels, const char *formula)
{
    const pf_schema *schema = pf_schema_of(cx, call->op);
    pfk_view arguments[PFK_MAP_ARGUMENTS];
    double numbers[PFK_MAP_ARGUMENTS];
    size_t count = 0;
    for (; count < call->in_count; count++)
        arguments[count] = view_of(&call->in[count]);
    for (size_t i = 0; i < schema->attr_count && count < PFK_MAP_ARGUMENTS; i++, count++) {
        pf_attr attr = pf_attr_of(cx, call->op, schema->attrs[i].name);
        numbers[count] = attr.kind == PF_ATTR_FLOAT ? attr.real : (double)attr.integer;
        arguments[count] = view_of_number(&numbers[count]);
    }
    kernels->map(cx, call, formula, arguments, count, view_of(&call->out[0]));
    return pf_check(cx);
}
