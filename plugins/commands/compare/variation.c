/* Shifts, scales, fills or resizes a model's inputs. */
#include "variation.h"

#include "kit/base/containers.h"

#include <math.h>

/* An integer may be a size or a loop count, so it is kept small. */
enum { FURTHEST_INTEGER = 1 << 10, MOST_ADDED_ELEMENTS = 1 << 20 };

static bool is_resizable(input_set inputs, size_t i, int axis)
{
    const pf_tensor *tensor = &inputs.at[i];
    return axis < inputs.declared[i].rank && inputs.declared[i].dims[axis] < 0 &&
           !(axis == 0 && tensor->offsets.len) && pf_element_count(&tensor->type) > 0;
}

variation_list variations_of(pf_ctx *cx, input_set inputs)
{
    variation_list list = {pf_alloc(cx, inputs.len * (2 + PF_MAX_RANK), sizeof *list.at)};
    for (size_t i = 0; list.at && i < inputs.len; i++) {
        const pf_type *type = &inputs.at[i].type;
        if (pf_is_float(type->dtype)) {
            list.at[list.len++] = (variation){SHIFT, i};
            list.at[list.len++] = (variation){SCALE, i};
        } else if (pf_element_count(type) > 0 && (pf_is_integer(type->dtype) || type->dtype == PF_BOOL)) {
            list.at[list.len++] = (variation){FILL, i};
        }
    }
    for (size_t i = 0; list.at && i < inputs.len; i++)
        for (int axis = 0; axis < inputs.at[i].type.rank; axis++)
            if (is_resizable(inputs, i, axis))
                list.at[list.len++] = (variation){RESIZE, i, axis};
    return list;
}

static bool change_elements(pf_ctx *cx, pf_tensor *tensor, variation how, double distance)
{
    pf_tensor given = *tensor;
    tensor->data = pf_alloc(cx, pf_byte_count(&given.type), 1);
    for (size_t i = 0, count = (size_t)pf_element_count(&given.type); tensor->data && i < count; i++) {
        double number = pf_get_float(cx, &given, how.kind == FILL ? 0 : i);
        pf_put_float(cx, tensor, i, how.kind == SCALE ? number * (1 + distance) : number + distance);
    }
    return tensor->data;
}

/* A longer axis repeats its slices. */
static bool resize(pf_ctx *cx, pf_tensor *tensor, int axis, int64_t size)
{
    pf_tensor given = *tensor;
    size_t had = (size_t)given.type.dims[axis], rows = 1;
    if ((size - given.type.dims[axis]) * (pf_element_count(&given.type) / (int64_t)had) > MOST_ADDED_ELEMENTS)
        return false;
    for (int outer = 0; outer < axis; outer++)
        rows *= (size_t)given.type.dims[outer];
    size_t slice = pf_byte_count(&given.type) / rows / had;
    tensor->type.dims[axis] = size;
    char *to = tensor->data = pf_alloc(cx, rows * (size_t)size, slice);
    for (size_t row = 0; to && row < rows; row++)
        for (size_t i = 0; i < (size_t)size; i++, to += slice)
            memcpy(to, (const char *)given.data + (row * had + i % had) * slice, slice);
    return tensor->data;
}

const pf_tensor *vary_inputs(pf_ctx *cx, input_set inputs, variation how, double distance)
{
    pf_tensor *varied = scratch_copy(cx, inputs.at, inputs.len * sizeof *varied);
    if (!varied || (is_discrete(how) && fabs(distance) > FURTHEST_INTEGER))
        return NULL;
    if (how.kind != RESIZE)
        return change_elements(cx, &varied[how.input], how, distance) ? varied : NULL;
    int64_t size = inputs.at[how.input].type.dims[how.axis];
    for (size_t i = 0; i < inputs.len; i++)
        if (is_resizable(inputs, i, how.axis) && inputs.at[i].type.dims[how.axis] == size &&
            !resize(cx, &varied[i], how.axis, (int64_t)fmax(1, (double)size + distance)))
            return NULL;
    return varied;
}
