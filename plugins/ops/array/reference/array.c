/* The storage of a tensor array. An overwritten element's bytes are reclaimed when the array is next copied.
 */
#include "array.h"

enum { ALIGNMENT = 16 };

static size_t aligned(size_t size)
{
    return (size + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
}

array *copy_array(pf_ctx *cx, pf_call *call, const array *from, size_t first, size_t end, size_t spare)
{
    size_t size = sizeof(array) + spare;
    for (size_t i = first; i < end; i++)
        size += sizeof(pf_tensor) + aligned(pf_byte_count(&from->elements[i].type));
    size = aligned(size);
    if (pf_reserve_result(cx, call, 0, size))
        return NULL;
    array *copy = call->out[0].data;
    *copy = (array){0, size, size};
    for (size_t i = first; i < end; i++)
        put_element(copy, i - first, &from->elements[i]);
    return copy;
}

size_t bytes_needed(const array *in, size_t index, const pf_tensor *x)
{
    return (index < in->len ? 0 : index + 1 - in->len) * sizeof(pf_tensor) + aligned(pf_byte_count(&x->type));
}

bool has_capacity(const array *in, size_t needed)
{
    return sizeof(array) + in->len * sizeof(pf_tensor) + needed <= in->bytes_from;
}

void put_element(array *in, size_t index, const pf_tensor *x)
{
    size_t size = pf_byte_count(&x->type);
    while (in->len <= index)
        in->elements[in->len++] = (pf_tensor){0};
    in->bytes_from -= aligned(size);
    in->elements[index] = (pf_tensor){x->type, (char *)in + in->bytes_from, x->offsets};
    if (size)
        memcpy(in->elements[index].data, x->data, size);
}
