#include "kit/inputs/given.h"

#include "kit/base/types.h"
#include "kit/inputs/declare.h"
#include "kit/inputs/input_files.h"

#include <ctype.h>
#include <math.h>
#include <pf_ir.h>
#include <stdlib.h>

static void convert_exactly(pf_ctx *cx, pf_tensor *tensor, pf_dtype dtype)
{
    pf_tensor given = *tensor;
    tensor->type.dtype = dtype;
    if (given.type.dtype == dtype || (given.type.dtype == PF_U16 && dtype == PF_BF16))
        return;
    tensor->data = pf_alloc(cx, pf_byte_count(&tensor->type), 1);
    bool integers = pf_is_integer(given.type.dtype);
    for (size_t i = 0; i < (size_t)pf_element_count(&given.type) && !pf_check(cx); i++) {
        double number = pf_get_float(cx, &given, i);
        integers ? pf_put_int(cx, tensor, i, pf_get_int(cx, &given, i)) : pf_put_float(cx, tensor, i, number);
        double kept = pf_get_float(cx, tensor, i);
        if ((kept != number && !(isnan(kept) && isnan(number))) ||
            (integers && pf_get_int(cx, tensor, i) != pf_get_int(cx, &given, i)))
            pf_fail(
                cx,
                "it is %s and the model takes %s, which cannot hold %.17g exactly; convert it with astype",
                pf_type_text(cx, given.type), pf_dtype_name(dtype), number);
    }
}

static void read_files(pf_ctx *cx, pf_words files, port_list inputs, pf_tensor *tensors)
{
    const input_file *found = find_input_files(cx, files, inputs);
    for (size_t i = 0; found && i < inputs.len && !pf_check(cx); i++) {
        if (found[i].path && !read_input_file(cx, found[i], &tensors[i]))
            convert_exactly(cx, &tensors[i], pf_type_of(cx, inputs.at[i].value).dtype);
        pf_locate_error(cx, "input %s", inputs.at[i].name);
    }
}

/* A model may come with an example of an input, which is used unless other sizes were declared. */
static void take_example(pf_ctx *cx, const port *input, pf_tensor *tensor)
{
    pf_attr shape = pf_note(cx, input->value, PF_EXAMPLE_SHAPE),
            elements = pf_note(cx, input->value, PF_EXAMPLE);
    pf_type declared = pf_type_of(cx, input->value);
    if (tensor->data || shape.kind != PF_ATTR_INTS || elements.kind != PF_ATTR_STRING)
        return;
    pf_type type = pf_tensor_type(declared.dtype, (int)shape.len, shape.items);
    if (type.rank <= PF_MAX_RANK && types_compatible(&declared, &type) &&
        pf_element_count(&type) != PF_UNKNOWN && pf_byte_count(&type) == elements.len)
        *tensor = (pf_tensor){type, scratch_copy(cx, elements.items, elements.len)};
}

/* Two levels are written as Paddle prints them, or with a slash between: 0,2,3/0,1,4,6. */
static pf_ints parse_offsets(pf_ctx *cx, const char *text)
{
    int64_t *offsets = pf_alloc(cx, strlen(text) + 1, sizeof *offsets);
    size_t count = 0, outer = 0, levels = 1;
    const char *at = text;
    for (size_t gap; offsets && isdigit((unsigned char)at[gap = strspn(at, "[], /")]);) {
        if (count && strcspn(at, "]/") < gap)
            outer = count, levels++;
        offsets[1 + count++] = strtoll(at + gap, (char **)&at, 10);
    }
    if (levels > 2)
        pf_fail(cx, "'%s' has %zu levels of offsets, and tensors have at most two", text, levels);
    if (at[strspn(at, "[], ")] || count - outer < 2 || outer == 1)
        pf_fail(cx, "'%s' is not a list of offsets such as 0,3,12", text);
    if (!offsets || pf_check(cx))
        return (pf_ints){0};
    offsets[0] = -(int64_t)outer;
    return outer ? (pf_ints){offsets, count + 1} : (pf_ints){offsets + 1, count};
}

static void read_offsets(pf_ctx *cx, pf_words lods, port_list inputs, pf_tensor *tensors)
{
    for (size_t i = 0; i < lods.len; i++) {
        const char *text;
        const port *input = assigned_input(cx, inputs, lods.at[i], &text);
        if (input)
            tensors[input - inputs.at].offsets = parse_offsets(cx, text);
    }
}

void read_given_inputs(pf_ctx *cx, const pf_input_options *options, port_list inputs, pf_tensor *tensors)
{
    read_files(cx, options->files, inputs, tensors);
    for (size_t i = 0; i < inputs.len; i++)
        take_example(cx, &inputs.at[i], &tensors[i]);
    read_offsets(cx, options->lods, inputs, tensors);
}

void crop_given_input(pf_ctx *cx, const port *input, pf_tensor *tensor)
{
    enum { LAST_SIZE = 96, OTHER_SIZE = 64 };
    pf_type declared = pf_type_of(cx, input->value), *type = &tensor->type;
    for (int axis = 1; tensor->data && declared.rank == type->rank && axis < type->rank; axis++) {
        size_t size = (size_t)type->dims[axis], kept = axis == type->rank - 1 ? LAST_SIZE : OTHER_SIZE;
        if (declared.dims[axis] >= 0 || size <= kept || !pf_byte_count(type))
            continue;
        size_t rows = 1;
        for (int outer = 0; outer < axis; outer++)
            rows *= (size_t)type->dims[outer];
        size_t step = pf_byte_count(type) / rows / size;
        char *cropped = pf_alloc(cx, rows * kept, step);
        for (size_t row = 0; cropped && row < rows; row++)
            memcpy(cropped + row * kept * step,
                   (char *)tensor->data + (row * size + (size - kept) / 2) * step, kept * step);
        tensor->data = cropped;
        type->dims[axis] = (int64_t)kept;
    }
}

void vary_given_batch(pf_ctx *cx, const port *input, pf_tensor *tensor)
{
    if (!tensor->data || tensor->offsets.len || tensor->type.rank < 1 || tensor->type.dims[0] < 1 ||
        pf_type_of(cx, input->value).dims[0] >= 0)
        return;
    pf_tensor given = *tensor;
    tensor->type.dims[0] = given.type.dims[0] > 1 ? 1 : 2;
    size_t size = pf_byte_count(&given.type), count = (size_t)pf_element_count(&given.type);
    char *both = tensor->type.dims[0] == 2 ? pf_alloc(cx, 2, size) : NULL;
    if (!both)
        return;
    tensor->data = memcpy(both, given.data, size);
    memcpy(both + size, given.data, size);
    for (size_t i = 0; pf_is_float(given.type.dtype) && i < count; i++)
        if (given.type.dtype == PF_F32)
            ((float *)both)[count + i] /= 2;
        else
            pf_put_float(cx, tensor, count + i, pf_get_float(cx, &given, i) / 2);
}
