/* Creates constants, and gives access to their elements. */
#include "base/api.h"
#include "ir/graph.h"
#include "ir/undo.h"

static pf_value create_constant(pf_ctx *cx, const pf_type *type, bool weight, constant_data **data)
{
    if (!check_type(cx, type) && (type->kind != PF_TENSOR || !type->dtype || pf_element_count(type) < 0))
        pf_fail(cx, "a constant cannot have type %s", pf_type_text(cx, *type));
    pf_attr flag = pf_bool_attr("weight", true);
    pf_op op = pf_create(cx, "constant", NULL, 0, &flag, weight, 1);
    pf_value value = pf_result(cx, op, 0);
    *data = pf_set_type(cx, value, *type) ? NULL : heap_alloc(cx, 1, sizeof **data);
    if (!*data)
        return (pf_value){0};
    **data = (constant_data){.references = 1, .size = pf_byte_count(type)};
    edit_op(cx, op.id)->constant = *data;
    return value;
}

pf_value sdk_new_constant(pf_ctx *cx, pf_tensor *tensor, bool weight)
{
    constant_data *data;
    pf_value value = create_constant(cx, &tensor->type, weight, &data);
    tensor->data = data ? heap_alloc(cx, data->size, 1) : NULL;
    if (tensor->data) {
        data->owned = tensor->data;
        constant_page_in(data);
    }
    return value;
}

static bool lies_in_a_file(const store *shared, const void *bytes, size_t size)
{
    for (size_t i = shared->files.len; i--;) {
        pf_bytes file = shared->files.at[i].content;
        size_t offset = (uintptr_t)bytes - (uintptr_t)file.at;
        if (offset <= file.len && size <= file.len - offset)
            return true;
    }
    return false;
}

pf_value sdk_mapped_weight(pf_ctx *cx, const pf_type *type, const void *bytes)
{
    constant_data *data;
    pf_value value = create_constant(cx, type, true, &data);
    if (data && bytes && !lies_in_a_file(host(cx)->graph->store, bytes, data->size))
        pf_fail(cx, "a weight's elements lie outside the mapped files");
    else if (data)
        data->mapped = bytes;
    return value;
}

static constant_data *data_of(pf_ctx *cx, pf_value value)
{
    const graph *g = host(cx)->graph;
    constant_data *data = op_at(g, find_value(cx, value)->op)->constant;
    return g->hidden_shapes == HIDE_ALL ? NULL : data;
}

pf_bytes sdk_constant_bytes(pf_ctx *cx, pf_value value)
{
    const constant_data *data = data_of(cx, value);
    return data ? (pf_bytes){data->owned ? data->owned : data->mapped, data->size} : (pf_bytes){0};
}

static void *aligned_elements(pf_ctx *cx, constant_data *data, pf_dtype dtype)
{
    if (data->owned || ((uintptr_t)data->mapped & (pf_dtype_size(dtype) - 1)) == 0)
        return data->owned ? data->owned : (void *)data->mapped;
    void *copy = checked(cx, malloc(data->size + 1)), *none = NULL;
    if (copy && !atomic_compare_exchange_strong(&data->owned, &none, memcpy(copy, data->mapped, data->size)))
        free(copy); /* another thread made a copy first */
    constant_page_out(data);
    return data->owned;
}

bool sdk_known(pf_ctx *cx, pf_value value, pf_tensor *tensor)
{
    constant_data *data = data_of(cx, value);
    *tensor = (pf_tensor){.type = find_value(cx, value)->type};
    if (data)
        tensor->data = aligned_elements(cx, data, tensor->type.dtype);
    else if (host(cx)->graph->running_elements && !pf_check(cx))
        tensor->data = host(cx)->graph->running_elements(cx, value);
    return tensor->data != NULL;
}
