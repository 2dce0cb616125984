/* Reference lowerings for tensor arrays. */
#include "array.h"
#include "kit/lowering/reference.h"
#include "kit/ops/layers.h"
#include "kit/ops/shapes.h"

#include <inttypes.h>

/* The index comes from data and must be bounded, because a write makes a record for every element before it.
 */
enum { MOST_ELEMENTS = 1 << 22 };

static pf_status run_create(pf_ctx *cx, pf_call *call)
{
    copy_array(cx, call, NULL, 0, 0, 0);
    return pf_check(cx);
}

/* The capacity doubles, so that a long loop copies the array only a few times. */
static pf_status run_write(pf_ctx *cx, pf_call *call)
{
    const array *old = call->in[0].data;
    int64_t index = pf_get_int(cx, &call->in[2], 0);
    if (index < 0 || index >= MOST_ELEMENTS)
        return pf_fail(cx, "index %" PRId64 " is not between 0 and %d", index, MOST_ELEMENTS - 1);
    size_t needed = bytes_needed(old, (size_t)index, &call->in[1]);
    size_t held = old->len * sizeof(pf_tensor);
    array *written = call->out[0].data;
    if (!written || !has_capacity(written, needed)) {
        for (size_t i = 0; i < old->len; i++)
            held += pf_byte_count(&old->elements[i].type);
        written = copy_array(cx, call, old, 0, old->len, needed + held);
    }
    if (written)
        put_element(written, (size_t)index, &call->in[1]);
    return pf_check(cx);
}

/* Returns NULL on failure. */
static const pf_tensor *element_at(pf_ctx *cx, const array *from, int64_t index)
{
    if (index < 0 || (size_t)index >= from->len)
        pf_fail(cx, "index %" PRId64 " is outside an array of %zu elements", index, from->len);
    else if (!from->elements[index].type.dtype)
        pf_fail(cx, "element %" PRId64 " of the array was never written", index);
    return pf_check(cx) ? NULL : &from->elements[index];
}

static pf_status give_element(pf_ctx *cx, pf_call *call, size_t result, int64_t index)
{
    const pf_tensor *element = element_at(cx, call->in[0].data, index);
    pf_tensor *out = &call->out[result];
    if (!element || (!out->data && pf_size_result(cx, call, result, element->type)))
        return PF_FAILED;
    if (out->type.dtype != element->type.dtype || out->type.rank != element->type.rank)
        return pf_fail(cx, "element %" PRId64 " is %s, and others are %s", index,
                       pf_type_text(cx, element->type), pf_type_text(cx, out->type));
    if (out->data)
        memcpy(out->data, element->data, pf_byte_count(&element->type));
    return pf_set_offsets(cx, call, result, element->offsets.at, element->offsets.len);
}

static int64_t counted_from_start(const pf_call *call, int64_t index)
{
    return index < 0 ? index + (int64_t)((const array *)call->in[0].data)->len : index;
}

static pf_status run_read(pf_ctx *cx, pf_call *call)
{
    return give_element(cx, call, 0, pf_get_int(cx, &call->in[1], 0));
}

static pf_status run_slice_dense(pf_ctx *cx, pf_call *call)
{
    return give_element(cx, call, 0, counted_from_start(call, pf_get_int(cx, &call->in[1], 0)));
}

static pf_status run_pop(pf_ctx *cx, pf_call *call)
{
    const array *old = call->in[0].data;
    int64_t index = counted_from_start(call, pf_attr_int(cx, call->op, "index"));
    if (give_element(cx, call, 1, index))
        return PF_FAILED;
    array *left = call->out[0].data ? call->out[0].data : copy_array(cx, call, old, 0, old->len, 0);
    if (left)
        memmove(&left->elements[index], &left->elements[index + 1],
                (--left->len - (size_t)index) * sizeof(pf_tensor));
    return pf_check(cx);
}

static pf_status run_slice(pf_ctx *cx, pf_call *call)
{
    const array *from = call->in[0].data;
    size_t bounds[2];
    for (size_t i = 0; i < 2; i++) {
        int64_t bound = counted_from_start(call, pf_get_int(cx, &call->in[1 + i], 0));
        bounds[i] = bound < 0 ? 0 : (size_t)bound > from->len ? from->len : (size_t)bound;
    }
    /* As for a tensor, the last element alone is exported as the range from -1 to 0. */
    if (pf_get_int(cx, &call->in[1], 0) == -1 && pf_get_int(cx, &call->in[2], 0) == 0)
        bounds[1] = from->len;
    copy_array(cx, call, from, bounds[0], bounds[1], 0);
    return pf_check(cx);
}

static pf_status run_length(pf_ctx *cx, pf_call *call)
{
    pf_put_int(cx, &call->out[0], 0, (int64_t)((const array *)call->in[0].data)->len);
    return pf_check(cx);
}

/* Returns an element with the shape that it has within the joined tensor. */
static pf_tensor part_at(pf_ctx *cx, const pf_call *call, size_t index, int *axis)
{
    const pf_tensor *element = element_at(cx, call->in[0].data, (int64_t)index);
    pf_tensor part = element ? *element : (pf_tensor){0};
    bool stacked = pf_attr_bool(cx, call->op, "use_stack");
    *axis = checked_axis(cx, pf_attr_int(cx, call->op, "axis"), part.type.rank + stacked);
    if (stacked || part.type.rank == 0)
        insert_axis(cx, &part.type, *axis, 1);
    return part;
}

static pf_type joined_type(pf_ctx *cx, const pf_call *call)
{
    int axis;
    pf_type type = part_at(cx, call, 0, &axis).type;
    for (size_t i = 1; i < ((const array *)call->in[0].data)->len && !pf_check(cx); i++) {
        pf_type other = part_at(cx, call, i, &axis).type;
        if (other.dtype != type.dtype || other.rank != type.rank)
            pf_fail(cx, "element %zu differs in dtype or rank from the first", i);
        if (pf_check(cx))
            break;
        for (int along = 0; along < type.rank; along++)
            if (along != axis)
                same_size(cx, type.dims[along], other.dims[along], "the sizes of its elements");
        type.dims[axis] += other.dims[axis];
    }
    return type;
}

static pf_status run_join(pf_ctx *cx, pf_call *call)
{
    const array *from = call->in[0].data;
    pf_size_result(cx, call, 0, joined_type(cx, call));
    pf_size_result(cx, call, 1, pf_tensor_type(PF_I32, 1, &(int64_t){(int64_t)from->len}));
    int64_t start = 0;
    for (size_t i = 0; i < from->len && !pf_check(cx); i++) {
        int axis;
        pf_tensor part = part_at(cx, call, i, &axis);
        const pf_type *own = &from->elements[i].type;
        pfk_ref_copy(view_of(&part),
                     pfk_view_narrow(view_of(&call->out[0]), axis, start, part.type.dims[axis]));
        pf_put_int(cx, &call->out[1], i, axis < own->rank ? own->dims[axis] : 1);
        start += part.type.dims[axis];
    }
    return pf_check(cx);
}

static array *copy_first_operand(pf_ctx *cx, pf_call *call)
{
    const array *like = call->in[0].data;
    return copy_array(cx, call, like, 0, like->len, 0);
}

static pf_status run_fill_like(pf_ctx *cx, pf_call *call)
{
    array *made = copy_first_operand(cx, call);
    double number = pf_attr_float(cx, call->op, "val");
    for (size_t i = 0; made && i < made->len; i++)
        if (made->elements[i].type.dtype)
            pfk_ref_copy(view_of_number(&number), view_of(&made->elements[i]));
    return pf_check(cx);
}

/* An element that was never written counts as zeros. */
static pf_status run_add(pf_ctx *cx, pf_call *call)
{
    size_t spare = 0;
    for (const pf_tensor *term = call->in + 1; term < call->in + call->in_count; term++)
        spare += ((const array *)term->data)->size;
    const array *first = call->in[0].data;
    array *sum = copy_array(cx, call, first, 0, first->len, spare);
    for (size_t k = 1; sum && k < call->in_count; k++) {
        const array *term = call->in[k].data;
        for (size_t i = 0; i < term->len && !pf_check(cx); i++) {
            const pf_tensor *x = &term->elements[i];
            if (i >= sum->len || !sum->elements[i].type.dtype)
                put_element(sum, i, x);
            else if (x->type.dtype &&
                     (same_shape(cx, x->type, sum->elements[i].type, "its terms"), !pf_check(cx)))
                map_in_parallel(cx, "add", (pfk_view[]){view_of(&sum->elements[i]), view_of(x)}, 2,
                                view_of(&sum->elements[i]));
        }
    }
    return pf_check(cx);
}

/* Cuts a tensor into the pieces that array_to_tensor would join. */
static pf_status run_cut(pf_ctx *cx, pf_call *call)
{
    pf_type whole =
        same_shape(cx, joined_type(cx, call), call->in[1].type, "its array, joined, and its tensor");
    array *pieces = pf_check(cx) ? NULL : copy_first_operand(cx, call);
    int64_t start = 0;
    for (size_t i = 0; pieces && i < pieces->len; i++) {
        int axis;
        pf_tensor part = {part_at(cx, call, i, &axis).type, pieces->elements[i].data};
        pfk_ref_copy(pfk_view_narrow(view_shaped(&call->in[1], whole.rank, whole.dims), axis, start,
                                     part.type.dims[axis]),
                     view_of(&part));
        start += part.type.dims[axis];
    }
    return pf_check(cx);
}

static pf_status accept_arithmetic(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++)
        if (pf_operand_type(cx, op, i).dtype > PF_F64)
            return pf_skip(cx, "it cannot compute with %s", pf_type_text(cx, pf_operand_type(cx, op, i)));
    return PF_OK;
}

static pf_status accept_choice(pf_ctx *cx, pf_op op)
{
    for (size_t i = 1; i < pf_operand_count(cx, op); i++)
        if (pf_operand_type(cx, op, i).kind != PF_ARRAY)
            return pf_skip(cx, "choice %zu is no array", i - 1);
    return PF_OK;
}

static pf_status run_choice(pf_ctx *cx, pf_call *call)
{
    const array *chosen = call->in[1 + pf_get_int(cx, &call->in[0], 0)].data;
    copy_array(cx, call, chosen, 0, chosen->len, 0);
    return pf_check(cx);
}

static const pf_lowering LOWERINGS[] = {
    {REFERENCE("create_array"), .run = run_create},
    {REFERENCE("array_write"), .run = run_write, .in_place = 1, .nested_offsets = true},
    {REFERENCE("array_read"), .run = run_read},
    {REFERENCE("array_pop"), .run = run_pop, .in_place = 1},
    {REFERENCE("array_length"), .run = run_length},
    {REFERENCE("array_to_tensor"), .run = run_join},
    {REFERENCE("slice_array"), .run = run_slice},
    {REFERENCE("slice_array_dense"), .run = run_slice_dense},
    {REFERENCE("create_array_like"), .accept = accept_arithmetic, .run = run_fill_like},
    {REFERENCE("add_n_array"), .accept = accept_arithmetic, .run = run_add},
    {REFERENCE("tensor_to_array"), .accept = accept_arithmetic, .run = run_cut},
    {REFERENCE("beam_search_decode"), .accept = accept_arithmetic, .run = run_beam_search_decode},
    {REFERENCE("select_input"), .accept = accept_choice, .run = run_choice},
};

void add_reference_lowerings(pf_ctx *cx)
{
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
