/* Builds modified copies of an op. */
#include "rewrites.h"

value_list operands_of(pf_ctx *cx, pf_op op)
{
    value_list operands = {0};
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        PUSH(cx, operands, pf_operand(cx, op, i));
    return operands;
}

attr_list attrs_of(pf_ctx *cx, pf_op op, const char *less)
{
    attr_list attrs = {0};
    for (size_t i = 0; pf_attr_at(cx, op, i).kind; i++)
        if (!has_word(less, pf_attr_at(cx, op, i).name))
            PUSH(cx, attrs, pf_attr_at(cx, op, i));
    return attrs;
}

pf_op build_like(pf_ctx *cx, pf_op op, const char *name, const pf_value *operands, size_t count,
                 const char *less, size_t results)
{
    attr_list attrs = attrs_of(cx, op, less);
    pf_op made = pf_create(cx, name, operands, count, attrs.at, attrs.len, results);
    pf_infer(cx, made);
    return made;
}

pf_op build_changed(pf_ctx *cx, pf_op op, value_list operands, const pf_attr *changed, size_t count)
{
    const char *names = "";
    for (size_t i = 0; i < count; i++)
        names = pf_text(cx, "%s %s", names, changed[i].name);
    attr_list attrs = attrs_of(cx, op, names);
    for (size_t i = 0; i < count; i++)
        PUSH(cx, attrs, changed[i]);
    pf_op made = pf_create(cx, pf_op_name(cx, op), operands.at, operands.len, attrs.at, attrs.len,
                           pf_result_count(cx, op));
    pf_infer(cx, made);
    return made;
}

bool give_results(pf_ctx *cx, pf_op op, pf_op made, pf_value *results)
{
    for (size_t i = 0; i < pf_result_count(cx, op); i++)
        results[i] = pf_result(cx, made, i);
    return true;
}

pf_value build_weight_copy(pf_ctx *cx, pf_value constant)
{
    pf_tensor old;
    if (!pf_known(cx, constant, &old))
        return constant;
    pf_tensor weight = {old.type};
    pf_value copy = pf_new_constant(cx, &weight, true);
    if (weight.data)
        memcpy(weight.data, old.data, pf_byte_count(&old.type));
    return copy;
}
