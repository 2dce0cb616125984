/* Finds which rows of boxes belong to which image. Older models give sequence offsets, and newer ones give
 * counts. */
#include "kit/lowering/box_batches.h"

#include <inttypes.h>

pf_status accept_float32(pf_ctx *cx, pf_op op)
{
    for (size_t i = 0; i < pf_operand_count(cx, op); i++) {
        pf_type type = pf_operand_type(cx, op, i);
        if (pf_is_float(type.dtype) && type.dtype != PF_F32)
            return pf_skip(cx, "it needs f32, not %s", pf_type_text(cx, type));
    }
    return accept_floats(cx, op);
}

void *size_box_rows(pf_ctx *cx, pf_call *call, size_t i, int64_t rows, int64_t width)
{
    pf_type type = pf_tensor_type(call->out[i].type.dtype, 2, (int64_t[]){rows, width});
    return pf_check(cx) || pf_size_result(cx, call, i, type) ? NULL : call->out[i].data;
}

static pf_ints starts_from_counts(pf_ctx *cx, const pf_tensor *counts, int64_t rows)
{
    size_t images = (size_t)elements_of(counts);
    int64_t *starts = pf_alloc(cx, images + 1, sizeof *starts);
    for (size_t i = 0; i < images && !pf_check(cx); i++) {
        int64_t count = pf_get_int(cx, counts, i);
        if (count < 0 || count > rows)
            pf_fail(cx, "image %zu is said to have %" PRId64 " of the %" PRId64 " boxes", i, count, rows);
        else
            starts[i + 1] = starts[i] + count;
    }
    if (!pf_check(cx) && starts[images] != rows)
        pf_fail(cx, "the images are said to have %" PRId64 " boxes, but there are %" PRId64, starts[images],
                rows);
    return pf_check(cx) ? (pf_ints){0} : (pf_ints){starts, images + 1};
}

pf_ints image_starts(pf_ctx *cx, const pf_tensor *boxes, const pf_tensor *counts)
{
    if (counts && counts->type.dtype)
        return starts_from_counts(cx, counts, boxes->type.dims[0]);
    if (!boxes->offsets.len)
        pf_fail(cx, "its boxes have no sequence offsets to tell which image each belongs to");
    return boxes->offsets;
}

pf_status check_image_count(pf_ctx *cx, pf_ints starts, int64_t images)
{
    if ((int64_t)starts.len != images + 1)
        return pf_fail(cx, "it has %" PRId64 " images, and boxes for %zu", images, starts.len - 1);
    return pf_check(cx);
}

int64_t image_of_row(pf_ints starts, int64_t row)
{
    size_t low = 0, high = starts.len - 1;
    while (high - low > 1) {
        size_t middle = (low + high) / 2;
        *(starts.at[middle] <= row ? &low : &high) = middle;
    }
    return (int64_t)low;
}

pf_status give_counts(pf_ctx *cx, pf_call *call, size_t i, pf_ints starts)
{
    int64_t images = (int64_t)starts.len - 1;
    if (!call->out[i].data)
        pf_size_result(cx, call, i, pf_tensor_type(PF_I32, 1, &images));
    for (int64_t image = 0; image < images && !pf_check(cx); image++)
        ((int32_t *)call->out[i].data)[image] = (int32_t)(starts.at[image + 1] - starts.at[image]);
    return pf_check(cx);
}

pfk_ref_box_pooling box_pooling_of(pf_ctx *cx, const pf_call *call)
{
    const int64_t *in = call->in[0].type.dims, *out = call->out[0].type.dims;
    bool aligns = pf_op_is(cx, call->op, "roi_align");
    return (pfk_ref_box_pooling){.channels = out[1],
                                 .size = {in[3], in[2]},
                                 .bins = {out[3], out[2]},
                                 .scale = float_attr(cx, call, "spatial_scale"),
                                 .samples = aligns ? pf_attr_int(cx, call->op, "sampling_ratio") : 0,
                                 .centred = aligns && pf_attr_bool(cx, call->op, "aligned")};
}

pf_status check_box_sizes(pf_ctx *cx, const pf_call *call, const pfk_ref_box_pooling *pooling)
{
    for (int64_t box = 0; box < call->in[1].type.dims[0]; box++)
        if (!pfk_ref_can_align(pooling, slice_at(&call->in[1], box)))
            return pf_fail(cx, "box %" PRId64 " is too large: a bin would be over %d pixels across", box,
                           PFK_MOST_SAMPLES);
    return pf_check(cx);
}
