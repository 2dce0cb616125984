#include "pipeline/declared_sizes.h"

#include "ir/undo.h"

#define TRUSTED "trusted_sizes"

void trust_sizes_of(pf_ctx *cx, pf_value input)
{
    pf_set_note(cx, input, pf_bool_attr(TRUSTED, true));
}

void trust_all_input_sizes(pf_ctx *cx)
{
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input"))
            trust_sizes_of(cx, pf_result(cx, op, 0));
}

static void hide(pf_ctx *cx, declarations *hidden, pf_value value)
{
    pf_type type = pf_type_of(cx, value);
    bool has_fixed_size = false;
    for (int axis = 0; axis < type.rank; axis++)
        has_fixed_size |= type.dims[axis] >= 0;
    if (type.kind != PF_TENSOR || !has_fixed_size || !PUSH(cx, *hidden, (declaration){value, type}))
        return;
    edit_value(cx, value.id)->type = pf_tensor_type(type.dtype, type.rank, NULL);
    host(cx)->graph->verified = false;
}

declarations hide_declared_sizes(pf_ctx *cx)
{
    declarations hidden = {0};
    PF_EACH_OP(cx, op, pf_body(cx))
        if (pf_op_is(cx, op, "input") && !pf_note(cx, pf_result(cx, op, 0), TRUSTED).kind)
            hide(cx, &hidden, pf_result(cx, op, 0));
    if (!hidden.len)
        return hidden;
    PF_EACH_OP_DEEP(cx, op, pf_root(cx))
        for (size_t i = 0; !pf_schema_of(cx, op) && i < pf_result_count(cx, op); i++)
            hide(cx, &hidden, pf_result(cx, op, i));
    verify_graph(cx);
    return hidden;
}

void restore_declared_sizes(pf_ctx *cx, declarations hidden)
{
    for (size_t i = 0; i < hidden.len; i++)
        edit_value(cx, hidden.at[i].value.id)->type = hidden.at[i].type;
    if (hidden.len) {
        host(cx)->graph->verified = false;
        verify_graph(cx);
    }
    free(hidden.at);
}
