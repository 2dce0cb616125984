/* What the lowerings of ops on batches of boxes share. */
#ifndef PF_KIT_BOX_BATCHES_H
#define PF_KIT_BOX_BATCHES_H

#include "cpu/reference/box_pooling.h"
#include "kit/lowering/reference.h"

/* Which boxes survive depends on rounding, so these kernels compute in float32 and take no other float. */
pf_status accept_float32(pf_ctx *cx, pf_op op);

static inline float float_attr(pf_ctx *cx, const pf_call *call, const char *name)
{
    return (float)pf_attr_float(cx, call->op, name);
}

static inline int64_t elements_of(const pf_tensor *tensor)
{
    return pf_element_count(&tensor->type);
}

/* The elements at one index of the first axis. */
static inline void *slice_at(const pf_tensor *tensor, int64_t index)
{
    return (char *)tensor->data + index * ((int64_t)pf_byte_count(&tensor->type) / tensor->type.dims[0]);
}

/* Gives a result the shape [rows][width]. Returns its memory, or NULL if the context has failed. */
void *size_box_rows(pf_ctx *cx, pf_call *call, size_t i, int64_t rows, int64_t width);

/* The boxes of a batch are consecutive rows. `starts` lists each image's first row, and then the number of
 * rows. */

/* Returns the starts from `counts` if it is given, or else from the sequence offsets. They are empty if the
 * context has failed. */
pf_ints image_starts(pf_ctx *cx, const pf_tensor *boxes, const pf_tensor *counts);
/* Fails unless the starts describe that many images. */
pf_status check_image_count(pf_ctx *cx, pf_ints starts, int64_t images);
/* The image that a row belongs to. */
int64_t image_of_row(pf_ints starts, int64_t row);
/* Fills a result with the number of rows in each image. */
pf_status give_counts(pf_ctx *cx, pf_call *call, size_t i, pf_ints starts);

/* The settings of roi_align, roi_pool or psroi_pool. */
pfk_ref_box_pooling box_pooling_of(pf_ctx *cx, const pf_call *call);
/* Fails if one of roi_align's boxes would take absurdly many samples. */
pf_status check_box_sizes(pf_ctx *cx, const pf_call *call, const pfk_ref_box_pooling *pooling);

#endif
