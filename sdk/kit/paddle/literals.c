/* Conversions between tensors and attributes. Integers stay exact throughout. */
#include "kit/paddle/literals.h"

bool is_small_and_numeric(const pf_type *type)
{
    int64_t count = pf_element_count(type);
    return count >= 0 && count <= LARGEST_FILLED_CONSTANT &&
           (pf_is_float(type->dtype) || pf_is_integer(type->dtype));
}

bool can_be_listed(const pf_type *type, pf_attr elements)
{
    return (pf_is_float(type->dtype) || pf_is_integer(type->dtype)) && elements.kind >= PF_ATTR_INTS &&
           (int64_t)elements.len == pf_element_count(type);
}

pf_value constant_of_attr(pf_ctx *cx, pf_type type, pf_attr elements)
{
    size_t count = (size_t)pf_element_count(&type);
    if (elements.kind == PF_ATTR_NONE || elements.kind == PF_ATTR_STRING)
        pf_fail(cx, "its value is missing, or no number");
    if (elements.kind >= PF_ATTR_INTS && elements.len != count)
        pf_fail(cx, "it has %zu values for a tensor of type %s", elements.len, pf_type_text(cx, type));
    pf_tensor tensor = {type, NULL};
    pf_value constant = pf_new_constant(cx, &tensor, false);
    for (size_t i = 0; tensor.data && i < count; i++)
        if (elements.kind == PF_ATTR_FLOAT || elements.kind == PF_ATTR_FLOATS)
            pf_put_float(cx, &tensor, i, elements.len ? ((const double *)elements.items)[i] : elements.real);
        else
            pf_put_int(cx, &tensor, i,
                       elements.len ? ((const int64_t *)elements.items)[i] : elements.integer);
    return constant;
}

pf_value operand_of_attr(pf_ctx *cx, pf_attr literal)
{
    int64_t count = literal.kind >= PF_ATTR_INTS ? (int64_t)literal.len : 1;
    pf_dtype dtype =
        literal.kind == PF_ATTR_INT && literal.integer == (int32_t)literal.integer ? PF_I32 : PF_I64;
    if (literal.kind == PF_ATTR_FLOAT || literal.kind == PF_ATTR_FLOATS)
        dtype = literal.kind == PF_ATTR_FLOAT && (float)literal.real == literal.real ? PF_F32 : PF_F64;
    return constant_of_attr(cx, pf_tensor_type(dtype, 1, &count), literal);
}

pf_attr elements_of(pf_ctx *cx, const pf_tensor *tensor)
{
    size_t count = (size_t)pf_element_count(&tensor->type);
    bool real = pf_is_float(tensor->type.dtype);
    void *items = pf_alloc(cx, count, sizeof(int64_t));
    for (size_t i = 0; items && i < count; i++)
        if (real)
            ((double *)items)[i] = pf_get_float(cx, tensor, i);
        else
            ((int64_t *)items)[i] = pf_get_int(cx, tensor, i);
    return (pf_attr){
        .name = "", .kind = real ? PF_ATTR_FLOATS : PF_ATTR_INTS, .items = items, .len = items ? count : 0};
}

pf_attr first_element_of(pf_ctx *cx, const pf_tensor *tensor)
{
    if (pf_element_count(&tensor->type) == 0)
        return pf_int_attr("", 0);
    return pf_is_float(tensor->type.dtype) ? pf_float_attr("", pf_get_float(cx, tensor, 0))
                                           : pf_int_attr("", pf_get_int(cx, tensor, 0));
}

bool is_uniform(const pf_tensor *tensor)
{
    size_t item = pf_dtype_size(tensor->type.dtype), size = pf_byte_count(&tensor->type);
    return size <= item || memcmp(tensor->data, (const char *)tensor->data + item, size - item) == 0;
}

/* Paddle can fill a tensor of any numeric type, but list the elements of only some. */
bool is_stored_as_weight(pf_ctx *cx, pf_value value)
{
    pf_tensor tensor;
    if (pf_is_weight(cx, value) || !pf_known(cx, value, &tensor))
        return pf_is_weight(cx, value);
    pf_dtype dtype = tensor.type.dtype;
    bool listable =
        dtype == PF_BOOL || dtype == PF_I32 || dtype == PF_I64 || dtype == PF_F32 || dtype == PF_F64;
    return !listable && !((pf_is_float(dtype) || pf_is_integer(dtype)) && is_uniform(&tensor));
}
