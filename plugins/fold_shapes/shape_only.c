/* Gives a constant shape to ops that take a tensor only for its sizes. A tensor that may hold sequences is
 * kept, since the result has its offsets, or one row for each sequence. */
#include "rules.h"

#include <stdlib.h>

static bool is_fixed(pf_ctx *cx, pf_value value, const dataflow_facts *known)
{
    pf_type type = pf_type_of(cx, value);
    return type.kind == PF_TENSOR && pf_element_count(&type) > 0 && !has_fact(known, value, MAY_HAVE_OFFSETS);
}

static bool replace_by_full(pf_ctx *cx, pf_op op, pf_type type, double number)
{
    bool exact =
        pf_is_float(type.dtype) || (pf_is_integer(type.dtype) && number > -0x1p53 && number < 0x1p53);
    if (!exact)
        return false;
    pf_value operands[2] = {pf_constant_number(cx, type.dtype, number)};
    operands[1] = pf_constant_ints(cx, type.dims, (size_t)type.rank);
    pf_attr dtype = pf_dtype_attr("dtype", type.dtype);
    pf_value full = pf_build(cx, "full", operands, 2, &dtype, 1);
    pf_replace(cx, op, &full, 1);
    return true;
}

bool fix_full_like(pf_ctx *cx, pf_op op, const dataflow_facts *known)
{
    double number;
    pf_value value = pf_operand(cx, op, 1);
    return is_fixed(cx, pf_operand(cx, op, 0), known) && !pf_is_weight(cx, value) &&
           pf_known_number(cx, value, &number) &&
           replace_by_full(cx, op, pf_type_of(cx, pf_result(cx, op, 0)), number);
}

bool fix_batch_size_like(pf_ctx *cx, pf_op op, const dataflow_facts *known)
{
    pf_value x = pf_operand(cx, op, 0);
    pf_type like = pf_type_of(cx, x), type = pf_type_of(cx, pf_result(cx, op, 0));
    int64_t from = pf_attr_int(cx, op, "input_dim_idx"), to = pf_attr_int(cx, op, "output_dim_idx");
    if (from < 0 || from >= like.rank || to < 0 || to >= type.rank || has_fact(known, x, MAY_HAVE_OFFSETS))
        return false;
    type.dims[to] = like.dims[from];
    const char *text = pf_attr_string(cx, op, "str_value");
    return pf_element_count(&type) > 0 &&
           replace_by_full(cx, op, type, *text ? strtod(text, NULL) : pf_attr_float(cx, op, "value"));
}

bool fix_expand_as(pf_ctx *cx, pf_op op, const dataflow_facts *known)
{
    pf_type type = pf_type_of(cx, pf_result(cx, op, 0));
    if (!is_fixed(cx, pf_result(cx, op, 0), known))
        return false;
    pf_value operands[] = {pf_operand(cx, op, 0), pf_constant_ints(cx, type.dims, (size_t)type.rank)};
    pf_value expanded = pf_build(cx, "expand", operands, 2, NULL, 0);
    pf_replace(cx, op, &expanded, 1);
    return true;
}
