/* Reference lowerings that only move rows, or divide them into other sequences. */
#include "kit/ops/layers.h"
#include "kit/views/views.h"
#include "lowerings.h"

#include <inttypes.h>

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
    return set_sequence_starts(cx, call, starts, count);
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
    return set_sequence_starts(cx, call, starts, x.count);
}

/* The first rows of one member of a padded batch. */
static pfk_view padded_rows(const pf_tensor *batch, int64_t i, int64_t length, int64_t width)
{
    pfk_view all = view_shaped(batch, 3, (int64_t[]){batch->type.dims[0], batch->type.dims[1], width});
    return pfk_view_narrow(view_at(all, 0, i), 0, 0, length);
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
    pfk_view filler = view_shaped(&call->in[1], 1, &(int64_t){pf_element_count(&call->in[1].type)});
    for (int64_t i = 0; i < x.count; i++) {
        pfk_ref_copy(filler, padded_rows(&call->out[0], i, *steps, width));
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
    return set_sequence_starts(cx, call, starts, count);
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
            copy_patch(view_at(view_of(x), 0, image), corner, view_at(patches, 0, starts[image] + i));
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
    return set_sequence_starts(cx, call, starts, images);
}

void add_arranging_lowerings(pf_ctx *cx)
{
    static const pf_lowering LOWERINGS[] = {
        {REFERENCE("sequence_reverse"), .accept = accept_numbers, .run = run_reverse},
        {REFERENCE("sequence_concat"), .accept = accept_numbers, .run = run_concat},
        {REFERENCE("sequence_reshape"), .accept = accept_numbers, .run = run_reshape, .in_place = 1},
        {REFERENCE("sequence_pad"), .accept = accept_numbers, .run = run_pad},
        {REFERENCE("sequence_unpad"), .accept = accept_numbers, .run = run_unpad},
        {REFERENCE("im2sequence"), .accept = accept_numbers, .run = run_im2sequence},
    };
    add_sequence_lowerings(cx, &CPU_VIEW_KERNELS);
    pf_add_lowerings(cx, LOWERINGS, PF_COUNT(LOWERINGS));
}
