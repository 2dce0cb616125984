/* Reference lowerings that only move rows, or divide them into other sequences. */
#include "kit/ops/layers.h"
#include "lowerings.h"

#include <inttypes.h>

/* Returns scratch memory for the offsets of the given number of sequences. */
static int64_t *new_offsets(pf_ctx *cx, int64_t count)
{
    return pf_alloc(cx, (size_t)count + 1, sizeof(int64_t));
}

static pf_status set_offsets(pf_ctx *cx, pf_call *call, const int64_t *starts, int64_t count)
{
    return pf_check(cx) ? PF_FAILED : pf_set_offsets(cx, call, 0, starts, (size_t)count + 1);
}

static void check_same_count(pf_ctx *cx, int64_t a, int64_t b)
{
    if (a != b)
        pf_fail(cx, "its operands have %" PRId64 " and %" PRId64 " sequences", a, b);
}

static pf_status run_lod_reset(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *x = &call->in[0], *y = &call->in[1];
    bool appends = pf_attr_bool(cx, call->op, "append") && !y->offsets.len;
    if (appends && pf_outer_offsets(x->offsets).len)
        return pf_fail(cx, "it would add a third level of sequence offsets, and tensors have at most two");
    pf_ints offsets = y->type.dtype ? y->offsets : pf_attr_ints(cx, call->op, "target_lod");
    if (y->type.dtype && !offsets.len) {
        int64_t *listed = new_offsets(cx, pf_element_count(&y->type));
        for (offsets.at = listed; listed && (int64_t)offsets.len < pf_element_count(&y->type); offsets.len++)
            listed[offsets.len] = pf_get_int(cx, y, offsets.len);
    }
    if (!offsets.len)
        return pf_fail(cx, "it is given no offsets");
    if (call->out[0].data != x->data)
        memcpy(call->out[0].data, x->data, pf_byte_count(&x->type));
    return set_nested_offsets(cx, call, 0, appends ? x->offsets : (pf_ints){0}, offsets);
}

/* Repeats row i as many times as sequence i of y has rows. */
static void repeat_rows(pf_ctx *cx, const pf_call *call, const sequences *y)
{
    pfk_view x = as_rows(&call->in[0]);
    check_same_count(cx, x.dims[0], y->count);
    for (int64_t i = 0; i < y->count && !pf_check(cx); i++)
        pfk_ref_copy(slice_at(x, 0, i), rows_at(y, i, as_rows(&call->out[0])));
}

static pf_status repeat_sequences(pf_ctx *cx, pf_call *call, const sequences *y)
{
    sequences x = sequences_of(cx, call, 0);
    check_same_count(cx, x.count, y->count);
    int64_t *starts = new_offsets(cx, y->rows.dims[0]);
    for (int64_t i = 0; i < x.count && !pf_check(cx); i++)
        for (int64_t copy = y->starts[i]; copy < y->starts[i + 1]; copy++)
            if (__builtin_add_overflow(starts[copy], length_at(&x, i), &starts[copy + 1]))
                return pf_fail(cx, "its result has too many rows");
    if (pf_check(cx) || size_rows(cx, call, starts[y->rows.dims[0]]))
        return PF_FAILED;
    sequences out = {as_rows(&call->out[0]), starts, y->rows.dims[0]};
    for (int64_t i = 0; i < x.count; i++)
        for (int64_t copy = y->starts[i]; copy < y->starts[i + 1]; copy++)
            pfk_ref_copy(rows_at(&x, i, x.rows), rows_at(&out, copy, out.rows));
    return set_offsets(cx, call, starts, out.count);
}

static pf_status run_expand(pf_ctx *cx, pf_call *call)
{
    sequences y = sequences_of(cx, call, 1);
    pf_ints outer = pf_outer_offsets(call->in[1].offsets);
    if (attr_within(cx, call->op, "ref_level", -1, outer.len > 0) == 0 && outer.len) {
        y.rows.dims[0] = y.count;
        y.starts = outer.at;
        y.count = (int64_t)outer.len - 1;
    }
    if (pf_outer_offsets(call->in[0].offsets).len)
        return pf_fail(cx, "the sequences that it repeats have two levels of offsets");
    if (call->in[0].offsets.len)
        return repeat_sequences(cx, call, &y);
    if (size_rows(cx, call, y.rows.dims[0]))
        return PF_FAILED;
    repeat_rows(cx, call, &y);
    return pf_set_offsets(cx, call, 0, NULL, 0);
}

static pf_status run_expand_as(pf_ctx *cx, pf_call *call)
{
    sequences y = sequences_of(cx, call, 1);
    repeat_rows(cx, call, &y);
    return set_offsets(cx, call, y.starts, y.count);
}

static pf_status run_reverse(pf_ctx *cx, pf_call *call)
{
    sequences x = sequences_of(cx, call, 0);
    for (int64_t i = 0; i < x.count; i++) {
        pfk_view backwards = rows_at(&x, i, x.rows);
        backwards.data += backwards.dims[0] ? (backwards.dims[0] - 1) * backwards.strides[0] : 0;
        backwards.strides[0] = -backwards.strides[0];
        pfk_ref_copy(backwards, rows_at(&x, i, as_rows(&call->out[0])));
    }
    return pf_check(cx);
}

static pf_status run_concat(pf_ctx *cx, pf_call *call)
{
    int64_t count = sequences_of(cx, call, 0).count, *starts = new_offsets(cx, count), row = 0;
    for (size_t operand = 1; operand < call->in_count; operand++)
        check_same_count(cx, count, sequences_of(cx, call, operand).count);
    for (int64_t i = 0; i < count && !pf_check(cx); i++) {
        for (size_t operand = 0; operand < call->in_count; operand++) {
            sequences part = sequences_of(cx, call, operand);
            pfk_ref_copy(rows_at(&part, i, part.rows),
                         pfk_view_narrow(as_rows(&call->out[0]), 0, row, length_at(&part, i)));
            row += length_at(&part, i);
        }
        starts[i + 1] = row;
    }
    return set_offsets(cx, call, starts, count);
}

static pf_status run_reshape(pf_ctx *cx, pf_call *call)
{
    sequences x = sequences_of(cx, call, 0);
    int64_t width = call->out[0].type.dims[1], *starts = new_offsets(cx, x.count);
    for (int64_t i = 1; i <= x.count && starts; i++) {
        if (x.starts[i] * x.rows.dims[1] % width)
            return pf_fail(cx, "sequence %" PRId64 " cannot be cut into rows of %" PRId64, i - 1, width);
        starts[i] = x.starts[i] * x.rows.dims[1] / width;
    }
    if (call->out[0].data != call->in[0].data)
        memcpy(call->out[0].data, call->in[0].data, pf_byte_count(&call->in[0].type));
    return set_offsets(cx, call, starts, x.count);
}

/* The first rows of one member of a padded batch. */
static pfk_view padded_rows(const pf_tensor *batch, int64_t i, int64_t length, int64_t width)
{
    pfk_view all = view_shaped(batch, 3, (int64_t[]){batch->type.dims[0], batch->type.dims[1], width});
    return pfk_view_narrow(slice_at(all, 0, i), 0, 0, length);
}

static pf_status run_pad(pf_ctx *cx, pf_call *call)
{
    sequences x = sequences_of(cx, call, 0);
    if (pf_check(cx) || pf_size_result(cx, call, 1, pf_tensor_type(PF_I64, 1, &x.count)))
        return PF_FAILED;
    for (int64_t i = 0; i < x.count; i++)
        pf_put_int(cx, &call->out[1], (size_t)i, length_at(&x, i));
    int64_t *steps = &call->out[0].type.dims[1], width = x.rows.dims[1];
    int64_t longest = checked_longest(cx, &call->out[1], *steps < 0 ? INT64_MAX : *steps);
    *steps = *steps < 0 ? longest : *steps;
    if (size_rows(cx, call, x.count))
        return PF_FAILED;
    pfk_view padding = view_shaped(&call->in[1], 1, &(int64_t){pf_element_count(&call->in[1].type)});
    for (int64_t i = 0; i < x.count; i++) {
        pfk_ref_copy(padding, padded_rows(&call->out[0], i, *steps, width));
        pfk_ref_copy(rows_at(&x, i, x.rows), padded_rows(&call->out[0], i, length_at(&x, i), width));
    }
    pf_set_offsets(cx, call, 0, NULL, 0);
    return pf_set_offsets(cx, call, 1, NULL, 0);
}

static pf_status run_unpad(pf_ctx *cx, pf_call *call)
{
    const pf_tensor *x = &call->in[0];
    int64_t count = x->type.dims[0], *starts = new_offsets(cx, count);
    checked_longest(cx, &call->in[1], x->type.dims[1]);
    for (int64_t i = 0; i < count && !pf_check(cx); i++)
        starts[i + 1] = starts[i] + pf_get_int(cx, &call->in[1], (size_t)i);
    if (pf_check(cx) || size_rows(cx, call, starts[count]))
        return PF_FAILED;
    sequences out = {as_rows(&call->out[0]), starts, count};
    for (int64_t i = 0; i < count; i++)
        pfk_ref_copy(padded_rows(x, i, length_at(&out, i), out.rows.dims[1]), rows_at(&out, i, out.rows));
    return set_offsets(cx, call, starts, count);
}

/* Counts the patches down and across one image. Image sizes given as an operand are those before the
 * network's strides. */
static void count_patches(pf_ctx *cx, const pf_call *call, int64_t image, int64_t *counts)
{
    /* Paddle ignores the sizes of a batch of one. */
    bool sized = call->in[1].type.dtype && call->in[0].type.dims[0] > 1;
    for (int axis = 0; axis < 2; axis++) {
        int64_t size = call->in[0].type.dims[2 + axis];
        if (sized) {
            int64_t given = pf_get_int(cx, &call->in[1], (size_t)(2 * image + axis));
            int64_t stride = pf_attr_ints(cx, call->op, "out_stride").at[axis];
            if (given < 1 || (given - 1) / stride >= size)
                pf_fail(cx, "a size of %" PRId64 " does not fit image %" PRId64, given, image);
            size = pf_check(cx) ? size : (given - 1) / stride + 1;
        }
        counts[axis] = patch_count(cx, call->op, axis, size);
    }
}

/* Copies the part of the patch at `corner` that lies inside the image. Both are [channels][height][width]. */
static void copy_patch(pfk_view image, const int64_t *corner, pfk_view patch)
{
    for (int axis = 1; axis < 3; axis++) {
        int64_t start = corner[axis - 1], first = start < 0 ? 0 : start;
        int64_t end =
            start + patch.dims[axis] < image.dims[axis] ? start + patch.dims[axis] : image.dims[axis];
        if (end <= first)
            return;
        image = pfk_view_narrow(image, axis, first, end - first);
        patch = pfk_view_narrow(patch, axis, first - start, end - first);
    }
    pfk_ref_copy(image, patch);
}

static void cut_patches(pf_ctx *cx, const pf_call *call, const int64_t *starts)
{
    const pf_tensor *x = &call->in[0], *out = &call->out[0];
    const int64_t *kernel = pf_attr_ints(cx, call->op, "kernels").at,
                  *strides = pf_attr_ints(cx, call->op, "strides").at,
                  *pads = pf_attr_ints(cx, call->op, "paddings").at;
    int64_t dims[] = {out->type.dims[0], x->type.dims[1], kernel[0], kernel[1]}, counts[2];
    pfk_view patches = view_shaped(out, 4, dims);
    memset(out->data, 0, pf_byte_count(&out->type));
    for (int64_t image = 0; image < x->type.dims[0]; image++) {
        count_patches(cx, call, image, counts);
        for (int64_t i = 0; i < counts[0] * counts[1]; i++) {
            int64_t corner[] = {i / counts[1] * strides[0] - pads[0], i % counts[1] * strides[1] - pads[1]};
            copy_patch(slice_at(view_of(x), 0, image), corner, slice_at(patches, 0, starts[image] + i));
        }
    }
}

static pf_status run_im2sequence(pf_ctx *cx, pf_call *call)
{
    int64_t images = call->in[0].type.dims[0], *starts = new_offsets(cx, images), counts[2];
    for (int64_t image = 0; image < images && !pf_check(cx); image++) {
        count_patches(cx, call, image, counts);
        if (__builtin_add_overflow(starts[image], counts[0] * counts[1], &starts[image + 1]))
            pf_fail(cx, "its result has too many rows");
    }
    if (pf_check(cx) || (!call->out[0].data && size_rows(cx, call, starts[images])))
        return PF_FAILED;
    if (pf_byte_count(&call->out[0].type))
        cut_patches(cx, call, starts);
    return set_offsets(cx, call, starts, images);
}

void add_arranging_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("lod_reset"), .accept = accept_numbers, .run = run_lod_reset, .in_place = 1,
         .nested_offsets = true},
        {REFERENCE("sequence_expand"), .accept = accept_numbers, .run = run_expand, .nested_offsets = true},
        {REFERENCE("sequence_expand_as"), .accept = accept_numbers, .run = run_expand_as},
        {REFERENCE("sequence_reverse"), .accept = accept_numbers, .run = run_reverse},
        {REFERENCE("sequence_concat"), .accept = accept_numbers, .run = run_concat},
        {REFERENCE("sequence_reshape"), .accept = accept_numbers, .run = run_reshape, .in_place = 1},
        {REFERENCE("sequence_pad"), .accept = accept_numbers, .run = run_pad},
        {REFERENCE("sequence_unpad"), .accept = accept_numbers, .run = run_unpad},
        {REFERENCE("im2sequence"), .accept = accept_numbers, .run = run_im2sequence},
    };
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
